"""Matching many phrases at once, regardless of letter case, white space and tokenisation."""

import sys
from typing import NamedTuple, Protocol

import numpy as np

from mbner.text import characters
from mbner.utils.arrays import BoolArray, CodePointArray, Int64Array, UInt8Array
from mbner.utils.hashing import HASH_BASE, HashIndex, HashTable, factorize_keys, find_key
from mbner.utils.kernels import kernel


class FoldedStrings(Protocol):
    """Case-folded strings in a flat layout, such as `mbner.text.words.Words`."""

    folded_characters: CodePointArray
    kinds: UInt8Array
    bounds: Int64Array


class PhraseMatches(NamedTuple):
    """Half-open token ranges that spell an entry, sorted by start and then by length."""

    starts: Int64Array
    ends: Int64Array
    entries: Int64Array

    def select(self, mask: BoolArray) -> "PhraseMatches":
        """Return the matches for which `mask` is true."""
        return PhraseMatches(self.starts[mask], self.ends[mask], self.entries[mask])


class PhraseMatcher:
    """A hash table of phrases and their prefixes. Matching time is independent of its size.

    Parameters
    ----------
    max_tokens : int
        The most tokens in a match. A small value keeps matching linear for any phrases.
    splits_words : bool
        Whether a token boundary may fall between two cased letters of a phrase, so that
        "do" "n't" matches "don't". The table is then several times as large.

    Attributes
    ----------
    entries : ndarray of int64
        The entry of each phrase. Phrases that differ only in case and white space share one.
    entry_count : int
    """

    def __init__(
        self, phrases: FoldedStrings, *, max_tokens: int = sys.maxsize, splits_words: bool = False
    ) -> None:
        keys, prefix_keys = _hash_phrases(
            phrases.folded_characters, phrases.kinds, phrases.bounds, splits_words
        )
        self.entries, first_indices = factorize_keys(keys)
        self.entry_count = first_indices.size
        self._index = HashIndex(np.concatenate([keys[first_indices], prefix_keys]))
        self._max_tokens = max_tokens

    def find_matches(
        self, words: FoldedStrings, word_ids: Int64Array, tokens_after: Int64Array
    ) -> PhraseMatches:
        """Find every entry in the token sequence ``words[word_ids]``. Matches may overlap.

        No match continues past a token whose value in `tokens_after` is 0.
        """
        hashes, powers = _hash_words(words.folded_characters, words.kinds, words.bounds)
        table = self._index.table
        rows = _match_tokens(
            table, self.entry_count, self._max_tokens, hashes, powers, word_ids, tokens_after
        )
        return PhraseMatches(*rows.T.copy())


def select_longest_matches(matches: PhraseMatches) -> PhraseMatches:
    """Resolve overlaps from left to right, keeping the longest match at each start."""
    return matches.select(_mark_leftmost_longest(matches.starts, matches.ends))


@kernel
def _mark_leftmost_longest(starts: Int64Array, ends: Int64Array) -> BoolArray:
    is_selected = np.zeros(starts.size, np.bool_)
    covered_end = 0
    for i in range(starts.size):
        if starts[i] >= covered_end and (i + 1 == starts.size or starts[i + 1] != starts[i]):
            is_selected[i], covered_end = True, ends[i]
    return is_selected


@kernel
def _hash_phrases(
    folded: CodePointArray, kinds: UInt8Array, bounds: Int64Array, splits_words: bool
) -> tuple[Int64Array, Int64Array]:
    """Hash each phrase without its spaces, and each prefix at which a token may end."""
    keys, prefix_keys = np.empty(bounds.size - 1, np.int64), np.empty(folded.size, np.int64)
    prefix_count = 0
    for phrase in range(keys.size):
        key = 0
        for i in range(bounds[phrase], bounds[phrase + 1]):
            if kinds[i] == characters.SPACE:
                continue
            if key != 0 and (splits_words or max(kinds[i - 1], kinds[i]) > characters.UPPER):
                prefix_keys[prefix_count] = key
                prefix_count += 1
            key = key * HASH_BASE + folded[i] + 1
        keys[phrase] = key
    return keys, prefix_keys[:prefix_count]


@kernel
def _hash_words(
    folded: CodePointArray, kinds: UInt8Array, bounds: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return each word's hash without its spaces, and HASH_BASE to the power of that length."""
    hashes, powers = np.empty(bounds.size - 1, np.int64), np.empty(bounds.size - 1, np.int64)
    for word in range(hashes.size):
        key, power = 0, 1
        for i in range(bounds[word], bounds[word + 1]):
            if kinds[i] != characters.SPACE:
                key, power = key * HASH_BASE + folded[i] + 1, power * HASH_BASE
        hashes[word], powers[word] = key, power
    return hashes, powers


@kernel
def _match_tokens(
    table: HashTable,
    entry_count: int,
    max_tokens: int,
    hashes: Int64Array,
    powers: Int64Array,
    word_ids: Int64Array,
    tokens_after: Int64Array,
) -> Int64Array:
    """Return rows of (start, end, entry). Keys with an index from `entry_count` are prefixes."""
    word_entries = np.empty(hashes.size, np.int64)
    for word in range(hashes.size):
        word_entries[word] = find_key(table, hashes[word])
    rows = np.empty((word_ids.size, 3), np.int64)
    while True:  # A second pass runs only if `rows` was too small.
        count = 0
        for start in range(word_ids.size):
            key, entry, end = hashes[word_ids[start]], word_entries[word_ids[start]], start + 1
            while entry >= 0:
                if entry < entry_count:
                    if count < rows.shape[0]:
                        rows[count, 0], rows[count, 1], rows[count, 2] = start, end, entry
                    count += 1
                if tokens_after[end - 1] == 0 or end - start == max_tokens:
                    break
                key = key * powers[word_ids[end]] + hashes[word_ids[end]]
                entry, end = find_key(table, key), end + 1
        if count <= rows.shape[0]:
            return rows[:count]
        rows = np.empty((count, 3), np.int64)
