"""The span memory: the label of a mention, by a vote among stored mentions."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.features.mention_groups import find_list_ids, find_name_ids, fit_separators
from mbner.features.mentions import MentionFeatures
from mbner.features.standard import StandardFeatures
from mbner.learners.ivf_index import Neighbours
from mbner.learners.linear_memory import LinearMemory
from mbner.learners.point_memory import VoteWeights
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import HashIndex
from mbner.utils.kernels import kernel

NEIGHBOUR_COUNT = 7
VOTE_DECAY = 2.0
# How much a mention's label scores take from the other mentions of each of its groups.
LIST_SHARE, SENTENCE_SHARE, NAME_SHARE = 0.5, 0.15, 0.6
# With this many mentions per label, the token memory's opinion weighs as much as the span scores.
BALANCE_MENTIONS = 700


class MentionVote(NamedTuple):
    """The label scores of some mentions, their nearest stored mentions, and the vote of those."""

    scores: Float32Array
    neighbours: Neighbours
    weights: VoteWeights


@dataclass(frozen=True, eq=False)
class SpanMemory:
    """Stored mention i covers the training tokens from ``starts[i]`` to ``ends[i]``."""

    features: MentionFeatures
    memory: LinearMemory
    separators: HashIndex
    starts: Int64Array
    ends: Int64Array

    @classmethod
    def fit(
        cls, corpus: Corpus, token_features: StandardFeatures, atoms: Int64Array, seed: int
    ) -> Self:
        """Store the mentions of `corpus`, whose atom matrix is `atoms`."""
        features, spans = MentionFeatures.from_token_features(token_features), corpus.spans
        memory = LinearMemory.fit(
            features.extract_features(corpus.batch, atoms, spans),
            spans.labels,
            corpus.weights[spans.starts],
            len(corpus.labels),
            seed,
        )
        return cls(features, memory, fit_separators(corpus.batch, spans), spans.starts, spans.ends)

    def vote_on_labels(
        self, batch: Batch, atoms: Int64Array, spans: Spans, token_shares: Float32Array
    ) -> MentionVote:
        """Label `spans`, given the token memory's share of each label for each of them."""
        points = self.memory.compute_points(self.features.extract_features(batch, atoms, spans))
        label_count = token_shares.shape[1]
        symbol_share = self.features.get_symbol_share(batch)
        evidence = symbol_share * self.starts.size / label_count
        token_weight = evidence / (evidence + BALANCE_MENTIONS)
        scores = (1 - token_weight) * points[:, :label_count] + token_weight * token_shares
        groups = [
            find_list_ids(batch, spans, self.separators),
            batch.sentence_ids[spans.starts],
            find_name_ids(batch, spans),
        ]
        shares = np.array([LIST_SHARE, SENTENCE_SHARE, NAME_SHARE]) * (1 - token_weight)
        shares *= symbol_share
        points[:, :label_count] = scores = _share_scores(scores, np.stack(groups), shares)
        neighbours = self.memory.points.index.search(points, NEIGHBOUR_COUNT)
        weights = self.memory.points.count_votes(neighbours, "exponential", VOTE_DECAY)
        return MentionVote(scores, neighbours, weights)

    def to_state(self) -> State:
        """Return the memory, the separators and the mentions' positions for the model file."""
        return {
            "memory": self.memory.to_state(),
            "separators": self.separators.keys,
            "starts": self.starts,
            "lengths": self.ends - self.starts,
        }

    @classmethod
    def from_state(
        cls, stored: StateReader, token_features: StandardFeatures, label_count: int
    ) -> Self:
        """Build the memory from its stored arrays, validating shapes and index ranges."""
        memory = LinearMemory.from_state(stored.get_child("memory"), label_count)
        starts = stored.get_array("starts", np.int64, memory.points.classes.shape, below=2**60)
        lengths = stored.get_array("lengths", np.int64, starts.shape, below=2**60)
        stored.check_entry((lengths > 0).all(), "lengths")
        separators = HashIndex(stored.get_array("separators", np.int64))
        features = MentionFeatures.from_token_features(token_features)
        return cls(features, memory, separators, starts, starts + lengths)


@kernel
def _share_scores(scores: Float32Array, group_ids: Int64Array, shares: np.ndarray) -> Float32Array:
    """Return the weighted mean of each row of `scores` and the other rows of its groups.

    `group_ids` has one row per kind of group. The n other members of a group of kind g together
    weigh ``shares[g] * sqrt(n)``, and the row itself weighs 1.
    """
    size, label_count = scores.shape
    sums, weights = scores.copy(), np.ones(size, np.float32)
    for kind in range(group_ids.shape[0]):
        group_count = 0
        for i in range(size):
            group_count = max(group_count, group_ids[kind, i] + 1)
        totals = np.zeros((group_count, label_count), np.float32)
        counts = np.zeros(group_count, np.int64)
        for i in range(size):
            counts[group_ids[kind, i]] += 1
            for label in range(label_count):
                totals[group_ids[kind, i], label] += scores[i, label]
        for i in range(size):
            group = group_ids[kind, i]
            if counts[group] > 1:
                weight = shares[kind] / np.sqrt(counts[group] - 1)
                weights[i] += weight * (counts[group] - 1)
                for label in range(label_count):
                    sums[i, label] += weight * (totals[group, label] - scores[i, label])
    for i in range(size):
        for label in range(label_count):
            sums[i, label] /= weights[i]
    return sums
