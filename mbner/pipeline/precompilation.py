"""Compiling the standard system's kernels in a second process, to shorten the first run.

numba compiles on one thread. While the first process compiles the tokeniser and trains, the second
compiles the kernels that it will need next, and they reach it through numba's cache.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from numba.core import event

from mbner.pipeline.model import Model
from mbner.resources.collection import Resources
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document
from mbner.utils.parallel import resolve_job_count


class _CompilerProcess(event.Listener):
    """Runs this module in a new process when numba first compiles a kernel in this one."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._may_start = resolve_job_count(None) > 1 and not hasattr(sys, "frozen")

    def on_start(self, start_event: event.Event) -> None:
        if not self._may_start:
            return
        self._may_start = False
        with suppress(OSError):  # This process then compiles everything itself.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )

    def on_end(self, end_event: event.Event) -> None:
        pass

    def stop_process(self) -> None:
        """End the process, if there is one. numba writes its cache files atomically."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()


@contextmanager
def compile_in_background() -> Iterator[None]:
    """Use a second core to compile within the block. With cached kernels, this does nothing."""
    compiler = _CompilerProcess()
    try:
        with event.install_listener("numba:compile", compiler):
            yield
    finally:
        compiler.stop_process()


def compile_learner_kernels() -> None:
    """Train and apply a minimal model, without the tokeniser, gazetteers or case restoration."""
    documents = [Document.from_tokens([["Bram", "left", "."]], [(0, 1, "PER")])]
    settings = resolve_settings(restore_case=False)
    Model.fit(documents, settings, Resources.read("none"), jobs=1).predict(documents)


if __name__ == "__main__":
    gc.disable()  # The compiler makes many objects, and the process is short-lived.
    compile_learner_kernels()
