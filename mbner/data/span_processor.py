"""The step after a system's prediction, in which corrections and rules override its spans."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.explanation import Example
from mbner.text.document import Document, Segmentation
from mbner.utils.arrays import Int64Array, concatenate_ranges


class SpanOverride(NamedTuple):
    """Disjoint, half-open token ranges of a batch, in which `spans` replace the earlier prediction.

    Attributes
    ----------
    spans : Spans
        Each lies within one range. A range may have none.
    truncates : bool
        Whether an earlier span that crosses a range's boundary keeps its outer part. Otherwise
        it is removed.
    explain_token : callable
        Given the index of a range and one of its tokens, returns the reason in words and the
        example to cite.
    """

    starts: Int64Array
    ends: Int64Array
    spans: Spans
    truncates: bool
    explain_token: Callable[[int, int], tuple[str, Example]]

    def get_range_ids(self) -> dict[int, int]:
        """Return the index of the range that contains each overridden token."""
        range_ids = np.arange(self.starts.size).repeat(self.ends - self.starts)
        tokens = concatenate_ranges(self.starts, self.ends)
        return dict(zip(tokens.tolist(), range_ids.tolist(), strict=True))


class SpanProcessor(Protocol):
    """An immutable source of overrides. A model skips a processor whose length is 0."""

    def __len__(self) -> int: ...

    @property
    def labels(self) -> Collection[str]:
        """The labels that its overrides can have."""

    def resegment_text(self, text: str, segmentation: Segmentation) -> Segmentation:
        """Adjust the tokens and sentences of plain text so that the overrides can apply."""

    def find_overrides(
        self, documents: Sequence[Document], batch: Batch, spans: Spans, labels: Sequence[str]
    ) -> list[SpanOverride]:
        """Return the overrides for the `documents` of `batch`. Where two overlap, the later wins.

        `spans` is the prediction so far. Its label ids, and those of the overrides, index
        `labels`. No override may depend on a token outside its window.
        """


def apply_overrides(
    spans: Spans, overrides: Sequence[SpanOverride], batch: Batch, labels: Sequence[str]
) -> Spans:
    """Return `spans` with the overrides applied in order. Label ids index `labels`."""
    if not overrides:
        return spans
    span_ids, label_ids, scores = spans.get_span_ids(len(batch)), spans.labels, spans.scores
    for starts, ends, new_spans, truncates, _ in overrides:
        tokens = concatenate_ranges(starts, ends)
        if not truncates:
            is_removed = np.zeros(label_ids.size + 1, np.bool_)
            is_removed[span_ids[tokens]] = True
            span_ids[is_removed[span_ids]] = -1
        span_ids[tokens] = -1
        new_ids = label_ids.size + np.arange(new_spans.starts.size)
        span_ids[concatenate_ranges(new_spans.starts, new_spans.ends)] = new_ids.repeat(
            new_spans.ends - new_spans.starts
        )
        label_ids = np.concatenate([label_ids, new_spans.labels])
        scores = np.concatenate([scores, new_spans.scores], dtype=np.float32)
    is_boundary = np.ones(len(batch) + 1, np.bool_)
    is_boundary[1:-1] = span_ids[1:] != span_ids[:-1]
    is_boundary[batch.sentence_bounds] = True
    bounds = np.flatnonzero(is_boundary)
    runs = np.flatnonzero(span_ids[bounds[:-1]] >= 0)
    rows = span_ids[bounds[runs]]
    return Spans(bounds[runs], bounds[runs + 1], label_ids[rows], scores[rows])
