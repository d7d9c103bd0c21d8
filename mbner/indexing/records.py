"""Conversion of the input to records: whole documents, each with its identity in the index."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mbner import limits
from mbner.errors import InputError, UsageError
from mbner.formats import Notice, list_sources, read
from mbner.formats.notices import NoticeSummary
from mbner.formats.parts import group_parts
from mbner.formats.writers.jsonl import encode_metadata
from mbner.indexing.database import MAX_INTEGER, replace_surrogates
from mbner.indexing.source_names import SourceNamer
from mbner.pipeline.inputs import DocumentsOrPaths
from mbner.text.document import Document
from mbner.utils.arguments import check_is_collection
from mbner.utils.files import PathLike, check_output_is_not_input
from mbner.utils.source_paths import remove_absolute_path

_STREAM_PATHS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


def compute_digest(content: str | bytes) -> str:
    """Return 24 hexadecimal digits that identify `content`."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.blake2b(data, digest_size=12).hexdigest()


@dataclass
class DocumentRecord:
    """One input document. (`source`, `name`, `occurrence`) identifies it in the index.

    Attributes
    ----------
    parts : list of Document
        The document, or the consecutive parts of a long file.
    name : str or int
        The id that users see.
    occurrence : int
        How many earlier documents of the source have the same `name`.
    is_positional : bool
        Whether `name` derives from the file's name, rather than from an id in the file.
    """

    parts: list[Document]
    text: str
    source: str = ""
    name: str | int = ""
    occurrence: int = 0
    is_positional: bool = False

    @cached_property
    def digest(self) -> str:
        """The digest of the text."""
        return compute_digest(self.text)

    @cached_property
    def metadata_json(self) -> str:
        """The metadata, as a JSON object."""
        return encode_metadata(self.parts[0].metadata)


class RecordReader:
    """The input of one run. The constructor checks the paths, and `iter_records` reads them.

    `read_options` are those of `mbner.read`.
    """

    def __init__(self, inputs: DocumentsOrPaths, output: PathLike, **read_options: Any) -> None:
        if isinstance(inputs, str | os.PathLike | Document):
            inputs = [inputs]
        check_is_collection("inputs", inputs)
        self._output, self._read_options = output, read_options
        self._notices = NoticeSummary()
        self._directories: list[str] = []
        # A list is checked at once. An iterator can be too long to hold, and is checked as it goes.
        items = map(self._expand_input, inputs)
        is_listed = isinstance(inputs, list | tuple)
        self._items: Iterable[Document | list[str]] = list(items) if is_listed else items
        self.input_sources: set[str] = set()
        """The stored names of the input's files."""
        self.read_sources: set[str] = set()
        """The stored names of the files that were read to their end, and had any document."""

    def _expand_input(self, item: object) -> Document | list[str]:
        if isinstance(item, Document):
            return item
        if not isinstance(item, str | os.PathLike):
            raise UsageError(f"`inputs` must be Documents or paths, got {type(item).__name__}.")
        format = self._read_options.get("format")
        paths = list_sources(item, format, annotations=False, notices=self._add_notice)
        check_output_is_not_input(self._output, paths)
        if Path(item).is_dir():
            self._directories.append(os.fspath(item))
        return paths

    def _add_notice(self, notice: Notice) -> None:
        """Count `notice`, unless it reports the index itself as a file of an unknown format."""
        path = os.path.realpath(notice.file.removesuffix("-journal"))
        if notice.kind != "skipped-file" or path != os.path.realpath(self._output):
            self._notices.add_notice(notice)

    def iter_records(self, namer: SourceNamer) -> Iterator[DocumentRecord]:
        """Yield each document once, and then warn about what the readers repaired or skipped."""
        occurrences: Counter[tuple[str, str | int]] = Counter()
        for parts in group_parts(self._iter_documents(namer)):
            record = _identify_record(_join_parts(parts), namer)
            record.occurrence = occurrences[record.source, record.name]
            occurrences[record.source, record.name] += 1
            self.input_sources.add(record.source)
            yield record
        self._notices.emit_warnings()

    def _iter_documents(self, namer: SourceNamer) -> Iterator[Document]:
        paths: list[str] = []
        for item in self._items:
            if isinstance(item, Document):
                yield item
            else:
                paths += item
        # All files are read in one call, since a reader can join the documents of several.
        yield from self._read_files(paths, namer)

    def _read_files(self, paths: list[str], namer: SourceNamer) -> Iterator[Document]:
        for directory in self._directories:
            namer.add_input_directory(directory)
        names = {path: _name_source(path, namer) for path in paths}
        unique_paths = {name or path: path for path, name in names.items()}
        self.input_sources.update(names.values())
        sources = set()
        for document in read(unique_paths.values(), notices=self._add_notice, **self._read_options):
            sources.add(document.source)
            yield document
        self.read_sources.update(filter(None, (_name_source(path, namer) for path in sources)))


def _name_source(path: str, namer: SourceNamer) -> str:
    """Return the stored name of `path`, or "" for a stream, which has other content in each run."""
    if path in ("", "-") or path.startswith(_STREAM_PATHS):
        return ""
    return replace_surrogates(namer.get_name(path))


def _join_parts(parts: Iterator[Document]) -> DocumentRecord:
    documents, length = [], 0
    for part in parts:
        length += len(part.text)
        if length > limits.MAX_RECORD_CHARACTERS:
            raise InputError(
                f"{part.source or part.format_location()}: this document is longer than "
                f"{limits.MAX_RECORD_CHARACTERS:,} characters, which is the limit for an index. "
                'Divide it, as with `split="paragraph"`.'
            )
        documents.append(part)
    return DocumentRecord(documents, replace_surrogates("".join(d.text for d in documents)))


def _identify_record(record: DocumentRecord, namer: SourceNamer) -> DocumentRecord:
    """Set the source and the name of `record`, without any absolute path."""
    path, name = os.fspath(record.parts[0].source), record.parts[0].id
    record.source = _name_source(path, namer)
    if isinstance(name, int) and abs(name) <= MAX_INTEGER:
        record.name = name
        return record
    name = str(name)
    is_positional = name in ("", path) or name.startswith(f"{path}#")
    if is_positional and not record.source:
        name = f"text-{record.digest}"
    elif is_positional:
        name, record.is_positional = record.source + name.removeprefix(path), True
    else:
        name = namer.get_name(name) if Path(name).is_absolute() else remove_absolute_path(name)
    record.name = replace_surrogates(name)
    return record
