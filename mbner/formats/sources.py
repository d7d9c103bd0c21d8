"""Expansion of input paths, directories and zip archives to the files that are read."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mbner.errors import InputError
from mbner.formats.earlier_outputs import (
    detect_output_format,
    is_redirection_target,
    stat_redirected_streams,
)
from mbner.formats.files import open_input, open_zip_archive
from mbner.formats.notices import Notice, NoticeHandler
from mbner.formats.options import ReadOptions
from mbner.formats.readers.registry import (
    READERS,
    get_extension,
    get_format_by_extension,
    resolve_input_format,
)
from mbner.formats.stream import InputStream
from mbner.utils.files import PathLike

_HIDDEN_NAME = re.compile(r"\.|~\$|__MACOSX$")
_DOCUMENTATION_NAME = re.compile(
    r"(?:readme(?:[._-][a-z]{2})?|(?:licen[cs]e|copying)(?:[._-](?:mit|apache|bsd|[al]?gpl|cc|lesser)"
    r"(?![a-z])[\w.-]*)?)(?:\.(?:txt|text|md|rst|html?))?|(?-i:README)[\w.-]*"
    # The category lists that are distributed with Reuters-21578, and Hugging Face's metadata.
    r"|all-\w+-strings\.lc\.txt|cat-descriptions_\d+\.txt|feldman-cia-worldfactbook-data\.txt"
    r"|dataset_infos?\.json",
    re.IGNORECASE,
)
_UNKNOWN_TYPE_MESSAGE = "its extension is not that of {}. To read it, specify the file itself."

Paths = PathLike | Iterable[PathLike]


def normalize_paths(paths: Paths) -> list[str]:
    """Return one path, or an iterable of paths, as a list of strings."""
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


def list_sources(
    paths: Paths,
    format: str | None = None,
    *,
    annotations: bool = True,
    notices: NoticeHandler | None = None,
) -> list[str]:
    """List the files that `read` would read with the same arguments, in the same order.

    A directory expands recursively to its files of known formats (or of `format`), sorted by
    name. That excludes hidden files, READMEs, licences and the file that standard output is
    redirected to. It also excludes mbner's CSV and HTML output and, if `annotations` is False and
    there are other files, its tagged JSON Lines. `notices` is called for each such output and
    each file of an unknown format.

    A zip file is one source. Each source can be passed to `read` separately, in any process.

    Raises
    ------
    InputError
        If a path does not exist, or a directory contains no file to read.
    """
    format = resolve_input_format(format)
    on_notice = notices or (lambda notice: None)
    stream_stats = stat_redirected_streams()
    sources: list[str] = []
    for path in normalize_paths(paths):
        if path == "-":
            sources.append(path)
        elif os.path.isdir(path):  # noqa: PTH112 (Path raises if the name is too long)
            files = _walk_directory(Path(path), set())
            files = (file for file in files if not is_redirection_target(file, stream_stats))
            if not (selected := _select_files(list(files), format, annotations, on_notice)):
                raise InputError(
                    f"{path}: the directory contains no file of a known format. Specify its files "
                    "individually, or give them an extension such as .txt, .conll or .jsonl."
                )
            sources += selected
        elif not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"{path[:300]}: there is no such file or directory.")
        elif is_redirection_target(path, stream_stats):
            raise InputError(f"{path}: this input is also the output. Redirect to another file.")
        else:
            sources.append(path)
    # A pair of brat files is one document, even if a shell glob lists both.
    source_set = set(sources)
    return [path for path in sources if not _is_brat_text(path, source_set, format)]


def open_streams(
    source: str, format: str | None, options: ReadOptions, on_notice: NoticeHandler
) -> Iterator[InputStream]:
    """Yield the stream of `source` or, for a zip file, of each data file in it.

    Each stream is closed when the next is requested.
    """
    if get_extension(source) != ".zip":
        with open_input(source) as file:
            yield InputStream(source, file, options, on_notice)
        return
    with open_zip_archive(source) as archive:
        names = [
            name
            for name in sorted(set(archive.namelist()))
            if not name.endswith("/") and not _is_ignored(name)
        ]
        paths = _filter_by_format([f"{source}/{name}" for name in names], format, on_notice)
        if not paths:
            raise InputError(f"{source}: the zip file contains no file of a known format.")
        for path in paths:
            name = path[len(source) + 1 :]
            if name.lower().endswith((".zip", ".gz")):
                raise InputError(
                    f"{source}: it contains the compressed file {name!r}. Extract {source} first."
                )
            with open_input(name, archive) as file:
                yield InputStream(path, file, options, on_notice, archive)


def _walk_directory(directory: Path, visited: set[Path]) -> Iterator[str]:
    """Yield the files under `directory` that are not ignored. `visited` detects link cycles."""
    if directory.resolve() in visited:
        return
    visited.add(directory.resolve())
    try:
        with os.scandir(directory) as iterator:
            entries = sorted(iterator, key=lambda entry: os.path.normcase(entry.name))
    except OSError as error:
        raise InputError(f"{directory}: the directory cannot be read: {error.strerror}.") from None
    for entry in entries:
        # Only a link needs a system call to determine its type.
        target = Path(entry) if entry.is_symlink() else entry
        if target.is_dir():
            if not _HIDDEN_NAME.match(entry.name):
                yield from _walk_directory(directory / entry.name, visited)
        # Reading a pipe or a device could block. A broken link is listed, to be reported.
        elif not _is_ignored(entry.name) and (target.is_file() or not Path(entry).exists()):
            yield entry.path if directory.parts else entry.name


def _select_files(
    paths: list[str], format: str | None, annotations: bool, on_notice: NoticeHandler
) -> list[str]:
    """Return those of a directory's `paths` that have a known format and are not earlier output."""
    output_formats: dict[str, str] = {}
    for path in paths:
        may_be_output = not annotations or get_extension(path) in (".csv", ".html", ".htm")
        output_format = detect_output_format(path) if may_be_output else None
        if output_format and (output_format != "jsonl" or not annotations):
            output_formats[path] = output_format
    selected = _filter_by_format([p for p in paths if p not in output_formats], format, on_notice)
    if not annotations:
        # An empty file of an output format may be about to receive this run's output from a pipe.
        selected = [path for path in selected if not _is_empty_output(path)]
    if not selected:  # No text is read twice if the directory has only tagged JSON Lines.
        selected = [path for path in output_formats if output_formats[path] == "jsonl"]
    for path in sorted(output_formats.keys() - selected):
        message = "it is an earlier output of mbner. To read it, specify the file itself."
        on_notice(Notice("skipped-file", path, 1, message))
    return selected


def _filter_by_format(paths: list[str], format: str | None, on_notice: NoticeHandler) -> list[str]:
    """Return the `paths` whose extension suits the requested `format`, and report the others."""
    path_set, selected = set(paths), []
    for path in paths:
        if _is_brat_text(path, path_set, format):
            continue
        if _has_known_extension(path, format):
            selected.append(path)
        else:
            message = _UNKNOWN_TYPE_MESSAGE.format(
                f"the format {format}" if format else "a known format"
            )
            on_notice(Notice("skipped-file", path, 1, message))
    return selected


def _is_ignored(name: str) -> bool:
    """Whether the relative path `name` is hidden, or is a README or a licence."""
    parts = [part for part in name.split("/") if part != "."] or [name]
    return any(map(_HIDDEN_NAME.match, parts)) or bool(_DOCUMENTATION_NAME.fullmatch(parts[-1]))


def _has_known_extension(path: str, format: str | None) -> bool:
    extension = get_extension(path)
    if extension == ".zip":
        return True
    extension_format = get_format_by_extension(extension)
    if format is None:
        return extension_format is not None
    spec = READERS[format]
    return extension_format in (format, *spec.also_reads, *spec.variants)


def _is_empty_output(path: str) -> bool:
    has_output_extension = get_extension(path) in (".jsonl", ".json", ".csv", ".conll", ".html")
    return has_output_extension and Path(path).is_file() and not Path(path).stat().st_size


def _is_brat_text(name: str, names: set[str], format: str | None) -> bool:
    """Whether `name` is a `.txt` file that is read together with an `.ann` file in `names`."""
    return format in (None, "brat") and name.endswith(".txt") and name[:-4] + ".ann" in names
