"""Progress reporting for long loops. The library prints nothing unless a display is set."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

ProgressDisplay = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Wraps an iterable, given a description and the number of items or None if unknown."""

_display: ContextVar[ProgressDisplay | None] = ContextVar("display", default=None)


def track_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Return `items`, wrapped so that the current display shows how many have been consumed."""
    display = _display.get()
    return items if display is None else display(items, description, total)


@contextmanager
def use_display(display: ProgressDisplay | None) -> Iterator[None]:
    """Send this thread's progress to `display` within the block."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
