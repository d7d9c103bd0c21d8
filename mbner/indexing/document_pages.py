"""Reading of a stored document in pages of bounded length, with its mentions."""

import json
import re
import sqlite3
from typing import Any, NamedTuple

from mbner.indexing.texts import read_text_range

PAGE_CHARACTERS = 40_000
"""The nominal length of a page. Its end moves forward to a space, and past a mention."""

_MAX_WORD_CHARACTERS = 100
_WHITESPACE = re.compile(r"\s")


class PageMention(NamedTuple):
    """A mention of a visible entity, with offsets in the whole document."""

    start: int
    end: int
    entity_id: int
    name: str
    label: str


class DocumentPage(NamedTuple):
    """The characters from `start` of a document of `length`, with the document's fields."""

    name: str | int
    source: str
    date: str | None
    metadata: dict[str, Any]
    length: int
    start: int
    text: str
    mentions: list[PageMention]


def read_document_page(
    connection: sqlite3.Connection, document_id: int, position: int = 0
) -> DocumentPage | None:
    """Return the page with the character at `position`, or None if there is no such document."""
    row = connection.execute(
        "SELECT name, source, date, metadata, length FROM documents WHERE id = ?", [document_id]
    ).fetchone()
    if row is None:
        return None
    name, source, date, metadata, length = row
    position = max(min(position, length - 1), 0)
    page_index = position // PAGE_CHARACTERS
    while (start := _find_page_start(connection, document_id, page_index)) > position:
        page_index -= 1
    end = min(_find_page_start(connection, document_id, page_index + 1), length)
    rows = connection.execute(
        "SELECT start, end, entity_id, name, entities.label FROM mentions "
        "CROSS JOIN variants ON variants.id = variant_id "
        "CROSS JOIN entities ON entities.id = entity_id "
        "WHERE document_id = ? AND start >= ? AND start < ? AND NOT hidden ORDER BY start",
        (document_id, start, end),
    )
    mentions = list(map(PageMention._make, rows))
    text = read_text_range(connection, document_id, start, end)
    return DocumentPage(name, source, date, json.loads(metadata), length, start, text, mentions)


def _find_page_start(connection: sqlite3.Connection, document_id: int, page_index: int) -> int:
    if not (start := page_index * PAGE_CHARACTERS):
        return 0
    excerpt = read_text_range(connection, document_id, start, start + _MAX_WORD_CHARACTERS)
    if match := _WHITESPACE.search(excerpt):
        start += match.end()
    row = connection.execute(
        "SELECT end FROM mentions WHERE document_id = ? AND start < ? ORDER BY start DESC LIMIT 1",
        (document_id, start),
    ).fetchone()
    return max(start, row[0]) if row else start
