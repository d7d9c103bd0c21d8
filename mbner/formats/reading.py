"""`read` and `read_pairs`: resolve each input's format and run that format's reader."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbner.errors import UsageError
from mbner.formats.notices import NoticeHandler, NoticeSummary
from mbner.formats.options import ReadOptions
from mbner.formats.readers.registry import DOCUMENT_FORMATS, load_reader, resolve_input_format
from mbner.formats.records.doccano import MemberMerger, is_member_file
from mbner.formats.sources import Paths, list_sources, normalize_paths, open_streams
from mbner.formats.stream import InputStream
from mbner.formats.unreadable import UnreadableInputGuard

if TYPE_CHECKING:
    from mbner.text.document import Document

_UNLABELLED_DOCUMENT_MESSAGE = (
    "it has no annotations, unlike other files of this input. To read it, specify the file itself."
)


def read(
    paths: Paths,
    *,
    format: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
    language: str = "en",
    split: str | None = None,
    annotations: bool = True,
    label_names: str | Sequence[str] | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    strict: bool | str = False,
    predicted: bool = False,
    lenient: bool = False,
    notices: NoticeHandler | None = None,
) -> "Iterator[Document]":
    """Read documents lazily from files, directories, `.gz` and `.zip` files, or "-".

    Parameters
    ----------
    paths : path or iterable of paths
    format : str, optional
        A key of `READERS`. By default it is detected from each file's extension and content.
    encoding : str, optional
        By default UTF-8, unless the format specifies another.
    columns : str or sequence of str, optional
        The columns of a token file, such as "word,pos,tag"; "_" skips one.
    language : str
        The tokeniser's language, for text that is annotated with character spans.
    split : {"file", "paragraph", "line"}, optional
        The unit of plain or extracted text that becomes one document; by default the file.
    annotations : bool
        False reads only the text, for tagging and mining. Tags and spans are then ignored, so
        they may be missing or malformed, and no record is skipped because of its annotation.
        mbner's own tagged output is then skipped in a directory.
    label_names : str or sequence of str, optional
        The name of each integer tag or label, in order from 0.
    text_column, id_column : str, optional
        The CSV columns or JSON keys of each record's text and id.
    strict : bool or str
        Discard spans whose tags violate the file's scheme, or the scheme named here. By default
        they are kept, as in conlleval.
    predicted : bool
        The file is a tagger's output: read its last tag column, and widen no span.
    lenient : bool
        Report malformed tags and spans as notices instead of raising an error.
    notices : callable, optional
        Called with each `Notice`. By default, notices are summarised as one `InputWarning` for
        each kind when reading ends.

    Raises
    ------
    InputError
        Immediately if a path does not exist; during iteration if a file is malformed. An unreadable
        HTML, Markdown, e-mail, PDF or Word file is a notice, unless no document is read at all.
    UsageError
        If an option has an invalid value.
    """
    options = ReadOptions(
        encoding=encoding,
        columns=columns,
        language=language,
        split=split,
        annotations=annotations,
        label_names=label_names,
        text_column=text_column,
        id_column=id_column,
        strict=strict,
        predicted=predicted,
        lenient=lenient,
    )
    format = resolve_input_format(format)

    summary = NoticeSummary()
    on_notice = notices or summary.add_notice
    paths = normalize_paths(paths)
    sources = list_sources(paths, format, annotations=annotations, notices=on_notice)
    guard = UnreadableInputGuard(on_notice)

    def iter_documents() -> "Iterator[Document]":
        yield from guard.require_documents(read_streams())
        summary.emit_warnings()

    def read_streams() -> "Iterator[Document]":
        from mbner.formats.readers.detection import select_format  # Imports numpy.

        merger, named_paths = MemberMerger(), set(paths)
        is_corpus = cache(
            lambda: annotations and not format and _has_labelled_file(sources, options)
        )
        for stream in _iter_streams(sources, format, options, guard.add_notice):
            stream_format = select_format(stream, format)
            if stream_format in DOCUMENT_FORMATS and stream.name not in named_paths and is_corpus():
                stream.report_notice("skipped-file", 1, _UNLABELLED_DOCUMENT_MESSAGE)
                continue
            documents = load_reader(stream_format)(stream)
            if (len(sources) > 1 or stream.is_archive_member) and is_member_file(stream):
                yield from merger.add_documents(stream, documents)
            else:
                yield from merger.pop_documents()
                yield from documents
        yield from merger.pop_documents()

    return iter_documents()


def read_pairs(
    paths: Paths,
    *,
    notices: NoticeHandler | None = None,
    include_docstart: bool = False,
    **options: Any,
) -> "Iterator[tuple[Document, Document]]":
    """Read column files that have a gold and then a predicted tag column, as conlleval does.

    Yields a (gold, predicted) pair for each document. `options` are those of `read`. With
    `include_docstart`, a -DOCSTART- row that has both tags is a token, as it is for conlleval.
    """
    from mbner.formats.readers.conll import read_conll_pairs  # Imports numpy.

    format = options.pop("format", None)
    if resolve_input_format(format) not in (None, "conll"):
        raise UsageError(
            f"`format` must be conll to read gold and predicted tags from one file, got {format!r}."
        )
    read_options = replace(ReadOptions(**options), predicted=True)
    summary = NoticeSummary()
    on_notice = notices or summary.add_notice
    sources = list_sources(paths, "conll", notices=on_notice)

    def iter_pairs() -> "Iterator[tuple[Document, Document]]":
        for stream in _iter_streams(sources, "conll", read_options, on_notice):
            yield from read_conll_pairs(stream, include_docstart)
        summary.emit_warnings()

    return iter_pairs()


def _has_labelled_file(sources: list[str], options: ReadOptions) -> bool:
    """Whether any of the files starts with a labelled document. A pipe cannot be read twice."""
    from mbner.formats.readers.detection import select_format  # Imports numpy.

    files = [source for source in sources if Path(source).is_file()]
    for stream in _iter_streams(files, None, options, lambda notice: None):
        format = select_format(stream, None)
        if format not in (*DOCUMENT_FORMATS, "text"):
            document = next(load_reader(format)(stream), None)
            if document is not None and document.labelled:
                return True
    return False


def _iter_streams(
    sources: list[str], format: str | None, options: ReadOptions, on_notice: NoticeHandler
) -> Iterator[InputStream]:
    for source in sources:
        yield from open_streams(source, format, options, on_notice)
