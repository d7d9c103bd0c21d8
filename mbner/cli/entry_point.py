"""The entry points, which import the application only once Ctrl-C is handled."""

import _thread
import sys

TYPE_CHECKING = False  # Importing `typing` would delay the handler.
if TYPE_CHECKING:
    from collections.abc import Sequence

_INTERRUPTED_STATUS = 130


def main() -> None:
    """Run the command line in `sys.argv`, and exit. Ctrl-C exits silently, with status 130."""
    was_interrupted = False

    def raise_interrupt(signal_number: int, frame: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        # An extension module prints an exception that interrupts its import.
        sys.excepthook = lambda *_: None
        sys.unraisablehook = _repeat_interrupt
        raise KeyboardInterrupt

    try:
        import signal

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # Not under nohup or &.
            signal.signal(signal.SIGINT, raise_interrupt)
        from mbner.cli import application

        application.main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED_STATUS)
    except Exception:
        # An interrupted import can raise ImportError or RuntimeError instead.
        if not was_interrupted:
            raise
        sys.exit(_INTERRUPTED_STATUS)


def run(arguments: "Sequence[str]") -> int:
    """Run a command line in this process, and return its exit status."""
    from mbner.cli import application

    return application.run(arguments)


def _repeat_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Interrupt again if Python discarded the exception, as it does in a weakref callback."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        import threading

        timer = threading.Timer(0.01, _thread.interrupt_main)
        timer.daemon = True
        timer.start()
