"""An ordered, lazy map over threads, processes or a cluster."""

import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, TypeVar

from mbner.errors import MbnerError, UsageError, describe_missing_extra
from mbner.utils.futures import submit_in_order

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_MIN_ITEMS_FOR_PROCESSES = 24
_PENDING_ITEMS_PER_WORKER = 2
_CANCEL_TIMEOUT_SECONDS = 5


def resolve_job_count(jobs: int | None) -> int:
    """Return the number of workers for `jobs`, where None and -1 mean every usable core."""
    if jobs is None or jobs == -1:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if jobs < 1:
        raise UsageError(f"`jobs` must be 1 or more, or -1 for all cores, got {jobs}.")
    return jobs


def map_on_threads(
    function: Callable[[T], R], items: Iterable[T], jobs: int | None
) -> Generator[R, None, None]:
    """Map `function` over `items` on `jobs` threads, lazily and in order.

    Threads are faster only if `function` spends its time in kernels, which release the GIL.
    """
    worker_count = resolve_job_count(jobs)
    items = iter(items)
    first_items = list(islice(items, 2)) if worker_count > 1 else []
    if len(first_items) < 2:
        yield from map(function, chain(first_items, items))
        return
    with ThreadPoolExecutor(worker_count) as pool:
        yield from submit_in_order(
            lambda item: pool.submit(function, item),
            chain(first_items, items),
            _PENDING_ITEMS_PER_WORKER * worker_count,
        )


def map_in_parallel(
    function: Callable[[S, T], R],
    shared: S,
    items: Iterable[T],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    processes: bool = False,
) -> Generator[R, None, None]:
    """Yield ``function(shared, item)`` for each item, lazily and in order.

    Parameters
    ----------
    function
        A module-level function. It must not mutate `shared`, and may run twice for an item if a
        worker dies. Its exceptions propagate to the caller; warnings in other processes do not.
    shared
        The first argument of every call, such as a model. It is sent to each worker once.
    items
        Consumed on the calling thread, at most two per worker ahead of the results.
    jobs
        The number of local workers; None means one per core.
    scheduler
        The address of a Dask scheduler, whose workers are then used instead of local ones.
    processes
        Whether local workers are processes, for work that holds the GIL. A process takes about a
        second to start, so the first 24 items are read at once, and fewer run in this process.

    Examples
    --------
    >>> list(map_in_parallel(pow, 2, range(5), jobs=2))
    [1, 2, 4, 8, 16]
    """
    worker_count = resolve_job_count(jobs)
    bound_function = partial(function, shared)
    if scheduler is not None:
        if find_spec("distributed") is None:
            raise UsageError(describe_missing_extra("A Dask `scheduler`", "cluster"))
        from mbner.utils.cluster import map_on_cluster

        return map_on_cluster(bound_function, items, scheduler)
    if processes and worker_count > 1:
        return _map_on_processes(bound_function, items, worker_count)
    return map_on_threads(bound_function, items, worker_count)


def _map_on_processes(
    function: Callable[[T], R], items: Iterable[T], worker_count: int
) -> Generator[R, None, None]:
    items = iter(items)
    first_items = list(islice(items, _MIN_ITEMS_FOR_PROCESSES))
    if len(first_items) < _MIN_ITEMS_FOR_PROCESSES:
        yield from map(function, first_items)
        return
    # Unlike multiprocessing, loky neither forks a threaded process nor reruns the user's script.
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(worker_count, initializer=_initialize_worker, initargs=(function,))
    max_pending = _PENDING_ITEMS_PER_WORKER * worker_count
    recent_futures: deque[Future[R]] = deque(maxlen=max_pending)

    def submit_item(item: T) -> Future[R]:
        recent_futures.append(pool.submit(_call_worker_function, item))
        return recent_futures[-1]

    try:
        yield from submit_in_order(submit_item, chain(first_items, items), max_pending)
    except BrokenProcessPool as error:
        raise MbnerError(
            f"A worker process died, perhaps out of memory. Set `jobs` below {worker_count}."
        ) from error
    finally:
        # With `kill_workers`, loky's manager thread crashes on any future that it has not yet
        # dequeued. Such a future can still be cancelled, and `wait` returns once the manager has
        # discarded it. The timeout covers a pool that breaks before that.
        wait([future for future in recent_futures if future.cancel()], _CANCEL_TIMEOUT_SECONDS)
        pool.shutdown(kill_workers=True)


_worker_function: Callable[[Any], Any]


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    # Ctrl-C signals the whole process group, and only the parent should handle it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _call_worker_function(item: Any) -> Any:
    return _worker_function(item)
