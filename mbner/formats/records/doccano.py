"""doccano's exports with one file for each project member, each of which has every text."""

import json
import posixpath
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from mbner.formats.stream import InputStream

if TYPE_CHECKING:
    from mbner.text.document import Document


def is_member_file(stream: InputStream) -> bool:
    """Whether `stream` starts with a doccano record. Outside a zip file it needs "Comments"."""
    if not stream.head.startswith(b'{"id":'):
        return False
    try:
        keys = json.loads(stream.sample_lines[0]).keys()
    except (ValueError, RecursionError, IndexError):
        return False
    has_spans = not keys.isdisjoint(("label", "labels", "entities"))
    return has_spans and ("Comments" in keys or stream.is_archive_member)


class MemberMerger:
    """Keeps one document for each id and text in a directory: the first that has entities."""

    def __init__(self) -> None:
        self._documents: dict[tuple[str, str, int], Document] = {}
        self._unlabelled_keys: set[tuple[str, str, int]] = set()

    def add_documents(
        self, stream: InputStream, documents: "Iterable[Document]"
    ) -> "Iterator[Document]":
        """Retain the annotated `documents` of one file, and yield the new unlabelled ones."""
        directory = posixpath.dirname(stream.name.replace("\\", "/"))
        for document in documents:
            key = directory, str(document.id), hash(document.text)
            if not stream.options.annotations:
                if key not in self._unlabelled_keys:
                    self._unlabelled_keys.add(key)
                    yield document
                continue
            selected = self._documents.setdefault(key, document)
            if document.entities and not selected.entities:
                self._documents[key] = document
            elif document.entities and document.entities != selected.entities:
                message = f"the annotation of this text in {selected.source} is used."
                stream.report_notice("other-annotation", document.line, message)

    def pop_documents(self) -> "list[Document]":
        """Remove and return the retained documents, in order of first occurrence."""
        documents, self._documents = self._documents, {}
        return list(documents.values())
