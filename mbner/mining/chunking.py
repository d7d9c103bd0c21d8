"""Grouping of documents into chunks, each of which is one parallel task."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mbner.data.batch import split_document
from mbner.text.document import Document, Segmentation

CHUNK_CHARACTERS = 500_000

_SPLIT_SEPARATORS = ("\n\n", "\n\r\n", ".\n", ". ", "\n", " ")  # In order of preference.


class RawText(NamedTuple):
    """The fields of a document, or of a part of one, that mining needs."""

    text: str
    segmentation: Segmentation | None


def group_into_chunks(documents: Iterable[Document]) -> Iterator[list[RawText]]:
    """Yield chunks of about CHUNK_CHARACTERS. A document's split points depend only on itself."""
    chunk: list[RawText] = []
    character_count = 0
    for document in documents:
        for part in _split_long_document(document):
            chunk.append(part)
            character_count += len(part.text) + 1
            if character_count >= CHUNK_CHARACTERS:
                yield chunk
                chunk, character_count = [], 0
    if chunk:
        yield chunk


def _split_long_document(document: Document) -> Iterator[RawText]:
    text, segmentation = document.text, document.segmentation
    if segmentation is None:
        yield from (RawText(part, None) for part in split_plain_text(text, CHUNK_CHARACTERS))
    elif len(text) <= CHUNK_CHARACTERS or not segmentation.starts.size:
        yield RawText(text, segmentation)
    else:
        tokens_per_part = CHUNK_CHARACTERS // 5
        for _, part in split_document(document, tokens_per_part):
            yield RawText(part.text, part.segmentation)


def split_plain_text(text: str, max_characters: int) -> Iterator[str]:
    """Split `text` at the best separator in the second half of each `max_characters`."""
    start = 0
    while len(text) - start > max_characters:
        min_end, max_end = start + max_characters // 2, start + max_characters
        indices = (text.rfind(separator, min_end, max_end) for separator in _SPLIT_SEPARATORS)
        end = next((index + 1 for index in indices if index >= 0), max_end)
        yield text[start:end]
        start = end
    yield text[start:]
