"""Ctrl-C while modules are imported."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

SCRIPT = """
import runpy, signal, sys, time, weakref

signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupt(*_):
    signal.raise_signal(signal.SIGINT)

def interrupt_as_extension_module():
    try:
        interrupt()
    except KeyboardInterrupt:
        sys.excepthook(*sys.exc_info())
        raise ImportError("initialization failed")

def interrupt_in_callback():
    reference = weakref.ref(set(), interrupt)
    for _ in range(1000):
        time.sleep(0.01)

class InterruptingFinder:
    def find_spec(self, name, path, target):
        if name == {module!r}:
            {action}()

sys.meta_path.insert(0, InterruptingFinder())
sys.argv = ["mbner", "info", "absent.mbner"]
runpy.run_module("mbner", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["typer", "numpy"])
@pytest.mark.parametrize(
    "action", ["interrupt", "interrupt_as_extension_module", "interrupt_in_callback"]
)
def test_interrupt_during_import_exits_silently(module, action):
    script = SCRIPT.format(module=module, action=action)
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (130, "")
