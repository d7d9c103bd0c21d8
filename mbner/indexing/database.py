"""Creating and opening the index file, with its schema version and its transactions."""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from mbner.errors import InputError, MbnerError, UsageError
from mbner.utils.files import PathLike, write_file_atomically

APPLICATION_ID = int.from_bytes(b"mbnr")
SCHEMA_VERSION = 1

MAX_INTEGER = 2**63 - 1

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""The SQL test for membership in a parameter from `encode_list`, which can have any length."""

_TEXT_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".html", ".txt", ".gz")
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_APPLICATION_ID_OFFSET = 68
_BUSY_TIMEOUT_SECONDS = 120
_CACHE_KIB = 128 << 10
_SURROGATE = re.compile("[\ud800-\udfff]")
_ADVICE_BY_ERROR = {
    "SQLITE_BUSY": "another program keeps the index locked. Try again when it has finished.",
    "SQLITE_FULL": "the disk is full. Free some space, and run the command again.",
    "SQLITE_READONLY": "the index cannot be written. Make it and its directory writable.",
    "SQLITE_CANTOPEN": "the index cannot be opened. Check its and its directory's permissions.",
    "SQLITE_IOERR": "the index cannot be read or written. Check the disk and its free space.",
}


def is_index_file(path: PathLike) -> bool:
    """Whether `path` is a file with the header of an index. SQLite does not open it."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        header = file.read(_APPLICATION_ID_OFFSET + 4)
    application_id = int.from_bytes(header[_APPLICATION_ID_OFFSET:])
    return header.startswith(_SQLITE_SIGNATURE) and application_id == APPLICATION_ID


def check_index_file(path: PathLike) -> None:
    """Raise InputError unless `path` is an index."""
    if not is_index_file(path):
        problem = "this is not an mbner index" if Path(path).exists() else "no such index"
        raise InputError(f"{path}: {problem}. `mbner index INPUT -o INDEX` creates one.")


def check_index_output(path: PathLike) -> bool:
    """Return whether `path` is an index. Raise UsageError if a new one may not be written there."""
    if is_index_file(path):
        return True
    target = Path(path)
    if os.fspath(path) == "-" or (target.exists() and not target.is_file()):
        raise UsageError(f"`output` must be a file, since an index is a database, got {path}.")
    if (extension := target.suffix.lower()) in _TEXT_EXTENSIONS:
        raise UsageError(
            f"{path}: an index is a database, not a {extension} file. Give `output` an extension "
            "such as .db, and export the names with `mbner names INDEX -o names.csv`."
        )
    if target.exists() and target.stat().st_size:
        raise UsageError(
            f"{path} exists and is not an index, so an index does not replace it. "
            "Specify another `output`, or delete that file first."
        )
    return False


def create_database(path: PathLike) -> None:
    """Write an empty index to `path`, atomically."""
    schema = (files("mbner.indexing") / "schema.sql").read_text("utf-8")
    header = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
    with (
        _report_errors(path),
        write_file_atomically(path) as temporary_path,
        closing(sqlite3.connect(temporary_path, isolation_level=None)) as connection,
    ):
        connection.executescript(f"BEGIN; {header} {schema} COMMIT;")


@contextmanager
def open_database(path: PathLike) -> Iterator[sqlite3.Connection]:
    """Yield a connection to an existing index. SQLite's errors become MbnerError.

    It is writable if the file is, because a reader rolls back the journal of a killed writer.
    """
    uri = f"{Path(path).resolve().as_uri()}?mode=rw"
    with (
        _report_errors(path),
        closing(
            sqlite3.connect(uri, _BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True)
        ) as connection,
    ):
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version != SCHEMA_VERSION:
            raise InputError(
                f"{path}: the index has schema version {version}, and this release reads version "
                f"{SCHEMA_VERSION}. Upgrade mbner."
            )
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.execute("PRAGMA secure_delete = ON")  # Removed text does not stay in the file.
        yield connection


@contextmanager
def run_transaction(connection: sqlite3.Connection, *, write: bool = True) -> Iterator[None]:
    """Commit the block's changes if it succeeds, and roll them back if it raises."""
    with connection:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield


def encode_list(values: Iterable[object]) -> str:
    """Return the parameter for `IN_LIST`."""
    return json.dumps(list(values))


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which SQLite cannot store, with U+FFFD. Offsets are kept."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@contextmanager
def _report_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        error_name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        if advice := _ADVICE_BY_ERROR.get(error_name):
            raise MbnerError(f"{path}: {advice}") from None
        raise InputError(
            f"{path}: the index is damaged ({error}). Restore it from a backup, or index the "
            "documents into a new file."
        ) from error
