"""Tables of case counts by hashed key."""

from functools import cached_property
from typing import Self

import numpy as np

from mbner.casing.inputs import CASE_COUNT
from mbner.learners.learned.class_counts import ClassCounts, count_classes
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import HashIndex

UNCOUNTED = CASE_COUNT
"""A fifth class, for a token that needs a row in the table but must not add to its counts."""

_MAX_STORED_COUNT = 65535


class CaseCountTable:
    """Case counts with shape (keys + 1, cases). The last row, for unknown keys, is all zeros.

    The hash index is built on first use, since most text needs no case restoration.
    """

    def __init__(self, keys: Int64Array, counts: Float32Array) -> None:
        self.keys, self.counts = keys, counts

    @classmethod
    def fit(
        cls, keys: Int64Array, cases: Int64Array, groups: Int64Array
    ) -> tuple[Self, Int64Array, Float32Array]:
        """Count the `cases` of `keys`. Return the table, and `rows` and `held_out_counts`.

        ``held_out_counts[rows[i]]`` has the counts of example i's key outside its own group.
        """
        distinct, counts, held_out = count_classes(keys, cases, groups, CASE_COUNT + 1)
        return (
            cls(distinct, _densify_counts(counts)),
            held_out.rows,
            _densify_counts(held_out.counts),
        )

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.keys)

    def find_rows(self, keys: Int64Array) -> Int64Array:
        """Return the row of `counts` for each of `keys`, or -1."""
        return self._index.find_keys(keys)

    def get_counts(self, keys: Int64Array) -> Float32Array:
        """Return the counts of `keys`, with shape ``(*keys.shape, cases)``."""
        return self.counts.take(self.find_rows(keys), 0)

    def to_state(self) -> State:
        """Return the keys, and the counts as uint16."""
        return {"keys": self.keys, "counts": self.counts.astype(np.uint16)}

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the table from its stored arrays, validating their shapes."""
        keys = stored.get_array("keys", np.int64)
        counts = stored.get_array("counts", np.uint16, (keys.size + 1, CASE_COUNT))
        return cls(keys, counts.astype(np.float32))


def _densify_counts(counts: ClassCounts) -> Float32Array:
    """Return a dense matrix without UNCOUNTED, scaling down rows that would overflow uint16."""
    matrix = counts.to_dense(CASE_COUNT + 1)[:, :CASE_COUNT].copy()
    rows = np.unique(np.flatnonzero(matrix > _MAX_STORED_COUNT) // CASE_COUNT)
    scales = _MAX_STORED_COUNT / matrix[rows].max(axis=1, keepdims=True)
    matrix[rows] = np.floor(matrix[rows] * scales)
    return matrix
