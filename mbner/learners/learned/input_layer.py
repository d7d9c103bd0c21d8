"""The product of sparse inputs and the weights of the hidden layer, and its gradient.

The product is the largest cost of tagging, so it is computed in 16-bit fixed point: a row of
weights is then half as large, and a row of sums fits in SIMD registers. The rounding error is
about 0.3% of a typical sum.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mbner.errors import ModelError
from mbner.learners.alignment import allocate_aligned
from mbner.learners.learned.sparse import CsrMatrix, InputBlock, Int32Array, compute_weight_layout
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.kernels import inline_kernel, kernel
from mbner.utils.simd import (
    VECTOR_LANES,
    add,
    add_saturating,
    load_partial_vector,
    load_vector,
    multiply_add,
    multiply_high,
    store_vector,
)

HIDDEN_UNITS = 128
"""The width of the weight matrices."""

_INT16_MAX = 2**15 - 1
_INPUT_SCALE = 2**11  # Inputs saturate at ±16, and sums at 32 times the largest weight.
_GRADIENT_LANES = HIDDEN_UNITS // 2  # More floats than this do not fit in registers.

_Int16Array = NDArray[np.int16]


class SparseInputs(NamedTuple):
    """Field f of example i is row ``rows[i, f]`` of `table`, or 0 if that is -1.

    The weights of field f start at row ``field_offsets[f]`` of the weight matrix.
    """

    rows: Int32Array
    field_offsets: Int64Array
    table: CsrMatrix


class QuantisedWeights(NamedTuple):
    """A matrix of shape (inputs, HIDDEN_UNITS), as ``levels * unit``."""

    levels: _Int16Array
    unit: float

    @classmethod
    def from_floats(cls, weights: Float32Array) -> Self:
        """Quantise `weights`."""
        unit = float(max(weights.max(initial=1), -weights.min(initial=0))) / _INT16_MAX
        levels = allocate_aligned(*weights.shape, dtype=np.int16)
        _quantise_values(weights.ravel(), np.float32(1 / unit), levels.ravel())
        return cls(levels, unit)

    def multiply_blocks(self, blocks: Sequence[InputBlock]) -> Float32Array:
        """Return ``inputs @ weights``, where `blocks` side by side are the inputs."""
        field_offsets, input_count = compute_weight_layout(blocks)
        if input_count != len(self.levels):
            raise ModelError(
                f"This model is damaged: it has weights for {len(self.levels)} inputs, and its "
                f"features give {input_count}. Train it again."
            )
        parts = []
        for rows, table, _, _ in blocks:
            parts.append(SparseInputs(rows, field_offsets[: rows.shape[1]], table))
            field_offsets = field_offsets[rows.shape[1] :]
        return self.multiply_inputs(*parts)

    def multiply_inputs(self, *parts: SparseInputs) -> Float32Array:
        """Return the sum of ``inputs @ weights`` over `parts`, which have the same examples."""
        sums = allocate_aligned(len(parts[0].rows), HIDDEN_UNITS, dtype=np.int16)
        for inputs in parts:
            offsets, values = _allocate_entries(inputs, len(self.levels))
            input_levels = np.empty(values.size, np.int16)
            _add_products(
                inputs.rows,
                inputs.field_offsets,
                *inputs.table,
                offsets,
                values,
                input_levels,
                self.levels,
                sums,
            )
        return sums * np.float32(self.unit * 2**16 / _INPUT_SCALE)


def add_gradients(
    inputs: SparseInputs, sum_gradients: Float32Array, weight_gradients: Float32Array
) -> None:
    """Compute ``weight_gradients += inputs.T @ sum_gradients``."""
    entries = _allocate_entries(inputs, len(weight_gradients))
    _add_gradients(
        inputs.rows, inputs.field_offsets, *inputs.table, *entries, sum_gradients, weight_gradients
    )


def _allocate_entries(inputs: SparseInputs, input_count: int) -> tuple[Int32Array, Float32Array]:
    """Return the output arrays of `_gather_entries`."""
    capacity = input_count + inputs.field_offsets.size + VECTOR_LANES
    return np.empty(capacity, np.int32), np.empty(capacity, np.float32)


@inline_kernel
def _quantise_values(values: Float32Array, scale: np.float32, levels: _Int16Array) -> None:
    for i in range(values.size):
        level = np.int32(values[i] * scale)
        levels[i] = min(max(level, np.int32(-_INT16_MAX)), np.int32(_INT16_MAX))


@inline_kernel
def _gather_entries(
    rows: Int32Array,
    field_offsets: Int64Array,
    bounds: Int32Array,
    column_indices: Int32Array,
    values: Float32Array,
    entry_rows: Int32Array,
    entry_values: Float32Array,
) -> int:
    """List the weight row and the value of each non-zero input of one example. Return the count.

    A loop over each field's few entries would mispredict a branch per field.
    """
    count = 0
    for field in range(rows.size):
        start = np.int64(bounds[np.uint32(max(rows[field], 0))])
        remaining = bounds[np.uint32(rows[field] + 1)] - start
        remaining = min(remaining, entry_rows.size - VECTOR_LANES - count)  # A damaged table.
        while True:
            columns = load_partial_vector(column_indices, start, remaining)
            store_vector(entry_rows, count, add(columns, field_offsets[field]))
            store_vector(entry_values, count, load_partial_vector(values, start, remaining))
            if remaining <= VECTOR_LANES:
                break
            start, count = start + VECTOR_LANES, count + VECTOR_LANES
            remaining -= VECTOR_LANES
        count += remaining
    return count


@kernel
def _add_products(
    rows: Int32Array,
    field_offsets: Int64Array,
    bounds: Int32Array,
    column_indices: Int32Array,
    values: Float32Array,
    entry_rows: Int32Array,
    entry_values: Float32Array,
    entry_levels: _Int16Array,
    weights: _Int16Array,
    sums: _Int16Array,
) -> None:
    for i in range(rows.shape[0]):
        count = _gather_entries(
            rows[i], field_offsets, bounds, column_indices, values, entry_rows, entry_values
        )
        _quantise_values(entry_values[:count], np.float32(_INPUT_SCALE), entry_levels)
        # `multiply_high` rounds down, by a half on average.
        total = add_saturating(load_vector(sums, i * HIDDEN_UNITS, HIDDEN_UNITS), count >> 1)
        for j in range(count):
            row = load_vector(weights, entry_rows[j] * HIDDEN_UNITS, HIDDEN_UNITS)
            total = add_saturating(total, multiply_high(row, entry_levels[j]))
        store_vector(sums, i * HIDDEN_UNITS, total)


@kernel
def _add_gradients(
    rows: Int32Array,
    field_offsets: Int64Array,
    bounds: Int32Array,
    column_indices: Int32Array,
    values: Float32Array,
    entry_rows: Int32Array,
    entry_values: Float32Array,
    sum_gradients: Float32Array,
    weight_gradients: Float32Array,
) -> None:
    for i in range(rows.shape[0]):
        count = _gather_entries(
            rows[i], field_offsets, bounds, column_indices, values, entry_rows, entry_values
        )
        for first_unit in range(0, HIDDEN_UNITS, _GRADIENT_LANES):
            gradient = load_vector(sum_gradients, i * HIDDEN_UNITS + first_unit, _GRADIENT_LANES)
            for j in range(count):
                offset = entry_rows[j] * HIDDEN_UNITS + first_unit
                total = load_vector(weight_gradients, offset, _GRADIENT_LANES)
                store_vector(
                    weight_gradients, offset, multiply_add(gradient, entry_values[j], total)
                )
