"""The form in which a path is stored in a model or a page: never absolute.

A path under the working directory becomes relative. Any other directory is replaced by a digest
of its path, as in ``dir-3fa9c1d2/train.conll``, so that equal file names stay distinct.
"""

import hashlib
import os
import re
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

DIRECTORY_ALIAS = re.compile(r"dir-[0-9a-f]{8}(?=/)")

# Both syntaxes are recognised on any system, since models and corpora move between them.
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def remove_absolute_path(name: str) -> str:
    """Return the stored form of `name`, a source or an id. Only an absolute path changes."""
    path: PurePath
    if _WINDOWS_ROOT.match(name):
        path = PureWindowsPath(name)
    elif name.startswith("/"):
        path = PurePosixPath(name)
    else:
        return name
    # The members of a zip file keep their path within it.
    directory = next((p.parent for p in path.parents if p.suffix.lower() == ".zip"), path.parent)
    tail = path.relative_to(directory).as_posix()
    if not Path(directory).is_absolute():  # The syntax of another operating system.
        return f"{make_directory_alias(directory)}/{tail}"
    real_directory, working_directory = resolve_path(directory), Path.cwd()
    # From above the home directory, a relative path would still contain the user's name.
    if working_directory not in resolve_path(os.path.expanduser("~")).parents:  # noqa: PTH111
        for spelling in (Path(directory), real_directory):
            if spelling.is_relative_to(working_directory) and ".." not in spelling.parts:
                return (spelling.relative_to(working_directory) / tail).as_posix()
    return f"{make_directory_alias(real_directory)}/{tail}"


def make_directory_alias(directory: PurePath) -> str:
    """Return the name that stands for the absolute, resolved path `directory`."""
    digest = hashlib.sha256(str(directory).encode("utf-8", "surrogatepass"))
    return f"dir-{digest.hexdigest()[:8]}"


def resolve_path(path: str | PurePath) -> Path:
    """Return `path` as an absolute path without symbolic links. Any string is accepted."""
    try:
        return Path(os.path.realpath(path))
    except ValueError:  # It contains NUL or a lone surrogate, so it names no file.
        return Path(path).absolute()
