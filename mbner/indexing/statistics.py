"""An entity's distribution over documents: its timeline, and the entities that occur with it."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from mbner.indexing.database import IN_LIST, encode_list
from mbner.indexing.queries import ENTITY_DOCUMENTS, IndexedEntity, get_entity

_MAX_PERIODS = 130
_MIN_DATED_SHARE = 0.9  # Of the dated mentions, whose dates must be precise enough for the unit.
_UNIT_BY_PREFIX_LENGTH = {10: "day", 7: "month", 4: "year", 3: "decade"}
# Co-occurrence is counted in a sample above either size, which bounds the time of a query.
_MAX_SAMPLE_DOCUMENTS = 600
_MAX_SAMPLE_CHARACTERS = 2_000_000
# Multiplicative hashing of a document's id selects a sample that has no period.
_HASH_MULTIPLIER, _HASH_RANGE = 2_654_435_761, 2**32


class Timeline(NamedTuple):
    """Mention counts in consecutive periods of one `unit`. A period is a prefix of an ISO date."""

    unit: str
    counts: dict[str, int]


class Cooccurrences(NamedTuple):
    """Entities with the number of documents that they share with another, largest first."""

    entities: list[tuple[IndexedEntity, int]]
    is_estimate: bool


def compute_timeline(connection: sqlite3.Connection, entity_id: int) -> Timeline | None:
    """Return the entity's timeline in the finest unit that fits, or None if it has no dates."""
    rows = connection.execute(
        "SELECT date, sum(total) FROM (SELECT document_id, count(*) AS total FROM mentions "
        "WHERE variant_id IN (SELECT id FROM variants WHERE entity_id = ?) "
        "GROUP BY variant_id, document_id) CROSS JOIN documents INDEXED BY document_dates "
        "ON id = document_id WHERE date IS NOT NULL GROUP BY date",
        [entity_id],
    ).fetchall()
    dated_count = sum(count for _, count in rows)
    for length, unit in _UNIT_BY_PREFIX_LENGTH.items():
        counts: Counter[str] = Counter()
        for value, count in rows:
            if len(value) >= length:
                counts[value[:length]] += count
        if counts and counts.total() >= _MIN_DATED_SHARE * dated_count:
            first, last = (_get_period_number(period) for period in (min(counts), max(counts)))
            if last - first < _MAX_PERIODS:
                periods = _format_periods(range(first, last + 1), unit)
                return Timeline(unit, {period: counts[period] for period in periods})
    return None


def _get_period_number(period: str) -> int:
    fields = list(map(int, period.split("-")))
    if len(fields) == 3:
        return date(*fields).toordinal()
    return fields[0] * 12 + fields[1] - 1 if len(fields) == 2 else fields[0]


def _format_periods(numbers: range, unit: str) -> Iterator[str]:
    for number in numbers:
        if unit == "day":
            yield date.fromordinal(number).isoformat()
        else:
            yield f"{number // 12}-{number % 12 + 1:02}" if unit == "month" else str(number)


def count_cooccurrences(
    connection: sqlite3.Connection, entity_id: int, limit: int
) -> Cooccurrences:
    """Return the `limit` visible entities that share the most documents with `entity_id`."""
    document_count = get_entity(connection, entity_id).document_count
    max_hash = _HASH_RANGE * _MAX_SAMPLE_DOCUMENTS // document_count
    documents = connection.execute(
        "SELECT id, length FROM documents INDEXED BY document_dates WHERE id IN "
        f"({ENTITY_DOCUMENTS} AND document_id * {_HASH_MULTIPLIER} % {_HASH_RANGE} < ?) "
        "ORDER BY id",
        [entity_id, max_hash],
    ).fetchall()
    step = math.ceil(sum(length for _, length in documents) / _MAX_SAMPLE_CHARACTERS) or 1
    sample = [document_id for document_id, _ in documents[::step]]
    rows = connection.execute(
        "SELECT entity_id, count(DISTINCT document_id) AS total FROM mentions "
        f"CROSS JOIN variants ON variants.id = variant_id WHERE document_id {IN_LIST} "
        "AND entity_id != ? GROUP BY entity_id ORDER BY total DESC, entity_id",
        [encode_list(sample), entity_id],
    )
    results = []
    for other_id, count in rows:
        if not (other := get_entity(connection, other_id)).hidden:
            estimate = round(count * document_count / len(sample))
            results.append((other, min(estimate, max(other.document_count, count))))
        if len(results) == limit:
            break
    results.sort(key=lambda result: -result[1])
    return Cooccurrences(results, len(sample) < document_count)
