"""Overriding the sentences that a correction contains."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from mbner.corrections.sentence_index import SentenceIndex, SentenceMatch
from mbner.corrections.sentences import NO_ENTITY, CorrectedSpan
from mbner.data.batch import Batch, Spans
from mbner.data.explanation import Example
from mbner.data.normalized_text import NormalizedText
from mbner.data.resegmentation import adjust_segmentation
from mbner.data.span_processor import SpanOverride
from mbner.text.document import Document, Segmentation

_REASON = "A correction contains this sentence"


class SentenceProcessor:
    """Tags each sentence of `index` as corrected, with score 1."""

    def __init__(self, index: SentenceIndex) -> None:
        self._index = index

    def __len__(self) -> int:
        return len(self._index.latest)

    @cached_property
    def labels(self) -> Collection[str]:
        """The labels of the corrected entities."""
        return {
            span.label for sentence in self._index.latest.values() for span in sentence.mentions
        }

    def resegment_text(self, text: str, segmentation: Segmentation) -> Segmentation:
        """Adjust the tokens and sentences of plain text so that the corrections align with them."""
        starts, ends, sentence_bounds = segmentation
        normalized = NormalizedText(text, starts, ends)
        matches = self._index.find_matches(normalized, sentence_bounds, sentence_bounds[[0, -1]])
        if not matches:
            return segmentation
        split_offsets = [
            normalized.source_offsets[match.offset + offset]
            for match in matches
            for mention in match.sentence.mentions
            for offset in (mention.start, mention.end)
            if not normalized.is_token_boundary[match.offset + offset]
        ]
        unsplit_ranges = [
            (starts[match.start_token], ends[match.end_token - 1]) for match in matches
        ]
        return adjust_segmentation(
            text, segmentation, split_offsets, unsplit_ranges, joins_paragraphs=True
        )

    def find_overrides(
        self, documents: Sequence[Document], batch: Batch, spans: Spans, labels: Sequence[str]
    ) -> list[SpanOverride]:
        """Return the overrides for the corrected sentences in a batch.

        Given tokens are never split, so a corrected entity covers every token that it touches.
        """
        text, span_ids = NormalizedText.from_documents(documents), spans.get_span_ids(len(batch))
        matches = self._index.find_matches(
            text,
            batch.sentence_bounds,
            batch.window_bounds,
            lambda token: span_ids[token - 1] == span_ids[token] >= 0,
        )
        builder = _OverrideBuilder(labels)
        for match in matches:
            sentence = match.sentence
            if sentence.annotated_labels is None:
                whole = CorrectedSpan(0, 0, NO_ENTITY, *sentence[-3:])
                builder.add_range(match.start_token, match.end_token, whole, truncates=True)
            else:
                for row, evidence in _find_contradicted_spans(match, text, spans, span_ids, labels):
                    builder.add_range(spans.starts[row], spans.ends[row], evidence)
            for mention in sentence.mentions:
                start, end = _get_token_range(text, match, mention)
                builder.add_range(start, end, mention, is_entity=True)
        return builder.build_overrides()


class _OverrideBuilder:
    """Packs ranges into few overrides, such that the later of two overlapping ranges wins."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._label_ids = {label: label_id for label_id, label in enumerate(labels)}
        self._layers: dict[tuple[int, bool, bool], list[tuple[int, int, CorrectedSpan]]] = {}
        self._depths: dict[int, int] = {}

    def add_range(
        self,
        start: int,
        end: int,
        evidence: CorrectedSpan,
        *,
        truncates: bool = False,
        is_entity: bool = False,
    ) -> None:
        """Clear a token range or, if `is_entity`, make it an entity with the evidence's label."""
        depth = 1 + max(self._depths.get(token, 0) for token in range(start, end))
        self._depths |= dict.fromkeys(range(start, end), depth)
        self._layers.setdefault((depth, truncates, is_entity), []).append((start, end, evidence))

    def build_overrides(self) -> list[SpanOverride]:
        """Return one override for each layer of disjoint ranges."""
        overrides = []
        for (_, truncates, is_entity), ranges in sorted(self._layers.items()):
            starts, ends = np.array([row[:2] for row in ranges], np.int64).T
            evidence, spans = [row[2] for row in ranges], Spans.make_empty()
            if is_entity:
                label_ids = np.array([self._label_ids[span.label] for span in evidence])
                spans = Spans(starts, ends, label_ids, np.ones(starts.size, np.float32))
            explain_token = partial(_explain_range, evidence, is_entity)
            overrides.append(SpanOverride(starts, ends, spans, truncates, explain_token))
        return overrides


def _get_token_range(
    text: NormalizedText, match: SentenceMatch, span: CorrectedSpan
) -> tuple[int, int]:
    start, end = text.get_token_range(match.offset + span.start, match.offset + span.end)
    return start, min(end, match.end_token)


def _find_contradicted_spans(
    match: SentenceMatch,
    text: NormalizedText,
    spans: Spans,
    span_ids: np.ndarray,
    labels: Sequence[str],
) -> Iterator[tuple[int, CorrectedSpan]]:
    """Yield the rows of `spans` that a partial correction denies, each with the span to cite."""
    sentence = match.sentence
    for row in set(span_ids[match.start_token : match.end_token].tolist()) - {-1}:
        label = labels[spans.labels[row]]
        start, end = (text.bounds[[spans.starts[row], spans.ends[row]]] - match.offset).tolist()
        predicted = CorrectedSpan(start, end, label, *sentence[-3:])
        rejection = next((span for span in sentence.rejected if span.rejects(predicted)), None)
        if rejection or label in (sentence.annotated_labels or ()):
            yield row, rejection or predicted


def _explain_range(
    evidence: Sequence[CorrectedSpan], is_entity: bool, range_id: int, token: int
) -> tuple[str, Example]:
    span = evidence[range_id]
    if is_entity:
        return f"{_REASON}.", span.to_example(span.label)
    absent = "name" if span.label == NO_ENTITY else span.label
    return f"{_REASON}, and has no {absent} here.", span.to_example(NO_ENTITY)
