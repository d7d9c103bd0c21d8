"""The `entities` table, which is derived from the variants and the edits."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from mbner.indexing.database import IN_LIST, encode_list
from mbner.indexing.edit_log import EditState
from mbner.variants.display import choose_display_name
from mbner.variants.folding import fold_for_search


def rebuild_entities(
    connection: sqlite3.Connection, state: EditState, entity_ids: Iterable[int] | None = None
) -> None:
    """Recompute the rows of `entity_ids`, or of all entities if that is None."""
    condition, parameters = (
        ("IS NOT NULL", []) if entity_ids is None else (IN_LIST, [encode_list(entity_ids)])
    )
    connection.execute(f"DELETE FROM entities WHERE id {condition}", parameters)
    document_counts = connection.execute(
        "SELECT count(DISTINCT document_id) FROM variants CROSS JOIN mentions ON variant_id = id "
        f"WHERE entity_id {condition} GROUP BY entity_id ORDER BY entity_id",
        parameters,
    )
    variants = connection.execute(
        "SELECT entity_id, text, resolved_text, is_abbreviated, group_label, mention_count "
        f"FROM variants WHERE entity_id {condition} ORDER BY entity_id",
        parameters,
    )

    def iter_rows() -> Iterator[tuple[object, ...]]:
        groups = groupby(variants, itemgetter(0))
        for (entity_id, rows), (document_count,) in zip(groups, document_counts, strict=True):
            _, texts, resolved_texts, flags, labels, counts = zip(*rows, strict=True)
            label = labels[0] if len(set(labels)) == 1 else _choose_label(labels, counts)
            attributes = state.attributes.get(entity_id, {})
            name = attributes.get("name") or choose_display_name(
                zip(resolved_texts, flags, counts, strict=True), label
            )
            yield (
                *(entity_id, name, attributes.get("label", label), sum(counts), document_count),
                *(attributes.get("hidden", False), format_search_text({name, *texts})),
            )

    connection.executemany("INSERT INTO entities VALUES (?, ?, ?, ?, ?, ?, ?)", iter_rows())


def format_search_text(names: Iterable[str]) -> str:
    r"""Return the folded `names`, with a space around each word and a line feed around each name.

    >>> format_search_text(["Volcker", "Paul Volcker"])
    '\n paul volcker \n volcker \n'
    """
    return "".join(f"\n {name} " for name in sorted(set(map(fold_for_search, names)))) + "\n"


def _choose_label(labels: Iterable[str], counts: Iterable[int]) -> str:
    totals: Counter[str] = Counter()
    for label, count in zip(labels, counts, strict=True):
        totals[label] += count
    return max(totals, key=lambda label: (totals[label], label))
