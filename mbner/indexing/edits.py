"""The user's corrections: merge, split, rename, relabel, hide, and the undoing of each.

Each function runs within the caller's transaction, on an index whose entities are up to date.
"""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from mbner import limits
from mbner.errors import UsageError
from mbner.indexing.database import IN_LIST, encode_list, replace_surrogates
from mbner.indexing.edit_log import Edit, EditState, Pin, append_edit, list_edits, read_edit_state
from mbner.indexing.entity_rows import rebuild_entities
from mbner.indexing.pins import apply_pins, find_moves, get_selector
from mbner.indexing.queries import get_entity
from mbner.indexing.regrouping import allocate_entity_ids
from mbner.indexing.variant_rows import (
    VariantRow,
    compute_lookup_key,
    get_scope_key,
    rescope_document,
    select_variants,
)
from mbner.utils.formatting import format_count


def merge_entities(
    connection: sqlite3.Connection, entity_id: int, other_ids: Iterable[int]
) -> Edit:
    """Merge the entities `other_ids` into `entity_id`, which keeps its name and label."""
    entity = get_entity(connection, entity_id)
    others = [
        get_entity(connection, other) for other in dict.fromkeys(other_ids) if other != entity_id
    ]
    if not others:
        raise UsageError("A merge requires at least one other entity.")
    changes = EditState()
    for merged in (entity, *others):
        _add_pins(changes, _select_entity_variants(connection, merged.id), entity_id)
    changes.attributes[entity_id]["name"] = entity.name
    if any(other.label != entity.label for other in others):
        changes.attributes[entity_id]["label"] = entity.label
    description = f"Merged {_describe_names([o.name for o in others], 'name')} into “{entity.name}”"
    return _commit_edit(connection, "merge", description, entity_id, changes)


def split_variants(connection: sqlite3.Connection, entity_id: int, texts: Collection[str]) -> Edit:
    """Move the variants `texts` to a new entity, with the short forms that stand for them."""
    entity, rows = get_entity(connection, entity_id), _select_entity_variants(connection, entity_id)
    selected_texts = set(texts)
    if unknown_texts := selected_texts.difference(row.text for row in rows):
        raise UsageError(f"{entity.name!r} has no variant {min(unknown_texts)!r:.80}.")
    moved_rows = [row for row in rows if {row.text, row.resolved_text} & selected_texts]
    if len(moved_rows) == len(rows):
        moved_rows = [row for row in rows if row.text in selected_texts]
    subject = _describe_names(sorted(selected_texts), "variant")
    return _split_entity(connection, entity_id, moved_rows, subject, EditState())


def split_documents(
    connection: sqlite3.Connection, entity_id: int, document_ids: Collection[int]
) -> Edit:
    """Move the entity's mentions in the rows `document_ids` of `documents` to a new entity."""
    entity, changes = get_entity(connection, entity_id), EditState()
    earlier_keys = read_edit_state(connection).scoped_keys
    condition = "id IN (SELECT variant_id FROM mentions WHERE document_id = ?)"
    for document_id in set(document_ids):
        rows = select_variants(connection, condition, document_id)
        if not (keys := {get_scope_key(row) for row in rows if row.entity_id == entity_id}):
            raise UsageError(f"{entity.name!r} is not mentioned in one of the selected documents.")
        row = connection.execute("SELECT uid FROM documents WHERE id = ?", [document_id])
        (uid,) = row.fetchone()
        changes.scoped_keys[uid] |= keys
        rescope_document(connection, document_id, uid, keys | earlier_keys[uid])
    rows = _select_entity_variants(connection, entity_id)
    moved_rows = [row for row in rows if row.scope in changes.scoped_keys]
    subject = format_count(len(set(document_ids)), "document")
    return _split_entity(connection, entity_id, moved_rows, subject, changes)


def _split_entity(
    connection: sqlite3.Connection,
    entity_id: int,
    moved_rows: Sequence[VariantRow],
    subject: str,
    changes: EditState,
) -> Edit:
    entity, rows = get_entity(connection, entity_id), _select_entity_variants(connection, entity_id)
    if not 0 < len(moved_rows) < len(rows):
        raise UsageError(f"A split must move some of the mentions of {entity.name!r}, but not all.")
    (new_id,) = allocate_entity_ids(connection, 1)
    _add_pins(changes, rows, entity_id)
    _add_pins(changes, moved_rows, new_id)
    description = f"Split {subject} from “{entity.name}”"
    return _commit_edit(connection, "split", description, new_id, changes)


def rename_entity(connection: sqlite3.Connection, entity_id: int, name: str) -> Edit:
    """Set the entity's name."""
    entity, name = get_entity(connection, entity_id), _clean_value("name", name)
    description = f"Renamed “{entity.name}” to “{name}”"
    return _set_attribute(connection, "rename", description, entity_id, name=name)


def relabel_entity(connection: sqlite3.Connection, entity_id: int, label: str) -> Edit:
    """Set the entity's label, which may be a new one."""
    entity, label = get_entity(connection, entity_id), _clean_value("label", label)
    description = f"Relabelled “{entity.name}” from {entity.label} to {label}"
    return _set_attribute(connection, "relabel", description, entity_id, label=label)


def hide_entity(connection: sqlite3.Connection, entity_id: int, hidden: bool = True) -> Edit:
    """Exclude the entity from results or, if `hidden` is False, include it again."""
    description = f"{'Hid' if hidden else 'Unhid'} “{get_entity(connection, entity_id).name}”"
    return _set_attribute(connection, "hide", description, entity_id, hidden=bool(hidden))


def undo_edit(connection: sqlite3.Connection, edit_id: int | None = None) -> Edit:
    """Remove the latest edit, and return it. If `edit_id` is given, it must be that edit's."""
    edit = next(iter(list_edits(connection, 1)), None)
    if edit is None:
        raise UsageError("There is no edit to undo.")
    if edit_id not in (None, edit.id):
        raise UsageError(f"Only the latest edit can be undone, which is now: {edit.description}.")
    changes = EditState()
    row = connection.execute("SELECT changes FROM edits WHERE id = ?", [edit.id])
    changes.add_json(row.fetchone()[0])
    connection.execute("DELETE FROM edits WHERE id = ?", [edit.id])
    state = read_edit_state(connection)
    entity_ids = changes.entity_ids
    if changes.scoped_keys:
        documents = connection.execute(
            f"SELECT id, uid FROM documents WHERE uid {IN_LIST}", [encode_list(changes.scoped_keys)]
        )
        for document_id, uid in documents.fetchall():
            entity_ids |= rescope_document(connection, document_id, uid, state.scoped_keys[uid])
    rebuild_entities(connection, state, entity_ids | apply_pins(connection, state))
    return edit


def _clean_value(parameter: str, value: object) -> str:
    text = " ".join(replace_surrogates(value).split()) if isinstance(value, str) else ""
    if not 0 < len(text) <= limits.MAX_QUERY_CHARACTERS:
        raise UsageError(
            f"`{parameter}` must have 1 to {limits.MAX_QUERY_CHARACTERS} characters, "
            f"got {value!r:.60}."
        )
    return text


def _describe_names(names: Sequence[str], noun: str) -> str:
    return f"“{names[0]}”" if len(names) == 1 else format_count(len(names), noun)


def _select_entity_variants(connection: sqlite3.Connection, entity_id: int) -> list[VariantRow]:
    return select_variants(connection, "entity_id = ?", entity_id)


def _add_pins(changes: EditState, rows: Iterable[VariantRow], entity_id: int) -> None:
    for row in rows:
        changes.add_pin(Pin(entity_id, *get_selector(row), row.resolved_text, row.mention_count))


def _set_attribute(
    connection: sqlite3.Connection, action: str, description: str, entity_id: int, **values: Any
) -> Edit:
    changes = EditState()
    _add_pins(changes, _select_entity_variants(connection, entity_id), entity_id)
    changes.attributes[entity_id].update(values)
    return _commit_edit(connection, action, description, entity_id, changes)


def _commit_edit(
    connection: sqlite3.Connection,
    action: str,
    description: str,
    entity_id: int,
    changes: EditState,
) -> Edit:
    """Log `changes`, with the similar names that they leave out, and apply them."""
    state = read_edit_state(connection)
    while True:
        _add_exclusions(connection, changes)
        state.add_json(changes.to_json())
        # An edit moves only what the user selected. An entity that would follow it is pinned too.
        moved_rows = (row for _, row in find_moves(connection, state))
        other_ids = {row.entity_id for row in moved_rows if get_selector(row) not in changes.pins}
        if not other_ids:
            break
        for other_id in other_ids:
            rows = _select_entity_variants(connection, other_id)
            _add_pins(changes, (r for r in rows if get_selector(r) not in changes.pins), other_id)
    edit = append_edit(connection, action, description, entity_id, changes)
    state = read_edit_state(connection)
    rebuild_entities(connection, state, changes.entity_ids | apply_pins(connection, state))
    return edit


def _add_exclusions(connection: sqlite3.Connection, changes: EditState) -> None:
    for pinned_id in changes.entity_ids:
        pins = [pin for pin in changes.pins.values() if pin.entity_id == pinned_id]
        keys = encode_list({compute_lookup_key(pin.resolved_text) for pin in pins})
        names = {(pin.resolved_text, pin.label) for pin in pins}
        rows = select_variants(connection, f"key {IN_LIST}", keys)
        changes.excluded[pinned_id] = {(row.resolved_text, row.label) for row in rows} - names
