"""Class profiles: the smoothed, power-transformed class distribution of a feature value.

For class counts c with total n, the profile has ``(c / (n + 1)) ** 0.75`` for each class, followed
by the uncertainty ``(1 / (n + 1)) ** 0.5``.
"""

import numpy as np

from mbner.learners.learned.class_counts import ClassCounts
from mbner.learners.learned.sparse import SPARSITY_THRESHOLD, CsrMatrix, Int32Array
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import factorize_keys, mix_hash
from mbner.utils.kernels import kernel

_PRIOR_COUNT = 1.0
_QUANTISATION_STEPS = 64


def apply_power_transform(probabilities: Float32Array) -> Float32Array:
    """Return ``probabilities ** 0.75``, which gives improbable classes more weight."""
    return np.sqrt(probabilities * np.sqrt(probabilities))


class ProfileTableBuilder:
    """Collects distinct profiles one feature at a time, so that the counts can be freed.

    Most values are rare and share a few profiles, so the deduplicated table fits the CPU cache.
    """

    def __init__(self, class_count: int) -> None:
        self._class_count = class_count
        self._hashes: list[Int64Array] = []
        self._tables: list[CsrMatrix] = []

    def add_counts(self, counts: ClassCounts) -> Int32Array:
        """Return a profile id for each row of `counts`, followed by the id for row -1."""
        hashes, bounds, column_indices, values = _compute_profiles(
            *counts, self._class_count, _PRIOR_COUNT, SPARSITY_THRESHOLD
        )
        profile_ids, first_rows = factorize_keys(hashes)
        profile_ids += sum(map(len, self._hashes))
        self._hashes.append(hashes[first_rows])
        self._tables.append(CsrMatrix(bounds, column_indices, values).select_rows(first_rows))
        return np.roll(profile_ids, -1).astype(np.int32)

    def build_table(self) -> tuple[Int32Array, CsrMatrix]:
        """Return the row of each profile id, and the table. Row 0 is for unknown values."""
        rows, first_ids = factorize_keys(np.concatenate(self._hashes))
        return rows.astype(np.int32), CsrMatrix.stack_rows(self._tables).select_rows(first_ids)


@kernel
def _compute_profiles(
    bounds: Int64Array,
    classes: Int64Array,
    counts: Float32Array,
    class_count: int,
    prior_count: float,
    threshold: float,
) -> tuple[Int64Array, Int32Array, Int32Array, Float32Array]:
    """Return the hashes and CSR arrays of the profiles of an empty row and of each row of counts.

    Values are quantised, and those at or below `threshold` are dropped.
    """
    hashes, profile_bounds = np.empty(bounds.size, np.int64), np.zeros(bounds.size + 1, np.int32)
    capacity = counts.size + bounds.size
    column_indices, values = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    size = 0
    for row in range(bounds.size):
        start, end = bounds[max(row - 1, 0)], bounds[row]
        total, profile_hash = prior_count, 0
        for j in range(start, end):
            total += counts[j]
        for j in range(start, end + 1):
            if j < end:
                probability = counts[j] / total
                column, value = classes[j], np.sqrt(probability * np.sqrt(probability))
            else:
                column, value = class_count, np.sqrt(prior_count / total)
            if value > threshold:
                level = int(_QUANTISATION_STEPS * value + 0.5)
                column_indices[size], values[size] = column, level / _QUANTISATION_STEPS
                profile_hash = mix_hash(profile_hash, 2 * _QUANTISATION_STEPS * column + level)
                size += 1
        hashes[row], profile_bounds[row + 1] = profile_hash, size
    return hashes, profile_bounds, column_indices, values
