"""Entity scores that estimate the probability of being right, fitted on held-out training text."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from mbner.data.batch import Spans
from mbner.data.corpus import Corpus
from mbner.learners.layers import apply_dense_layer
from mbner.learners.logistic import apply_sigmoid, fit_logistic_regression
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import BoolArray, Float32Array

CONFIDENCE_FEATURE_COUNT = 4
MAX_THRESHOLD = 0.4

_FOLD_COUNT = 3
_MAX_FOLD_TOKENS = 12_000
_MIN_MENTIONS = 50
_MIN_OUTCOMES = 5  # Of right spans, and of wrong ones.
_SUFFICIENT_MENTIONS = 1000


class ScoreCalibrator(NamedTuple):
    """A logistic model over confidence features, and the score below which a span is no entity.

    The first feature is the uncalibrated log odds, which is the whole model without held-out text.
    """

    weights: Float32Array
    threshold: float

    @classmethod
    def make_identity(cls) -> Self:
        """Return the calibrator that keeps the uncalibrated scores, and every span."""
        return cls(np.eye(CONFIDENCE_FEATURE_COUNT, dtype=np.float32)[0], 0.0)

    @classmethod
    def fit(cls, features: Float32Array, is_correct: BoolArray, gold_count: int) -> Self:
        """Fit to the held-out predictions for text with `gold_count` entities.

        A span raises the expected F1 if its probability exceeds half of that F1 (Lipton, Elkan
        and Naryanaswamy, 2014), which gives the threshold.
        """
        if min(is_correct.sum(), (~is_correct).sum()) < _MIN_OUTCOMES:
            return cls.make_identity()
        f1 = 2 * is_correct.sum() / (is_correct.size + gold_count)
        return cls(
            fit_logistic_regression(features.T, is_correct), min(float(f1) / 2, MAX_THRESHOLD)
        )

    def compute_scores(self, features: Float32Array) -> Float32Array:
        """Return the probability for each row of `features`."""
        return apply_sigmoid(apply_dense_layer(features, self.weights[:, None])[:, 0])

    def to_state(self) -> State:
        """Return the weights and the threshold for the model file."""
        return {"weights": self.weights, "threshold": self.threshold}

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the calibrator from its stored values."""
        weights = stored.get_weights("weights", (CONFIDENCE_FEATURE_COUNT,))
        return cls(weights, stored.get_value("threshold", float))


def split_for_calibration(corpus: Corpus, seed: int) -> Iterator[tuple[Corpus, Corpus]]:
    """Yield the training and test corpora of cross-validation folds, of bounded size.

    It stops once the test corpora have enough mentions, so a large corpus gives one fold, and a
    tiny one none. Sentences with the highest weight come first, so that gold labels calibrate.
    Folds of whole documents would be dominated by a few unusual ones in a small corpus.
    """
    batch = corpus.batch
    if corpus.spans.starts.size < _MIN_MENTIONS:
        return
    first_tokens, sizes = batch.sentence_bounds[:-1], np.diff(batch.sentence_bounds)
    sentences = np.random.default_rng(seed).permutation(sizes.size)
    sentences = sentences[np.argsort(-corpus.weights[first_tokens[sentences]], kind="stable")]
    folds = np.arange(sizes.size) % _FOLD_COUNT

    def select_corpus(is_included: BoolArray) -> Corpus:
        selected = sentences[is_included]
        count = 1 + sizes[selected].cumsum().searchsorted(_MAX_FOLD_TOKENS)
        return corpus.select_sentences(np.sort(selected[:count]))

    mention_count = 0
    for fold in range(min(_FOLD_COUNT, sizes.size) if sizes.size > 1 else 0):
        training, test = select_corpus(folds != fold), select_corpus(folds == fold)
        if training.spans.starts.size and test.spans.starts.size:
            yield training, test
            mention_count += test.spans.starts.size
        if mention_count >= _SUFFICIENT_MENTIONS:
            return


def judge_spans(predicted: Spans, gold: Corpus) -> tuple[BoolArray, BoolArray]:
    """Return whether each span is right, and whether the annotation of all its tokens is known."""
    rows = gold.spans.starts.searchsorted(predicted.starts).clip(0, gold.spans.starts.size - 1)
    is_correct = (np.stack(gold.spans[:3])[:, rows] == np.stack(predicted[:3])).all(axis=0)
    unknown_counts = np.append(0, (gold.weights == 0).cumsum())
    return is_correct, unknown_counts[predicted.starts] == unknown_counts[predicted.ends]
