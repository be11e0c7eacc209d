"""Runs in place of `python -m doctest`. Each docstring or text file is one test."""
import doctest
import os
import sys

from checkrein_probe import Log, failure, failure_of

log = Log("unittest")
run = doctest.DocTestRunner.run
files = []


def run_watched(self, test, compileflags=None, out=None, **options):
    file = os.path.abspath(test.filename or "")
    if not test.examples or not log.wants(file, test.name):
        return doctest.TestResults(0, 0)
    files.append(file)
    said, write = [], out or sys.stdout.write
    result = run(self, test, compileflags, lambda text: (said.append(text), write(text)), **options)
    is_skipped = all(it.options.get(doctest.SKIP) for it in test.examples)
    why = failure("assertion", "".join(said).lstrip("*"), []) if result.failed else None
    status = "failed" if why else "skipped" if is_skipped else "passed"
    log.add(file=file, name=test.name, status=status, failure=why)
    # A failure must not keep a later file or runner from starting.
    if log.wanted is not None:
        self.failures = 0
    return result


doctest.DocTestRunner.run = run_watched
try:
    code = doctest._test()
except Exception as error:
    log.add(name="doctest", status="failed", isStandIn=True, failure=failure_of(error, "load"))
    log.end("bailed")
    raise
# doctest stops at the first file that fails.
last = [it for it in sys.argv if os.path.isfile(it)][-1]
log.end("bailed" if code and files[-1:] != [os.path.abspath(last)] else "end")
sys.exit(code)
