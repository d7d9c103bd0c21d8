"""Integer encodings of numbers and of rows."""

import numpy as np
from numpy.typing import ArrayLike

from mbner.utils.kernels import kernel

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


def downcast_integers(integers: np.ndarray) -> np.ndarray:
    """Convert non-negative `integers` to uint8, or to the smallest signed type that holds them."""
    maximum = integers.max()
    return integers.astype(np.uint8 if maximum < 256 else np.min_scalar_type(-maximum - 1))


def encode_numbers(numbers: ArrayLike) -> np.ndarray:
    """Return the int64 symbols that represent `numbers` in a column with the numeric metric.

    A number's symbol is its float64 bit pattern, so the encoding is lossless. NaN represents a
    non-numeric value, which is at distance 1 from every value.
    """
    return (np.asarray(numbers, dtype=np.float64) + 0.0).view(np.int64)  # -0.0 + 0.0 is 0.0.


@kernel
def _assign_row_ids(
    rows: np.ndarray, hash_table: np.ndarray, ids: np.ndarray, first_indices: np.ndarray
) -> int:
    """Fill `ids` and `first_indices`; return the distinct count. `hash_table` starts as all -1."""
    mask = hash_table.size - 1
    distinct_count = 0
    for i in range(rows.shape[0]):
        row_hash = 0
        for column in range(rows.shape[1]):
            row_hash = (row_hash ^ rows[i, column]) * _HASH_MULTIPLIER
            row_hash ^= (row_hash >> 32) & 0xFFFFFFFF
        slot = (row_hash * _HASH_MULTIPLIER >> 32) & mask
        while hash_table[slot] >= 0:
            other, column = first_indices[hash_table[slot]], 0
            while column < rows.shape[1] and rows[other, column] == rows[i, column]:
                column += 1
            if column == rows.shape[1]:
                break
            slot = (slot + 1) & mask
        if hash_table[slot] < 0:
            hash_table[slot] = distinct_count
            first_indices[distinct_count] = i
            distinct_count += 1
        ids[i] = hash_table[slot]
    return distinct_count


def factorize_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Assign ids to the distinct rows of an integer array, in order of first appearance.

    Returns
    -------
    ids : ndarray of shape (rows,)
    first_indices : ndarray of shape (distinct rows,)
        The index of the first row with each id.
    """
    rows = np.require(rows, np.int64, ["C", "W"])
    hash_table = np.full(2 << len(rows).bit_length(), -1, np.int32)
    ids, first_indices = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    return ids, first_indices[: _assign_row_ids(rows, hash_table, ids, first_indices)]
