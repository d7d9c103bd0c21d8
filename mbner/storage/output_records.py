"""Records of which command wrote an output file, and with what content.

A record is stored twice. An extended attribute follows the file to another machine or container,
but needs Linux and does not survive every editor. A database in the user's cache does. Either
store may be unavailable, which only makes the file unknown.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mbner.utils.files import compute_checksum, get_cache_directory

_ATTRIBUTE_NAME = "user.mbner.output"
_DATABASE_NAME = "outputs.sqlite"


class OutputRecord(NamedTuple):
    """The `command` that wrote a file, and the `checksum` of what it wrote."""

    command: str
    checksum: str


def compute_record(path: Path, command: str) -> OutputRecord:
    """Return the record that `path` has if `command` wrote its present content."""
    return OutputRecord(command, compute_checksum(path))


def read_records(path: Path) -> list[OutputRecord]:
    """Return the records of `path` from both stores."""
    records = []
    if hasattr(os, "getxattr"):
        with suppress(OSError):
            command, _, checksum = os.getxattr(path, _ATTRIBUTE_NAME).partition(b" ")
            records.append(OutputRecord(os.fsdecode(command), os.fsdecode(checksum)))
    with suppress(OSError, sqlite3.Error), _open_database() as database:
        query = "SELECT command, checksum FROM outputs WHERE path_digest = ?"
        records += map(OutputRecord._make, database.execute(query, [_compute_path_digest(path)]))
    return records


def write_record(path: Path, record: OutputRecord) -> None:
    """Store `record` for `path` in each store that is available."""
    if hasattr(os, "setxattr"):
        with suppress(OSError):
            os.setxattr(path, _ATTRIBUTE_NAME, " ".join(record).encode())
    with suppress(OSError, sqlite3.Error), _open_database() as database:
        database.execute(
            "REPLACE INTO outputs VALUES (?, ?, ?)", [_compute_path_digest(path), *record]
        )


@contextmanager
def _open_database() -> Iterator[sqlite3.Connection]:
    directory = get_cache_directory()
    directory.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(directory / _DATABASE_NAME)) as database, database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS outputs (path_digest PRIMARY KEY, command, checksum)"
        )
        yield database


def _compute_path_digest(path: Path) -> bytes:
    return hashlib.sha256(os.fsencode(path.resolve())).digest()[:16]
