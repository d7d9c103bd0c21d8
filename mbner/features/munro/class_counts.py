"""The class counts behind the attributes: computed in training, and looked up in tagging."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from mbner.errors import ModelError
from mbner.learners.learned.class_counts import ClassCountTable, count_classes
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array
from mbner.utils.hashing import factorize_keys

_COUNT_DAMPING = 0.7  # Repeats within one document are weaker evidence than uses in several.


class KeyCounts(NamedTuple):
    """Key i has the BIOES class counts ``counts[rows[i]]``. Row -1 is all zeros."""

    rows: Int64Array
    counts: Float32Array


class ClassCountSource(Protocol):
    """Provides class counts from named tables."""

    def get_counts(self, name: str, keys: Int64Array, tokens: Int64Array) -> KeyCounts:
        """Return the counts of `keys` in table `name`. Key i belongs to ``tokens[i]``, sorted."""


class HeldOutCounter:
    """The training-time source: builds each table on request, holding out each token's group.

    Tokens outside `is_counted` receive counts too, but do not contribute to them. The complete
    tables accumulate in `tables`.
    """

    def __init__(
        self, classes: Int64Array, groups: Int64Array, class_count: int, is_counted: BoolArray
    ) -> None:
        # Uncounted tokens get an extra class, whose column is dropped from the result.
        self._classes = np.where(is_counted, classes, class_count)
        self._groups, self._class_count = groups, class_count
        self.tables: dict[str, ClassCountTable] = {}

    def get_counts(self, name: str, keys: Int64Array, tokens: Int64Array) -> KeyCounts:
        """Build table `name` from `keys`, and return their held-out counts."""
        width = self._class_count + 1
        distinct, counts, held_out = count_classes(
            keys, self._classes[tokens], self._groups[tokens], width, _COUNT_DAMPING
        )
        self.tables[name] = ClassCountTable(distinct, counts)
        return KeyCounts(held_out.rows, held_out.counts.to_dense(width)[:, :-1])


class ClassCountLookup:
    """The tagging-time source: the tables of a `HeldOutCounter` that counted every token."""

    def __init__(self, tables: dict[str, ClassCountTable], class_count: int) -> None:
        self._tables, self._class_count = tables, class_count

    def get_counts(self, name: str, keys: Int64Array, tokens: Int64Array) -> KeyCounts:
        """Return the stored counts of `keys` in table `name`."""
        if name not in self._tables:
            raise ModelError(f"This model is damaged: it lacks the count table {name!r}.")
        table = self._tables[name]
        rows, first_indices = factorize_keys(keys)
        counts = table.counts.select_rows(table.index.find_keys(keys[first_indices]))
        return KeyCounts(rows, counts.to_dense(self._class_count))

    def to_state(self) -> State:
        """Return the tables' names, and each table under its index."""
        tables = {str(i): table.to_state() for i, table in enumerate(self._tables.values())}
        return {"names": list(self._tables), **tables}

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the tables from their stored arrays, validating shapes and index ranges."""
        tables = {
            name: ClassCountTable.from_state(stored.get_child(str(i)), class_count)
            for i, name in enumerate(stored.get_strings("names"))
        }
        return cls(tables, class_count)
