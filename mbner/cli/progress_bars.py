"""Progress bars on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mbner.utils.escaping import escape_control_characters

if TYPE_CHECKING:
    from rich.progress import Progress

DISPLAY_DELAY_SECONDS = 0.5
"""How long a loop runs before its bar appears."""

_UPDATE_INTERVAL_SECONDS = 0.1


class ProgressBars:
    """Shows a bar for each slow loop, and removes it when the loop ends."""

    def __init__(self) -> None:
        self._display: Progress | None = None

    def track_items(
        self, items: Iterable[Any], description: str, total: int | None
    ) -> Iterator[Any]:
        """Yield `items`, and show how many of `total` have been consumed."""
        next_update_time = time.monotonic() + DISPLAY_DELAY_SECONDS
        task_id = None
        try:
            for count, item in enumerate(items, 1):
                yield item
                if time.monotonic() > next_update_time:
                    display = self._display or self._open_display()
                    if task_id is None:
                        title = escape_control_characters(description)
                        task_id = display.add_task(title, total=total)
                    display.update(task_id, completed=count)
                    next_update_time = time.monotonic() + _UPDATE_INTERVAL_SECONDS
        finally:
            if task_id is not None and self._display is not None:
                self._display.remove_task(task_id)
                if not self._display.tasks:
                    self.close_display()

    def _open_display(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        self._display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=Console(file=sys.stderr, markup=False, emoji=False, highlight=False),
            transient=True,
            refresh_per_second=5,
            redirect_stdout=False,  # rich would send the command's output to standard error.
        )
        self._display.start()
        return self._display

    def close_display(self) -> None:
        """Remove all bars from the terminal."""
        if self._display is not None:
            self._display.stop()
            self._display = None
