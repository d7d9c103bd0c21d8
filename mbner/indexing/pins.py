"""Application of the pins of the edit log to the current variants.

A variant goes to the entity of its own pin. One that appeared after the edit follows the pin of the
most similar name, or else the pinned variants of its automatic group.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from mbner.indexing.database import IN_LIST, encode_list
from mbner.indexing.edit_log import EditState, Pin, Selector
from mbner.indexing.variant_rows import VariantRow, compute_lookup_key, select_variants
from mbner.variants.folding import fold_text


def get_selector(row: VariantRow) -> Selector:
    """Return the key of the pin of `row`."""
    return row.text, row.label, row.full_text, row.full_label, row.link, row.scope


def apply_pins(connection: sqlite3.Connection, state: EditState) -> set[int]:
    """Set each variant's `entity_id` as `state` requires. Return the entities that changed."""
    moves = find_moves(connection, state)
    connection.executemany(
        "UPDATE variants SET entity_id = ? WHERE id = ?",
        [(entity_id, row.id) for entity_id, row in moves],
    )
    return {changed_id for entity_id, row in moves for changed_id in (entity_id, row.entity_id)}


def find_moves(connection: sqlite3.Connection, state: EditState) -> list[tuple[int, VariantRow]]:
    """Return each variant that `state` assigns to another entity, after that entity's id."""
    texts = {text for pin in state.pins.values() for text in (pin.text, pin.full_text) if text}
    rows = select_variants(
        connection,
        f"group_id IN (SELECT group_id FROM variants WHERE key {IN_LIST} "
        "UNION SELECT group_id FROM variants INDEXED BY edited_variants "
        "WHERE entity_id != group_id)",
        encode_list(map(compute_lookup_key, texts)),
    )
    targets = _match_pins(rows, state)
    _extend_to_groups(rows, targets, state)
    moves = [(targets.get(row.id, row.group_id), row) for row in rows]
    return [(entity_id, row) for entity_id, row in moves if entity_id != row.entity_id]


def _list_signatures(variant: Pin | VariantRow, is_general: bool) -> Iterator[tuple[str, ...]]:
    """Yield the values by which a variant matches a pin, from the most specific."""
    key = compute_lookup_key(variant.resolved_text)
    yield "variant", variant.text, variant.full_text, variant.scope
    if variant.scope:
        yield "document", key, variant.scope
    if is_general:
        yield "text", variant.resolved_text
        yield "spelling", fold_text(variant.resolved_text)
        yield "key", key


def _match_pins(rows: Sequence[VariantRow], state: EditState) -> dict[int, int]:
    """Return the entity id of each row that matches a pin, by row id."""
    targets = {}
    groups_by_pinned_name: dict[tuple[int, str], set[int]] = defaultdict(set)
    current_keys: dict[Pin, str] = {}
    for row in rows:
        if pin := state.pins.get(get_selector(row)):
            targets[row.id], current_keys[pin] = pin.entity_id, row.key
            groups_by_pinned_name[pin.entity_id, row.key].add(row.group_id)
    pins_by_signature = defaultdict(list)
    for pin in sorted(state.pins.values(), key=lambda pin: -pin.mention_count):
        # A split may have moved a short form, or one document's mentions, away from its full name.
        is_general = not pin.scope and pin.text == pin.resolved_text
        for signature in _list_signatures(pin, is_general):
            pins_by_signature[signature].append(pin)

    def is_applicable(pin: Pin, row: VariantRow) -> bool:
        if groups := groups_by_pinned_name.get((pin.entity_id, current_keys.get(pin, row.key))):
            return row.group_id in groups
        # The pinned variants are gone: another model may have changed their label or their edges.
        return (row.resolved_text, row.label) not in state.excluded.get(pin.entity_id, ())

    for row in rows:
        pins = (p for s in _list_signatures(row, True) for p in pins_by_signature.get(s, ()))
        if row.id not in targets and (
            pin := next((p for p in pins if is_applicable(p, row)), None)
        ):
            targets[row.id] = pin.entity_id
    return targets


def _extend_to_groups(
    rows: Sequence[VariantRow], targets: dict[int, int], state: EditState
) -> None:
    """Add each other row to `targets`, with the entity that most of its group is pinned to."""
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for row in rows:
        if row.id in targets and not row.scope:
            # Hiding a stray "Baker" must not hide the "James Baker" that it later merges with.
            is_hidden = state.attributes.get(targets[row.id], {}).get("hidden")
            if not (is_hidden and row.is_abbreviated):
                votes[row.group_id][targets[row.id]] += row.mention_count
    for row in rows:
        if row.id not in targets and (counts := votes.get(row.group_id)):
            targets[row.id] = counts.most_common(1)[0][0]
