"""The exact learner on symbolic features: `classic`, and `standard` under overlap or MVDM."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from mbner import limits
from mbner.data import decoder, iob_decoder
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.errors import ModelError, UsageError
from mbner.features.base import FeatureSet, match_feature_names
from mbner.learners.exact.memory import ExactMemory
from mbner.learners.exact.votes import DistanceRanks, compute_rank_weights
from mbner.settings import Settings
from mbner.storage.state import State, StateReader
from mbner.systems.base import MentionEvidence, SystemContext, TokenEvidence
from mbner.utils.arrays import Int64Array

T = TypeVar("T")

_VOTE_SMOOTHING = 0.01  # Added to each class's share, so that a valid sequence always exists.


@dataclass(frozen=True, eq=False)
class ExactSystem:
    """k-NN as in TiMBL, under overlap or MVDM.

    `classic` takes the best IOB1 tag of each token, as its paper does. `standard` keeps its BIOES
    classes and Viterbi decoder. The memory's rows are the training corpus's tokens except
    `unknown_tokens`, and its groups are `Corpus.groups`. Weights other than 0 have no effect.
    """

    context: SystemContext
    features: FeatureSet
    memory: ExactMemory
    labels: tuple[str, ...]
    corpus_columns: tuple[str, ...]
    unknown_tokens: Int64Array

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `predict` needs."""
        return self.features.columns

    @classmethod
    def fit(cls, corpus: Corpus, context: SystemContext, jobs: int) -> Self:
        """Store the corpus's tokens."""
        settings, columns = context.settings, tuple(corpus.batch.columns)
        features = context.build_features(columns)
        all_names = context.build_features(columns, select_all=True).names
        metrics = list(resolve_feature_metrics(context, columns).values())
        weights = _expand_patterns(settings.feature_weights, all_names)
        if "numeric" in metrics:
            raise UsageError(
                f"The feature {features.names[metrics.index('numeric')]} is symbolic, not "
                "numeric. Give it the metric overlap, mvdm or ignore."
            )
        unknown_tokens = np.flatnonzero(corpus.weights == 0)
        rows = corpus.weights > 0 if unknown_tokens.size else slice(None)
        memory = ExactMemory.fit(
            features.compute_symbols(corpus.batch)[rows],
            encode_classes(corpus, context)[rows],
            metric=metrics,
            weighting=settings.weighting,
            weights=[weights.get(name, np.nan) for name in features.names],
            mvdm_threshold=settings.mvdm_threshold,
            groups=corpus.groups[rows],
            class_count=len(get_class_names(corpus.labels, context)),
        )
        return cls(context, features, memory, corpus.labels, columns, unknown_tokens)

    def predict(self, batch: Batch) -> Spans:
        """Find the entities of a batch."""
        return next(self.predict_variants(batch, [self.context.settings]))

    def predict_variants(
        self, batch: Batch, variants: Sequence[Settings], jobs: int = 1
    ) -> Iterator[Spans]:
        """Find the entities under settings that differ only in `k` and `votes`, with one search."""
        max_k = max(settings.k or 1 for settings in variants)
        ranks = self.memory.search_ranks(self.features.compute_symbols(batch), max_k, jobs=jobs)
        return (self._decode_spans(batch, ranks, settings) for settings in variants)

    def _decode_spans(self, batch: Batch, ranks: DistanceRanks, settings: Settings) -> Spans:
        decision = ranks.count_votes(settings.k, *_get_vote_parameters(settings))
        shares = decision.probabilities
        if self.context.uses_iob1:
            spans = iob_decoder.decode_spans(batch, decision.classes, shares.max(axis=1, initial=0))
        else:
            spans = decoder.decode_spans(batch, (shares + _VOTE_SMOOTHING).astype(np.float32))
        return iob_decoder.generalise_labels(batch, spans) if settings.generalise else spans

    def explain_tokens(self, batch: Batch, tokens: Int64Array) -> list[TokenEvidence]:
        """Return the examples that voted on `tokens`.

        A feature's contribution is how much nearer it puts the leading tag's voters than the
        average example.
        """
        memory, k = self.memory, self.context.settings.k or 1
        vote_parameters = _get_vote_parameters(self.context.settings)
        queries = self.features.compute_symbols(batch)[tokens]
        decision = memory.search_ranks(queries, k).count_votes(k, *vote_parameters)
        shares, mean_distances = decision.probabilities, memory.compute_mean_contributions(queries)
        tags, classes = get_class_names(self.labels, self.context), memory.classes
        rows_before_unknown = self.unknown_tokens - np.arange(self.unknown_tokens.size)
        evidence = []
        for i, neighbours in enumerate(memory.find_neighbours(queries, k + 1)):
            rank_count = decision.rank_counts[i]
            is_voter = neighbours.ranks < rank_count if rank_count else neighbours.is_exact_match
            ranks, distances = neighbours.ranks[is_voter], neighbours.distances[is_voter]
            rank_distances = np.full((1, max(rank_count, 1)), np.inf)
            rank_distances[0, ranks] = distances
            weights = compute_rank_weights(rank_distances, *vote_parameters)[0, ranks]
            rows = neighbours.rows[is_voter]
            voter_classes = classes[rows]
            winner_weights = weights * (voter_classes == decision.classes[i])
            winner_distances = np.average(neighbours.contributions[is_voter], 0, winner_weights)
            contributions = (mean_distances[i] - winner_distances).tolist()
            evidence.append(
                TokenEvidence(
                    {tags[c]: float(shares[i, c]) for c in np.flatnonzero(shares[i])},
                    rows + rows_before_unknown.searchsorted(rows, "right"),
                    [tags[c] for c in voter_classes],
                    distances,
                    weights / weights.sum(),
                    dict(zip(self.features.names, contributions, strict=True)),
                )
            )
        return evidence

    def explain_mentions(self, batch: Batch) -> list[MentionEvidence]:
        """Return no evidence: this system stores no mentions."""
        return []

    def to_state(self) -> State:
        """Return the labels, feature names and memory for the model file."""
        return {
            "labels": list(self.labels),
            "columns": list(self.corpus_columns),
            "features": list(self.features.names),
            "unknown_tokens": self.unknown_tokens,
            "memory": self.memory.to_state(),
        }

    @classmethod
    def from_state(cls, stored: StateReader, context: SystemContext) -> Self:
        """Build the system from its stored arrays, validating shapes and index ranges."""
        labels, columns = tuple(stored.get_strings("labels")), tuple(stored.get_strings("columns"))
        stored.check_entry(0 < len(labels) <= limits.MAX_LABELS, "labels")
        try:
            features = context.build_features(columns)
        except UsageError as error:
            raise ModelError(f"its features cannot be rebuilt: {error}") from None
        stored.check_entry(stored.get_strings("features") == list(features.names), "features")
        unknown_tokens = np.zeros(0, np.int64)
        if "unknown_tokens" in stored:
            unknown_tokens = stored.get_array("unknown_tokens", np.int64, below=2**62)
        class_count = len(get_class_names(labels, context))
        memory = ExactMemory.from_state(
            stored.get_child("memory"), len(features.names), class_count
        )
        return cls(context, features, memory, labels, columns, unknown_tokens)


def resolve_feature_metrics(context: SystemContext, columns: Collection[str]) -> dict[str, str]:
    """Return the metric of each selected feature. The settings may also name unselected ones."""
    all_names = context.build_features(columns, select_all=True).names
    metrics = _expand_patterns(context.settings.feature_metrics, all_names)
    default_metric = context.settings.metric or "mvdm"
    return {
        name: metrics.get(name, default_metric) for name in context.build_features(columns).names
    }


def get_class_names(labels: Sequence[str], context: SystemContext) -> list[str]:
    """Return the tag of each class."""
    return (iob_decoder if context.uses_iob1 else decoder).get_class_names(labels)


def encode_classes(corpus: Corpus, context: SystemContext) -> Int64Array:
    """Return the class of each token."""
    return (
        iob_decoder.encode_spans(corpus.batch, corpus.spans)
        if context.uses_iob1
        else corpus.classes
    )


def _expand_patterns(table: Mapping[str, T], names: Sequence[str]) -> dict[str, T]:
    """Expand a table whose keys are feature names and patterns. Later keys take precedence."""
    return {name: value for key, value in table.items() for name in match_feature_names(key, names)}


def _get_vote_parameters(settings: Settings) -> tuple[str, float, float]:
    return settings.votes or "majority", 1.0 if settings.decay is None else settings.decay, 1.0
