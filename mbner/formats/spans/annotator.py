"""Conversion of character spans to a document's tokens and entities."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import chain, pairwise
from operator import attrgetter

import numpy as np

from mbner.formats.notices import quote_value
from mbner.formats.spans.boundaries import find_word_boundary, trim_whitespace
from mbner.formats.spans.character_span import CharacterSpan, is_valid_label
from mbner.formats.spans.offsets import OffsetConverter
from mbner.formats.spans.segmentation import (
    merge_sentences_at_entities,
    segment_text,
    split_tokens_at_spans,
)
from mbner.formats.stream import InputStream
from mbner.text.document import Document, Entity, Segmentation

_get_offsets = attrgetter("start", "end")


class SpanAnnotator:
    """Annotates the documents of one file from character spans, reporting each adjustment.

    Parameters
    ----------
    widen_spans : bool
        Widen a span that starts or ends within a word. The `predicted` option disables this.
    text_has_bom : bool
        The text's file starts with a byte-order mark, which the offsets may count.
    """

    def __init__(
        self, stream: InputStream, widen_spans: bool = True, text_has_bom: bool = False
    ) -> None:
        self._stream = stream
        self._widen_spans = widen_spans and not stream.options.predicted
        self._offset_converter = OffsetConverter(stream, text_has_bom)

    def annotate_document(
        self,
        document: Document,
        spans: Sequence[CharacterSpan],
        token_offsets: Sequence[tuple[int, int]] = (),
    ) -> None:
        """Tokenise `document`, and set its entities from `spans`.

        Tokens are split where a span starts or ends, and no sentence ends within a span.
        `token_offsets` are the file's own tokens, if it has any.
        """
        text = document.text
        spans = self.validate_spans(text, spans)
        # The file's token boundaries, and offsets at which two spans meet, are never widened.
        fixed_offsets = set(chain.from_iterable(token_offsets if spans else ()))
        fixed_offsets |= {span.start for span in spans} & {span.end for span in spans}
        spans = [self._align_span(text, span, fixed_offsets) for span in spans]
        document.segmentation = segment_text(text, self._stream.options.language, token_offsets)
        self._set_entities(document, spans)

    def annotate_tokenized_document(
        self, document: Document, spans: Sequence[CharacterSpan]
    ) -> None:
        """Set the entities of a tokenised `document` from `spans` that need no alignment."""
        self._set_entities(document, [s for s in spans if self._validate_span(document.text, s)])

    def validate_spans(self, text: str, spans: Sequence[CharacterSpan]) -> list[CharacterSpan]:
        """Return the valid `spans` with offsets in code points, and report the others."""
        spans = self._offset_converter.convert_spans(text, spans)
        return [span for span in spans if self._validate_span(text, span)]

    def _set_entities(self, document: Document, spans: list[CharacterSpan]) -> None:
        text, segmentation, entities = document.text, document.segments, []
        spans = self._remove_overlaps(text, spans)
        if spans:
            segmentation = split_tokens_at_spans(segmentation, spans)
            entities = self._build_entities(text, segmentation, spans)
            segmentation = merge_sentences_at_entities(segmentation, entities)
        document.segmentation, document.entities, document.labelled = segmentation, entities, True

    def _validate_span(self, text: str, span: CharacterSpan) -> bool:
        """Register the label of a valid span and return True, or report it as malformed."""
        if span.end > len(text):
            problem = f"runs past the end of a {len(text)}-character text"
        elif not 0 <= span.start <= span.end:
            problem = "ends before it starts, or starts before 0"
        elif span.label not in self._stream.labels and not is_valid_label(span.label):
            problem = f"has the empty or invalid label {quote_value(span.label)}"
        elif not span.covers_expected_text(text):
            expected = quote_value(span.expected_text)
            problem = f"should cover {expected} but covers {span.quote_text(text)}"
        else:
            self._stream.register_label(span.label, span.line)
            return True
        self._stream.report_malformed(
            "malformed-span",
            span.line,
            f"{span.describe_offsets()} {problem}. Correct it, and check that the text is the one "
            "that was annotated.",
        )
        return False

    def _align_span(self, text: str, span: CharacterSpan, fixed_offsets: set[int]) -> CharacterSpan:
        """Trim whitespace from `span`. Widen it to word boundaries, except at `fixed_offsets`."""
        start, end = trimmed_offsets = trim_whitespace(text, span.start, span.end)
        if start == end:
            return span._replace(start=start, end=end)  # `_build_entities` reports and drops it.
        if self._widen_spans:
            if start not in fixed_offsets:
                start = find_word_boundary(text, start, -1)
            if end not in fixed_offsets:
                end = find_word_boundary(text, end, 1)
        if start == span.start and end == span.end:
            return span
        aligned = span._replace(start=start, end=end)
        kind = "trimmed" if (start, end) == trimmed_offsets else "widened"
        message = f"{span.describe_annotation(text)} is {kind} to {aligned.quote_text(text)}."
        self._stream.report_notice(kind, span.line, message)
        return aligned

    def _remove_overlaps(self, text: str, spans: list[CharacterSpan]) -> list[CharacterSpan]:
        """Sort `spans`, keeping the longest of those that overlap; on a tie, the file's first."""
        sorted_spans = sorted(spans, key=_get_offsets)
        if all(left.end <= right.start for left, right in pairwise(sorted_spans)):
            return sorted_spans
        selected: list[CharacterSpan] = []
        # The 1-based index in `selected` of the span that covers each character, or 0.
        span_ids = np.zeros(len(text) + 1, np.int32)
        for span in sorted(spans, key=lambda span: span.end - span.start, reverse=True):
            # A span at least as long that overlaps this one covers its first or last character.
            other_id = span.start < span.end and (span_ids[span.start] or span_ids[span.end - 1])
            if not other_id:
                selected.append(span)
                span_ids[span.start : span.end] = len(selected)
                continue
            other, description = selected[other_id - 1], span.describe_annotation(text)
            if (other.start, other.end, other.label) == (span.start, span.end, span.label):
                message = f"{description} is a duplicate and is counted once."
                self._stream.report_notice("duplicate", span.line, message)
            else:
                message = (
                    f"{description} overlaps {other.describe_annotation(text)} and is dropped."
                )
                self._stream.report_notice("overlap", span.line, message)
        return sorted(selected, key=_get_offsets)

    def _build_entities(
        self, text: str, segmentation: Segmentation, spans: list[CharacterSpan]
    ) -> list[Entity]:
        """Return an entity for each span that covers a token, trimmed to its tokens."""
        starts, ends = segmentation.starts.tolist(), segmentation.ends.tolist()
        entities = []
        for span in spans:
            start_token, end_token = bisect_right(ends, span.start), bisect_left(starts, span.end)
            if start_token >= end_token or span.start == span.end:
                label = quote_value(span.label)
                message = f"{span.describe_offsets()} ({label}) covers no token and is dropped."
                self._stream.report_notice("malformed-span", span.line, message)
                continue
            start, end = starts[start_token], ends[end_token - 1]
            name = text[start:end]
            if start != span.start or end != span.end:
                message = f"{span.describe_annotation(text)} is trimmed to {quote_value(name)}."
                self._stream.report_notice("trimmed", span.line, message)
            entities.append(
                Entity(start, end, name, span.label, span.score, start_token, end_token)
            )
        return entities
