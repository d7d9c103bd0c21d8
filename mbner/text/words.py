"""Strings as flat arrays, so that each distinct word is processed only once."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from mbner.text import characters
from mbner.text.normalization import find_spelling_characters
from mbner.utils.arrays import BoolArray, CodePointArray, Int64Array, UInt8Array, compute_bounds
from mbner.utils.hashing import factorize_keys, hash_slices
from mbner.utils.kernels import kernel

# Case classes of a word: "lower", "Title", "UPPER", "miXed", and no cased letter.
LOWER, TITLE, UPPER, MIXED, UNCASED = range(5)


@kernel
def _classify_cases(kinds: UInt8Array, bounds: Int64Array) -> Int64Array:
    """Return the case class of each word, given the `kinds` of its characters."""
    cases = np.empty(bounds.size - 1, np.int64)
    for word in range(cases.size):
        lower_count = upper_count = 0
        first_letter_is_upper = False
        for i in range(bounds[word], bounds[word + 1]):
            first_letter_is_upper |= kinds[i] == characters.UPPER and lower_count + upper_count == 0
            upper_count += kinds[i] == characters.UPPER
            lower_count += kinds[i] == characters.LOWER
        if upper_count == 0:
            cases[word] = LOWER if lower_count else UNCASED
        elif upper_count == 1 and first_letter_is_upper:
            cases[word] = TITLE
        else:
            cases[word] = MIXED if lower_count else UPPER
    return cases


@kernel
def _gather_slices(
    code_points: CodePointArray, starts: Int64Array, output_bounds: Int64Array
) -> CodePointArray:
    """Concatenate the slices that begin at `starts`, with the lengths given by `output_bounds`."""
    output = np.empty(output_bounds[-1], np.uint32)
    for word in range(starts.size):
        for i in range(output_bounds[word + 1] - output_bounds[word]):
            output[output_bounds[word] + i] = code_points[starts[word] + i]
    return output


class Words:
    """A list of strings. Word i is ``characters[bounds[i]:bounds[i + 1]]``.

    Each is in NFC, without invisible characters, and joined if it was hyphenated at a line end.

    Attributes
    ----------
    kinds, folded_characters : ndarray
        Per character, as returned by `mbner.text.characters.describe_characters`.
    hashes, folded_hashes : ndarray of int64
        Per word, the hash of its spelling and of its folded (in effect, lower-case) form.
    cases : ndarray of int64
        Per word, one of LOWER, TITLE, UPPER, MIXED and UNCASED. "I" is TITLE.
    """

    def __init__(self, code_points: CodePointArray, bounds: Int64Array) -> None:
        kinds, folded_characters = characters.describe_characters(code_points)
        if (normalized := _normalize_words(code_points, kinds, bounds))[1] is not bounds:
            code_points, bounds = normalized
            kinds, folded_characters = characters.describe_characters(code_points)
        self.characters = code_points
        self.bounds = bounds
        self.kinds = kinds
        self.folded_characters = folded_characters
        self.hashes = hash_slices(code_points, bounds[:-1], bounds[1:])
        self.folded_hashes = hash_slices(folded_characters, bounds[:-1], bounds[1:])
        self.cases = _classify_cases(kinds, bounds)

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        """Build one word per element of `strings`, in order, including duplicates."""
        return cls(*_flatten_strings(strings))

    def __len__(self) -> int:
        return self.bounds.size - 1

    @property
    def first_kinds(self) -> UInt8Array:
        """The kind of each word's first character; arbitrary for an empty word."""
        return np.append(self.kinds, np.uint8(characters.OTHER))[self.bounds[:-1]]

    @property
    def starts_with_capital(self) -> BoolArray:
        """Whether the first character of each word is an upper-case letter."""
        return (self.first_kinds == characters.UPPER) & (np.diff(self.bounds) > 0)

    @cached_property
    def strings(self) -> list[str]:
        """The words as Python strings."""
        text = characters.to_text(self.characters)
        return [text[start:end] for start, end in pairwise(self.bounds.tolist())]


def _normalize_words(
    code_points: CodePointArray, kinds: UInt8Array, bounds: Int64Array
) -> tuple[CodePointArray, Int64Array]:
    """Return the normalised words. Return the arguments themselves if no word can change."""
    is_spelling = find_spelling_characters(code_points, kinds, bounds)
    if is_spelling is not None:
        code_points, bounds = code_points[is_spelling], compute_bounds(is_spelling)[bounds]
    if characters.MARK not in kinds:
        return code_points, bounds
    text = characters.to_text(code_points)
    return _flatten_strings(
        [unicodedata.normalize("NFC", text[start:end]) for start, end in pairwise(bounds.tolist())]
    )


def _flatten_strings(strings: Sequence[str]) -> tuple[CodePointArray, Int64Array]:
    """Return the concatenated code points of `strings`, and the bounds of each string."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    return characters.to_code_points("".join(strings)).copy(), compute_bounds(lengths)


class Column(NamedTuple):
    """One dictionary-encoded string per token: token i has ``words.strings[ids[i]]``."""

    ids: Int64Array
    words: Words

    @classmethod
    def from_slices(cls, code_points: CodePointArray, starts: Int64Array, ends: Int64Array) -> Self:
        """Encode the slices ``code_points[starts[i]:ends[i]]``. Bounds are not checked."""
        # numba would compile each kernel a second time for a read-only array.
        code_points = np.require(code_points, requirements="W")
        ids, first_indices = factorize_keys(hash_slices(code_points, starts, ends))
        word_starts = starts[first_indices]
        bounds = compute_bounds(ends[first_indices] - word_starts)
        words = Words(_gather_slices(code_points, word_starts, bounds), bounds)
        if words.bounds is bounds:
            return cls(ids, words)
        # Normalisation may have made distinct slices equal.
        merged_ids, first_indices = factorize_keys(words.hashes)
        if first_indices.size < len(words):
            bounds = compute_bounds(np.diff(words.bounds)[first_indices])
            word_starts = words.bounds[first_indices]
            words = Words(_gather_slices(words.characters, word_starts, bounds), bounds)
        return cls(merged_ids[ids], words)

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        """Encode `strings`, which has one element per token."""
        code_points, bounds = _flatten_strings(strings)
        return cls.from_slices(code_points, bounds[:-1], bounds[1:])

    @property
    def hashes(self) -> Int64Array:
        """The hash of each token's string."""
        return self.words.hashes[self.ids]
