"""Atomic output of files and directories, checksums, and mbner's own directories."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from mbner.errors import InputError, UsageError

PathLike = str | os.PathLike[str]

PACKAGE_ROOT = Path(__file__).parents[1]


def get_bundled_directory(name: str) -> Path:
    """Return the directory `name`, "gazetteers" or "corpora", of an installation or a checkout."""
    installed_path = PACKAGE_ROOT / "bundled" / name
    return installed_path if installed_path.is_dir() else PACKAGE_ROOT.parent / name


def get_cache_directory() -> Path:
    """Return $MBNER_CACHE, or else mbner's directory in the user's cache. It may not exist."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("MBNER_CACHE") or user_cache_path("mbner", appauthor=False))


def compute_checksum(path: Path) -> str:
    """Return 16 hexadecimal digits that identify the content of `path`, or "" if it is no file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def compute_source_digest() -> str:
    """Return a digest of mbner's source files, for use in cache keys."""
    paths = sorted(PACKAGE_ROOT.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


def check_output_is_not_input(output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Raise UsageError if `output` is an existing file that is also one of `inputs`."""
    if output is None or not Path(output).is_file():
        return
    for path in filter(None, inputs):
        if Path(path).exists() and Path(path).samefile(output):
            raise UsageError(
                f"{output} is also an input, and would be overwritten. Specify another `output`."
            )


def _make_temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")


@contextmanager
def write_file_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` only if the block succeeds.

    A replaced file keeps its permissions, and a symbolic link at `path` is followed, not replaced.
    """
    output_path = Path(path)
    if output_path.is_dir():
        raise InputError(f"{path} is a directory. Specify a file to write.")
    if output_path.exists() and not output_path.is_file():
        yield output_path  # A device or a pipe cannot be replaced.
        return
    target = output_path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = _make_temporary_path(target)
    try:
        temporary_path.touch()
        if target.exists():
            shutil.copymode(target, temporary_path)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary_path)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def write_directory_atomically(path: PathLike) -> Iterator[Path]:
    """Yield an empty temporary directory, which replaces `path` only if the block succeeds.

    An existing directory at `path` is deleted, so the caller must check its contents first.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{path} is a file. Specify a directory to write.")
    temporary_path, backup_path = _make_temporary_path(target), _make_temporary_path(target)
    try:
        temporary_path.mkdir(parents=True)
        yield temporary_path
        if target.exists():
            target.rename(backup_path)
        temporary_path.rename(target)
    finally:
        if backup_path.exists() and not target.exists():
            backup_path.rename(target)
        shutil.rmtree(temporary_path, ignore_errors=True)
        shutil.rmtree(backup_path, ignore_errors=True)


def remove_oldest_files(paths: Iterable[Path], kept_count: int) -> None:
    """Delete all but the `kept_count` newest of `paths`. Another process may be doing the same."""
    with suppress(OSError):
        for path in sorted(paths, key=os.path.getmtime, reverse=True)[kept_count:]:
            path.unlink()
