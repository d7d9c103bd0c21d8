"""The standard system: boundaries from the token memory, and labels from the span memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mbner import limits
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.data.decoder import decode_spans, get_class_names, sum_over_labels
from mbner.features.base import FeatureSet
from mbner.features.standard import StandardFeatures, StandardView
from mbner.features.view import FeatureView, SymbolTableView
from mbner.settings import Settings
from mbner.storage.state import State, StateReader
from mbner.systems.base import MentionEvidence, SystemContext, TokenEvidence
from mbner.systems.calibration import ScoreCalibrator, judge_spans, split_for_calibration
from mbner.systems.confidence import collect_span_evidence, compute_confidence_features
from mbner.systems.span_memory import MentionVote, SpanMemory
from mbner.systems.token_memory import TokenMemory, TokenSearch
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import factorize_keys

VOTE_SMOOTHING = 0.005
"""Added to each class's vote, so that a valid sequence always exists."""


class _Prediction(NamedTuple):
    """Spans, including those below the score threshold, with the evidence for their labels."""

    spans: Spans
    confidence_features: Float32Array
    mention_vote: MentionVote | None
    candidate_tokens: Int64Array
    outside_votes: Float32Array


@dataclass(frozen=True, eq=False)
class LearnedSystem:
    """A feature set under the learned metric.

    Only the standard features have a span memory. Without it, the token memory's vote also gives
    the labels.
    """

    settings: Settings
    labels: tuple[str, ...]
    features: FeatureSet
    token_memory: TokenMemory
    span_memory: SpanMemory | None
    calibrator: ScoreCalibrator

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `predict` needs."""
        return self.features.columns

    @classmethod
    def fit(cls, corpus: Corpus, context: SystemContext, jobs: int) -> Self:
        """Train on `corpus`, on one thread: BLAS rounds differently on several."""
        from threadpoolctl import threadpool_limits

        settings, features = context.settings, context.build_features(corpus.batch.columns)
        with threadpool_limits(1):
            system = cls._fit_memories(corpus, settings, features)
            return replace(system, calibrator=cls._fit_calibrator(corpus, settings, features))

    @classmethod
    def _fit_memories(cls, corpus: Corpus, settings: Settings, features: FeatureSet) -> Self:
        view, span_memory = _create_view(features, corpus.batch), None
        if isinstance(view, StandardView):
            span_memory = SpanMemory.fit(corpus, view.features, view.atoms, settings.seed)
        token_memory = TokenMemory.fit(corpus, view, settings.seed, decides_labels=not span_memory)
        calibrator = ScoreCalibrator.make_identity()
        return cls(settings, corpus.labels, features, token_memory, span_memory, calibrator)

    @classmethod
    def _fit_calibrator(
        cls, corpus: Corpus, settings: Settings, features: FeatureSet
    ) -> ScoreCalibrator:
        """Fit the scores on the predictions of smaller systems for text that they have not seen."""
        settings = replace(settings, k=32, votes="exponential", decay=2.0)  # Scores serve any vote.
        inputs, targets, gold_count = [], [], 0
        for training, test in split_for_calibration(corpus, settings.seed):
            system = cls._fit_memories(training, settings, features)
            prediction = next(system._predict_variants(test.batch, [settings]))
            is_correct, is_known = judge_spans(prediction.spans, test)
            inputs.append(prediction.confidence_features[is_known])
            targets.append(is_correct[is_known])
            gold_count += test.spans.starts.size
        if not inputs:
            return ScoreCalibrator.make_identity()
        return ScoreCalibrator.fit(np.vstack(inputs), np.concatenate(targets), gold_count)

    def predict(self, batch: Batch) -> Spans:
        """Find the entities of a batch."""
        return next(self.predict_variants(batch, [self.settings]))

    def predict_variants(
        self, batch: Batch, variants: Sequence[Settings], jobs: int = 1
    ) -> Iterator[Spans]:
        """Find the entities under settings that differ only in `k` and `votes`, with one search."""
        for spans, *_ in self._predict_variants(batch, variants):
            yield spans.select(spans.scores >= self.calibrator.threshold)

    def predict_with_entity_votes(self, batch: Batch) -> tuple[Spans, Float32Array]:
        """Return the result of `predict`, and each token's share of votes for a class but O."""
        spans, _, _, tokens, outside_votes = next(self._predict_variants(batch, [self.settings]))
        entity_votes = np.zeros(len(batch), np.float32)
        entity_votes[tokens] = 1 - outside_votes
        return spans.select(spans.scores >= self.calibrator.threshold), entity_votes

    def _search_tokens(
        self, batch: Batch, variants: Sequence[Settings]
    ) -> tuple[FeatureView, TokenSearch]:
        view, k = (
            _create_view(self.features, batch),
            max(map(self.token_memory.get_neighbour_count, variants)),
        )
        return view, self.token_memory.search_tokens(batch, view, k)

    def _predict_variants(
        self, batch: Batch, variants: Sequence[Settings]
    ) -> Iterator[_Prediction]:
        view, search = self._search_tokens(batch, variants)
        for settings in variants:
            votes = self.token_memory.count_votes(search.neighbours, settings).votes
            weights = votes if self.span_memory is None else sum_over_labels(votes)
            spans = decode_spans(batch, weights + np.float32(VOTE_SMOOTHING), search.tokens)
            evidence = collect_span_evidence(search, spans)
            label_scores, vote = evidence.label_shares, None
            if self.span_memory is not None and isinstance(view, StandardView):
                vote = self.span_memory.vote_on_labels(batch, view.atoms, spans, label_scores)
                label_scores = vote.scores
                spans = spans._replace(labels=vote.weights.votes.argmax(axis=1))
            features = compute_confidence_features(
                evidence.boundary_probabilities, label_scores, spans.labels
            )
            spans = spans._replace(scores=self.calibrator.compute_scores(features))
            yield _Prediction(spans, features, vote, search.tokens, votes[:, 0])

    def explain_tokens(self, batch: Batch, tokens: Int64Array) -> list[TokenEvidence]:
        """Return the evidence for `tokens` of `batch`, as `predict` weighs it."""
        memory, (_, search) = self.token_memory, self._search_tokens(batch, [self.settings])
        weights, votes = memory.count_votes(search.neighbours, self.settings)
        rows = np.flatnonzero(np.isin(search.tokens, tokens))
        contributions = memory.memory.compute_contributions(
            search.examples, rows, votes[rows].argmax(axis=1)
        )
        tags, names = get_class_names(self.labels), search.features.field_names
        evidence = {}
        for row, values in zip(rows.tolist(), contributions.tolist(), strict=True):
            features = dict.fromkeys(names, 0.0)
            for name, value in zip(names, values, strict=True):
                features[name] += value
            order = search.neighbours.distances[row].argsort(kind="stable")
            point_ids = search.neighbours.point_ids[row, order]
            # A small memory stores a token twice. It is shown once, with both its votes.
            voter_ids, first_indices = factorize_keys(memory.tokens[point_ids])
            evidence[search.tokens[row]] = TokenEvidence(
                {tags[c]: float(votes[row, c]) for c in np.flatnonzero(votes[row])},
                memory.tokens[point_ids[first_indices]],
                [tags[c] for c in memory.memory.points.classes[point_ids[first_indices]]],
                np.sqrt(search.neighbours.distances[row, order[first_indices]]),
                np.bincount(voter_ids, weights[row, order]).astype(float),
                features,
            )
        filtered = TokenEvidence(
            {"O": 1.0}, np.zeros(0, np.int64), [], np.zeros(0), np.zeros(0), {}
        )
        return [evidence.get(token, filtered) for token in tokens.tolist()]

    def explain_mentions(self, batch: Batch) -> list[MentionEvidence]:
        """Return the vote on the label of each mention in `batch`, also of low-scoring ones."""
        spans, _, vote, *_ = next(self._predict_variants(batch, [self.settings]))
        if vote is None or self.span_memory is None:
            return []
        memory, evidence = self.span_memory, []
        for row, (start, end, _, score) in enumerate(
            zip(*(a.tolist() for a in spans), strict=True)
        ):
            order = vote.neighbours.distances[row].argsort(kind="stable")
            voters, votes = vote.neighbours.point_ids[row, order], vote.weights.votes[row]
            evidence.append(
                MentionEvidence(
                    start,
                    end,
                    score,
                    {self.labels[label]: float(votes[label]) for label in np.flatnonzero(votes)},
                    np.column_stack([memory.starts[voters], memory.ends[voters]]),
                    [self.labels[label] for label in memory.memory.points.classes[voters]],
                    np.sqrt(vote.neighbours.distances[row, order]),
                    vote.weights.weights[row, order],
                )
            )
        return evidence

    def to_state(self) -> State:
        """Return the memories and the calibration for the model file."""
        return {
            "labels": list(self.labels),
            "columns": list(self.columns),
            "token_memory": self.token_memory.to_state(),
            "span_memory": None if self.span_memory is None else self.span_memory.to_state(),
            "calibration": self.calibrator.to_state(),
        }

    @classmethod
    def from_state(cls, stored: StateReader, context: SystemContext) -> Self:
        """Build the system from its stored arrays, validating shapes and index ranges."""
        labels = tuple(stored.get_strings("labels"))
        stored.check_entry(0 < len(labels) <= limits.MAX_LABELS, "labels")
        features, span_memory = context.build_features(stored.get_strings("columns")), None
        token_memory = TokenMemory.from_state(stored.get_child("token_memory"), len(labels))
        if isinstance(features, StandardFeatures):
            span_memory = SpanMemory.from_state(
                stored.get_child("span_memory"), features, len(labels)
            )
        calibrator = ScoreCalibrator.from_state(stored.get_child("calibration"))
        return cls(context.settings, labels, features, token_memory, span_memory, calibrator)


def _create_view(features: FeatureSet, batch: Batch) -> FeatureView:
    if isinstance(features, StandardFeatures):
        return features.create_view(batch)
    return SymbolTableView(features.names, features.compute_symbols(batch))
