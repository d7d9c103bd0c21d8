"""Aliases of the array types that modules exchange, and helpers for ragged arrays.

A ragged array stores many segments in one flat array. Its *bounds* have one more element than
there are segments: segment i is ``values[bounds[i]:bounds[i + 1]]``.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Int64Array = NDArray[np.int64]
Float16Array = NDArray[np.float16]
Float32Array = NDArray[np.float32]
BoolArray = NDArray[np.bool_]
UInt8Array = NDArray[np.uint8]
CodePointArray = NDArray[np.uint32]


def compute_bounds(lengths: ArrayLike) -> Int64Array:
    """Return the bounds of consecutive segments with the given `lengths`."""
    lengths = np.asarray(lengths, np.int64)
    bounds = np.zeros(lengths.size + 1, np.int64)
    lengths.cumsum(out=bounds[1:])
    return bounds


def get_segment_ids(bounds: Int64Array) -> Int64Array:
    """Return, for each element, the index of the segment that contains it."""
    return np.arange(bounds.size - 1).repeat(bounds[1:] - bounds[:-1])


def concatenate_ranges(starts: Int64Array, ends: Int64Array) -> Int64Array:
    """Concatenate ``arange(start, end)`` for each pair of `starts` and `ends`."""
    lengths = ends - starts
    return np.arange(lengths.sum()) + (ends - lengths.cumsum()).repeat(lengths)
