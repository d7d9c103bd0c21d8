"""Vectors from context counts: positive pointwise mutual information (PPMI) and a truncated SVD."""

from typing import Any, NamedTuple, Self

import numpy as np

from mbner.utils.arrays import Float32Array

_SMOOTHING_EXPONENT = 0.75  # Of the context distribution: Levy, Goldberg and Dagan 2015.
_EXTRA_AXES = 10
_POWER_ITERATIONS = 3
_MIN_VARIANCE_RATIO = 1e-9

SparseMatrix = Any
"""A SciPy CSR array."""


class VectorSpace(NamedTuple):
    """Maps rows of context counts to vectors, including rows that it was not fitted on."""

    context_probabilities: Float32Array
    axes: Float32Array

    @classmethod
    def fit(cls, counts: SparseMatrix, dimensions: int, seed: int) -> tuple[Self, SparseMatrix]:
        """Return the space of the rows of `counts`, and their PPMI."""
        weights = np.bincount(counts.indices, counts.data, counts.shape[1]) ** _SMOOTHING_EXPONENT
        probabilities = (weights.clip(1) / max(weights.sum(), 1)).astype(np.float32)
        ppmi = compute_ppmi(counts, probabilities)
        return cls(probabilities, _find_axes(ppmi, dimensions, seed)), ppmi


def compute_ppmi(counts: SparseMatrix, context_probabilities: Float32Array) -> SparseMatrix:
    """Return the PPMI of each row and column of `counts`."""
    ppmi = counts.astype(np.float32)
    expected = ppmi.sum(axis=1).repeat(np.diff(ppmi.indptr)) * context_probabilities[ppmi.indices]
    ppmi.data = np.log(ppmi.data / expected).clip(0)
    ppmi.eliminate_zeros()
    return ppmi


def _find_axes(matrix: SparseMatrix, dimensions: int, seed: int) -> Float32Array:
    """Return the right singular vectors, divided by the square roots of their singular values.

    This is the randomised subspace iteration of Halko, Martinsson and Tropp 2011. Columns past the
    rank of `matrix` are 0.
    """
    from threadpoolctl import threadpool_limits

    shape = (matrix.shape[1], dimensions + _EXTRA_AXES)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    with threadpool_limits(1):  # Rounding would otherwise depend on the number of threads.
        for _ in range(_POWER_ITERATIONS):
            basis = matrix.T @ (matrix @ basis)
            basis = basis @ _compute_whitening(basis, exponent=0.5)
        return basis @ _compute_whitening(matrix @ basis, exponent=0.25)[:, :dimensions]


def _compute_whitening(points: Float32Array, exponent: float) -> Float32Array:
    """Return the principal axes of `points`, largest first, each over its variance ** exponent."""
    precise_points = points.astype(np.float64)
    variances, axes = np.linalg.eigh(precise_points.T @ precise_points)
    is_used = variances > _MIN_VARIANCE_RATIO * variances[-1]
    scales = is_used / np.where(is_used, variances, 1) ** exponent
    return (axes * scales)[:, ::-1].astype(np.float32)
