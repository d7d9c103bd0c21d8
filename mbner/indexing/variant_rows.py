"""The rows of the `variants` table: their lookup key, their scope, and the assignment of ids."""

import sqlite3
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from mbner.variants.document_links import Variant
from mbner.variants.parsing import FEMININE_PREFIX, ORGANISATION, PERSON, parse_name
from mbner.variants.word_lists import TITLES


class VariantRow(NamedTuple):
    """A row of `variants`, with its columns in order."""

    id: int
    entity_id: int
    text: str
    label: str
    full_text: str
    full_label: str
    link: str
    scope: str
    mention_count: int
    group_id: int
    group_label: str
    resolved_text: str
    is_abbreviated: bool
    key: str


def select_variants(
    connection: sqlite3.Connection, condition: str, value: object
) -> list[VariantRow]:
    """Return the rows that satisfy the SQL `condition`, whose one parameter is `value`."""
    rows = connection.execute(f"SELECT * FROM variants WHERE {condition} ORDER BY id", [value])
    return list(map(VariantRow._make, rows))


def compute_lookup_key(text: str) -> str:
    """Return a key for `text` that does not depend on its label, its titles or its legal form."""
    name = parse_name(text, ORGANISATION)
    if len(name.words) > 1 and name.words[0] in TITLES:
        return parse_name(" ".join(name.words), PERSON).key.removeprefix(FEMININE_PREFIX)
    return name.key


class VariantIds:
    """The id of each variant in each scope. A variant that is not in the table gets a new id.

    A split by documents applies to some mentions of a variant only. Those get a variant of their
    own, whose `scope` is the document's `uid`. `scoped_keys` has their lookup keys by `uid`.
    """

    def __init__(self, connection: sqlite3.Connection, scoped_keys: Mapping[str, Set[str]]) -> None:
        self._connection, self._scoped_keys = connection, scoped_keys
        rows = connection.execute(
            "SELECT id, text, label, full_text, full_label, link, scope FROM variants"
        )
        self._ids = {row[1:] if row[-1] else row[1:-1]: row[0] for row in rows}
        self._next_id = max(self._ids.values(), default=0) + 1
        self._new_rows: list[tuple[object, ...]] = []

    def get_ids(self, variants: Iterable[Variant], uid: str) -> list[int]:
        """Return the id of each of `variants`, which are those of the document `uid`."""
        scoped_keys = self._scoped_keys.get(uid, frozenset())
        ids = []
        for variant in variants:
            scope = get_scope(variant, uid, scoped_keys) if scoped_keys else ""
            identity = (*variant, scope) if scope else variant
            if (variant_id := self._ids.get(identity)) is None:
                variant_id = self._ids[identity] = self._next_id
                self._new_rows.append((variant_id, *variant, scope))
                self._next_id += 1
            ids.append(variant_id)
        return ids

    def insert_new_variants(self) -> None:
        """Insert the variants that have got an id since the last call."""
        self._connection.executemany(
            "INSERT INTO variants (id, text, label, full_text, full_label, link, scope) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            self._new_rows,
        )
        self._new_rows = []


def get_scope_key(variant: Variant | VariantRow) -> str:
    """Return the key by which a split by documents selects `variant` in a document."""
    return compute_lookup_key(variant.full_text or variant.text)


def get_scope(variant: Variant | VariantRow, uid: str, scoped_keys: Set[str]) -> str:
    """Return the scope of `variant` in the document `uid`, whose keys are `scoped_keys`."""
    return uid if get_scope_key(variant) in scoped_keys else ""


def rescope_document(
    connection: sqlite3.Connection, document_id: int, uid: str, scoped_keys: Set[str]
) -> set[int]:
    """Move a document's mentions to the variants of the scope that `scoped_keys` implies.

    Return the ids of the entities whose counts may have changed.
    """
    entity_ids = set()
    condition = "id IN (SELECT variant_id FROM mentions WHERE document_id = ?)"
    for row in select_variants(connection, condition, document_id):
        if (scope := get_scope(row, uid, scoped_keys)) == row.scope:
            continue
        moved_row = row._replace(scope=scope, mention_count=0)
        target = connection.execute(
            "SELECT id, entity_id FROM variants WHERE key = ? "
            "AND (text, label, full_text, full_label, link, scope) = (?, ?, ?, ?, ?, ?)",
            (row.key, *moved_row[2:8]),
        ).fetchone()
        target_id = (
            target[0]
            if target
            else connection.execute(
                f"INSERT INTO variants VALUES (NULL{', ?' * len(row[1:])})", moved_row[1:]
            ).lastrowid
        )
        entity_ids |= {row.entity_id, target[1] if target else row.entity_id}
        moved_count = connection.execute(
            "UPDATE mentions SET variant_id = ? WHERE variant_id = ? AND document_id = ?",
            (target_id, row.id, document_id),
        ).rowcount
        connection.executemany(
            "UPDATE variants SET mention_count = mention_count + ? WHERE id = ?",
            [(moved_count, target_id), (-moved_count, row.id)],
        )
        connection.execute("DELETE FROM variants WHERE id = ? AND mention_count = 0", [row.id])
    return entity_ids
