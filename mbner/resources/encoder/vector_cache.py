"""A size-bounded disk cache of encoder outputs, shared by all processes of a user."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mbner.errors import UsageError
from mbner.utils.files import get_cache_directory

DEFAULT_CACHE_MEGABYTES = 4096

_BUSY_TIMEOUT_SECONDS = 30
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, written REAL, data BLOB);
CREATE INDEX IF NOT EXISTS vectors_by_age ON vectors (written);
"""


def get_cache_path() -> Path:
    """Return the path of the cache's database."""
    return get_cache_directory() / "encoder-vectors.sqlite"


def read_cached_vectors(key: bytes) -> bytes | None:
    """Return the data stored under `key`, or None."""
    row = None
    if get_cache_path().exists():
        with _ignore_cache_errors(), _open_database() as database:
            row = database.execute("SELECT data FROM vectors WHERE key = ?", (key,)).fetchone()
    return row and row[0]


def write_cached_vectors(key: bytes, data: bytes) -> None:
    """Store `data`, and evict the oldest entries while the cache exceeds its size limit."""
    max_bytes = _get_max_bytes()
    if len(data) > max_bytes:
        return
    with _ignore_cache_errors():
        get_cache_path().parent.mkdir(parents=True, exist_ok=True)
        get_cache_path().touch(mode=0o600)  # Text can be recovered from its vectors.
        with _open_database() as database, database:
            database.execute("REPLACE INTO vectors VALUES (?, ?, ?)", (key, time.time(), data))
            while _count_used_bytes(database) > max_bytes:
                oldest = "SELECT rowid FROM vectors ORDER BY written LIMIT 1"
                if not database.execute(f"DELETE FROM vectors WHERE rowid = ({oldest})").rowcount:
                    break


def clear_vector_cache() -> None:
    """Delete the cache."""
    get_cache_path().unlink(missing_ok=True)


def _get_max_bytes() -> int:
    value = os.environ.get("MBNER_ENCODER_CACHE_MB") or str(DEFAULT_CACHE_MEGABYTES)
    if not value.isdecimal():
        raise UsageError(f"MBNER_ENCODER_CACHE_MB must be a number of megabytes, got {value!r}.")
    return int(value) << 20


@contextmanager
def _ignore_cache_errors() -> Iterator[None]:
    """A read-only or full disk costs only time. A corrupt database is discarded."""
    try:
        yield
    except (OSError, sqlite3.OperationalError):
        pass
    except sqlite3.DatabaseError:
        with suppress(OSError):
            clear_vector_cache()


@contextmanager
def _open_database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(get_cache_path(), _BUSY_TIMEOUT_SECONDS)) as database:
        database.executescript(_SCHEMA)
        yield database


def _count_used_bytes(database: sqlite3.Connection) -> int:
    page_count, free_count, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (page_count - free_count) * page_size
