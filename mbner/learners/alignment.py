"""Allocation of arrays that start on a cache line."""

import math

import numpy as np
from numpy.typing import DTypeLike

_CACHE_LINE_BYTES = 64


def allocate_aligned(*shape: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return zeros that start on a cache line, so that no SIMD load spans two lines."""
    size, item_bytes = math.prod(shape), np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE_BYTES // item_bytes, dtype)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // item_bytes
    return buffer[start : start + size].reshape(shape)
