"""The text of a document, stored in chunks so that an excerpt of a long one is quick to read."""

import sqlite3

CHUNK_CHARACTERS = 8000


def split_text(text: str) -> list[tuple[int, str]]:
    """Return the offset and the text of each chunk. An empty text has one empty chunk."""
    starts = range(0, len(text) or 1, CHUNK_CHARACTERS)
    return [(start, text[start : start + CHUNK_CHARACTERS]) for start in starts]


def read_text_range(connection: sqlite3.Connection, document_id: int, start: int, end: int) -> str:
    """Return ``text[start:end]`` of a document. `start` is not negative."""
    first_start = start - start % CHUNK_CHARACTERS
    rows = connection.execute(
        "SELECT text FROM texts WHERE document_id = ? AND start >= ? AND start < ? ORDER BY start",
        (document_id, first_start, end),
    )
    return "".join([text for (text,) in rows])[start - first_start : end - first_start]
