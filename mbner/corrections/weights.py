"""The logistic models of the two votes. benchmarks/correction_votes.py fits the weights."""

from collections.abc import Mapping

import numpy as np

ADDITION_WEIGHTS = {
    "bias": 2.06,
    "corrections": 0.5,
    "several_tokens": 0.18,
    "lower_case": -1.19,
    "other_case": -0.57,
    "incompatible_case": -0.78,
    "follows_name_word": -1.96,
    "system_extends": -4.22,
    "opposing_corrections": -1.21,
    "trained_other_label": -0.3,
    "trained_no_label": -0.77,
    "frequency": -2.12,
    "inflections": -1.8,
    "known_name": -2.8,
    "system_opposes": -2.39,
    "adjacent_words": 3.0,
    "nearby_words": 0.6,
    "adjacent_shapes": 0.25,
    "label_words": 1.96,
    "conjunction": 2.74,
    "window": 0.52,
    "opposing_words": -3.55,
}
"""For the features in `AdditionVote.features`."""

REMOVAL_WEIGHTS = {
    "bias": 1.25,
    "corrections": 1.05,
    "adjacent_words": 0.67,
    "adjacent_shapes": 0.57,
    "trained_no_label": 0.52,
    "opposing_corrections": -0.84,
    "trained_label": -1.08,
    "system_opposes": -2.5,
}
"""For the features in `RemovalVote.features`."""


def compute_odds(features: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    """Return the odds of each row. Summing in a fixed order makes them independent of the batch."""
    return np.exp(sum(weights[name] * values for name, values in features.items()))
