"""Class counts per feature value, in total and with each training example's group held out.

If an example contributed to its own counts, each of its values would predict its class perfectly.
Holding out its group (in text, its document) gives it the statistics that a new example will have.
"""

from typing import NamedTuple, Self

import numpy as np

from mbner.storage.state import State, StateReader
from mbner.utils.arrays import (
    Float32Array,
    Int64Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)
from mbner.utils.hashing import HashIndex, factorize_keys
from mbner.utils.kernels import kernel


class ClassCounts(NamedTuple):
    """Class counts in CSR layout.

    Row r has ``counts[bounds[r]:bounds[r + 1]]``, for the same slice of `classes`.
    """

    bounds: Int64Array
    classes: Int64Array
    counts: Float32Array

    def select_rows(self, rows: Int64Array) -> "ClassCounts":
        """Return the counts of `rows`, in that order. Row -1 is empty."""
        starts, ends = self.bounds[rows] * (rows >= 0), self.bounds[rows + 1]
        indices = concatenate_ranges(starts, ends)
        bounds = compute_bounds(ends - starts)
        return ClassCounts(bounds, self.classes[indices], self.counts[indices])

    def to_dense(self, class_count: int) -> Float32Array:
        """Return a matrix of shape (rows + 1, class_count). Row -1, for unknown values, is 0."""
        matrix = np.zeros((self.bounds.size, class_count), np.float32)
        matrix[get_segment_ids(self.bounds), self.classes] = self.counts
        return matrix


class HeldOutCounts(NamedTuple):
    """Training example i has row ``rows[i]`` of `counts`; -1 if no other group has its value."""

    rows: Int64Array
    counts: ClassCounts


class ClassCountTable:
    """The class counts of each value: ``index.find(values)`` gives rows of `counts`, or -1."""

    def __init__(self, keys: Int64Array, counts: ClassCounts) -> None:
        self.index, self.counts = HashIndex(keys), counts

    def to_state(self) -> State:
        """Return the keys and the CSR arrays, with row lengths in place of bounds."""
        bounds, classes, counts = self.counts
        return {
            "keys": self.index.keys,
            "lengths": np.diff(bounds).astype(np.int16),
            "classes": classes.astype(np.int16),
            "counts": counts,
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the table from its stored arrays, validating shapes and index ranges."""
        keys = stored.get_array("keys", np.int64)
        lengths = stored.get_array("lengths", np.int64, keys.shape, below=class_count + 1)
        bounds = compute_bounds(lengths)
        classes = stored.get_array("classes", np.int64, (bounds[-1],), below=class_count)
        counts = stored.get_array("counts", np.float32, classes.shape)
        stored.check_entry((counts > 0).all(), "counts")
        return cls(keys, ClassCounts(bounds, classes, counts))


def count_classes(
    values: Int64Array,
    classes: Int64Array,
    groups: Int64Array,
    class_count: int,
    damping: float = 1.0,
) -> tuple[Int64Array, ClassCounts, HeldOutCounts]:
    """Count the classes of each distinct value.

    Parameters
    ----------
    values, classes, groups : ndarray of int64, shape (examples,)
        Each example's hash, its class (below `class_count`) and its group. `groups` is sorted.
    damping : float
        m examples with the same value and group have a total weight of ``m ** damping``. Below 1,
        one repetitive document cannot outweigh many others.

    Returns
    -------
    keys : ndarray of int64
        The distinct values.
    counts : ClassCounts
        One row per key.
    held_out : HeldOutCounts
        For each example, the counts of its value in all other groups.
    """
    value_ids, first_indices = factorize_keys(values)
    value_bounds = compute_bounds(np.bincount(value_ids, minlength=first_indices.size))
    order = _sort_by_value(value_ids, value_bounds)
    totals, rows, held_out = _count_sorted_classes(
        order, value_bounds, classes[order], groups[order], class_count, damping
    )
    return values[first_indices], ClassCounts(*totals), HeldOutCounts(rows, ClassCounts(*held_out))


@kernel
def _sort_by_value(value_ids: Int64Array, value_bounds: Int64Array) -> Int64Array:
    """Return the stable argsort of `value_ids`, by counting sort."""
    order = np.empty(value_ids.size, np.int64)
    fill_counts = np.zeros(value_bounds.size, np.int64)
    for i in range(value_ids.size):
        order[value_bounds[value_ids[i]] + fill_counts[value_ids[i]]] = i
        fill_counts[value_ids[i]] += 1
    return order


_CsrArrays = tuple[Int64Array, Int64Array, Float32Array]


@kernel
def _count_sorted_classes(
    order: Int64Array,
    value_bounds: Int64Array,
    classes: Int64Array,
    groups: Int64Array,
    class_count: int,
    damping: float,
) -> tuple[_CsrArrays, Int64Array, _CsrArrays]:
    """Return the total counts, each example's held-out row, and the held-out counts.

    `classes` and `groups` are sorted by value, then by group. A *run* is the examples with one
    value and one group; they share a weight and a held-out row.
    """
    size = order.size
    bounds = np.zeros(value_bounds.size, np.int64)
    entry_classes, entry_counts = np.empty(size, np.int64), np.empty(size, np.float32)
    class_sums = np.zeros(class_count)
    run_weights, run_ends = np.empty(size), np.empty(size, np.int64)  # Indexed by run start.
    entry_count = held_capacity = 0

    # Pass 1: sum the weights of each value's examples by class.
    for value in range(value_bounds.size - 1):
        start, run_count = value_bounds[value], 0
        while start < value_bounds[value + 1]:
            end = start + 1
            while end < value_bounds[value + 1] and groups[end] == groups[start]:
                end += 1
            weight = 1.0 if end == start + 1 else (end - start) ** (damping - 1.0)
            for i in range(start, end):
                if class_sums[classes[i]] == 0:
                    entry_classes[entry_count] = classes[i]
                    entry_count += 1
                class_sums[classes[i]] += weight
            run_weights[start], run_ends[start] = weight, end
            start, run_count = end, run_count + 1
        for j in range(bounds[value], entry_count):
            entry_counts[j] = class_sums[entry_classes[j]]
            class_sums[entry_classes[j]] = 0.0
        bounds[value + 1] = entry_count
        held_capacity += run_count * (entry_count - bounds[value])

    # Pass 2: subtract each run from its value's totals.
    rows, held_bounds = np.empty(size, np.int64), np.zeros(size + 1, np.int64)
    held_classes = np.empty(held_capacity, np.int64)
    held_counts = np.empty(held_capacity, np.float32)
    row_count = held_size = 0
    for value in range(value_bounds.size - 1):
        start = value_bounds[value]
        while start < value_bounds[value + 1]:
            end = run_ends[start]
            is_only_run = end - start == value_bounds[value + 1] - value_bounds[value]
            for i in range(start, end):
                class_sums[classes[i]] += run_weights[start]
                rows[order[i]] = -1 if is_only_run else row_count
            for j in range(bounds[value], bounds[value + 1]):
                remainder = entry_counts[j] - class_sums[entry_classes[j]]
                class_sums[entry_classes[j]] = 0.0
                if remainder > 1e-6 * entry_counts[j]:  # A smaller remainder is rounding error.
                    held_classes[held_size], held_counts[held_size] = entry_classes[j], remainder
                    held_size += 1
            if not is_only_run:
                row_count += 1
                held_bounds[row_count] = held_size
            start = end
    return (
        (bounds, entry_classes[:entry_count], entry_counts[:entry_count]),
        rows,
        (held_bounds[: row_count + 1], held_classes[:held_size], held_counts[:held_size]),
    )
