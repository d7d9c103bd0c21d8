"""The candidate filter: a logistic model of whether an example's class is other than 0."""

from typing import Self

import numpy as np

from mbner.learners.learned.class_counts import ClassCounts, count_classes
from mbner.learners.logistic import apply_sigmoid, fit_logistic_regression
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array
from mbner.utils.hashing import HashIndex

_MAX_REGRESSION_EXAMPLES = 50_000
_COUNT_DAMPING = 0.5


class CandidateFilter:
    """A logistic model whose logit is `bias` plus one score per feature value.

    Value ``keys[i]`` has the score ``scores[i]``, and an unknown value has 0.
    """

    def __init__(self, keys: Int64Array, scores: Float32Array, bias: float) -> None:
        self._index = HashIndex(keys)
        self._scores = np.append(scores, np.float32(0))
        self._bias = bias

    @classmethod
    def fit(
        cls, symbols: Int64Array, is_positive: BoolArray, groups: Int64Array
    ) -> tuple[Self, Float32Array]:
        """Return the filter, and each example's probability with its own group held out.

        `symbols` has shape (features, examples). The regression has two inputs per feature, from
        the class counts of its value, and a constant input for the bias.
        """
        classes = is_positive.astype(np.int64)
        keys, key_inputs = [], []
        inputs = np.ones((2 * len(symbols) + 1, classes.size), np.float32)
        for feature, values in enumerate(symbols):
            distinct, counts, held_out = count_classes(values, classes, groups, 2, _COUNT_DAMPING)
            held_out_inputs = _compute_regression_inputs(held_out.counts)
            inputs[2 * feature : 2 * feature + 2] = held_out_inputs[:, held_out.rows]
            keys.append(distinct)
            key_inputs.append(_compute_regression_inputs(counts)[:, :-1])
        stride = 1 + classes.size // _MAX_REGRESSION_EXAMPLES
        weights = fit_logistic_regression(inputs[:, ::stride].copy(), is_positive[::stride])
        scores = [weights[2 * i : 2 * i + 2] @ matrix for i, matrix in enumerate(key_inputs)]
        candidate_filter = cls(np.concatenate(keys), np.concatenate(scores), float(weights[-1]))
        return candidate_filter, apply_sigmoid(weights @ inputs)

    def predict_entity_probability(self, symbols: Int64Array) -> Float32Array:
        """Return the probability of a class other than 0, for `symbols` (features, examples)."""
        logits = np.full(symbols.shape[1], self._bias, np.float32)
        for scores in self._scores.take(self._index.find_keys(symbols)):
            logits += scores
        return apply_sigmoid(logits)

    def to_state(self) -> State:
        """Return the feature values, their scores and the bias."""
        return {"keys": self._index.keys, "scores": self._scores[:-1], "bias": self._bias}

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the filter from its stored arrays, validating shapes and magnitudes."""
        keys = stored.get_array("keys", np.int64)
        scores, bias = stored.get_weights("scores", keys.shape), stored.get_value("bias", float)
        stored.check_entry(abs(bias) < 1e4, "bias")
        return cls(keys, scores, bias)


def _compute_regression_inputs(counts: ClassCounts) -> Float32Array:
    """Return each row's smoothed log odds and its confidence n / (n + 1). Both are 0 for row -1."""
    negative, positive = counts.to_dense(2).T
    total = negative + positive
    return np.stack([np.log((positive + 0.1) / (negative + 0.1)), total / (total + 1)])
