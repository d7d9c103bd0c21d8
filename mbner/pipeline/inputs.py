"""Converting the arguments of the public functions to documents."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from mbner.errors import InputError, UsageError
from mbner.pipeline.annotations import prepare_annotation
from mbner.text.document import Document
from mbner.text.tokenizer import tokenize
from mbner.utils.arguments import check_is_collection
from mbner.utils.files import PathLike

DocumentsOrPaths = Iterable[Document | PathLike] | Document | PathLike


def load_documents(inputs: DocumentsOrPaths, **read_options: Any) -> list[Document]:
    """Return the documents among `inputs`, followed by those read from the paths among them.

    A labelled document is tokenised, so that its tokens fit its character spans.
    """
    from mbner.formats import read

    documents: list[Document] = []
    paths: list[PathLike] = []
    if isinstance(inputs, str | os.PathLike | Document):
        inputs = [inputs]
    check_is_collection("documents", inputs)
    for item in inputs:
        if isinstance(item, Document):
            documents.append(prepare_annotation(item, read_options.get("language") or "en"))
        elif isinstance(item, str | os.PathLike):
            paths.append(item)
        else:
            raise UsageError(
                f"Expected a Document or a path, got {type(item).__name__}. "
                "Document.from_tokens builds one from tokens and spans."
            )
    if paths:
        documents += read(paths, **read_options)
    if paths and not documents:
        raise InputError(
            f"{paths[0]}: the corpus is empty. Provide at least one labelled sentence."
        )
    return documents


def to_document(text: object) -> Document:
    """Wrap a string in a document, and return a document unchanged."""
    if isinstance(text, Document):
        return text
    if not isinstance(text, str):
        raise UsageError(
            f"Expected a string or a Document, got {type(text).__name__}. "
            "Document.from_tokens builds one from sentences of tokens."
        )
    return Document(text)


def ensure_tokenized(document: Document, language: str) -> Document:
    """Return `document` or, if it is plain text, a tokenised copy."""
    if document.segmentation is not None:
        return document
    return replace(document, segmentation=tokenize(document.text, language))
