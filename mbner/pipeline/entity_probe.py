"""A quick estimate of where a corpus has entities that nobody annotated."""

from dataclasses import replace

import numpy as np

from mbner.data.corpus import Corpus
from mbner.features.standard import StandardFeatures
from mbner.learners.learned.candidate_filter import CandidateFilter
from mbner.resources.collection import Resources
from mbner.systems.registry import fill_default_settings
from mbner.utils.arrays import BoolArray, Float32Array


class EntityProbe:
    """Fits the standard system's candidate filter to parts of `corpus`, whatever the system."""

    def __init__(self, corpus: Corpus, resources: Resources) -> None:
        features = StandardFeatures(fill_default_settings({}), replace(resources, vectors=None), ())
        self._symbols = features.create_view(corpus.batch).compute_filter_symbols()
        self._groups = corpus.groups

    def estimate_probabilities(
        self, is_positive: BoolArray, is_training: BoolArray
    ) -> Float32Array:
        """Return each token's probability of being positive, learned from the training tokens.

        A training token's own group is held out.
        """
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            candidate_filter, held_out = CandidateFilter.fit(
                self._symbols[:, is_training], is_positive[is_training], self._groups[is_training]
            )
        probabilities = candidate_filter.predict_entity_probability(self._symbols)
        probabilities[is_training] = held_out
        return probabilities

    def mark_seen_words(self, is_positive: BoolArray) -> BoolArray:
        """Return whether each token has the spelling of a positive one."""
        spellings = self._symbols[0]  # The template "word".
        return np.isin(spellings, spellings[is_positive])
