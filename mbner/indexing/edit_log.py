"""The stored form of the user's edits, and the state that results from all of them.

An edit refers to names by their text, not by a row's id, so it outlives the rows. It *pins* each
variant of the entities that it touches to an entity id, and sets that id's attributes.
"""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mbner.errors import InputError

Selector = tuple[str, str, str, str, str, str]
"""The text, label, full text, full label, link and scope of a variant."""


class Pin(NamedTuple):
    """The assignment of a variant to an entity, with the variant's columns at that time."""

    entity_id: int
    text: str
    label: str
    full_text: str
    full_label: str
    link: str
    scope: str
    resolved_text: str
    mention_count: int


@dataclass
class EditState:
    """The effect of one edit, or the combined effect of several.

    Attributes
    ----------
    attributes : dict
        By entity id, the "name", "label" and "hidden" that override the automatic ones.
    excluded : dict
        By entity id, the (resolved text, label) of similar names that were in other entities.
    scoped_keys : dict
        By document uid, the lookup keys of the names that a split by documents moved.
    """

    pins: dict[Selector, Pin] = field(default_factory=dict)
    attributes: dict[int, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    excluded: dict[int, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    scoped_keys: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    @property
    def entity_ids(self) -> set[int]:
        """The ids that have pins or attributes."""
        return {*self.attributes, *(pin.entity_id for pin in self.pins.values())}

    def add_pin(self, pin: Pin) -> None:
        """Add `pin`, in place of any earlier pin of the same variant."""
        self.pins[pin[1:7]] = pin

    def to_json(self) -> str:
        """Return the value of the `changes` column."""
        changes = {
            "pins": [list(pin) for pin in self.pins.values()],
            "attributes": self.attributes,
            "excluded": {key: sorted(names) for key, names in self.excluded.items() if names},
            "scoped_keys": {uid: sorted(keys) for uid, keys in self.scoped_keys.items()},
        }
        return json.dumps(changes, ensure_ascii=False)

    def add_json(self, text: str) -> None:
        """Apply a later edit, given as its `changes` column."""
        try:
            changes = json.loads(text)
            for values in changes["pins"]:
                self.add_pin(Pin(*values))
            for entity_id, attributes in changes["attributes"].items():
                self.attributes[int(entity_id)].update(attributes)
            for entity_id, names in changes["excluded"].items():
                self.excluded[int(entity_id)].update(map(tuple, names))
            for uid, keys in changes["scoped_keys"].items():
                self.scoped_keys[uid].update(keys)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(
                f"The index has a damaged row in its `edits` table: {text!r:.80}. Delete that row."
            ) from None


class Edit(NamedTuple):
    """An entry of the edit log. `entity_id` is the entity that resulted from the edit."""

    id: int
    time: str
    action: str
    description: str
    entity_id: int


def read_edit_state(connection: sqlite3.Connection) -> EditState:
    """Return the combined effect of all edits."""
    state = EditState()
    for (changes,) in connection.execute("SELECT changes FROM edits ORDER BY id"):
        state.add_json(changes)
    return state


def list_edits(connection: sqlite3.Connection, limit: int = -1, offset: int = 0) -> list[Edit]:
    """Return the edits, latest first."""
    rows = connection.execute(
        "SELECT id, time, action, description, entity_id FROM edits ORDER BY id DESC "
        "LIMIT ? OFFSET ?",
        [limit, offset],
    )
    return list(map(Edit._make, rows))


def append_edit(
    connection: sqlite3.Connection,
    action: str,
    description: str,
    entity_id: int,
    changes: EditState,
) -> Edit:
    """Add an edit to the log, and return it."""
    time = datetime.now(UTC).isoformat(timespec="seconds")
    connection.execute(
        "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?)",
        (time, action, description, entity_id, changes.to_json()),
    )
    return list_edits(connection, 1)[0]
