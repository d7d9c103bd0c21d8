"""Orthographic features, computed once per distinct word."""

import numpy as np

from mbner.text import characters
from mbner.text.words import LOWER, Column, Words
from mbner.utils.arrays import CodePointArray, Int64Array, UInt8Array
from mbner.utils.hashing import hash_slice, mix_hash
from mbner.utils.kernels import kernel

SPELLING_ATOMS = (
    *("word", "lower", "shape", "length"),
    *("prefix1", "prefix2", "prefix3", "prefix4"),
    *("suffix1", "suffix2", "suffix3", "suffix4"),
)

_ATOM_COUNT = len(SPELLING_ATOMS)
_MAX_SHAPE_SYMBOLS = 6
_MAX_LENGTH_VALUE = 12
_MAX_NGRAMS_PER_WORD = 24


def compute_spelling_atoms(words: Words) -> Int64Array:
    """Return a hash for each of SPELLING_ATOMS and each word, with shape (atoms, words).

    Digits are replaced by 0, and affixes are case-folded. A shape is the sequence of character
    kinds, with punctuation kept literally and at most two equal symbols in a row.
    """
    return _hash_spellings(
        _replace_digits(words.characters, words.kinds),
        _replace_digits(words.folded_characters, words.kinds),
        words.kinds,
        words.bounds,
    )


def compute_ngrams(words: Words, word_ids: Int64Array, n: int) -> tuple[Int64Array, Int64Array]:
    """Return the hashes of the character n-grams of `word_ids`, and the bounds of each word's.

    The start and the end of a word count as characters. A long word keeps only its last n-grams.
    """
    folded = _replace_digits(words.folded_characters, words.kinds)
    return _hash_ngrams(folded, words.bounds, words.cases, word_ids, n)


def get_character_column(words: Words, index: int) -> Column:
    """Return ``word[index]`` for each word, or "" if it is too short. `index` may be negative."""
    starts, ends = words.bounds[:-1], words.bounds[1:]
    offsets = (starts if index >= 0 else ends) + index
    return Column.from_slices(
        words.characters, np.clip(offsets, starts, ends), np.clip(offsets + 1, starts, ends)
    )


def _replace_digits(code_points: CodePointArray, kinds: UInt8Array) -> CodePointArray:
    return np.where(kinds == characters.DIGIT, np.uint32(ord("0")), code_points)


@kernel
def _hash_spellings(
    code_points: CodePointArray, folded: CodePointArray, kinds: UInt8Array, bounds: Int64Array
) -> Int64Array:
    atoms = np.empty((_ATOM_COUNT, bounds.size - 1), np.int64)
    for word in range(bounds.size - 1):
        start, end = bounds[word], bounds[word + 1]
        shape_hash = shape_length = repeat_count = 0
        previous = np.int64(0)
        for i in range(start, end):
            if kinds[i] == characters.MARK:
                continue
            symbol = np.int64(folded[i]) + 8 if kinds[i] == characters.OTHER else np.int64(kinds[i])
            repeat_count = repeat_count + 1 if symbol == previous else 0
            max_occurrences = 1 if kinds[i] == characters.LOWER else 2
            if repeat_count < max_occurrences and shape_length < _MAX_SHAPE_SYMBOLS:
                shape_hash, shape_length = mix_hash(shape_hash, int(symbol)), shape_length + 1
            previous = symbol
        atoms[0, word] = hash_slice(code_points, start, end)
        atoms[1, word] = hash_slice(folded, start, end)
        atoms[2, word] = shape_hash
        atoms[3, word] = min(end - start, _MAX_LENGTH_VALUE)
        for length in range(1, 5):
            atoms[3 + length, word] = hash_slice(folded, start, min(start + length, end))
            atoms[7 + length, word] = hash_slice(folded, max(end - length, start), end)
    return atoms


@kernel
def _hash_ngrams(
    folded: CodePointArray, bounds: Int64Array, cases: Int64Array, word_ids: Int64Array, n: int
) -> tuple[Int64Array, Int64Array]:
    keys = np.empty(word_ids.size * _MAX_NGRAMS_PER_WORD, np.int64)
    key_bounds = np.zeros(word_ids.size + 1, np.int64)
    key_count = 0
    for i in range(word_ids.size):
        word = word_ids[i]
        start, end = bounds[word], bounds[word + 1]
        last_offset = max(end + 1 - n, start - 1)
        first_offset = max(start - 1, last_offset + 1 - _MAX_NGRAMS_PER_WORD)
        for offset in range(first_offset, last_offset + 1):
            flags = (offset < start) + 2 * (offset + n > end) + 4 * (cases[word] == LOWER)
            ngram_hash = hash_slice(folded, max(offset, start), min(offset + n, end))
            keys[key_count] = mix_hash(-8 * n + flags, ngram_hash)
            key_count += 1
        key_bounds[i + 1] = key_count
    return keys[:key_count], key_bounds
