"""Recomputation of the entities from all stored mentions, after documents have changed."""

import sqlite3
import sys
from collections import Counter
from collections.abc import Sequence, Set

from mbner.indexing.database import run_transaction
from mbner.indexing.edit_log import read_edit_state
from mbner.indexing.entity_rows import rebuild_entities
from mbner.indexing.pins import apply_pins
from mbner.indexing.variant_rows import compute_lookup_key
from mbner.variants.document_links import Variant
from mbner.variants.grouping import GroupedVariant, VariantCounts, group_variants


def needs_regrouping(connection: sqlite3.Connection) -> bool:
    """Whether documents have changed since the entities were computed."""
    return bool(connection.execute("SELECT needs_regrouping FROM state").fetchone()[0])


def regroup_variants(connection: sqlite3.Connection) -> None:
    """Bring the variants' groups and the entities up to date, in one transaction.

    The caller holds the index's edit lock. Readers see the earlier entities until the commit.
    """
    if not needs_regrouping(connection):
        return
    state = read_edit_state(connection)
    variant_ids, previous_ids, counts = _count_variants(connection)
    results = group_variants(counts)
    with run_transaction(connection):
        group_ids = _assign_group_ids(connection, results, counts, previous_ids, state.entity_ids)
        connection.execute(
            "DELETE FROM variants WHERE NOT EXISTS (SELECT * FROM mentions WHERE variant_id = id)"
        )
        connection.executemany(
            "UPDATE variants SET (entity_id, group_id, mention_count, group_label, resolved_text, "
            "is_abbreviated, key) = (?1, ?1, ?2, ?3, ?4, ?5, ?6) WHERE id = ?7 AND (group_id, "
            "mention_count, group_label, resolved_text, is_abbreviated, key) "
            "IS NOT (?1, ?2, ?3, ?4, ?5, ?6)",
            (
                (
                    *(group_ids[result.group], count.mention_count, *result[1:]),
                    *(compute_lookup_key(result.resolved_text), variant_id),
                )
                for variant_id, count, result in zip(variant_ids, counts, results, strict=True)
            ),
        )
        apply_pins(connection, state)
        rebuild_entities(connection, state)
        connection.execute("UPDATE state SET needs_regrouping = 0")


def allocate_entity_ids(connection: sqlite3.Connection, count: int) -> range:
    """Reserve `count` ids that no entity of this index has had."""
    (first_id,) = connection.execute("SELECT next_entity_id FROM state").fetchone()
    connection.execute("UPDATE state SET next_entity_id = ?", [first_id + count])
    return range(first_id, first_id + count)


def _count_variants(
    connection: sqlite3.Connection,
) -> tuple[list[int], list[int | None], list[VariantCounts]]:
    """Return the id, the previous group id and the counts of each variant that has mentions."""
    rows = connection.execute(
        "SELECT id, group_id, text, label, full_text, full_label, link, "
        "count(*), count(DISTINCT document_id), sum(score) "
        "FROM variants CROSS JOIN mentions ON variant_id = id GROUP BY id ORDER BY id"
    )
    variant_ids, previous_ids, counts = [], [], []
    for row in rows:
        variant_ids.append(row[0])
        previous_ids.append(row[1])
        counts.append(VariantCounts(Variant._make(map(sys.intern, row[2:7])), *row[7:]))
    return variant_ids, previous_ids, counts


def _assign_group_ids(
    connection: sqlite3.Connection,
    results: Sequence[GroupedVariant],
    counts: Sequence[VariantCounts],
    previous_ids: Sequence[int | None],
    edited_ids: Set[int],
) -> dict[int, int]:
    """Map each group to the id that most of its mentions had, if it is free, or to a new id.

    The id of an edited entity is not free: only pins lead to it.
    """
    overlaps: Counter[tuple[int, int]] = Counter()
    for result, count, previous_id in zip(results, counts, previous_ids, strict=True):
        if previous_id is not None:
            overlaps[result.group, previous_id] += count.mention_count
    group_ids: dict[int, int] = {}
    used_ids = set(edited_ids)
    for (group, previous_id), _ in overlaps.most_common():
        if group not in group_ids and previous_id not in used_ids:
            group_ids[group] = previous_id
            used_ids.add(previous_id)
    new_groups = dict.fromkeys(result.group for result in results if result.group not in group_ids)
    group_ids.update(zip(new_groups, allocate_entity_ids(connection, len(new_groups)), strict=True))
    return group_ids
