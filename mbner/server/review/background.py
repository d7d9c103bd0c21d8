"""A function that runs on its own thread whenever it is triggered."""

import logging
import threading
from collections.abc import Callable

from mbner.errors import MbnerError

_LOGGER = logging.getLogger("mbner.review")


class BackgroundTask:
    """Runs `function` after `trigger`. Triggers during a run cause one more run.

    Attributes
    ----------
    error : str or None
        Why the last run failed.
    """

    def __init__(self, name: str, function: Callable[[], object]) -> None:
        self.name = name
        self.error: str | None = None
        self._function = function
        self._lock = threading.Lock()
        self._is_triggered = self._is_stopped = False
        self._idle = threading.Event()
        self._idle.set()

    @property
    def is_busy(self) -> bool:
        """Whether a run is in progress or pending."""
        return not self._idle.is_set()

    def trigger(self) -> None:
        """Request a run, and return at once."""
        with self._lock:
            self._is_triggered = True
            if not self.is_busy and not self._is_stopped:
                self._idle.clear()
                # A daemon thread, so that Ctrl-C does not wait for a model that nobody needs.
                threading.Thread(target=self._run_pending, name=self.name, daemon=True).start()

    def stop(self) -> None:
        """Start no further run."""
        self._is_stopped = True

    def wait_until_idle(self, timeout_seconds: float | None = None) -> bool:
        """Block until no run is in progress or pending. Return False after the timeout."""
        return self._idle.wait(timeout_seconds)

    def _run_pending(self) -> None:
        while self._consume_trigger():
            try:
                self._function()
                self.error = None
            except (MbnerError, OSError) as error:
                self.error = f"{self.name} failed: {error}"
                _LOGGER.error("%s", self.error)
            except Exception as error:
                self.error = f"{self.name} failed: {error!r}"
                _LOGGER.exception("%s failed.", self.name)

    def _consume_trigger(self) -> bool:
        with self._lock:
            should_run, self._is_triggered = self._is_triggered and not self._is_stopped, False
            if not should_run:
                self._idle.set()
            return should_run
