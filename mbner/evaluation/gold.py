"""Loading of gold documents, and their preparation as a tagger's input."""

import inspect
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from mbner import formats
from mbner.errors import InputError
from mbner.pipeline.inputs import load_documents
from mbner.text.document import Document
from mbner.utils.files import PathLike

DocumentSource = Iterable[Document] | Iterable[PathLike] | PathLike

_READ_PARAMETERS = inspect.signature(formats.read).parameters.keys()


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split `options` into those of `mbner.read` and those of training, dropping None values."""
    read_options: dict[str, Any] = {}
    training_options: dict[str, Any] = {}
    for name, value in options.items():
        if value is not None:
            (read_options if name in _READ_PARAMETERS else training_options)[name] = value
    return read_options, training_options


def load_labelled_documents(source: DocumentSource, read_options: dict[str, Any]) -> list[Document]:
    """Load the documents of `source`; raise InputError if there is none or one is unlabelled."""
    documents = load_documents(source, **read_options)
    if not documents:
        raise InputError("There is nothing to score. Provide at least one labelled sentence.")
    for document in documents:
        if not document.labelled:
            raise InputError(
                f"{document.format_location()}: this text has no labels, so it cannot be scored. "
                "Provide a file with tags or spans."
            )
    return documents


def drop_gold_segmentation(document: Document) -> Document:
    """Remove a segmentation that was derived from running text.

    Its token boundaries are aligned with the gold spans, which would leak them to the tagger.
    """
    if document.lines is not None or document.columns:
        return document
    starts, ends, _ = document.segments
    if not starts.size or ((starts[1:] == ends[:-1] + 1).all() and ends[-1] == len(document.text)):
        return document  # Pre-tokenised input: the text is its tokens, joined.
    return replace(document, segmentation=None)
