"""Finding names regardless of tokenisation, and mapping each match back to its name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatcher, PhraseMatches
from mbner.text import characters
from mbner.text.words import Words
from mbner.utils.arrays import (
    CodePointArray,
    Int64Array,
    UInt8Array,
    compute_bounds,
    concatenate_ranges,
)
from mbner.utils.hashing import factorize_keys

_WORD_START_FLAG = np.uint32(1 << 21)  # Above every code point.


@dataclass
class _MarkedStrings:
    """Strings whose runs of cased letters and of digits have a flag on their first character.

    The matcher ignores white space, and the flags keep "a part" distinct from "apart".
    """

    folded_characters: CodePointArray
    kinds: UInt8Array
    bounds: Int64Array

    @classmethod
    def from_words(cls, words: Words, ignores_case: bool) -> "_MarkedStrings":
        kinds, code_points = words.kinds, words.folded_characters
        if not ignores_case:
            code_points = np.where(kinds == characters.UPPER, words.characters, code_points)
        classes = (kinds <= characters.UPPER) + np.uint8(2) * (kinds == characters.DIGIT)
        previous = np.append(np.uint8(0), classes)
        previous[words.bounds] = 0
        is_start = (classes > 0) & (classes != previous[:-1])
        return cls(code_points | (_WORD_START_FLAG * is_start), kinds, words.bounds)


class PhraseTable:
    """Non-empty `phrases`, each with a group id such as a label.

    Of the equivalent phrases in one group, only the last is reported. A phrase also matches with
    a full stop attached to its last token, which the tokeniser leaves on abbreviations.
    """

    def __init__(self, phrases: Sequence[str], groups: Int64Array, *, ignores_case: bool) -> None:
        self._phrase_count, self._ignores_case = len(phrases), ignores_case
        words = Words.from_strings([*(f"{phrase}." for phrase in phrases), *phrases])
        self._matcher = PhraseMatcher(_MarkedStrings.from_words(words, ignores_case))
        entries = self._matcher.entries
        keys = entries * (groups.max(initial=0) + 1) + np.tile(groups, 2)
        rows = np.sort(keys.size - 1 - factorize_keys(keys[::-1].copy())[1])
        self._rows = rows[entries[rows].argsort(kind="stable")]
        self._entry_bounds = compute_bounds(np.bincount(entries[rows]))

    def find_matches(self, batch: Batch) -> PhraseMatches:
        """Find the phrases within sentences. `entries` are indices of phrases.

        Matches may overlap, and a range appears once for each group that has its phrase.
        """
        if not self._phrase_count:
            return PhraseMatches(*[np.zeros(0, np.int64)] * 3)
        words = _MarkedStrings.from_words(batch.words, self._ignores_case)
        starts, ends, entries = self._matcher.find_matches(
            words, batch.word_ids, batch.tokens_after
        )
        low, high = self._entry_bounds[entries], self._entry_bounds[entries + 1]
        starts, ends = starts.repeat(high - low), ends.repeat(high - low)
        rows = self._rows[concatenate_ranges(low, high)]
        is_valid = (rows >= self._phrase_count) | (
            np.diff(words.bounds)[batch.word_ids[ends - 1]] > 1
        )
        return PhraseMatches(starts, ends, rows % self._phrase_count).select(is_valid)
