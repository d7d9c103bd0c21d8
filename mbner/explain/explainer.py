"""Explaining a model's decisions from the evidence of its system and its span processors."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from mbner.data.batch import DEFAULT_BATCH_TOKENS, Batch, Spans, split_document
from mbner.data.explanation import SCORE_DECIMALS, Explanation, Vote
from mbner.data.phrase_labels import OUTSIDE, PhraseLabelCounter
from mbner.data.span_processor import SpanOverride, SpanProcessor
from mbner.data.training_set import TrainingSet
from mbner.errors import UsageError
from mbner.explain.citations import TrainingSetCiter
from mbner.explain.queries import ExplanationQuery, build_queries
from mbner.settings import Settings
from mbner.systems.base import MentionEvidence, Predictor, SupportsExplain, System, TokenEvidence
from mbner.text.document import Document, Entity

DEFAULT_EXAMPLE_COUNT = 100
"""The most examples listed per token. Under `overlap`, thousands may tie."""

_MAX_FEATURES = 5


class ExplainableModel(Protocol):
    """The parts of `mbner.pipeline.model.Model` that explanations read."""

    @property
    def settings(self) -> Settings: ...
    @property
    def system(self) -> System: ...
    @property
    def predictor(self) -> Predictor: ...
    @property
    def training(self) -> TrainingSet: ...
    @property
    def phrase_counter(self) -> PhraseLabelCounter: ...
    @property
    def span_processors(self) -> Sequence[SpanProcessor]: ...
    def prepare_batch(self, documents: Sequence[Document]) -> Batch: ...
    def process_spans(
        self, documents: Sequence[Document], batch: Batch, spans: Spans
    ) -> tuple[Spans, list[SpanOverride]]: ...


class Explainer:
    """Explains documents that `model` has tagged, listing up to `examples` voters per token."""

    def __init__(self, model: ExplainableModel, examples: int) -> None:
        if examples < 0:
            raise UsageError(f"`examples` must be at least 0, got {examples}.")
        if not isinstance(model.system, SupportsExplain) and not model.span_processors:
            raise UsageError(
                f"The {model.settings.system} system has no explanations, since no stored "
                "examples vote in it. Train the standard or classic system to get them."
            )
        self._model, self._max_examples = model, examples
        self._citer = TrainingSetCiter(model.training)

    def explain_document(self, tagged: Document, words: Sequence[str] = ()) -> list[Explanation]:
        """Explain every entity or, if `words` are given, every occurrence of those."""
        queries = build_queries(tagged, words)
        if not queries:
            return []
        starts = np.array([query.start_token for query in queries])
        explanations: list[Explanation] = []
        for first_token, part in split_document(tagged, DEFAULT_BATCH_TOKENS):
            low, high = starts.searchsorted([first_token, first_token + part.segments.starts.size])
            if low < high:
                explanations += self._explain_part(tagged, first_token, part, queries[low:high])
        return explanations

    def _explain_part(
        self, tagged: Document, first_token: int, part: Document, queries: list[ExplanationQuery]
    ) -> Iterator[Explanation]:
        """Answer the queries about `part`, which starts at `first_token` of `tagged`."""
        model, batch = self._model, self._model.prepare_batch([part])
        overrides: dict[int, tuple[SpanOverride, int]] = {}
        if model.span_processors:
            spans = model.predictor.predict(batch)
            for override in model.process_spans([part], batch, spans)[1]:
                overrides |= {t: (override, i) for t, i in override.get_range_ids().items()}
        ranges = [range(start - first_token, end - first_token) for start, end, _ in queries]
        voted_tokens = [
            token for tokens in ranges if tokens[0] not in overrides for token in tokens
        ]
        evidence = self._collect_evidence(batch, voted_tokens)
        mentions = self._collect_mention_evidence(batch) if evidence else {}
        for (start_token, end_token, entity), tokens in zip(queries, ranges, strict=True):
            start, end, text, *_ = tagged.make_entity(start_token, end_token, "")
            correction, votes, mention = None, [], None
            if tokens[0] in overrides:
                override, range_id = overrides[tokens[0]]
                reason, correction = override.explain_token(range_id, tokens[0])
                reason += _describe_prediction(spans, model.system.labels, tokens)
            elif evidence:
                votes = [self._build_vote(tagged, first_token + t, evidence[t]) for t in tokens]
                if (mention_evidence := mentions.get(tokens[0])) is not None:
                    mention = self._build_mention_vote(tagged, first_token, mention_evidence)
                    reason = _describe_mention(mention, mention_evidence.score, entity)
                else:
                    reason = (
                        _describe_entity(votes, entity)
                        if entity
                        else self._describe_word(votes, text)
                    )
            else:
                reason = f"The {model.settings.system} system decided, and has no explanations."
            label, score = (entity.label, entity.score) if entity else (None, None)
            yield Explanation(start, end, text, label, score, reason, correction, votes, mention)

    def _collect_evidence(self, batch: Batch, tokens: list[int]) -> dict[int, TokenEvidence]:
        system, tokens = self._model.predictor, sorted(set(tokens))
        if not tokens or not isinstance(system, SupportsExplain):
            return {}
        return dict(zip(tokens, system.explain_tokens(batch, np.array(tokens)), strict=True))

    def _collect_mention_evidence(self, batch: Batch) -> dict[int, MentionEvidence]:
        """Return the evidence for the mention that contains each token, if there is one."""
        assert isinstance(self._model.predictor, SupportsExplain)
        return {
            token: evidence
            for evidence in self._model.predictor.explain_mentions(batch)
            for token in range(evidence.start_token, evidence.end_token)
        }

    def _build_mention_vote(
        self, document: Document, first_token: int, evidence: MentionEvidence
    ) -> Vote:
        voters = zip(
            evidence.examples[: self._max_examples].tolist(),
            evidence.labels,
            evidence.distances.tolist(),
            evidence.weights.tolist(),
            strict=False,
        )
        examples = [
            self._citer.cite_token(start_token, label, distance, weight, end_token)
            for (start_token, end_token), label, distance, weight in voters
        ]
        start_token, end_token = (
            first_token + evidence.start_token,
            first_token + evidence.end_token,
        )
        start, end, text, *_ = document.make_entity(start_token, end_token, "")
        return Vote(
            text, start, end, _rank_values(evidence.votes), len(evidence.labels), examples, {}
        )

    def _build_vote(self, document: Document, token: int, evidence: TokenEvidence) -> Vote:
        voters = zip(
            evidence.examples[: self._max_examples].tolist(),
            evidence.tags,
            evidence.distances.tolist(),
            evidence.weights.tolist(),
            strict=False,
        )
        examples = [self._citer.cite_token(*voter) for voter in voters]
        start, end, text, *_ = document.make_entity(token, token + 1, "")
        features = dict(list(_rank_values(evidence.features).items())[:_MAX_FEATURES])
        votes = _rank_values(evidence.votes)
        return Vote(text, start, end, votes, evidence.examples.size, examples, features)

    def _describe_word(self, votes: list[Vote], text: str) -> str:
        """Return the reason why a word is in no entity."""
        leading_tags = [next(iter(vote.votes)) for vote in votes]
        if not any(vote.voters for vote in votes):
            reason = (
                "No examples voted: spelling and context made a name too unlikely for a search."
            )
        elif set(leading_tags) == {"O"}:
            reason = "The largest share of the vote went to O, which stands for no name."
        else:
            reason = (
                f"The vote favoured {' '.join(leading_tags)}, but the adjacent tags did not form "
                "a complete name that outweighed O."
            )
        counts = self._model.phrase_counter.count_labels(text)
        if not counts:
            return f"{reason} The training data does not have this spelling."
        inside = counts.total() - counts[OUTSIDE]
        return f"{reason} In the training data: {inside:,} in names, {counts[OUTSIDE]:,} outside."


def _rank_values(values: dict[str, float]) -> dict[str, float]:
    """Return the positive values, rounded, largest first."""
    ranked = sorted(values.items(), key=lambda item: -item[1])
    return {name: round(value, SCORE_DECIMALS) for name, value in ranked if value > 0}


def _describe_mention(vote: Vote, score: float, entity: Entity | None) -> str:
    label, share = next(iter(vote.votes.items()))
    reason = f"The nearest stored mentions gave {label} {share:.0%} of the vote."
    if entity is None:
        return (
            f"{vote.text!r} was a candidate with a score of {score:.2f}, but a low score, "
            f"a boundary constraint or an override ruled this word out. {reason}"
        )
    if (vote.start, vote.end) != (entity.start, entity.end):
        return f"{reason} A boundary constraint or an override trimmed it from {vote.text!r}."
    return f"{reason} The votes on the tokens gave the boundaries."


def _describe_entity(votes: list[Vote], entity: Entity) -> str:
    shares = [
        sum(share for tag, share in vote.votes.items() if tag[2:] == entity.label) for vote in votes
    ]
    mean = sum(shares) / len(shares)
    reason = f"The nearest stored examples gave {entity.label} {mean:.0%} of the vote."
    for vote in votes:
        if (leading_tag := next(iter(vote.votes)))[2:] != entity.label:
            return (
                f"{reason} On its own, {vote.text!r} favours {leading_tag}; the adjacent words or "
                "other mentions decided the label."
            )
    return reason


def _describe_prediction(spans: Spans, labels: Sequence[str], tokens: range) -> str:
    """Return what the system predicted for overridden tokens."""
    overlaps = np.flatnonzero((spans.starts < tokens.stop) & (spans.ends > tokens.start))
    if not overlaps.size:
        return " Without it, this is not tagged."
    if (spans.starts[overlaps[0]], spans.ends[overlaps[0]]) != (tokens.start, tokens.stop):
        return " Without it, the boundaries differ."
    return f" Without it, this is {labels[spans.labels[overlaps[0]]]}."
