"""64-bit hashes of strings and tuples, and an open-addressing hash table keyed by them.

Models store these hashes, so a change to either hash function requires a new model format.
Equal hashes are treated as equal values: among ten million values, the probability of any
collision is three in a million, and that of a false match in a table is a few times as high.
"""

import numpy as np
from numpy.typing import NDArray

from mbner.utils.arrays import CodePointArray, Int64Array
from mbner.utils.kernels import inline_kernel, kernel
from mbner.utils.simd import prefetch

HASH_BASE = 0x2545F4914F6CDD1D
"""A string's hash is a polynomial: hash(a + b) = hash(a) * HASH_BASE ** len(b) + hash(b)."""

_PREFETCH_DISTANCE = 96  # In keys. The slots of a large table are rarely in the CPU cache.


@inline_kernel
def mix_hash(seed: int, value: int) -> int:
    """Return the hash of a tuple, given the hash `seed` of its prefix and its last `value`."""
    mixed = np.uint64((seed * HASH_BASE + 0x632BE59BD9B4E019) ^ value)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mixed ^ (mixed >> np.uint64(29)))  # type: ignore[return-value]


@inline_kernel
def hash_slice(characters: CodePointArray, start: int, end: int) -> int:
    """Return the hash of ``characters[start:end]``."""
    value = 0
    for i in range(start, end):
        value = value * HASH_BASE + characters[i] + 1
    return value


@kernel
def hash_slices(characters: CodePointArray, starts: Int64Array, ends: Int64Array) -> Int64Array:
    """Return the hash of each slice ``characters[starts[i]:ends[i]]``."""
    hashes = np.empty(starts.size, np.int64)
    for i in range(starts.size):
        hashes[i] = hash_slice(characters, starts[i], ends[i])
    return hashes


@kernel
def hash_ranges(values: Int64Array, starts: Int64Array, ends: Int64Array) -> Int64Array:
    """Return the hash of each sequence ``values[starts[i]:ends[i]]``."""
    hashes = np.zeros(starts.size, np.int64)
    for i in range(starts.size):
        for j in range(starts[i], ends[i]):
            hashes[i] = mix_hash(hashes[i], values[j])
    return hashes


@kernel
def combine_hashes(first: Int64Array, second: Int64Array) -> Int64Array:
    """Return the hash of each pair ``(first[i], second[i])``."""
    hashes = np.empty(first.size, np.int64)
    for i in range(first.size):
        hashes[i] = mix_hash(first[i], second[i])
    return hashes


# A table has a power-of-two number of slots, of one word each, which is 0 if the slot is empty.
# The low bits of a scrambled key select its first slot, so a slot has id + 1 in place of them.
HashTable = NDArray[np.uint64]


@inline_kernel
def _scramble_key(key: int) -> np.uint64:
    """Return a bijective hash of `key`, whose low bits depend on all bits of `key`."""
    mixed = np.uint64(key ^ (key >> 31 & 0x1FFFFFFFF)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(32))


@inline_kernel
def _find_slot(table: HashTable, scrambled_key: np.uint64) -> np.uint64:
    """Return the slot that holds the key, or the empty slot where it would be inserted."""
    mask = np.uint64(table.size - 1)
    slot = scrambled_key & mask
    while min(table[slot], (table[slot] ^ scrambled_key) & ~mask) > 0:  # One branch for both tests.
        slot = (slot + np.uint64(1)) & mask
    return slot


@inline_kernel
def find_key(table: HashTable, key: int) -> int:
    """Return the id of `key` in a `HashIndex.table`, or -1 if it is absent."""
    return int(np.int64(table[_find_slot(table, _scramble_key(key))]) & (table.size - 1)) - 1


@inline_kernel
def _prefetch_slot(table: HashTable, keys: Int64Array, index: int) -> None:
    upcoming_key = keys[np.uint64(min(index + _PREFETCH_DISTANCE, keys.size - 1))]
    prefetch(table, _scramble_key(upcoming_key) & np.uint64(table.size - 1))


@kernel
def _find_keys(table: HashTable, keys: Int64Array, ids: Int64Array) -> None:
    for i in range(keys.size):
        _prefetch_slot(table, keys, i)
        ids[i] = find_key(table, keys[i])


@kernel
def _insert_keys(
    table: HashTable, keys: Int64Array, ids: Int64Array, first_indices: Int64Array
) -> int:
    """Insert `keys`, fill `ids` and `first_indices`, and return the number of distinct keys."""
    mask, distinct_count = np.uint64(table.size - 1), 0
    for i in range(keys.size):
        _prefetch_slot(table, keys, i)
        scrambled_key = _scramble_key(keys[i])
        slot = _find_slot(table, scrambled_key)
        if table[slot] == 0:
            first_indices[distinct_count] = i
            distinct_count += 1
            table[slot] = (scrambled_key & ~mask) | np.uint64(distinct_count)
        ids[i] = np.int64(table[slot] & mask) - 1
    return distinct_count


def _build_table(keys: Int64Array, min_capacity: int) -> tuple[HashTable, Int64Array, Int64Array]:
    """Return a table of `keys`, followed by the two results of `factorize_keys`."""
    table = np.zeros(1 << min_capacity.bit_length(), np.uint64)
    ids, first_indices = np.empty(keys.size, np.int64), np.empty(keys.size, np.int64)
    distinct_count = _insert_keys(table, np.ascontiguousarray(keys), ids, first_indices)
    return table, ids, first_indices[:distinct_count]


def factorize_keys(keys: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Assign ids from 0 to the distinct keys, in order of first occurrence.

    Returns the id of each element of `keys`, and the index at which each id first occurs.
    """
    return _build_table(keys, keys.size + keys.size // 4)[1:]


class HashIndex:
    """A hash table that maps each distinct key to an id from 0, in order of first occurrence."""

    def __init__(self, keys: Int64Array) -> None:
        self.table, _, first_indices = _build_table(keys, 2 * keys.size)
        self.keys = keys if first_indices.size == keys.size else keys[first_indices]

    def __len__(self) -> int:
        return self.keys.size

    def find_keys(self, keys: Int64Array) -> Int64Array:
        """Return the id of each key, or -1 for an absent key, in the shape of `keys`."""
        ids = np.empty(keys.shape, np.int64)
        _find_keys(self.table, keys.ravel(), ids.ravel())
        return ids
