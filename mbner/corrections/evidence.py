"""Comparing the occurrences of a name in a batch with its stored occurrences."""

from functools import cached_property

import numpy as np

from mbner.corrections.concordance import (
    IN_LONGER_NAME,
    RELATION_COUNT,
    Concordance,
    Occurrences,
    Phrases,
)
from mbner.corrections.contexts import ANY_CASE, LOWER_CASE, ContextText
from mbner.corrections.training_text import TrainingText
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import HashIndex, combine_hashes

NEARBY_TOKENS = 4
"""The tokens on each side of an occurrence that make up its context."""

_ADJACENT = slice(NEARBY_TOKENS - 1, NEARBY_TOKENS + 1)
_MIN_NEIGHBOUR_WEIGHT = 0.25
_CASE_MASKS = np.arange(ANY_CASE + 1)
_ARE_CASES_COMPATIBLE = (_CASE_MASKS[:, None] & _CASE_MASKS > 0).astype(np.float64)


class RangeContexts:
    """The letter case and context of some token ranges of `text`.

    Attributes
    ----------
    written_cases, possible_cases : ndarray of int64
        As `ContextText.classify_case` returns them.
    """

    def __init__(
        self,
        text: ContextText,
        starts: Int64Array,
        ends: Int64Array,
        training: TrainingText,
    ) -> None:
        self.text, self.starts, self.ends, self._training = text, starts, ends, training
        self.written_cases, self.possible_cases = text.classify_case(starts, ends)

    @cached_property
    def keys(self) -> Int64Array:
        """The context keys of the tokens around each range, in text order."""
        return self.text.get_keys(self.starts, self.ends, NEARBY_TOKENS)

    @cached_property
    def specificities(self) -> np.ndarray:
        """The weight of each of `keys`."""
        return self._training.compute_specificities(self.keys)

    @property
    def adjacent_keys(self) -> Int64Array:
        """The keys before and after each range, which differ by side even for the same word."""
        return self.keys[:, _ADJACENT] * 2 + np.arange(2)

    @property
    def adjacent_specificities(self) -> np.ndarray:
        """The weight of each of `adjacent_keys`."""
        return self.specificities[:, _ADJACENT]

    @cached_property
    def is_function_word(self) -> BoolArray:
        """Whether each of `keys` is very frequent, as articles and conjunctions are."""
        return self.specificities == 0

    @cached_property
    def adjacent_shapes(self) -> Int64Array:
        """The case and frequency class of the tokens before and after each range."""
        cases = self.text.get_adjacent_cases(self.starts, self.ends)
        return (cases * 2 + self.is_function_word[:, _ADJACENT]) * 2 + np.arange(2)


def find_shared_keys(
    groups: Int64Array, keys: Int64Array, stored_groups: Int64Array, stored_keys: Int64Array
) -> BoolArray:
    """Return whether each of `keys` is among `stored_keys`, in a row of the same group."""
    stored = combine_hashes(stored_groups.repeat(stored_keys.shape[1]), stored_keys.ravel())
    queries = combine_hashes(groups.repeat(keys.shape[1]), keys.ravel())
    return HashIndex(stored).find_keys(queries).reshape(keys.shape) >= 0


class StoredEvidence:
    """The `occurrences` in a concordance of the phrases that the `queries` spell.

    Parameters
    ----------
    phrase_ids : ndarray of int64
        The phrase of each query.
    contexts : RangeContexts
        Of the occurrences.
    """

    def __init__(
        self,
        queries: RangeContexts,
        phrase_ids: Int64Array,
        occurrences: Occurrences,
        contexts: RangeContexts,
    ) -> None:
        self._queries, self._phrase_ids = queries, phrase_ids
        self.occurrences, self.contexts = occurrences, contexts

    def count_relations(self, stored_cases: Int64Array, query_cases: Int64Array) -> np.ndarray:
        """Return, per relation and query, the number of occurrences that share a case bit."""
        shape = (self._phrase_ids.max() + 1, RELATION_COUNT, ANY_CASE + 1)
        cells = np.ravel_multi_index(
            (self.occurrences.phrase_ids, self.occurrences.relations, stored_cases), shape
        )
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(-1, ANY_CASE + 1)
        compatible = (counts @ _ARE_CASES_COMPATIBLE).reshape(shape)
        return compatible[self._phrase_ids, :, query_cases].T

    def _find_shared(self, relations: list[int], keys: Int64Array, stored: Int64Array) -> BoolArray:
        rows = np.isin(np.arange(RELATION_COUNT), relations)[self.occurrences.relations]
        phrase_ids = self.occurrences.phrase_ids[rows]
        return find_shared_keys(self._phrase_ids, keys, phrase_ids, stored[rows])

    def find_shared_neighbours(self, *relations: int) -> BoolArray:
        """Return, per query and side, whether an occurrence in `relations` has that neighbour."""
        keys = self._queries.adjacent_keys
        return self._find_shared([*relations], keys, self.contexts.adjacent_keys)

    def compare_neighbours(self, *relations: int) -> np.ndarray:
        """Return the summed weight of each query's shared neighbours, function words included."""
        weights = self._queries.adjacent_specificities.clip(_MIN_NEIGHBOUR_WEIGHT)
        return (self.find_shared_neighbours(*relations) * weights).sum(axis=1)

    def compare_nearby_words(self, *relations: int) -> np.ndarray:
        """Return the specificity of the rarest word that is near both a query and an occurrence."""
        queries = self._queries
        is_shared = self._find_shared([*relations], queries.keys, self.contexts.keys)
        return (is_shared * queries.specificities).max(axis=1)

    def compare_shapes(self, *relations: int) -> np.ndarray:
        """Return how many of each query's two neighbours have a shape that occurrences have."""
        shapes = self._queries.adjacent_shapes
        return self._find_shared([*relations], shapes, self.contexts.adjacent_shapes).sum(axis=1)

    def find_nearest(self, query: int, relation: int) -> int:
        """Return the row of the most similar occurrence in `relation`. Ties go to the latest."""
        queries, phrase_ids, relations = (
            self._queries,
            self.occurrences.phrase_ids,
            self.occurrences.relations,
        )
        rows = np.flatnonzero((phrase_ids == self._phrase_ids[query]) & (relations == relation))[
            ::-1
        ]
        is_adjacent = self.contexts.adjacent_keys[rows] == queries.adjacent_keys[query]
        is_nearby = (self.contexts.keys[rows, :, None] == queries.keys[query]).any(axis=1)
        similarities = is_adjacent @ queries.adjacent_specificities[query].clip(
            _MIN_NEIGHBOUR_WEIGHT
        )
        return int(rows[(similarities + is_nearby @ queries.specificities[query]).argmax()])


class NameEvidence:
    """What the corrections and the training text say about token ranges of `text`.

    Range i spells the phrase ``phrase_ids[i]`` of `phrases`, whose label is in question.

    Attributes
    ----------
    queries : RangeContexts
        Of the ranges.
    corrected, trained : StoredEvidence
    corrected_counts, trained_counts : ndarray, shape (RELATION_COUNT, ranges)
        The occurrences in a letter case that the range might have.
    exact_counts : ndarray, shape (RELATION_COUNT, ranges)
        The corrected occurrences that are written in the same letter case.
    """

    def __init__(
        self,
        queries: RangeContexts,
        phrases: Phrases,
        phrase_ids: Int64Array,
        corrected_text: Concordance,
        training: TrainingText,
    ) -> None:
        self.queries = queries
        self.corrected, self.trained = (
            _collect_evidence(queries, phrases, phrase_ids, text, training)
            for text in (corrected_text, training)
        )
        stored = self.corrected.contexts
        self.corrected_counts = self.corrected.count_relations(
            stored.possible_cases, queries.possible_cases
        )
        self.exact_counts = self.corrected.count_relations(
            stored.written_cases, queries.written_cases
        )
        # Where training text hides the case, a name has capitals and any other word has none.
        stored = self.trained.contexts
        is_name = self.trained.occurrences.relations <= IN_LONGER_NAME
        is_hidden = stored.possible_cases != stored.written_cases
        likely_cases = np.where(is_name, stored.possible_cases & ~LOWER_CASE, LOWER_CASE)
        likely_cases[is_name & (stored.written_cases == LOWER_CASE)] = ANY_CASE
        self.trained_cases = np.where(is_hidden, likely_cases, stored.written_cases)
        self.trained_counts = self.trained.count_relations(
            self.trained_cases, queries.possible_cases
        )


def _collect_evidence(
    queries: RangeContexts,
    phrases: Phrases,
    phrase_ids: Int64Array,
    text: Concordance,
    training: TrainingText,
) -> StoredEvidence:
    occurrences = text.find_occurrences(phrases)
    contexts = RangeContexts(text, occurrences.starts, occurrences.ends, training)
    return StoredEvidence(queries, phrase_ids, occurrences, contexts)
