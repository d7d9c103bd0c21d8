"""Ordered consumption of futures, shared by the thread, process and cluster backends."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class FutureLike(Protocol[R_co]):
    """The part of `concurrent.futures.Future` that `submit_in_order` uses."""

    def result(self) -> R_co:
        """Block until the task has finished, and return its result."""

    def cancel(self) -> object:
        """Cancel the task, if that is still possible."""


def submit_in_order(
    submit_item: Callable[[T], FutureLike[R]], items: Iterable[T], max_pending: int
) -> Generator[R, None, None]:
    """Yield the result of each item's future in input order, with at most `max_pending` pending.

    Pending futures are cancelled when the generator is closed or raises.
    """
    pending: deque[FutureLike[R]] = deque()
    try:
        for item in items:
            pending.append(submit_item(item))
            if len(pending) >= max_pending:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
