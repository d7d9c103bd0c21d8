"""Integer counts by key, whose sum is independent of the order of addition."""

from typing import NamedTuple, Self

import numpy as np

from mbner.utils.arrays import Int64Array
from mbner.utils.hashing import factorize_keys

_MIN_MERGE_ELEMENTS = 1 << 21


class SparseCounts(NamedTuple):
    """Distinct `keys`, each with one row of counts in `rows`."""

    keys: Int64Array
    rows: Int64Array

    @classmethod
    def from_occurrences(
        cls, keys: Int64Array, column_indices: Int64Array | int = 0, column_count: int = 1
    ) -> Self:
        """Count each occurrence in `keys`, in the column that `column_indices` specifies for it."""
        key_ids, first_indices = factorize_keys(keys)
        cell_indices = key_ids * column_count + column_indices
        counts = np.bincount(cell_indices, minlength=first_indices.size * column_count)
        return cls(keys[first_indices], counts.reshape(-1, column_count))


class SparseCountAccumulator:
    """A running sum of `SparseCounts`.

    Memory is linear in the number of distinct keys, and time in the number of rows added.
    """

    def __init__(self, column_count: int) -> None:
        # The first part is the merged sum, and the others are pending.
        self._parts = [SparseCounts(np.zeros(0, np.int64), np.zeros((0, column_count), np.int64))]
        self._pending_elements = 0

    def add_counts(self, counts: SparseCounts) -> None:
        """Add `counts`, merging once the pending parts are larger than the merged sum."""
        self._parts.append(counts)
        self._pending_elements += counts.rows.size
        if self._pending_elements > max(self._parts[0].rows.size, _MIN_MERGE_ELEMENTS):
            self._merge_parts()

    def compute_total(self) -> SparseCounts:
        """Return the sum, sorted by key."""
        self._merge_parts()
        keys, rows = self._parts[0]
        order = keys.argsort()
        return SparseCounts(keys[order], rows[order])

    def _merge_parts(self) -> None:
        keys, rows = map(np.concatenate, zip(*self._parts, strict=True))
        self._parts.clear()
        key_ids, first_indices = factorize_keys(keys)
        sums = np.empty((first_indices.size, rows.shape[1]), np.int64)
        for column in range(rows.shape[1]):
            sums[:, column] = np.bincount(key_ids, rows[:, column], first_indices.size)
        self._parts = [SparseCounts(keys[first_indices], sums)]
        self._pending_elements = 0
