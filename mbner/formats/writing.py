"""`write`: resolve the output format, open the target and run that format's writer."""

import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TextIO, TypeGuard, cast

from mbner.errors import InputError, UsageError
from mbner.formats.readers.registry import get_extension
from mbner.formats.writers.registry import UNWRITTEN_EXTENSIONS, WRITERS, load_writer
from mbner.storage.outputs import check_output_is_not_model
from mbner.utils.files import PathLike, write_file_atomically

if TYPE_CHECKING:
    from mbner.text.document import Document

Target = PathLike | TextIO | None


def write(
    documents: "Iterable[Document]",
    target: Target = None,
    format: str | None = None,
    *,
    language: str = "en",
) -> int:
    """Write documents incrementally, and return their count.

    Parameters
    ----------
    documents : iterable of Document
    target : path or text stream, optional
        Standard output if None or "-". A file is written atomically in UTF-8, and is compressed
        if its name ends in `.gz`. It replaces any existing file except a model.
    format : str, optional
        A key of `WRITERS`. By default `text` on a terminal, else the format of the file's
        extension, else `jsonl`. The extension of a format that has no writer is an error.
    language : str
        The tokeniser's language, if the format requires tokens and a document has none.
    """
    from mbner.formats.parts import get_file_offset  # Imports numpy.

    format = resolve_output_format(target, format)
    requires_tokens = WRITERS[format].requires_tokens
    if WRITERS[format].implies_outside:
        documents = _reject_partial_annotations(documents, format)
    document_count = 0

    def prepare_documents() -> "Iterator[Document]":
        nonlocal document_count
        for document in documents:
            if get_file_offset(document) == 0:  # The parts of a long file count once.
                document_count += 1
            if requires_tokens and document.segmentation is None:
                from mbner.text.tokenizer import tokenize  # Imports numba.

                document = replace(document, segmentation=tokenize(document.text, language))
            yield document

    with open_target(target) as output:
        load_writer(format)(prepare_documents(), output)
    return document_count


def _reject_partial_annotations(
    documents: "Iterable[Document]", format: str
) -> "Iterator[Document]":
    """Yield `documents`, raising InputError at one whose unknown tokens would be written as O."""
    advice = f"{format} output would mark its unknown tokens as O. Write JSON Lines instead."
    written_labels: set[str] = set()
    common_labels: set[str] | None = None  # The labels that every document was annotated for.
    for document in documents:
        if document.partial:
            raise InputError(
                f"{document.format_location()}: this text is partly annotated, and {advice}"
            )
        written_labels.update(entity.label for entity in document.entities)
        if document.annotated_labels is not None:
            labels = set(document.annotated_labels)
            common_labels = labels if common_labels is None else common_labels & labels
        if common_labels is not None and (missing_labels := written_labels - common_labels):
            raise InputError(
                f"{document.format_location()}: some texts have the label {min(missing_labels)!r} "
                f"and another is not annotated for it, so {advice}"
            )
        yield document


def resolve_output_format(target: Target, format: str | None = None) -> str:
    """Return the key of `WRITERS` that `write` uses for `target` and `format`."""
    if format is not None:
        if format.lower() not in WRITERS:
            raise UsageError(f"Unknown output format {format!r}. Choose from {', '.join(WRITERS)}.")
        return format.lower()
    if target is None or target == "-":
        target = sys.stdout
    if not isinstance(target, str | os.PathLike):
        return "text" if target.isatty() else "jsonl"
    extension = get_extension(os.fspath(target))
    if extension in UNWRITTEN_EXTENSIONS:
        raise UsageError(
            f"{target}: mbner does not write {extension} files. Use one of the extensions "
            f"{', '.join(spec.extensions[0] for spec in WRITERS.values())}."
        )
    return next((name for name, spec in WRITERS.items() if extension in spec.extensions), "jsonl")


def is_file_target(target: Target) -> TypeGuard[PathLike]:
    """Whether `target` is a file path rather than a stream or standard output."""
    return isinstance(target, str | os.PathLike) and target != "-"


@contextmanager
def open_target(target: Target) -> Iterator[TextIO]:
    """Yield a text stream for `target`, which is interpreted as in `write`.

    Raises UsageError if `target` is a model file.
    """
    if target is None or target == "-":
        target = sys.stdout
    if not isinstance(target, str | os.PathLike):
        with _disable_newline_translation(target):
            yield target
        target.flush()
        return
    check_output_is_not_model(target)
    with write_file_atomically(target) as path, path.open("wb") as file:
        is_gzip = os.fspath(target).lower().endswith(".gz")
        # Without a file name and a timestamp in the gzip header, the output is reproducible.
        binary = (
            gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) if is_gzip else file
        )
        with io.TextIOWrapper(cast(Any, binary), "utf-8", "backslashreplace", newline="") as output:
            yield output


@contextmanager
def _disable_newline_translation(stream: TextIO) -> Iterator[None]:
    """Stop standard output from writing each CRLF as CR CR LF, as it would on Windows."""
    if stream is not sys.stdout or not isinstance(stream, io.TextIOWrapper):
        yield
        return
    stream.reconfigure(newline="")
    try:
        yield
    finally:
        with suppress(OSError):  # It flushes, which fails again after a broken pipe.
            stream.reconfigure(newline=os.linesep)
