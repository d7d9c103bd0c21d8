"""IOB1 classes, for a system that tags each token on its own.

Class 0 is O. Label l has the classes 2l + 1 (I) and 2l + 2 (B). B starts only an entity that
directly follows one with the same label, which keeps the classes few and easy to distinguish.
"""

from collections.abc import Sequence

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.utils.arrays import Float32Array, Int64Array, concatenate_ranges
from mbner.utils.hashing import combine_hashes, factorize_keys


def get_class_names(labels: Sequence[str]) -> list[str]:
    """Return the tag of each class."""
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "IB")]


def encode_spans(batch: Batch, spans: Spans) -> Int64Array:
    """Return the class of each token."""
    classes = np.zeros(len(batch), np.int64)
    starts = spans.starts
    classes[concatenate_ranges(starts, spans.ends)] = (2 * spans.labels + 1).repeat(
        spans.ends - starts
    )
    classes[starts] += batch.shift_values(classes, -1)[starts] == classes[starts]
    return classes


def decode_spans(batch: Batch, classes: Int64Array, scores: Float32Array) -> Spans:
    """Read classes as conlleval does. An entity's score is the minimum over its tokens."""
    labels = (classes - 1) // 2
    tokens = np.flatnonzero(classes)
    is_continuation = (classes % 2 == 1) & (batch.shift_values(labels, -1, -1) == labels)
    first_indices = np.flatnonzero(~is_continuation[tokens])
    starts = tokens[first_indices]
    ends = starts + np.diff(first_indices, append=len(tokens))
    span_scores = np.minimum.reduceat(scores[tokens], first_indices)
    return Spans(starts, ends, labels[starts], span_scores.astype(np.float32))


def generalise_labels(batch: Batch, spans: Spans) -> Spans:
    """Generalise from types to tokens (De Meulder and Daelemans, section 3.3).

    A capitalised word that is in no entity takes the label that the same form has most often
    elsewhere in its window, and that label's mean score. Ties go to the label that occurs first.
    """
    classes, scores = encode_spans(batch, spans), np.zeros(len(batch), np.float32)
    scores[classes > 0] = spans.scores.repeat(spans.ends - spans.starts)
    tokens = np.flatnonzero(batch.words.starts_with_capital[batch.word_ids])
    forms = factorize_keys(combine_hashes(batch.window_ids[tokens], batch.word_ids[tokens]))[0]
    is_inside = classes[tokens] > 0
    labels = (classes[tokens[is_inside]] - 1) // 2
    pair_ids, first_indices = factorize_keys(combine_hashes(forms[is_inside], labels))
    counts, pair_forms = np.bincount(pair_ids), forms[is_inside][first_indices]
    order = np.argsort(-counts, kind="stable")
    best_pairs = order[factorize_keys(pair_forms[order])[1]]
    pair_by_form = np.full(len(tokens), -1)
    pair_by_form[pair_forms[best_pairs]] = best_pairs
    is_updated = ~is_inside & (pair_by_form[forms] >= 0)
    pairs = pair_by_form[forms[is_updated]]
    classes[tokens[is_updated]] = 2 * labels[first_indices[pairs]] + 1
    score_sums = np.bincount(pair_ids, scores[tokens[is_inside]])
    scores[tokens[is_updated]] = score_sums[pairs] / counts[pairs]
    return decode_spans(batch, classes, scores)
