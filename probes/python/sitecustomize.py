"""Every Python process of a command loads this first. It must do no harm, on any version."""
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def leave_path():
    """Makes sys.path what it would be without us."""
    sys.path[:] = [it for it in sys.path if os.path.abspath(it) != HERE]
    # `PYTHONPATH=$PYTHONPATH:src` would have had an empty entry, which is the current folder.
    entries = [it for it in os.environ.get("PYTHONPATH", "").split(":") if it != HERE]
    if len(entries) > 1 and HERE + "/." in entries:
        sys.path.insert(entries.index(HERE + "/."), os.getcwd())


if sys.version_info >= (3, 6):
    import checkrein_probe

    checkrein_probe.install()
leave_path()

# The project or the system may have its own.
ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    sys.modules["sitecustomize"] = ours
    if "sitecustomize" not in str(error):
        raise
