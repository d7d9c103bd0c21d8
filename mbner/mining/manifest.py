"""The manifest of a mined directory, and the check that overwriting one loses no user data."""

import json
from collections.abc import Mapping
from pathlib import Path

from mbner.errors import InputError
from mbner.resources.mined.directory import (
    FORMAT_NAME,
    FORMAT_VERSION,
    MANIFEST_FILE,
    read_manifest,
)
from mbner.utils.files import compute_checksum

_IGNORED_FILE_NAMES = (".DS_Store", "Thumbs.db", "desktop.ini")


def write_manifest(directory: Path, metadata: Mapping[str, object]) -> None:
    """Write the format version, `metadata`, and a checksum of every other file in `directory`."""
    checksums = {name: compute_checksum(directory / name) for name in _list_files(directory)}
    manifest = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **metadata, "files": checksums}
    (directory / MANIFEST_FILE).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def check_output_replaceable(directory: Path) -> None:
    """Raise InputError unless `directory` is absent, empty, or an unmodified mined directory."""
    if not directory.exists():
        return
    if not directory.is_dir():
        raise InputError(f"{directory} is a file. `output` must be a directory.")
    if Path.cwd().is_relative_to(directory.resolve()):
        raise InputError(
            f"{directory} is or contains the working directory. Set `output` to a new directory."
        )
    if all(path.name in _IGNORED_FILE_NAMES for path in directory.iterdir()):
        return
    checksums = (read_manifest(directory) or {}).get("files")
    if not isinstance(checksums, dict):
        raise InputError(
            f"{directory} contains other files and is not a mined directory, so it is not "
            "replaced. Set `output` to a new or empty directory."
        )
    for name in _list_files(directory):
        if name not in checksums or checksums[name] != compute_checksum(directory / name):
            raise InputError(
                f"{directory / name} was added or edited after mining, and would be lost. "
                f"Set `output` to another directory, or delete {directory} first."
            )


def _list_files(directory: Path) -> list[str]:
    """Return the sorted relative paths of the files and symbolic links, except the manifest."""
    names = (
        path.relative_to(directory).as_posix()
        for path in directory.rglob("*")
        if (path.is_symlink() or not path.is_dir()) and path.name not in _IGNORED_FILE_NAMES
    )
    return sorted(name for name in names if name != MANIFEST_FILE)
