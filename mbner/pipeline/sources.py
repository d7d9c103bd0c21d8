"""Resolving a name that the user typed to sources of a model."""

import os
from collections.abc import Collection
from pathlib import Path

from mbner.errors import UsageError
from mbner.utils.files import PathLike
from mbner.utils.source_paths import DIRECTORY_ALIAS, make_directory_alias, resolve_path

_MAX_LISTED_SOURCES = 10


def resolve_sources(query: PathLike, sources: Collection[str]) -> list[str]:
    """Return the sources that `query` names: exactly, by path, by directory or by file name."""
    name = os.fspath(query)
    matches = _match_sources(name, [source for source in sources if source]) if name else []
    if name in sources:
        # Another spelling of the same path would keep the text that is to be removed.
        spellings = [source for source in matches if Path(source).name == Path(name).name]
        return list(dict.fromkeys([name, *spellings]))
    if not matches:
        raise UsageError(f"The model has no source {name!r}. It has {_format_sources(sources)}.")
    return matches


def _match_sources(name: str, sources: list[str]) -> list[str]:
    path = resolve_path(name)
    matches = _match_path(path, sources, Path.cwd()) + _match_aliases(name, sources)
    if matches:
        return list(dict.fromkeys(matches))
    if Path(name).is_absolute():
        # The sources may be relative to an earlier working directory, which contains `path`.
        candidates = [source for source in sources if not _is_file(resolve_path(source))]
        by_base = (_match_path(path, candidates, base) for base in (*reversed(path.parents), path))
        return next(filter(None, by_base), [])
    parts = Path(name).parts
    matches = [source for source in sources if parts and Path(source).parts[-len(parts) :] == parts]
    if len(matches) > 1:
        raise UsageError(f"{name!r} could be any of {_format_sources(matches)}. Name one in full.")
    return matches


def _match_path(path: Path, sources: list[str], base: Path) -> list[str]:
    """Return the `sources` that are `path` or lie under it, if they are relative to `base`."""
    # Every relative name lies under such a `path`, also one that is no path, such as "harbour".
    requires_file = base.is_relative_to(path)
    return [
        source
        for source in sources
        if (source_path := resolve_path(base / source)).is_relative_to(path)
        and (not requires_file or Path(source).is_absolute() or _is_file(source_path))
    ]


def _match_aliases(name: str, sources: list[str]) -> list[str]:
    """Return the `sources` with a directory alias that are the path `name` or lie under it."""
    aliases = {source: match[0] for source in sources if (match := DIRECTORY_ALIAS.match(source))}
    if not aliases:
        return []
    path = Path(name).absolute()
    # As a file, or as a member of a zip file, `path` starts with the alias of an ancestor.
    prefixes = [make_directory_alias(resolve_path(p)) / path.relative_to(p) for p in path.parents]
    directories = {make_directory_alias(resolve_path(path))}
    if os.path.isdir(path):  # noqa: PTH112 (Path raises if the name is too long)
        directories |= {make_directory_alias(Path(d)) for d, _, _ in os.walk(resolve_path(path))}
    return [
        source
        for source, alias in aliases.items()
        if alias in directories or any(map(Path(source).is_relative_to, prefixes))
    ]


def _is_file(path: Path) -> bool:
    """Whether `path` is a file, or lies within one, as a member of a zip file does."""
    return any(map(os.path.isfile, (path, *path.parents)))


def _format_sources(sources: Collection[str]) -> str:
    listed = ", ".join(map(repr, list(sources)[:_MAX_LISTED_SOURCES]))
    is_truncated = len(sources) > _MAX_LISTED_SOURCES
    return listed + " and more, which `mbner info --json` lists" * is_truncated
