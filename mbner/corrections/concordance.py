"""An inverted index of labelled text, which finds a phrase's occurrences and their labels."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mbner.corrections.contexts import ContextText
from mbner.data.batch import Batch, Spans
from mbner.text import words
from mbner.utils.arrays import (
    BoolArray,
    Int64Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)
from mbner.utils.hashing import HashIndex

SAME_LABEL, OTHER_LABEL, IN_LONGER_NAME, NO_LABEL, UNKNOWN = range(RELATION_COUNT := 5)
"""What an occurrence says about a label. It is UNKNOWN in text not annotated for that label."""


class Phrases(NamedTuple):
    """Token ranges of `batch`, each with the label that is in question."""

    batch: Batch
    starts: Int64Array
    ends: Int64Array
    labels: Sequence[str]
    label_ids: Int64Array


class Occurrences(NamedTuple):
    """Token ranges of a concordance, with the index of their phrase, ordered by that index.

    `span_ids` has the row of the entity with the same range, or -1.
    """

    phrase_ids: Int64Array
    starts: Int64Array
    ends: Int64Array
    relations: Int64Array
    span_ids: Int64Array

    def select(self, mask: BoolArray) -> "Occurrences":
        """Return the occurrences for which `mask` is true."""
        return Occurrences(*(array[mask] for array in self))


class Concordance(ContextText):
    """A `batch` with its entities, `spans`, whose label ids index `labels`.

    Parameters
    ----------
    label_sets, label_set_ids
        Token i was annotated for the labels ``label_sets[label_set_ids[i]]``, or all if None.
    """

    def __init__(
        self,
        batch: Batch,
        spans: Spans,
        labels: Sequence[str],
        label_sets: Sequence[frozenset[str] | None],
        label_set_ids: Int64Array,
    ) -> None:
        super().__init__(batch)
        self.spans, self.labels = spans, labels
        self._label_sets, self._label_set_ids = label_sets, label_set_ids
        self.span_ids = spans.get_span_ids(len(batch))
        self._entity_token_totals = compute_bounds(self.span_ids >= 0)
        self._vocabulary = HashIndex(batch.words.folded_hashes)
        self._folded_ids = self._vocabulary.find_keys(batch.words.folded_hashes)[batch.word_ids]
        self._postings = self._folded_ids.argsort(kind="stable")
        # The extra count of 0 serves the id -1 of an absent word.
        self._counts = np.bincount(self._folded_ids, minlength=len(self._vocabulary) + 1)
        self._posting_bounds = compute_bounds(self._counts)

    @cached_property
    def lower_case_label_counts(self) -> Counter[str]:
        """Per label, the number of entities that start and end with a lower-case word."""
        is_lower = self.cases == words.LOWER
        label_ids = self.spans.labels[is_lower[self.spans.starts] & is_lower[self.spans.ends - 1]]
        return Counter(dict(zip(self.labels, np.bincount(label_ids).tolist(), strict=False)))

    def find_occurrences(self, phrases: Phrases) -> Occurrences:
        """Find the same tokens as each of `phrases`, in any letter case, within a sentence."""
        phrase_ids, starts, ends = self._find_ranges(phrases)
        own_ids = {label: label_id for label_id, label in enumerate(self.labels)}
        label_ids = phrases.label_ids[phrase_ids]
        is_annotated = np.array(
            [[s is None or label in s for label in phrases.labels] for s in self._label_sets], bool
        ).reshape(len(self._label_sets), len(phrases.labels))
        is_known = is_annotated[self._label_set_ids[starts], label_ids]
        is_known &= is_annotated[self._label_set_ids[ends - 1], label_ids]
        relations = np.where(is_known, NO_LABEL, UNKNOWN)
        totals = self._entity_token_totals
        relations[totals[ends] > totals[starts]] = IN_LONGER_NAME
        span_ids = find_exact_spans(self.spans, self.span_ids, starts, ends)
        rows = np.flatnonzero(span_ids >= 0)
        expected = np.array([own_ids.get(label, -1) for label in phrases.labels])[label_ids[rows]]
        relations[rows] = np.where(
            self.spans.labels[span_ids[rows]] == expected, SAME_LABEL, OTHER_LABEL
        )
        return Occurrences(phrase_ids, starts, ends, relations, span_ids)

    def _find_ranges(self, phrases: Phrases) -> tuple[Int64Array, Int64Array, Int64Array]:
        """Return phrase ids, starts and ends, by checking the postings of each rarest word."""
        batch, lengths = phrases.batch, phrases.ends - phrases.starts
        bounds = compute_bounds(lengths)
        word_ids = batch.word_ids[concatenate_ranges(phrases.starts, phrases.ends)]
        ids = self._vocabulary.find_keys(batch.words.folded_hashes[word_ids])
        anchors = np.minimum.reduceat(
            self._counts[ids] * ids.size + np.arange(ids.size), bounds[:-1]
        )
        counts, anchors = np.divmod(anchors, ids.size)
        first_postings = self._posting_bounds[ids[anchors]]
        phrase_ids = get_segment_ids(compute_bounds(counts))
        tokens = self._postings[concatenate_ranges(first_postings, first_postings + counts)]
        starts = tokens - (anchors - bounds[:-1])[phrase_ids]
        lengths = lengths[phrase_ids]
        is_equal = (starts >= 0) & (self.batch.tokens_after[starts.clip(0)] >= lengths - 1)
        rows, offset = np.flatnonzero(is_equal & (lengths > 1)), 0
        while rows.size:
            expected = ids[bounds[phrase_ids[rows]] + offset]
            is_equal[rows] = self._folded_ids[starts[rows] + offset] == expected
            offset += 1
            rows = rows[is_equal[rows] & (lengths[rows] > offset)]
        return phrase_ids[is_equal], starts[is_equal], (starts + lengths)[is_equal]


def find_exact_spans(
    spans: Spans, span_ids: Int64Array, starts: Int64Array, ends: Int64Array
) -> Int64Array:
    """Return the row of `spans` that equals each range, or -1. `span_ids` has each token's row."""
    rows = span_ids[starts]
    is_exact = np.append(spans.starts, -1)[rows] == starts
    return np.where(is_exact & (np.append(spans.ends, -1)[rows] == ends), rows, -1)
