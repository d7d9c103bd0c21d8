"""BIOES classes, and Viterbi decoding of the best valid class sequence.

Class 0 is O. Label l has the classes 4l + 1 to 4l + 4: B, I, E and S.
"""

from collections.abc import Sequence

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array, concatenate_ranges
from mbner.utils.kernels import kernel

BEGIN, INSIDE, END, SINGLE = range(1, 5)


def get_class_names(labels: Sequence[str]) -> list[str]:
    """Return the tag of each class."""
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BIES")]


def get_class_roles(label_count: int) -> Int64Array:
    """Return the role of each class: 0 for O, else BEGIN, INSIDE, END or SINGLE."""
    return np.append(0, np.tile([BEGIN, INSIDE, END, SINGLE], label_count))


@kernel
def sum_over_labels(weights: Float32Array) -> Float32Array:
    """Sum the class `weights` of each row by role, as if all labels were one."""
    sums = np.zeros((weights.shape[0], 5), np.float32)
    for i in range(weights.shape[0]):
        sums[i, 0] = weights[i, 0]
        for label in range(weights.shape[1] // 4):
            for role in range(BEGIN, SINGLE + 1):
                sums[i, role] += weights[i, 4 * label + role]
    return sums


def encode_spans(spans: Spans, token_count: int) -> Int64Array:
    """Return the class of each token."""
    classes = np.zeros(token_count, np.int64)
    lengths = spans.ends - spans.starts
    classes[concatenate_ranges(spans.starts, spans.ends)] = (4 * spans.labels + INSIDE).repeat(
        lengths
    )
    classes[spans.starts] = 4 * spans.labels + BEGIN
    classes[spans.ends - 1] = 4 * spans.labels + np.where(lengths == 1, SINGLE, END)
    return classes


def decode_spans(batch: Batch, weights: Float32Array, tokens: Int64Array | None = None) -> Spans:
    """Find the valid class sequence with the largest product of weights.

    Parameters
    ----------
    weights : ndarray of float32, shape (len(tokens), 4 * labels + 1)
        Positive weights of each class, such as probabilities. O must not be 0.
    tokens : ndarray of int64, optional
        The tokens that the rows stand for, ascending; all others are O. By default, all.

    Returns
    -------
    Spans
        An entity's score is the share of the weight of all valid sequences that lies on those
        which contain it. Ties go to O, then to the earlier class.
    """
    if tokens is None:
        tokens = np.arange(len(batch))
    if weights.shape[0] != tokens.size or weights.shape[1] % 4 != 1:
        raise ValueError("weights need one row per token and 4 * labels + 1 columns")
    weights = np.ascontiguousarray(weights, np.float32)
    is_break = np.ones(tokens.size + 1, np.bool_)
    is_break[1:-1] = (tokens[1:] - tokens[:-1] > 1) | (batch.tokens_before[tokens[1:]] == 0)
    starts, ends, labels = _run_viterbi(weights, is_break)
    scores = _compute_posteriors(weights, is_break, starts, ends, labels)
    return Spans(tokens[starts], tokens[ends - 1] + 1, labels, scores)


@kernel
def _run_viterbi(
    weights: Float32Array, is_break: BoolArray
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Return the best spans over rows; no span runs across a break.

    Between two tokens the only states are "closed" and "inside an entity of label l", so a step
    costs time in proportion to the labels, not to their square. Scores are kept relative to the
    closed state's, which is always 1.
    """
    size, label_count = weights.shape[0], weights.shape[1] // 4
    open_score, open_start = np.zeros(label_count), np.zeros(label_count, np.int64)
    backpointers, end_labels = np.empty(size, np.int64), np.empty(size, np.int64)
    for i in range(size):
        best, backpointers[i], end_labels[i] = np.float64(weights[i, 0]), i, -1
        for label in range(label_count):
            if is_break[i]:
                open_score[label] = 0.0
            ended = open_score[label] * weights[i, 4 * label + END]
            if ended > best:
                best, backpointers[i], end_labels[i] = ended, open_start[label], label
            if weights[i, 4 * label + SINGLE] > best:
                best, backpointers[i], end_labels[i] = weights[i, 4 * label + SINGLE], i, label
        for label in range(label_count):
            continued = open_score[label] * weights[i, 4 * label + INSIDE]
            if weights[i, 4 * label + BEGIN] >= continued:
                continued, open_start[label] = weights[i, 4 * label + BEGIN], i
            open_score[label] = min(continued / best, 1e150)
    spans = np.empty((3, size), np.int64)
    first, i = size, size - 1
    while i >= 0:
        if end_labels[i] >= 0:
            first -= 1
            spans[0, first], spans[1, first], spans[2, first] = (
                backpointers[i],
                i + 1,
                end_labels[i],
            )
        i = backpointers[i] - 1
    return spans[0][first:], spans[1][first:], spans[2][first:]


@kernel
def _compute_posteriors(
    weights: Float32Array,
    is_break: BoolArray,
    starts: Int64Array,
    ends: Int64Array,
    labels: Int64Array,
) -> Float32Array:
    """Return each span's probability, by the forward-backward algorithm."""
    size, label_count = weights.shape[0], weights.shape[1] // 4
    # ratios[i]: the forward weight of "closed" after row i over that before it.
    ratios, inside = np.empty(size), np.zeros(label_count)
    for i in range(size):
        total = np.float64(weights[i, 0])
        for label in range(label_count):
            if is_break[i]:
                inside[label] = 0.0
            total += weights[i, 4 * label + SINGLE] + inside[label] * weights[i, 4 * label + END]
        for label in range(label_count):
            extended = (
                weights[i, 4 * label + BEGIN] + inside[label] * weights[i, 4 * label + INSIDE]
            )
            inside[label] = min(extended / total, 1e150)
        ratios[i] = total
    # closed[i]: the probability that no entity runs from row i - 1 into row i.
    closed = np.empty(size + 1)
    for i in range(size - 1, -1, -1):
        if is_break[i + 1]:
            closed[i + 1] = 1.0
        total = weights[i, 0] * closed[i + 1]
        for label in range(label_count):
            continuation = 0.0 if is_break[i + 1] else inside[label]
            total += weights[i, 4 * label + SINGLE] * closed[i + 1]
            total += weights[i, 4 * label + BEGIN] * continuation
            ending = weights[i, 4 * label + END] * closed[i + 1]
            inside[label] = (ending + weights[i, 4 * label + INSIDE] * continuation) / ratios[i]
        closed[i] = total / ratios[i]
    scores = np.empty(starts.size, np.float32)
    for span in range(starts.size):
        start, last = starts[span], ends[span] - 1
        score = closed[last + 1]
        for i in range(start, last + 1):
            role = (
                SINGLE if start == last else BEGIN if i == start else END if i == last else INSIDE
            )
            score *= weights[i, 4 * labels[span] + role] / ratios[i]
        scores[span] = min(score, 1.0)
    return scores
