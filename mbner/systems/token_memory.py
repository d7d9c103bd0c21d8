"""The token memory: a candidate filter, and k-NN over BIOES classes under the learned metric."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mbner.data.batch import Batch
from mbner.data.corpus import Corpus
from mbner.data.decoder import get_class_roles
from mbner.features.view import FeatureView, TokenFeatures
from mbner.learners.ivf_index import Neighbours
from mbner.learners.learned.candidate_filter import CandidateFilter
from mbner.learners.learned.input_encoder import ExampleFeatures
from mbner.learners.learned.memory import LearnedMemory
from mbner.learners.learned.training import TrainingTargets
from mbner.learners.point_memory import VoteWeights
from mbner.settings import Settings
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array

FILTER_THRESHOLD = 0.005
"""The entity probability at or below which a token is O without a search."""
FULL_THRESHOLD_TOKENS = 150_000
"""With fewer training tokens the filter is less reliable, and its threshold falls in proportion."""
MIN_FILTERED_TOKENS = 2000
"""With fewer training tokens, every token is a candidate."""
MAX_IN_SAMPLE_TOKENS = 50_000
"""With fewer training tokens and no encoder, each is also stored with its own group counted."""
MIN_EXAMPLES_PER_NEIGHBOUR = 40
"""This bounds k in a small memory, where the most frequent class would otherwise always win."""
LABEL_LOSS_MENTIONS = 300
"""With this many mentions per label, a token's label has half the loss weight of its role."""


class TokenSearch(NamedTuple):
    """The candidate tokens of a batch, with their features, neighbours and prototype logits."""

    tokens: Int64Array
    features: TokenFeatures
    examples: ExampleFeatures
    neighbours: Neighbours
    logits: Float32Array


@dataclass(frozen=True, eq=False)
class TokenMemory:
    """Stored example i is the training token ``tokens[i]``."""

    candidate_filter: CandidateFilter
    threshold: float
    memory: LearnedMemory
    tokens: Int64Array

    @classmethod
    def fit(cls, corpus: Corpus, view: FeatureView, seed: int, *, decides_labels: bool) -> Self:
        """Store the candidates among the tokens whose class is known.

        Unless the memory `decides_labels`, a small corpus trains it mainly on boundaries: there
        are too few examples for four classes per label.
        """
        batch, classes, is_known = corpus.batch, corpus.classes, corpus.weights > 0
        symbols = view.compute_filter_symbols()
        candidate_filter, held_out_probabilities = CandidateFilter.fit(
            symbols if is_known.all() else symbols[:, is_known],
            classes[is_known] > 0,
            corpus.groups[is_known],
        )
        known_count = int(is_known.sum())
        uses_in_sample = known_count < MAX_IN_SAMPLE_TOKENS and batch.vectors is None
        probabilities = held_out_probabilities
        if uses_in_sample or not is_known.all():
            in_sample_probabilities = candidate_filter.predict_entity_probability(symbols)
            probabilities = in_sample_probabilities.copy()
            probabilities[is_known] = held_out_probabilities
        del symbols
        threshold = FILTER_THRESHOLD * min(known_count / FULL_THRESHOLD_TOKENS, 1)
        if known_count < MIN_FILTERED_TOKENS or not classes[probabilities > threshold].any():
            threshold = 0.0
        tokens = np.flatnonzero(is_known & (probabilities > threshold))
        _, examples = _extract_examples(view, batch, tokens, probabilities)
        in_sample_examples = None
        if uses_in_sample:
            _, in_sample_examples = _extract_examples(view, batch, tokens, in_sample_probabilities)
        mention_count, label_count = corpus.spans.starts.size, len(corpus.labels)
        label_weight = mention_count / (mention_count + LABEL_LOSS_MENTIONS * label_count)
        targets = TrainingTargets(
            classes[tokens],
            corpus.weights[tokens],
            get_class_roles(label_count),
            1.0 if decides_labels else label_weight,
        )
        memory = LearnedMemory.fit(
            examples, targets, corpus.groups[tokens], seed, in_sample_examples
        )
        return cls(candidate_filter, threshold, memory, np.tile(tokens, 1 + uses_in_sample))

    def get_neighbour_count(self, settings: Settings) -> int:
        """Return the number of neighbours that vote under `settings`."""
        return min(settings.k or 1, 1 + self.tokens.size // MIN_EXAMPLES_PER_NEIGHBOUR)

    def search_tokens(self, batch: Batch, view: FeatureView, k: int) -> TokenSearch:
        """Filter the tokens of `batch`, and find each candidate's `k` nearest examples."""
        probabilities = self.candidate_filter.predict_entity_probability(
            view.compute_filter_symbols()
        )
        tokens = np.flatnonzero(probabilities > self.threshold)
        features, examples = _extract_examples(view, batch, tokens, probabilities)
        return TokenSearch(tokens, features, examples, *self.memory.find_neighbours(examples, k))

    def count_votes(self, neighbours: Neighbours, settings: Settings) -> VoteWeights:
        """Return the vote of the nearest of `neighbours`, under `settings`."""
        if (k := self.get_neighbour_count(settings)) < neighbours.point_ids.shape[1]:
            neighbours = neighbours.select_nearest(k)
        return self.memory.points.count_votes(
            neighbours, settings.votes or "", settings.decay or 0.0
        )

    def to_state(self) -> State:
        """Return the filter and the memory for the model file."""
        return {
            "filter": self.candidate_filter.to_state(),
            "threshold": self.threshold,
            "memory": self.memory.to_state(),
            "tokens": self.tokens,
        }

    @classmethod
    def from_state(cls, stored: StateReader, label_count: int) -> Self:
        """Build the memory from its stored arrays, validating shapes and index ranges."""
        memory = LearnedMemory.from_state(stored.get_child("memory"), 4 * label_count + 1)
        tokens = stored.get_array("tokens", np.int64, memory.points.classes.shape, below=2**62)
        candidate_filter = CandidateFilter.from_state(stored.get_child("filter"))
        return cls(candidate_filter, stored.get_value("threshold", float), memory, tokens)


def _extract_examples(
    view: FeatureView, batch: Batch, tokens: Int64Array, probabilities: Float32Array
) -> tuple[TokenFeatures, ExampleFeatures]:
    features = view.extract_features(tokens, probabilities)
    return features, features.to_example_features(batch, tokens, probabilities)
