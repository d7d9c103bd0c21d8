"""Ridge regression and principal axes for a matrix with sparse and dense columns."""

from typing import Any, NamedTuple

import numpy as np

from mbner.utils.arrays import Float32Array

_MAX_ITERATIONS = 60
_TOLERANCE = 3e-3  # Of the residual's norm, relative to its initial value.
_POWER_ITERATIONS = 2


class DesignMatrix(NamedTuple):
    """The columns of `sparse`, a SciPy CSR array, followed by those of `dense`."""

    sparse: Any
    dense: Float32Array

    def multiply(self, weights: Float32Array) -> Float32Array:
        """Return ``matrix @ weights``."""
        sparse_count = self.sparse.shape[1]
        return self.sparse @ weights[:sparse_count] + self.dense @ weights[sparse_count:]

    def multiply_transposed(self, values: Float32Array) -> Float32Array:
        """Return ``matrix.T @ values``."""
        return np.vstack([self.sparse.T @ values, self.dense.T @ values])


def fit_ridge(
    matrix: DesignMatrix, targets: Float32Array, example_weights: Float32Array, penalty: float
) -> Float32Array:
    """Minimise the weighted squared error plus `penalty` times the squared norm of the weights.

    This is the conjugate gradient method with a Jacobi preconditioner, run for all columns of
    `targets` at once. Returns weights of shape (columns, targets).
    """
    column_weights = example_weights[:, None]
    diagonal = np.concatenate(
        [
            matrix.sparse.power(2).T @ example_weights,
            np.einsum("i,ij,ij->j", example_weights, matrix.dense, matrix.dense),
        ]
    )
    preconditioner = (1 / (diagonal + penalty))[:, None]
    residuals = matrix.multiply_transposed(column_weights * targets)
    weights, directions = np.zeros_like(residuals), preconditioner * residuals
    norms = initial_norms = _compute_column_products(residuals, directions)
    for _ in range(_MAX_ITERATIONS):
        if (norms <= _TOLERANCE**2 * initial_norms).all():
            break
        products = matrix.multiply_transposed(column_weights * matrix.multiply(directions))
        products += penalty * directions
        step_sizes = norms / _compute_column_products(directions, products).clip(1e-20)
        weights += step_sizes * directions
        residuals -= step_sizes * products
        preconditioned = preconditioner * residuals
        norms, previous_norms = _compute_column_products(residuals, preconditioned), norms
        directions = preconditioned + norms / previous_norms.clip(1e-20) * directions
    return weights


def find_principal_axes(matrix: DesignMatrix, axis_count: int, seed: int) -> Float32Array:
    """Return about the `axis_count` directions in which the rows vary most, by power iteration.

    The result has shape (columns, axis_count). Its columns are orthonormal, or 0 past the rank.
    """
    scores = np.random.default_rng(seed).standard_normal(
        (len(matrix.dense), axis_count), np.float32
    )
    for _ in range(_POWER_ITERATIONS):
        axes = matrix.multiply_transposed(scores - scores.mean(axis=0))
        variances, rotation = np.linalg.eigh((axes.T @ axes).astype(np.float64))
        is_used = variances > 1e-6 * variances.max() + 1e-9
        axes = axes @ (rotation * is_used / np.sqrt(variances.clip(1e-9))).astype(np.float32)
        scores = matrix.multiply(axes)
    return axes


def _compute_column_products(first: Float32Array, second: Float32Array) -> Float32Array:
    return np.einsum("ij,ij->j", first, second)
