"""What the probes share. src/proof/runners/probes.ts reads their logs, and writes only.json."""
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
HOME = os.path.dirname(os.path.dirname(HERE))


class Log:
    """A log without an end mark tells of an early exit."""

    # A runner that starts while another runs is the subject of a test.
    current = None

    def __init__(self, runner):
        import json
        import time

        leave_environment()
        Log.current, self.is_broken = self, False
        self.dumps, self.write, self.pid = json.dumps, os.write, os.getpid()
        self.path = "%s/%s/%d-%d.ndjson" % (HOME, runner, time.time() * 1000, self.pid)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self.file, self.draft_file = os.open(self.path, flags), os.open(self.path + ".draft", flags)
        # None for a whole run. Otherwise, by each wanted file, its wanted tests or None for all.
        self.wanted = None
        if os.path.exists("%s/%s/only.json" % (HOME, runner)):
            with open("%s/%s/only.json" % (HOME, runner), encoding="utf-8") as file:
                self.wanted = json.load(file)

    def __enter__(self):
        pass

    def __exit__(self, kind, *_):
        """A fault in a probe leaves the run uncounted, and otherwise unharmed."""
        is_fault = kind is not None and issubclass(kind, Exception)
        self.is_broken = self.is_broken or is_fault
        return is_fault

    def wants(self, file, selector=None):
        if self.wanted is None:
            return True
        selectors = self.wanted.get(file, ())
        return file in self.wanted and (not selectors or not selector or selector in selectors)

    def add(self, is_draft=False, **line):
        known = {key: value for key, value in line.items() if value is not None}
        try:
            if os.getpid() == self.pid:
                self.write(self.draft_file if is_draft else self.file, self.dumps(known).encode() + b"\n")
        except OSError:
            pass  # The log lacks its end mark then, and the tests go on.

    def miss(self, threshold):
        with open(HOME + "/thresholds", "a") as file:
            file.write(threshold + "\n")

    def end(self, mark):
        if self.is_broken:
            return self.discard()
        self.add(mark=mark)
        Log.current = None

    def discard(self):
        os.remove(self.path)
        Log.current = None


def failure(kind, text, frames):
    """`frames` are (file, line), the outermost first."""
    is_library = lambda file: any(it in file for it in ("-packages/", "/lib/python", "<", HOME))
    own = ["    at %s:%s" % frame for frame in reversed(frames) if not is_library(frame[0])]
    return {"kind": kind, "message": "\n".join([text.strip()[:1000]] + own[:4])}


def add_failed_part(test, part):
    """`part` is a subtest's label, or "" for the test's own body."""
    parts = test.setdefault("failedParts", [])
    if part or part not in parts:
        parts.append(part)


def failure_of(error, kind=None):
    import traceback

    text = "".join(traceback.format_exception_only(type(error), error))
    frames = [(it.filename, it.lineno) for it in traceback.extract_tb(error.__traceback__)]
    return failure(kind or ("assertion" if isinstance(error, AssertionError) else "error"), text, frames)


def leave_environment():
    """Tests, and the runners that they start, get the environment that they would have without us."""
    env = os.environ
    paths = ["" if it == HERE + "/." else it for it in env.get("PYTHONPATH", "").split(":")]
    preload = '--require "%s/js/preload.cjs"' % os.path.dirname(HERE)
    for name, value in [
        ("NODE_OPTIONS", env.get("NODE_OPTIONS", "").replace(preload, "").strip()),
        ("PATH", ":".join(it for it in env.get("PATH", "").split(":") if not it.startswith(HOME))),
        ("PYTHONPATH", ":".join(it for it in paths if it != HERE)),
    ]:
        if value:
            env[name] = value
        else:
            env.pop(name, None)


def pass_probe_on(_):
    """tox gives its commands an environment of its own making."""
    import subprocess

    start = subprocess.Popen.__init__

    def start_with_probe(self, *args, **options):
        if options.get("env") is not None and Log.current is None:
            env = options["env"] = dict(options["env"])
            env["PYTHONPATH"] = ":".join(filter(None, [HERE, env.get("PYTHONPATH")]))
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_with_probe


def probe(file, function):
    def patch(module):
        names = {"__name__": file}
        with open("%s/%s.py" % (HERE, file), encoding="utf-8") as source:
            exec(compile(source.read(), source.name, "exec"), names)
        names[function](module)

    return patch


def is_looking_for_main():
    """Whether `python -m` itself asks, and not a module that it imports."""
    frame = sys._getframe(2)
    while frame and "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return sys.argv[0] == "-m" and frame and frame.f_code.co_name == "_get_module_details"


class AfterImport:
    """Patches a runner's module once the program has imported it."""

    patches = {
        "_pytest.config": probe("pytest_probe", "watch_pytest"),
        "unittest": probe("unittest_probe", "watch_unittest"),
        "django.test.runner": probe("unittest_probe", "watch_django"),
        "tox": pass_probe_on,
    }

    def find_spec(self, name, path=None, target=None):
        if name == "doctest" and is_looking_for_main():
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, HERE + "/doctest_probe.py")
        if name not in self.patches or Log.current:
            return None
        others = [it for it in sys.meta_path if it is not self and hasattr(it, "find_spec")]
        spec = next(filter(None, (it.find_spec(name, path, target) for it in others)), None)
        if type(getattr(spec, "loader", None)).__name__ != "SourceFileLoader":
            return spec
        load = spec.loader.exec_module

        def load_and_patch(module):
            del spec.loader.exec_module
            load(module)
            try:
                self.patches[name](module)
            except Exception:
                pass  # The runner goes on, uncounted.

        spec.loader.exec_module = load_and_patch
        return spec


def install():
    sys.meta_path.insert(0, AfterImport())
