"""What the token memory's prototypes say about predicted spans.

Nothing here depends on `k` or on the weighting of votes, so one calibration serves all of them.
"""

from typing import NamedTuple

import numpy as np

from mbner.data.batch import Spans
from mbner.data.decoder import BEGIN, END, INSIDE, SINGLE
from mbner.learners.layers import apply_softmax
from mbner.systems.token_memory import TokenSearch
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.kernels import kernel

LABEL_SHARPNESS = 8.0
"""The factor that turns label scores, which sum to 1, into logits."""


class SpanEvidence(NamedTuple):
    """The probability of each span's boundaries, and the mean share of each label in its tokens."""

    boundary_probabilities: Float32Array
    label_shares: Float32Array


def collect_span_evidence(search: TokenSearch, spans: Spans) -> SpanEvidence:
    """Summarise `search` over the tokens of each of `spans`, which are all candidates."""
    first_rows, lengths = search.tokens.searchsorted(spans.starts), spans.ends - spans.starts
    return SpanEvidence(*_summarize_spans(search.logits, first_rows, lengths))


def compute_confidence_features(
    boundary_probabilities: Float32Array, label_scores: Float32Array, labels: Int64Array
) -> Float32Array:
    """Return the log odds of the span, its boundaries and its label, and a constant 1."""
    label_probabilities = apply_softmax(LABEL_SHARPNESS * label_scores)[
        np.arange(labels.size), labels
    ]
    columns = (
        boundary_probabilities * label_probabilities,
        boundary_probabilities,
        label_probabilities,
    )
    probabilities = np.column_stack(columns).clip(1e-4, 1 - 1e-4)
    features = np.ones((labels.size, len(columns) + 1), np.float32)
    features[:, :-1] = np.log(probabilities / (1 - probabilities))
    return features


@kernel
def _summarize_spans(
    logits: Float32Array, first_rows: Int64Array, lengths: Int64Array
) -> tuple[Float32Array, Float32Array]:
    class_count = logits.shape[1]
    boundary_probabilities = np.ones(first_rows.size, np.float32)
    label_shares = np.zeros((first_rows.size, class_count // 4), np.float32)
    weights = np.empty(class_count, np.float32)
    for span in range(first_rows.size):
        first, last = first_rows[span], first_rows[span] + lengths[span] - 1
        for row in range(first, last + 1):
            role = (
                SINGLE
                if first == last
                else BEGIN
                if row == first
                else END
                if row == last
                else INSIDE
            )
            best, total, role_total = logits[row, 0], 0.0, 1e-30
            for c in range(class_count):
                best = max(best, logits[row, c])
            for c in range(class_count):
                weights[c] = np.exp(max(logits[row, c] - best, np.float32(-40)))
                total += weights[c]
            for c in range(role, class_count, 4):
                role_total += weights[c]
            for c in range(role, class_count, 4):
                label_shares[span, (c - 1) // 4] += weights[c] / (role_total * lengths[span])
            boundary_probabilities[span] *= role_total / total
    return boundary_probabilities, label_shares
