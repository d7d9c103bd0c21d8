"""Counts of the labels that a training set gives to a phrase."""

from collections import Counter
from functools import cached_property, lru_cache

import numpy as np

from mbner.data.normalized_text import NormalizedText
from mbner.data.training_set import TrainingSet
from mbner.utils.arrays import Int64Array, get_segment_ids

OUTSIDE = ""
"""The key of the occurrences that lie in no entity."""


class PhraseLabelCounter:
    """Looks phrases up in a training set. `count_labels` caches its results."""

    def __init__(self, training: TrainingSet) -> None:
        self.training = training
        self.count_labels = lru_cache(4096)(self._count_labels)

    @cached_property
    def _text(self) -> NormalizedText:
        return NormalizedText(self.training.texts.text, *self.training.offsets)

    @cached_property
    def _entity_ranges(self) -> tuple[Int64Array, Int64Array]:
        """The start and end token of each entity, counted through all documents."""
        training = self.training
        first_tokens = training.token_bounds[get_segment_ids(training.labels.bounds)]
        starts, ends = training.spans.T + first_tokens
        return starts, ends

    def _count_labels(self, phrase: str, ignore_case: bool = False) -> Counter[str | None]:
        """Count `phrase` under each label, as OUTSIDE, and as None where it overlaps an entity."""
        starts, ends = self._text.find_phrase(phrase, ignore_case)
        (entity_starts, entity_ends), labels = self._entity_ranges, self.training.labels
        entities = entity_ends.searchsorted(starts, side="right")
        is_outside = np.append(entity_starts, ends.max(initial=0))[entities] >= ends
        entities, starts, ends = entities[~is_outside], starts[~is_outside], ends[~is_outside]
        is_exact = (entity_starts[entities] == starts) & (entity_ends[entities] == ends)
        counts: Counter[str | None] = Counter({OUTSIDE: int(is_outside.sum())})
        counts[None] = int((~is_exact).sum())
        counts.update(labels.distinct[index] for index in labels.indices[entities[is_exact]])
        return +counts
