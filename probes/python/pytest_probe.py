"""A plugin for pytest. Under xdist, the main process hears of every test."""
import os
import re

import pluggy
from checkrein_probe import Log, add_failed_part, failure, failure_of

hook = pluggy.HookimplMarker("pytest")


def watch_pytest(module):
    get_config = module.get_config

    def get_config_with_probe(*args, **options):
        config = get_config(*args, **options)
        if Log.current is None:
            config.pluginmanager.register(Probe(Log("pytest")))
        return config

    module.get_config = get_config_with_probe


class Probe:
    def __init__(self, log):
        self.log, self.tests, self.files = log, {}, {}
        self.session, self.finished = None, set()
        self.has_run = self.has_lost_worker = False

    @hook(hookwrapper=True)
    def pytest_load_initial_conftests(self):
        error = ((yield).excinfo or [None, None])[1]
        if type(error).__name__ == "ConftestImportFailure":
            file, why = str(error.path), failure_of(error.__cause__ or error, "load")
            self.log.add(file=file, name=file, status="failed", isStandIn=True, failure=why)
            self.log.end("bailed")

    @hook(hookwrapper=True)
    def pytest_cmdline_main(self, config):
        # With -x, a known failure would hide the later tests. xdist's workers read the arguments anew.
        call = getattr(config, "invocation_params", None)
        if config.option.maxfail and call and "--" not in call.args:
            object.__setattr__(call, "args", (*call.args, "--maxfail=0"))
        config.option.maxfail = 0
        if self.log.wanted is not None:
            # The workers of xdist have no probe, and would run every test.
            narrow = dict(numprocesses=0, dist="no", tx=[], continue_on_collection_errors=True)
            vars(config.option).update(narrow)
        outcome = yield
        if not outcome.excinfo and (self.session is None or config.option.collectonly):
            return self.log.discard()
        # xdist reports in any order, and twins are told apart by theirs.
        for key in sorted(self.tests) if config.pluginmanager.has_plugin("dsession") else self.tests:
            if "status" in self.tests[key]:
                self.log.add(**self.tests[key])
        session = self.session
        if outcome.excinfo or session is None:
            return None
        with self.log:
            if misses_coverage(config.pluginmanager.get_plugin("_cov")):
                self.log.miss("--cov-fail-under")
        has_failed = any("failure" in test for test in self.tests.values())
        if has_failed and (session.shouldfail or session.shouldstop or outcome.get_result() == 2):
            self.log.end("bailed")
        elif self.has_run and len(self.finished) >= session.testscollected:
            self.log.end("end")
        if self.log.wanted is not None:
            # A failure must not keep a later runner from starting.
            outcome.force_result(0)

    @hook(hookwrapper=True)
    def pytest_runtestloop(self):
        self.has_run = not (yield).excinfo and (self.finished or not self.has_lost_worker)

    @hook(optionalhook=True)
    def pytest_testnodedown(self, error):
        self.has_lost_worker = self.has_lost_worker or bool(error)

    @hook(tryfirst=True)
    def pytest_sessionstart(self, session):
        self.session = session
        self.root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)

    @hook(tryfirst=True)
    def pytest_make_collect_report(self, collector):
        import pytest
        from _pytest.reports import CollectReport

        is_file = isinstance(collector, pytest.File) and type(collector).__name__ != "Package"
        # pytest refuses to run if a test that the command names is not found.
        if is_file and not self.log.wants(path_of(collector)) and "::" not in str(collector.config.args):
            return CollectReport(collector.nodeid, "passed", None, [])

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, items):
        self.files = {item.nodeid: path_of(item) for item in items}
        items[:] = [it for it in items if self.log.wants(path_of(it), name_of(it.nodeid))]

    def test_of(self, nodeid):
        file = self.files.get(nodeid) or os.path.join(self.root, nodeid.split("::")[0])
        return self.tests.setdefault(nodeid, {"file": file, "name": name_of(nodeid) or file})

    def pytest_collectreport(self, report):
        if report.failed:
            lines = re.findall(r"^E +(.*)", report.longreprtext, re.M) or [report.longreprtext]
            frames = re.findall(r"^(\S+\.py):(\d+): in ", report.longreprtext, re.M)
            why = failure("load", "\n".join(lines), [(os.path.abspath(f), n) for f, n in frames])
            self.test_of(report.nodeid).update(status="failed", isStandIn=True, failure=why)

    def pytest_runtest_logstart(self, nodeid):
        # Under xdist several tests run at once, and the last to begin need not be the one that hangs.
        if self.files:
            self.log.add(is_draft=True, subject=nodeid)

    def pytest_runtest_logfinish(self):
        self.log.add(is_draft=True, subject="its tests")

    def pytest_runtest_logreport(self, report):
        with self.log:
            self.record(report)

    def record(self, report):
        test = self.test_of(report.nodeid)
        if report.failed and not re.match(r"contains \d+ failed subtest", report.longreprtext):
            label = getattr(report, "sub_test_description", None) or getattr(report, "_sub_test_description", str)
            add_failed_part(test, label())
        if report.outcome == "rerun":
            test["wasRetried"] = True
        elif "failure" in test:
            pass
        elif report.failed:
            test.update(status="failed", failure=why_failed(report), wasRetried=None)
        elif report.skipped or report.when == "call":
            test["status"] = report.outcome
        if report.when == "teardown" or report.failed:
            self.finished.add(report.nodeid)
        if report.when == "teardown" and "status" in test:
            self.log.add(is_draft=True, **test)


def misses_coverage(plugin):
    if getattr(plugin, "cov_total", None) is None or not plugin.options.cov_fail_under:
        return False
    from coverage.results import should_fail_under

    precision = getattr(plugin.options, "cov_precision", None) or 0
    return should_fail_under(plugin.cov_total, plugin.options.cov_fail_under, precision)


def path_of(node):
    return str(getattr(node, "path", None) or node.fspath)


def name_of(nodeid):
    name, bracket, parameters = nodeid.partition("::")[2].partition("[")
    return name.replace("::", " > ") + bracket + parameters


def why_failed(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None:
        return failure("assertion" if report.when == "call" else "error", report.longreprtext, [])
    places = [getattr(it, "reprfileloc", None) for it in report.longrepr.reprtraceback.reprentries]
    frames = [(os.path.abspath(it.path), it.lineno) for it in places if it]
    is_assertion = re.match(r"assert |AssertionError|Failed: (?!Timeout)", crash.message)
    kind = "assertion" if is_assertion else "error"
    return failure(kind, crash.message, frames or [(str(crash.path), crash.lineno)])
