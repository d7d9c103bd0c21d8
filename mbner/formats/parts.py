"""Parts of a text file that is too long to be read as one document."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from mbner.text.document import Document, Entity


@dataclass(slots=True, eq=False, repr=False)
class DocumentPart(Document):
    """A slice of a long text file. The writers join consecutive parts into one document.

    Attributes
    ----------
    offset : int
        The character offset of `text` in the file. Entity offsets are relative to `text`.
    """

    offset: int = 0

    def with_entities(self, entities: list[Entity]) -> Self:
        """Return a labelled copy whose entities are `entities`."""
        return replace(self, entities=entities, labelled=True)


def get_file_offset(document: Document) -> int:
    """Return the offset of a `DocumentPart` in its file, or 0 for any other document."""
    return document.offset if isinstance(document, DocumentPart) else 0


def group_parts(documents: Iterable[Document]) -> Iterator[Iterator[Document]]:
    """Group the consecutive parts of each long file. Any other document forms its own group."""
    group_id = 0

    def assign_group_id(document: Document) -> int:
        nonlocal group_id
        if get_file_offset(document) == 0:
            group_id += 1
        return group_id

    return (parts for _, parts in groupby(documents, assign_group_id))
