"""Watches unittest's text runner, which Django uses too."""
import os
import re
import sys
import unittest

from checkrein_probe import Log, add_failed_part, failure, failure_of


def watch_unittest(_):
    watch_steps(unittest.TestProgram, "parseArgs", "runTests")
    match_path, run = unittest.TestLoader._match_path, unittest.TextTestRunner.run

    def match_wanted_path(self, path, full_path, pattern):
        is_wanted = not is_loading() or Log.current.wants(full_path)
        return is_wanted and match_path(self, path, full_path, pattern)

    def run_watched(self, suite):
        if Log.current and not is_loading():
            return run(self, suite)
        log = Log.current or Log("unittest")
        log.is_loading, tests, make_result = False, {}, self._makeResult
        self._makeResult = lambda: listen(make_result(), tests, log)
        # A known failure must not hide the later tests. Django's parallel suite has its own switch.
        self.failfast = suite.failfast = False
        if log.wanted is not None:
            prune(suite, log)
        try:
            result = run(self, suite)
        finally:
            del self._makeResult
            for test in tests.values():
                log.add(**test)
        if not result.shouldStop or not result.wasSuccessful():
            log.end("bailed" if result.shouldStop else "end")
        if log.wanted is not None:
            # A failure must not keep a later runner from starting.
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            result.testsRun = result.testsRun or 1
        return result

    unittest.TestLoader._match_path, unittest.TextTestRunner.run = match_wanted_path, run_watched


def watch_django(module):
    watch_steps(module.DiscoverRunner, "build_suite", "run_suite")


def is_loading():
    return getattr(Log.current, "is_loading", False)


def watch_steps(program, load_name, run_name):
    """The log opens before the tests load, since that may already exit."""
    load, run = getattr(program, load_name), getattr(program, run_name)

    def load_watched(*args, **options):
        if Log.current:
            return load(*args, **options)
        log = Log("unittest")
        log.is_loading = True
        try:
            return load(*args, **options)
        except Exception as error:
            log.add(name="unittest", status="failed", isStandIn=True, failure=failure_of(error, "load"))
            log.end("bailed")
            raise

    def run_watched(*args, **options):
        try:
            return run(*args, **options)
        finally:
            # The project has a runner of its own.
            if is_loading():
                Log.current.discard()

    setattr(program, load_name, load_watched)
    setattr(program, run_name, run_watched)


def describe(test):
    test = getattr(test, "test_case", test)
    kind = type(test).__name__
    if kind in ("_FailedTest", "ModuleSkipped", "_ErrorHolder"):
        # Such as "setUpClass (shop.tests.Cart)", or the name of a module that did not load.
        name = test.id() if kind == "_ErrorHolder" else test._testMethodName
        return {"file": file_of(re.sub(r".*\(|\)", "", name)), "name": name, "isStandIn": True}
    module = type(test).__module__
    if not test.id().startswith(module + "."):
        return {"file": file_of(test.id()), "name": test.id()}
    return {"file": file_of(module), "name": test.id()[len(module) + 1 :].replace(".", " > ", 1)}


def file_of(name):
    """The file of the module with this dotted name, or of the one that holds it."""
    if getattr(sys.modules.get(name), "__file__", None):
        return os.path.abspath(sys.modules[name].__file__)
    files = (os.path.abspath(os.path.join(it, *name.split(".")) + ".py") for it in sys.path)
    file = next(filter(os.path.isfile, files), None)
    return file or (file_of(name.rpartition(".")[0]) if "." in name else None)


def prune(suite, log):
    def is_kept(test):
        if isinstance(test, unittest.TestSuite):
            prune(test, log)
            return True
        found = describe(test)
        return log.wants(found["file"], None if "isStandIn" in found else found["name"])

    # Django keeps the parts of a parallel run under another name.
    for name in ("_tests", "subsuites"):
        if hasattr(suite, name):
            setattr(suite, name, list(filter(is_kept, getattr(suite, name))))


def listen(result, tests, log):
    def record(test, status, why=None):
        found = describe(test)
        known = tests.setdefault((found["file"], found["name"]), found)
        if why:
            add_failed_part(known, test._subDescription() if hasattr(test, "test_case") else "")
        if "failure" not in known:
            known.update({"status": status, "failure": why} if why else {"status": status})

    def on_error(test, error):
        if type(test).__name__ != "_FailedTest":
            return record(test, "failed", failure_of(error[1]))
        # The message is the traceback of the import.
        text = str(error[1]).strip()
        frames = re.findall(r'File "(.*)", line (\d+)', text)
        record(test, "failed", failure("load", text.splitlines()[-1], frames))

    def draft(test):
        found = describe(test)
        known = tests.get((found["file"], found["name"]))
        if known:
            log.add(is_draft=True, **known)

    listeners = {
        "stopTest": draft,
        "addSuccess": lambda test: record(test, "passed"),
        # A test of which one part is skipped has still run.
        "addSkip": lambda test, _: record(test, "passed" if hasattr(test, "test_case") else "skipped"),
        "addExpectedFailure": lambda test, _: record(test, "skipped"),
        "addUnexpectedSuccess": lambda test: record(test, "failed", failure("assertion", "Unexpected success", [])),
        "addFailure": on_error,
        "addError": on_error,
        "addSubTest": lambda _, subtest, error: error and on_error(subtest, error),
    }

    def after(method, listener):
        def both(*args, **options):
            with log:
                listener(*args, *options.values())
            return method(*args, **options)

        return both

    for name, listener in listeners.items():
        if hasattr(result, name):
            setattr(result, name, after(getattr(result, name), listener))
    return result
