"""The counts of the words around each word or phrase, from which its vector is computed."""

from typing import NamedTuple, Self

import numpy as np

from mbner.mining.corpus_statistics import CASE_FORCED, PROSE, SEGMENT_START, EncodedChunk
from mbner.mining.sparse_counts import SparseCounts
from mbner.mining.vector_space import SparseMatrix, VectorSpace
from mbner.mining.vocabulary import Vocabulary
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array, compute_bounds
from mbner.utils.kernels import kernel

_MAX_VECTOR_WORDS = 200_000
_MIN_WORD_COUNT = 3
_OFFSET_COUNT = 4  # Two tokens on each side.

# Each offset has one column per frequent word, one per shape (first character kind and case class)
# for the other words, and one for the segment boundary.
_CONTEXT_WORD_COUNT = 4000
_KIND_COUNT, _CASE_COUNT = 8, 5
_BOUNDARY_COLUMN = _CONTEXT_WORD_COUNT + _KIND_COUNT * _CASE_COUNT
_COLUMNS_PER_OFFSET = _BOUNDARY_COLUMN + 1
_COLUMN_COUNT = _OFFSET_COUNT * _COLUMNS_PER_OFFSET


class CooccurrencePlan(NamedTuple):
    """Per spelling: its matrix row (or -1), its row if its case is forced, and its column."""

    rows: Int64Array
    forced_case_rows: Int64Array
    columns: Int64Array

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary) -> Self:
        """Select the words that get a vector, and those that are context columns."""
        has_vector = (vocabulary.total_counts >= _MIN_WORD_COUNT) & (vocabulary.unforced_counts > 0)
        has_vector &= np.array([word.split() == [word] for word in vocabulary.strings], np.bool_)
        has_vector &= has_vector.cumsum() <= _MAX_VECTOR_WORDS
        rows = np.where(has_vector, has_vector.cumsum() - 1, -1)
        return cls(rows, rows[vocabulary.usual_spelling_ids], assign_context_columns(vocabulary))


def assign_context_columns(vocabulary: Vocabulary) -> Int64Array:
    """Return the column of each spelling, within the columns of one offset."""
    words, folded_ids = vocabulary.words, vocabulary.folded_ids
    shape_columns = words.first_kinds * _CASE_COUNT + words.cases + _CONTEXT_WORD_COUNT
    return np.where(folded_ids < _CONTEXT_WORD_COUNT, folded_ids, shape_columns)


def count_cooccurrences(
    plan: CooccurrencePlan, chunk: EncodedChunk, spelling_ids: Int64Array
) -> SparseCounts:
    """Count the contexts of each prose word that gets a vector."""
    rows = np.where(
        chunk.has_flag(CASE_FORCED), plan.forced_case_rows[spelling_ids], plan.rows[spelling_ids]
    )
    starts = np.flatnonzero((rows >= 0) & chunk.has_flag(PROSE))
    keys = compute_context_keys(
        rows[starts], starts, starts + 1, plan.columns[spelling_ids], chunk.has_flag(SEGMENT_START)
    )
    return SparseCounts.from_occurrences(keys)


@kernel
def compute_context_keys(
    rows: Int64Array,
    starts: Int64Array,
    ends: Int64Array,
    columns: Int64Array,
    is_segment_start: BoolArray,
) -> Int64Array:
    """Return ``row * _COLUMN_COUNT + column`` for the four tokens around each token range."""
    keys = np.empty(_OFFSET_COUNT * rows.size, np.int64)
    for i in range(rows.size):
        has_before = has_after = True
        for distance in range(2):
            before, after = starts[i] - 1 - distance, ends[i] + distance
            has_before = has_before and before >= 0 and not is_segment_start[before + 1]
            has_after = has_after and after < columns.size and not is_segment_start[after]
            key = rows[i] * _COLUMN_COUNT + 2 * distance * _COLUMNS_PER_OFFSET
            index = _OFFSET_COUNT * i + 2 * distance
            keys[index] = key + (columns[before] if has_before else _BOUNDARY_COLUMN)
            key += _COLUMNS_PER_OFFSET
            keys[index + 1] = key + (columns[after] if has_after else _BOUNDARY_COLUMN)
    return keys


def build_count_matrix(counts: SparseCounts, row_count: int) -> SparseMatrix:
    """Return the `counts` of context keys, which are sorted by key, as a matrix."""
    from scipy.sparse import csr_array

    rows, columns = np.divmod(counts.keys, _COLUMN_COUNT)
    row_bounds = compute_bounds(np.bincount(rows, minlength=row_count))
    return csr_array((counts.rows[:, 0], columns, row_bounds), (row_count, _COLUMN_COUNT))


def compute_vectors(
    plan: CooccurrencePlan, counts: SparseCounts, dimensions: int, seed: int
) -> tuple[Int64Array, Float32Array]:
    """Return the spelling ids of the words with a context in `counts`, and their vectors."""
    spelling_ids = np.flatnonzero(plan.rows >= 0)
    matrix = build_count_matrix(counts, spelling_ids.size)
    space, ppmi = VectorSpace.fit(matrix, dimensions, seed)
    has_context = np.diff(matrix.indptr) > 0
    return spelling_ids[has_context], (ppmi @ space.axes)[has_context]
