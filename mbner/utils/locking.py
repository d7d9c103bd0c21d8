"""Mutual exclusion between the processes and threads that edit one file."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mbner.utils.files import PathLike

_held_locks: set[tuple[int, int, Path]] = set()  # Process id, thread id and lock path.


@contextmanager
def lock_file(path: PathLike, on_wait: Callable[[], object] | None = None) -> Iterator[None]:
    """Hold the edit lock of `path`, calling `on_wait` first if another editor has it.

    The lock is a hidden file beside `path`, which exists only while it is held. It is reentrant
    within a thread, and is released if its process dies.
    """
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    lock_path = target.with_name(f".{target.name[:100]}.lock")
    if (key := (os.getpid(), threading.get_ident(), lock_path)) in _held_locks:
        yield
        return
    lock = FileLock(lock_path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if on_wait is not None:
            on_wait()
        lock.acquire()
    try:
        _held_locks.add(key)
        yield
    finally:
        _held_locks.discard(key)
        # Deleted before the release: filelock retries if the file that it locked has been deleted.
        # Windows cannot delete an open file, and there filelock deletes it on release.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()
