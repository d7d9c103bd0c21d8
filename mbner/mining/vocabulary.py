"""The vocabulary of the raw text, with frequencies and case counts."""

from functools import cached_property

import numpy as np

from mbner.mining.sparse_counts import SparseCounts
from mbner.text.words import LOWER, UNCASED, Words
from mbner.utils.arrays import Int64Array
from mbner.utils.hashing import HashIndex


class Vocabulary:
    """Every spelling in the text, most frequent first, and the case counts of each folded word.

    A spelling id is an index into `strings`. Spellings that differ only in case share a folded id.

    Attributes
    ----------
    total_counts, free_counts, unforced_counts : ndarray of int64
        Per spelling: all occurrences, those in free positions, and those in prose whose case is
        not forced.
    spelling_index : HashIndex
        Maps a word hash to its spelling id.
    folded_ids : ndarray of int64
        Per spelling. Folded words are ordered by their most frequent spelling.
    case_counts : ndarray of int64, shape (folded words, 2, 4)
        As in `mbner.resources.mined.CaseCounts`.
    is_mostly_lower : ndarray of bool
        Per spelling, whether most free occurrences of its folded word are in lower case.
    """

    def __init__(self, string_by_hash: dict[int, str], word_counts: SparseCounts) -> None:
        order = np.argsort(-word_counts.rows[:, 0], kind="stable")
        hashes = word_counts.keys[order]
        self.strings = [string_by_hash[word_hash] for word_hash in hashes.tolist()]
        self.words = Words.from_strings(self.strings)
        self.total_counts, self.free_counts, self.unforced_counts = word_counts.rows[order].T
        self.spelling_index = HashIndex(hashes)
        folded_index = HashIndex(self.words.folded_hashes)
        self.folded_ids = folded_index.find_keys(self.words.folded_hashes)
        case_counts = np.zeros((len(folded_index), 2, UNCASED + 1), np.int64)
        np.add.at(case_counts[:, 0], (self.folded_ids, self.words.cases), self.total_counts)
        np.add.at(case_counts[:, 1], (self.folded_ids, self.words.cases), self.free_counts)
        self.case_counts = case_counts[:, :, :UNCASED]
        free_case_counts = self.case_counts[:, 1]
        is_mostly_lower = 2 * free_case_counts[:, LOWER] > free_case_counts.sum(axis=1)
        self.is_mostly_lower = is_mostly_lower[self.folded_ids]

    @cached_property
    def usual_spelling_ids(self) -> Int64Array:
        """Per spelling, the most frequent spelling of its folded word where case is not forced."""
        return self.select_best_spellings(self.unforced_counts)[self.folded_ids]

    def select_best_spellings(self, scores: Int64Array) -> Int64Array:
        """Return each folded word's spelling id with the highest score, ties going by frequency."""
        order = np.argsort(-scores, kind="stable")
        return order[np.unique(self.folded_ids[order], return_index=True)[1]]

    def format_table_word(self, spelling_id: int) -> str:
        """Return a spelling as a non-empty table field, in lower case if that folds identically."""
        word = self.strings[spelling_id]
        lower_case = word.lower()
        if len(lower_case) == len(word):
            word = lower_case
        return " ".join(word.split()) or "\ufffd"
