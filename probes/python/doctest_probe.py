"""Runs in place of `python -m doctest`. Each docstring or text file is one test."""
import doctest
import os
import sys

from checkrein_probe import Log, failure, failure_of

log = Log("unittest")
run = doctest.DocTestRunner.run
failed = []


def run_watched(self, test, compileflags=None, out=None, **options):
    file = os.path.abspath(test.filename or "")
    if not test.examples or not log.wants(file, test.name):
        return doctest.TestResults(0, 0)
    said, write = [], out or sys.stdout.write
    result = run(self, test, compileflags, lambda text: (said.append(text), write(text)), **options)
    is_skipped = all(it.options.get(doctest.SKIP) for it in test.examples)
    why = failure("assertion", "".join(said).lstrip("*"), []) if result.failed else None
    status = "failed" if why else "skipped" if is_skipped else "passed"
    log.add(file=file, name=test.name, status=status, failure=why)
    # A failure must not keep a later file from starting.
    failed.append(result.failed)
    self.failures = 0
    return result


doctest.DocTestRunner.run = run_watched
try:
    code = doctest._test()
except Exception as error:
    log.add(name="doctest", status="failed", isStandIn=True, failure=failure_of(error, "load"))
    log.end("bailed")
    raise
log.end("bailed" if code else "end")
sys.exit(code or int(any(failed) and log.wanted is None))
