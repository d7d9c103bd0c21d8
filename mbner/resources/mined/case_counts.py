"""Counts of each case class in raw text, per word and per word pair."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from mbner.data.batch import Batch
from mbner.resources.mined.tables import read_count_table, sum_by_key
from mbner.storage.state import State, StateReader, pack_text
from mbner.text.words import MIXED, Words
from mbner.utils.arrays import Int64Array
from mbner.utils.hashing import HashIndex, combine_hashes

# The column names of the case classes LOWER, TITLE, UPPER and MIXED of `mbner.text.words`.
_CASE_NAMES = ("lower", "title", "capitals", "inner")

WORD_TABLE_HEADER = ("word", *_CASE_NAMES, *(f"free {case}" for case in _CASE_NAMES))
PAIR_TABLE_HEADER = (
    "first",
    "second",
    *(f"{word} {case}" for word in ("first", "second") for case in _CASE_NAMES),
)


class CaseCounts:
    """Counts of the four case classes, keyed by `Words.folded_hashes`.

    A position is *free* if nothing forces a capital there: it is not sentence-initial, in a
    headline or after punctuation.

    Parameters
    ----------
    words : ndarray of int64
        The folded hash of each word.
    counts : ndarray, shape (words, 2, 4)
        Occurrences in all positions, and in free positions.
    pairs : ndarray of int64
        ``combine_hashes(first, second)`` of the folded hashes of adjacent words.
    pair_counts : ndarray, shape (pairs, 2, 4)
        Free occurrences of the first word, and of the second, within that pair.
    spellings : sequence of str
        The most frequent mixed-case spelling of each word that has one.
    """

    def __init__(
        self,
        words: Int64Array,
        counts: Int64Array,
        pairs: Int64Array,
        pair_counts: Int64Array,
        spellings: Sequence[str],
    ) -> None:
        self.words, self.counts, self.spellings = words, counts, spellings
        self.pairs, self.pair_counts = pairs, pair_counts

    def get_total_counts(self, folded_hashes: Int64Array) -> Int64Array:
        """Return each word's counts in all positions, with shape (n, 4); zeros if unknown."""
        return _take_rows(self.counts[:, 0], self._word_index.find_keys(folded_hashes))

    def get_free_counts(self, folded_hashes: Int64Array) -> Int64Array:
        """Return each word's counts in free positions, with shape (n, 4); zeros if unknown."""
        return _take_rows(self.counts[:, 1], self._word_index.find_keys(folded_hashes))

    def get_pair_counts(self, first_hashes: Int64Array, second_hashes: Int64Array) -> Int64Array:
        """Return the free counts of both words of each pair, with shape (n, 2, 4).

        Pairs that are rare, or whose words have only one case, are not stored and give zeros.
        """
        pair_hashes = combine_hashes(first_hashes, second_hashes)
        return _take_rows(self.pair_counts, self._pair_index.find_keys(pair_hashes))

    def without_spellings(self, removed: Batch, remaining: Batch) -> Self:
        """Return a copy without the spellings that occur in `removed` and not in `remaining`."""
        hashes = Words.from_strings(self.spellings).hashes
        keep = ~np.isin(hashes, removed.words.hashes) | np.isin(hashes, remaining.words.hashes)
        spellings = list(compress(self.spellings, keep))
        return type(self)(self.words, self.counts, self.pairs, self.pair_counts, spellings)

    @cached_property
    def mixed_case_spellings(self) -> dict[int, str]:
        """The most frequent mixed-case spelling ("McKay"), by folded hash."""
        folded_hashes = Words.from_strings(self.spellings).folded_hashes
        return dict(zip(folded_hashes.tolist(), self.spellings, strict=True))

    @cached_property
    def _word_index(self) -> HashIndex:
        return HashIndex(self.words)

    @cached_property
    def _pair_index(self) -> HashIndex:
        return HashIndex(self.pairs)

    @classmethod
    def read(cls, word_table_path: Path, pair_table_path: Path) -> Self:
        """Read the word and pair tables, summing the rows of a repeated word or pair."""
        (words,), counts = _read_case_table(word_table_path, 1)
        (first_words, second_words), pair_counts = _read_case_table(pair_table_path, 2)
        spellings = [words.strings[i] for i in np.flatnonzero(words.cases == MIXED).tolist()]
        pairs = combine_hashes(first_words.folded_hashes, second_words.folded_hashes)
        return cls(
            *sum_by_key(words.folded_hashes, counts), *sum_by_key(pairs, pair_counts), spellings
        )

    def to_state(self) -> State:
        """Return the arrays to store in a model file."""
        return {
            "words": self.words,
            "counts": self.counts,
            "pairs": self.pairs,
            "pair_counts": self.pair_counts,
            "spellings": pack_text("\n".join(self.spellings)),
        }

    @classmethod
    def from_state(cls, reader: StateReader) -> Self:
        """Build the counts from their stored arrays, validating shapes and value ranges."""
        words, pairs = reader.get_array("words", np.int64), reader.get_array("pairs", np.int64)
        return cls(
            words,
            reader.get_array("counts", np.int32, (words.size, 2, 4), below=2**31),
            pairs,
            reader.get_array("pair_counts", np.int32, (pairs.size, 2, 4), below=2**31),
            reader.get_text("spellings").splitlines(),
        )


def _take_rows(table: Int64Array, row_indices: Int64Array) -> Int64Array:
    """Return the rows of `table` at `row_indices`, with zeros for the index -1."""
    rows = np.zeros((row_indices.size, *table.shape[1:]), np.int64)
    is_present = row_indices >= 0
    rows[is_present] = table[row_indices[is_present]]
    return rows


def _read_case_table(path: Path, key_columns: int) -> tuple[list[Words], Int64Array]:
    columns, counts = read_count_table(path, key_columns, 2 * len(_CASE_NAMES))
    return list(map(Words.from_strings, columns)), counts.reshape(-1, 2, len(_CASE_NAMES))
