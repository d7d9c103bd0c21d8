"""Sparse network inputs."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mbner.utils.arrays import Float32Array, Int64Array, compute_bounds, concatenate_ranges
from mbner.utils.kernels import kernel

SPARSITY_THRESHOLD = 0.03**0.75
"""Inputs of at most this magnitude are dropped. It is a probability of 0.03, power-transformed."""

Int32Array = NDArray[np.int32]


class CsrMatrix(NamedTuple):
    """A compressed sparse row matrix.

    Row r has ``values[bounds[r]:bounds[r + 1]]``, at the same slice of `column_indices`.
    """

    bounds: Int32Array
    column_indices: Int32Array
    values: Float32Array

    @classmethod
    def from_dense(cls, matrix: Float32Array, threshold: float = SPARSITY_THRESHOLD) -> Self:
        """Build a matrix from the values whose magnitude exceeds `threshold`."""
        return cls(*_sparsify_matrix(np.ascontiguousarray(matrix, np.float32), threshold))

    @classmethod
    def stack_rows(cls, matrices: Sequence["CsrMatrix"]) -> Self:
        """Concatenate `matrices` vertically."""
        lengths = np.concatenate([matrix.bounds[1:] - matrix.bounds[:-1] for matrix in matrices])
        return cls(
            compute_bounds(lengths).astype(np.int32),
            np.concatenate([matrix.column_indices for matrix in matrices]),
            np.concatenate([matrix.values for matrix in matrices]),
        )

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return self.bounds.size - 1

    def select_rows(self, rows: Int64Array) -> "CsrMatrix":
        """Return a matrix of `rows`, in that order."""
        starts, ends = self.bounds[rows].astype(np.int64), self.bounds[rows + 1].astype(np.int64)
        indices = concatenate_ranges(starts, ends)
        bounds = compute_bounds(ends - starts).astype(np.int32)
        return CsrMatrix(bounds, self.column_indices[indices], self.values[indices])

    def average_rows(self, rows: Int32Array, bounds: Int64Array, width: int) -> Float32Array:
        """Return a dense matrix whose row i is the mean of ``rows[bounds[i]:bounds[i + 1]]``."""
        means = np.zeros((bounds.size - 1, width), np.float32)
        _add_row_means(rows, bounds, *self, means)
        return means


class InputBlock(NamedTuple):
    """One or more *fields* of network input. A field is one vector per example.

    Attributes
    ----------
    rows : ndarray of int32, shape (examples, fields)
        The row of `table` that holds each vector, or -1 for a zero vector.
    table : CsrMatrix
        The distinct vectors.
    width : int
        The length of a vector.
    shares_weights : bool
        Whether all fields use the same `width` rows of the weight matrix. By default each field
        has its own.
    """

    rows: Int32Array
    table: CsrMatrix
    width: int
    shares_weights: bool = False

    @classmethod
    def from_dense(
        cls,
        matrix: Float32Array,
        rows: Int64Array | None = None,
        threshold: float = SPARSITY_THRESHOLD,
    ) -> Self:
        """Build a block from `matrix`. Without `rows`, it has one field: row i for example i."""
        if rows is None:
            rows = np.arange(len(matrix))[:, None]
        table = CsrMatrix.from_dense(matrix, threshold)
        return cls(np.ascontiguousarray(rows, np.int32), table, matrix.shape[1])

    def append_examples(self, other: "InputBlock") -> "InputBlock":
        """Return this block's examples followed by those of `other`, which has the same shape."""
        rows, table = merge_blocks([self, other])
        return self._replace(rows=np.vstack(np.hsplit(rows, 2)), table=table)


def compute_weight_layout(blocks: Sequence[InputBlock]) -> tuple[Int64Array, int]:
    """Return each field's first row in the weight matrix, and the matrix's number of rows."""
    field_offsets, input_count = [], 0
    for rows, _, width, shares_weights in blocks:
        stride = 0 if shares_weights else width
        field_offsets += [input_count + stride * field for field in range(rows.shape[1])]
        input_count += width if shares_weights else width * rows.shape[1]
    return np.array(field_offsets, np.int64), input_count


def merge_blocks(blocks: Sequence[InputBlock]) -> tuple[Int32Array, CsrMatrix]:
    """Return the `rows` of all blocks side by side, and the stacked table that they index."""
    row_offsets = compute_bounds([block.table.row_count for block in blocks])[:-1].tolist()
    rows = [
        np.where(block.rows < 0, -1, block.rows + offset)
        for block, offset in zip(blocks, row_offsets, strict=True)
    ]
    return np.hstack(rows), CsrMatrix.stack_rows([block.table for block in blocks])


@kernel
def _sparsify_matrix(
    matrix: Float32Array, threshold: float
) -> tuple[Int32Array, Int32Array, Float32Array]:
    bounds = np.empty(matrix.shape[0] + 1, np.int32)
    column_indices = np.empty(matrix.size + 1, np.int32)
    values = np.empty(matrix.size + 1, np.float32)
    bounds[0] = size = 0
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            # Branch-free: a value at or below the threshold is overwritten by the next one.
            column_indices[size], values[size] = column, matrix[row, column]
            size += abs(matrix[row, column]) > threshold
        bounds[row + 1] = size
    return bounds, column_indices[:size], values[:size]


@kernel
def _add_row_means(
    rows: Int32Array,
    segment_bounds: Int64Array,
    bounds: Int32Array,
    column_indices: Int32Array,
    values: Float32Array,
    means: Float32Array,
) -> None:
    for i in range(segment_bounds.size - 1):
        weight = np.float32(1 / max(segment_bounds[i + 1] - segment_bounds[i], 1))
        for member in range(segment_bounds[i], segment_bounds[i + 1]):
            for j in range(bounds[rows[member]], bounds[rows[member] + 1]):
                means[i, column_indices[j]] += weight * values[j]


@kernel
def compute_leave_one_out_means(matrix: Float32Array, set_ids: Int64Array) -> Float32Array:
    """Return, for each row, the sum of the n other rows with its set id, divided by n + 0.5.

    The 0.5 shrinks the means of small sets towards 0. `set_ids` lie in ``range(len(matrix))``.
    """
    totals, set_sizes = np.zeros(matrix.shape, np.float32), np.zeros(set_ids.size, np.int64)
    for i in range(set_ids.size):
        set_sizes[set_ids[i]] += 1
        for column in range(matrix.shape[1]):
            totals[set_ids[i], column] += matrix[i, column]
    means = np.empty(matrix.shape, np.float32)
    for i in range(set_ids.size):
        weight = np.float32(1 / (set_sizes[set_ids[i]] - 0.5))
        for column in range(matrix.shape[1]):
            means[i, column] = (totals[set_ids[i], column] - matrix[i, column]) * weight
    return means
