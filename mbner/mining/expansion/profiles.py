"""What the text says about each phrase: its contexts, enumerations, topics and spelling."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mbner.data.phrase_matcher import PhraseMatches
from mbner.mining.cooccurrences import (
    assign_context_columns,
    build_count_matrix,
    compute_context_keys,
)
from mbner.mining.expansion.candidates import mark_extensible
from mbner.mining.expansion.enumerations import Enumerations
from mbner.mining.expansion.token_sample import TokenSample
from mbner.mining.expansion.word_classes import WordClasses
from mbner.mining.sparse_counts import SparseCounts
from mbner.mining.vector_space import SparseMatrix, VectorSpace, compute_ppmi
from mbner.resources.vectors import MAX_DIMENSIONS
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array
from mbner.utils.hashing import combine_hashes, factorize_keys


@dataclass(frozen=True, eq=False)
class PhraseProfiles:
    """One row per phrase. The rows of `contexts`, `vectors` and `topics` have unit length.

    Attributes
    ----------
    starts, ends : ndarray of int64
        The first occurrence in the sample.
    contexts : sparse matrix
        The PPMI of the words around the phrase, from which `vectors` are computed.
    slots : sparse matrix
        Whether the phrase can fill each slot of an enumeration.
    topics : sparse matrix
        The windows in which it occurs.
    fragment_fractions : ndarray of float32
        The largest fraction of its occurrences that one word extends, as "oil" does "palm".
    final_counts : ndarray of int64
        Its occurrences that no word of the same class follows. A modifier such as "raw" has few.
    cohesions : ndarray of float32
        Its occurrences, as a fraction of those of its first word.
    keys : list of str
        Its text in lower case.
    """

    counts: Int64Array
    starts: Int64Array
    ends: Int64Array
    is_capitalised: BoolArray
    last_words: Int64Array
    contexts: SparseMatrix
    vectors: Float32Array
    slots: SparseMatrix
    topics: SparseMatrix
    fragment_fractions: Float32Array
    final_counts: Int64Array
    cohesions: Float32Array
    keys: list[str]

    def __len__(self) -> int:
        return self.counts.size


@dataclass(frozen=True, eq=False)
class PhraseProfiler:
    """Computes the profiles of any phrases of `sample`, in one vector space."""

    sample: TokenSample
    classes: WordClasses
    enumerations: Enumerations
    context_columns: Int64Array
    space: VectorSpace

    @classmethod
    def fit(
        cls,
        sample: TokenSample,
        classes: WordClasses,
        enumerations: Enumerations,
        candidates: PhraseMatches,
        seed: int,
    ) -> tuple[Self, PhraseProfiles]:
        """Return the profiler with the vector space of `candidates`, and their profiles."""
        columns = assign_context_columns(sample.vocabulary)[sample.spelling_ids]
        counts = _count_contexts(sample, columns, candidates)
        space, ppmi = VectorSpace.fit(counts, MAX_DIMENSIONS, seed)
        profiler = cls(sample, classes, enumerations, columns, space)
        return profiler, profiler._build_profiles(candidates, ppmi)

    def compute_profiles(self, matches: PhraseMatches) -> PhraseProfiles:
        """Return the profile of each entry of `matches`. Entries are numbered without gaps."""
        counts = _count_contexts(self.sample, self.context_columns, matches)
        return self._build_profiles(matches, compute_ppmi(counts, self.space.context_probabilities))

    def _build_profiles(self, matches: PhraseMatches, ppmi: SparseMatrix) -> PhraseProfiles:
        sample, (starts, ends, entries) = self.sample, matches
        counts, first_indices = np.bincount(entries), np.zeros(ppmi.shape[0], np.int64)
        first_indices[entries[::-1]] = np.arange(entries.size)[::-1]
        first_ids = sample.spelling_ids[starts[first_indices]]
        last_ids = sample.spelling_ids[ends[first_indices] - 1]
        slots = self.enumerations.find_slots(starts, ends)
        masks = mark_extensible(sample, self.classes, starts, ends)
        window_count = sample.segment_window_ids.max(initial=0) + 1
        return PhraseProfiles(
            counts,
            starts[first_indices],
            ends[first_indices],
            self.classes.is_capitalised[first_ids],
            sample.vocabulary.folded_ids[last_ids],
            normalize_rows(ppmi),
            normalize_rows(ppmi @ self.space.axes),
            _build_indicators(entries, slots, (counts.size, self.enumerations.slot_count)),
            normalize_rows(
                _build_indicators(
                    entries, sample.get_window_ids(starts), (counts.size, window_count)
                )
            ),
            (self._count_top_extensions(matches, masks, counts.size) / (counts + 1)).astype(
                np.float32
            ),
            np.bincount(entries[~masks[1]], minlength=counts.size),
            (counts / sample.spelling_counts[first_ids]).clip(0, 1).astype(np.float32),
            [
                text.lower()
                for text in sample.format_ranges(starts[first_indices], ends[first_indices])
            ],
        )

    def _count_top_extensions(
        self, matches: PhraseMatches, masks: BoolArray, phrase_count: int
    ) -> Int64Array:
        """Return how often each phrase has its most frequent adjacent word of the same class."""
        starts, ends, entries = matches
        top_counts = np.zeros(phrase_count, np.int64)
        for mask, indices in zip(masks, (starts - 1, ends), strict=True):
            keys = combine_hashes(entries[mask], self.sample.spelling_ids[indices[mask]])
            key_ids, first_indices = factorize_keys(keys)
            np.maximum.at(top_counts, entries[mask][first_indices], np.bincount(key_ids))
        return top_counts


def normalize_rows(matrix: SparseMatrix | Float32Array) -> SparseMatrix | Float32Array:
    """Return a sparse or dense `matrix` with each non-zero row scaled to unit length."""
    scales = 1 / np.sqrt((matrix * matrix).sum(axis=1)).clip(1e-9)[:, None]
    scaled = matrix * scales
    return scaled if isinstance(scaled, np.ndarray) else scaled.tocsr()


def _count_contexts(
    sample: TokenSample, columns: Int64Array, matches: PhraseMatches
) -> SparseMatrix:
    starts, ends, entries = matches
    keys = compute_context_keys(entries, starts, ends, columns, sample.is_segment_start)
    keys, counts = np.unique(keys, return_counts=True)
    return build_count_matrix(SparseCounts(keys, counts[:, None]), entries.max(initial=-1) + 1)


def _build_indicators(
    rows: Int64Array, columns: Int64Array, shape: tuple[int, int]
) -> SparseMatrix:
    """Return a matrix with a 1 for each pair of `rows` and `columns`. Column -1 is skipped."""
    from scipy.sparse import csr_array

    is_valid = columns >= 0
    values = np.ones(is_valid.sum(), np.float32)
    matrix = csr_array((values, (rows[is_valid], columns[is_valid])), shape)
    matrix.data[:] = 1
    return matrix
