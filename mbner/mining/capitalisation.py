"""Case counts of words and of word pairs (De Meulder and Daelemans 2003, section 4.2).

A pair key packs, from the highest bits down: the folded ids of the first and the second word, one
bit that selects the word being counted, and two bits for its case class. The last three bits are
thus the column of the bigram table.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mbner.mining.corpus_statistics import CASE_FREE, SEGMENT_START, EncodedChunk
from mbner.mining.sparse_counts import SparseCounts
from mbner.mining.vocabulary import Vocabulary
from mbner.resources.mined.case_counts import PAIR_TABLE_HEADER, WORD_TABLE_HEADER
from mbner.resources.mined.tables import write_count_table
from mbner.text.words import MIXED, UNCASED
from mbner.utils.arrays import BoolArray, Int64Array

_MIN_CASE_FRACTION = 0.01  # A case class with a smaller fraction of a word's occurrences is noise.
_MIN_PAIR_COUNT = 2
_FOLDED_ID_BITS, _COLUMN_BITS, _CASE_BITS = 30, 3, 2
_COLUMN_COUNT = 1 << _COLUMN_BITS


class PairCountPlan(NamedTuple):
    """Per spelling: its folded id (-1 if too rare), its case, and whether its case varies."""

    folded_ids: Int64Array
    cases: Int64Array
    has_varying_case: BoolArray

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary) -> Self:
        """Select the words whose pairs are counted."""
        free_counts, folded_ids = vocabulary.case_counts[:, 1], vocabulary.folded_ids
        majority_limit = (1 - _MIN_CASE_FRACTION) * free_counts.sum(axis=1)
        has_varying_case = free_counts.max(axis=1) < majority_limit
        is_frequent = np.bincount(folded_ids, vocabulary.total_counts) >= _MIN_PAIR_COUNT
        return cls(
            np.where(is_frequent[folded_ids], folded_ids, -1),
            vocabulary.words.cases,
            has_varying_case[folded_ids],
        )


def count_pair_cases(
    plan: PairCountPlan, chunk: EncodedChunk, spelling_ids: Int64Array
) -> SparseCounts:
    """Count the cases of the words in free positions, in each pair with a word of varying case."""
    folded_ids, cases = plan.folded_ids[spelling_ids], plan.cases[spelling_ids]
    has_varying_case = plan.has_varying_case[spelling_ids]
    pair_keys = (folded_ids[:-1] << _FOLDED_ID_BITS | folded_ids[1:]) << _COLUMN_BITS
    is_valid_pair = (pair_keys >= 0) & ~chunk.has_flag(SEGMENT_START)[1:]
    is_valid_pair &= has_varying_case[:-1] | has_varying_case[1:]
    is_countable = chunk.has_flag(CASE_FREE) & (cases != UNCASED)
    first_keys = (pair_keys + cases[:-1])[is_valid_pair & is_countable[:-1]]
    second_keys = (pair_keys + (1 << _CASE_BITS) + cases[1:])[is_valid_pair & is_countable[1:]]
    return SparseCounts.from_occurrences(np.append(first_keys, second_keys))


def write_word_table(path: Path, vocabulary: Vocabulary) -> int:
    """Write the capitalisation table, most frequent word first. Return its row count."""
    totals = vocabulary.case_counts[:, 0].sum(axis=1)
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    # A word that is often in mixed case is written in its most frequent mixed-case spelling.
    is_often_mixed = vocabulary.case_counts[:, 0, MIXED] >= _MIN_CASE_FRACTION * totals
    keep_case = (vocabulary.words.cases == MIXED) & is_often_mixed[vocabulary.folded_ids]
    spelling_ids = vocabulary.select_best_spellings(keep_case * (1 + vocabulary.free_counts))
    words = [
        vocabulary.strings[i] if keep_case[i] else vocabulary.format_table_word(i)
        for i in spelling_ids[order]
    ]
    counts = vocabulary.case_counts[order].reshape(-1, _COLUMN_COUNT)
    write_count_table(path, WORD_TABLE_HEADER, [words], counts)
    return len(words)


def write_pair_table(path: Path, vocabulary: Vocabulary, counts: SparseCounts) -> None:
    """Write the bigram table from `counts`, the sum of `count_pair_cases` over all chunks."""
    # A pair is written if either of its words was counted at least _MIN_PAIR_COUNT times.
    word_keys, word_key_ids = np.unique(counts.keys >> _CASE_BITS, return_inverse=True)
    is_frequent = np.bincount(word_key_ids, counts.rows[:, 0]) >= _MIN_PAIR_COUNT
    pairs = np.unique(word_keys[is_frequent] >> 1)
    is_selected = np.isin(counts.keys >> _COLUMN_BITS, pairs)
    key_pairs, columns = np.divmod(counts.keys[is_selected], _COLUMN_COUNT)
    table = np.zeros((pairs.size, _COLUMN_COUNT), np.int64)
    table[pairs.searchsorted(key_pairs), columns] = counts.rows[is_selected, 0]

    spelling_ids = vocabulary.select_best_spellings(vocabulary.total_counts).tolist()
    words = np.array([vocabulary.format_table_word(i) for i in spelling_ids], object)
    key_columns = [words[ids].tolist() for ids in np.divmod(pairs, 1 << _FOLDED_ID_BITS)]
    write_count_table(path, PAIR_TABLE_HEADER, key_columns, table)
