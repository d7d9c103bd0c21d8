"""Reading of entities and mentions. Every value from a user is an SQL parameter."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from mbner import limits
from mbner.errors import UsageError
from mbner.formats.writers.formatting import compute_context_bounds
from mbner.indexing.database import MAX_INTEGER, replace_surrogates
from mbner.indexing.texts import read_text_range
from mbner.variants.folding import fold_for_search

ENTITY_DOCUMENTS = (
    "SELECT document_id FROM variants CROSS JOIN mentions ON variant_id = variants.id "
    "WHERE entity_id = ?"
)
"""The query for the document of each mention of an entity."""

_ENTITY_COLUMNS = "id, name, label, mention_count, document_count, hidden"
_FIRST_SCAN_MATCHES = 1000  # A query with fewer matches needs one scan, and any other at most two.
_MAX_PREFIX_CHARACTERS = 2  # A Latin query word this short matches only the start of a word.


class IndexTotals(NamedTuple):
    """The size of an index, hidden entities included."""

    documents: int
    mentions: int
    entities: int


class IndexedEntity(NamedTuple):
    """A row of `entities`."""

    id: int
    name: str
    label: str
    mention_count: int
    document_count: int
    hidden: bool


class IndexedMention(NamedTuple):
    """A mention, with the text `before` and `after` it. `document` is the id that users see."""

    document_id: int
    document: str | int
    source: str
    date: str | None
    start: int
    end: int
    score: float
    document_length: int
    before: str
    text: str
    after: str


class MentionSelection(NamedTuple):
    """Restricts an entity's mentions to a variant, a date prefix, or another entity's documents."""

    variant: str | None = None
    period: str | None = None
    with_entity_id: int | None = None


def count_totals(connection: sqlite3.Connection) -> IndexTotals:
    """Return the numbers of documents, mentions and entities."""
    row = connection.execute(
        "SELECT (SELECT count(*) FROM documents), coalesce(sum(mention_count), 0), count(*) "
        "FROM entities"
    )
    return IndexTotals(*row.fetchone())


def count_labels(connection: sqlite3.Connection, hidden: bool = False) -> dict[str, int]:
    """Return the number of visible, or of `hidden`, entities with each label."""
    rows = connection.execute(
        "SELECT label, count(*) FROM entities WHERE hidden = ? GROUP BY label", [hidden]
    )
    return dict(rows)


def find_entity(connection: sqlite3.Connection, entity_id: int) -> IndexedEntity | None:
    """Return the entity with `entity_id`, or None."""
    if not 0 <= entity_id <= MAX_INTEGER:
        return None
    row = connection.execute(f"SELECT {_ENTITY_COLUMNS} FROM entities WHERE id = ?", [entity_id])
    return next(map(_make_entity, row), None)


def get_entity(connection: sqlite3.Connection, entity_id: int) -> IndexedEntity:
    """Return the entity with `entity_id`. Raises UsageError if there is none."""
    if (entity := find_entity(connection, entity_id)) is None:
        raise UsageError(f"The index has no entity with the id {entity_id}.")
    return entity


def _make_entity(row: tuple) -> IndexedEntity:
    return IndexedEntity._make((*row[:5], bool(row[5])))


def search_entities(
    connection: sqlite3.Connection,
    query: str = "",
    label: str | None = None,
    *,
    hidden: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> list[IndexedEntity]:
    """Return the entities whose variants contain every word of `query`.

    Entities that have the words as whole words come first. Within each class, the order is by
    descending mention count, and then by id.
    """
    if len(query) > limits.MAX_QUERY_CHARACTERS:
        raise UsageError(
            f"`query` has {len(query):,} characters. The limit is {limits.MAX_QUERY_CHARACTERS}."
        )
    words = list(dict.fromkeys(fold_for_search(replace_surrogates(query)).split()))
    if query.strip() and not words:
        return []
    condition = "hidden = ?" + " AND instr(search_text, ?)" * len(words)
    parameters: list[object] = [hidden, *(" " * _is_prefix(word) + word for word in words)]
    if label is not None:
        condition += " AND label = ?"
        parameters.append(replace_surrogates(label))
    has_whole_words = " AND ".join(["1", *["instr(search_text, ?)"] * len(words)])
    whole_words = [f" {word} " for word in words]

    def scan_entities(filter_sql: str, values: list[object], count: int) -> list[tuple[int, bool]]:
        return connection.execute(
            f"SELECT id, {has_whole_words} FROM entities INDEXED BY entities_by_count "
            f"WHERE {filter_sql} ORDER BY mention_count DESC, id LIMIT ?",
            [*whole_words, *values, count],
        ).fetchall()

    # A scan in index order can stop early, which a query with a sort cannot.
    end = MAX_INTEGER if limit is None else min(offset + limit, MAX_INTEGER)
    scan_limit = max(end, _FIRST_SCAN_MATCHES)
    rows = scan_entities(condition, parameters, scan_limit)
    whole_rows = [row for row in rows if row[1]]
    if len(rows) == scan_limit and len(whole_rows) < end:
        condition += f" AND {has_whole_words}"
        whole_rows = scan_entities(condition, parameters + whole_words, end)
    rows = whole_rows + [row for row in rows if not row[1]]
    return [get_entity(connection, entity_id) for entity_id, _ in rows[offset:end]]


def _is_prefix(word: str) -> bool:
    return len(word) <= _MAX_PREFIX_CHARACTERS and word.isascii() and word.isalpha()


def count_variants(connection: sqlite3.Connection, entity_id: int) -> dict[str, int]:
    """Return the number of mentions of each spelling of an entity, commonest first."""
    rows = connection.execute(
        "SELECT text, sum(mention_count) AS total FROM variants WHERE entity_id = ? "
        "GROUP BY text ORDER BY total DESC, text",
        [entity_id],
    )
    return dict(rows)


def _build_mention_source(entity_id: int, selection: MentionSelection) -> tuple[str, list[object]]:
    """Return the FROM and WHERE clauses of the selected mentions, and their parameters."""
    clauses = "FROM variants CROSS JOIN mentions ON variant_id = variants.id WHERE entity_id = ?"
    parameters: list[object] = [entity_id]
    if selection.variant is not None:
        clauses += " AND text = ?"
        parameters.append(replace_surrogates(selection.variant))
    if selection.period is not None:
        clauses += " AND instr((SELECT date FROM documents WHERE id = document_id), ?) = 1"
        parameters.append(replace_surrogates(selection.period))
    if selection.with_entity_id is not None:
        clauses += f" AND +document_id IN ({ENTITY_DOCUMENTS})"  # The plus selects a scan.
        parameters.append(selection.with_entity_id)
    return clauses, parameters


def iter_mentions(
    connection: sqlite3.Connection,
    entity_id: int,
    context_characters: int,
    selection: MentionSelection = MentionSelection(),  # noqa: B008 (immutable)
    *,
    limit: int = -1,
    offset: int = 0,
) -> Iterator[IndexedMention]:
    """Yield an entity's mentions in the order of the documents, each with its context."""
    source, parameters = _build_mention_source(entity_id, selection)
    rows = connection.execute(
        "SELECT id, name, source, date, start, end, page.score, length FROM "
        f"(SELECT document_id, start, score {source} ORDER BY document_id, start LIMIT ? OFFSET ?) "
        "AS page CROSS JOIN mentions USING (document_id, start) "
        "CROSS JOIN documents ON id = document_id ORDER BY document_id, start",
        [*parameters, limit, offset],
    )
    for row in rows:
        first = max(row[4] - context_characters - 1, 0)
        excerpt = read_text_range(connection, row[0], first, row[5] + context_characters + 1)
        start, end = row[4] - first, row[5] - first
        left, right = compute_context_bounds(excerpt, start, end, context_characters)
        yield IndexedMention._make(
            (*row, excerpt[left:start], excerpt[start:end], excerpt[end:right])
        )
