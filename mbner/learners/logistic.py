"""Logistic regression on a few dense inputs."""

import numpy as np

from mbner.utils.arrays import BoolArray, Float32Array

_NEWTON_STEP_COUNT = 9


def apply_sigmoid(logits: Float32Array) -> Float32Array:
    """Return the probabilities for `logits`."""
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def fit_logistic_regression(inputs: Float32Array, targets: BoolArray) -> Float32Array:
    """Fit weights to `inputs` (inputs, examples) by Newton's method, with a N(0, 1) prior."""
    weights = np.zeros(len(inputs), np.float32)
    for _ in range(_NEWTON_STEP_COUNT):
        predicted = apply_sigmoid(weights @ inputs)
        hessian = (inputs * (predicted * (1 - predicted))) @ inputs.T + np.eye(len(inputs))
        gradient = inputs @ (predicted - targets) + weights
        weights -= np.linalg.solve(hessian, gradient)
    return weights
