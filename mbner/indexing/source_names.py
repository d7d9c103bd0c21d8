"""The names under which an index stores the paths of its input files.

A name is relative to the index's directory, so it does not depend on the working directory, and
an archive can move together with its index. Where a relative path would spell out an absolute one,
a digest stands for a directory above the file, as in ``dir-3fa9c1d2/letters/1923.txt``.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from mbner.utils.files import PathLike
from mbner.utils.source_paths import DIRECTORY_ALIAS, make_directory_alias, resolve_path


class SourceNamer:
    """Names the sources of the index at `index_path`, consistently with its `stored_names`."""

    def __init__(self, index_path: PathLike, stored_names: Iterable[str]) -> None:
        self._index_directory = resolve_path(os.fspath(index_path)).parent
        matches = map(DIRECTORY_ALIAS.match, stored_names)
        self._aliases = {match[0] for match in matches if match}
        home = resolve_path(os.path.expanduser("~"))  # noqa: PTH111 (Path raises without a home)
        self._shared_ancestors = {*home.parents, Path(self._index_directory.anchor)}
        self._prefix_by_directory: dict[str, str] = {}

    def add_input_directory(self, directory: str) -> None:
        """Keep the name of `directory`, and the path within it, in the names of its files."""
        path = resolve_path(directory)
        self._name_directory(path, path if path.parent in self._shared_ancestors else path.parent)

    def get_name(self, path: str) -> str:
        """Return the stored name of the file `path`."""
        directory, file_name = os.path.split(path)
        if directory not in self._prefix_by_directory:
            resolved = resolve_path(directory)
            self._prefix_by_directory[directory] = self._name_directory(resolved, resolved)
        return self._prefix_by_directory[directory] + file_name

    def is_missing(self, name: str) -> bool:
        """Whether the file with the stored `name` is known not to exist."""
        if not name or DIRECTORY_ALIAS.match(name):
            return False
        return not os.path.lexists(self._index_directory / get_container(name))

    def _name_directory(self, directory: Path, new_root: Path) -> str:
        """Return the prefix of the names in `directory`. A new alias would stand for `new_root`."""
        ancestors = [directory, *(p for p in directory.parents if p not in self._shared_ancestors)]
        # The deepest alias is the oldest that applies, so a file keeps the name that it first got.
        root = next((p for p in ancestors if make_directory_alias(p) in self._aliases), None)
        if root is None and any(self._is_near_index(ancestor) for ancestor in ancestors):
            prefix = Path(os.path.relpath(directory, self._index_directory))
        else:
            root = root or new_root
            self._aliases.add(make_directory_alias(root))
            prefix = make_directory_alias(root) / directory.relative_to(root)
        return "".join(f"{part}/" for part in prefix.parts)

    def _is_near_index(self, directory: Path) -> bool:
        return self._index_directory.is_relative_to(directory) and (
            directory == self._index_directory or directory not in self._shared_ancestors
        )


def get_container(name: str) -> str:
    """Return the zip file that contains the source `name`, or else `name` itself."""
    position = name.lower().rfind(".zip/")
    return name if position < 0 else name[: position + len(".zip")]
