"""k-NN under a linear metric, for classes with few examples.

An example's point is its ridge-regression score for each class, followed by its coordinates on the
principal axes of the features. The scores decide the vote. The axes make the voters resemble the
query in their other features too. With a few dozen examples per class, the squared loss is about
two points more accurate than the logistic loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mbner.errors import ModelError
from mbner.learners.ivf_index import IvfIndex
from mbner.learners.layers import apply_dense_layer
from mbner.learners.point_memory import PointMemory
from mbner.learners.ridge import DesignMatrix, find_principal_axes, fit_ridge
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array, concatenate_ranges
from mbner.utils.hashing import HashIndex, factorize_keys
from mbner.utils.kernels import kernel
from mbner.utils.simd import VECTOR_LANES, load_vector, multiply_add, store_vector

RIDGE_PENALTY = 0.8
AXIS_SCALE = 0.25

_MIN_AXES = 8


class SparseField(NamedTuple):
    """Bags of hashed values. Example i has the keys ``keys[key_ids[starts[i]:ends[i]]]``.

    Each bag is a vector with the given `squared_norm`. No two fields may share a hash.
    """

    keys: Int64Array
    key_ids: Int64Array
    starts: Int64Array
    ends: Int64Array
    squared_norm: float


class LinearFeatures(NamedTuple):
    """The features of n examples: sparse fields, and `dense` of shape (n, columns)."""

    fields: Sequence[SparseField]
    dense: Float32Array


@dataclass(frozen=True, eq=False)
class LinearMemory:
    """Stored examples, and the projection from features to points.

    `weights` has a row for each key of `vocabulary`, and then one for each dense column.
    """

    vocabulary: HashIndex
    weights: Float32Array
    bias: Float32Array
    points: PointMemory

    @classmethod
    def fit(
        cls,
        features: LinearFeatures,
        classes: Int64Array,
        example_weights: Float32Array,
        class_count: int,
        seed: int,
    ) -> Self:
        """Fit the projection, and store every example."""
        keys, matrix = _build_design_matrix(features)
        targets = np.eye(class_count, dtype=np.float32)[classes]
        priors = np.average(targets, 0, example_weights)
        axis_count = _count_dimensions(class_count) - class_count
        class_weights = fit_ridge(matrix, targets - priors, example_weights, RIDGE_PENALTY)
        weights = np.hstack(
            [class_weights, AXIS_SCALE * find_principal_axes(matrix, axis_count, seed)]
        )
        bias = np.append(priors, np.zeros(axis_count, np.float32))
        index = IvfIndex.fit(matrix.multiply(weights) + bias, seed)
        return cls(
            HashIndex(keys),
            weights,
            bias,
            PointMemory(index, classes, example_weights, class_count),
        )

    def compute_points(self, features: LinearFeatures) -> Float32Array:
        """Project the examples. The first columns are the class scores, which sum to 1."""
        dense_weights = self.weights[len(self.vocabulary) :]
        if len(dense_weights) != features.dense.shape[1]:
            raise ModelError(
                f"This model is damaged: it has weights for {len(dense_weights)} dense features, "
                f"not {features.dense.shape[1]}. Train it again."
            )
        points = apply_dense_layer(features.dense, dense_weights, self.bias)
        for keys, key_ids, starts, ends, squared_norm in features.fields:
            rows = self.vocabulary.find_keys(keys).take(key_ids)
            _add_bags(rows, starts, ends, squared_norm, self.weights, points)
        return points

    def to_state(self) -> State:
        """Return the projection and the stored points for the model file."""
        return {
            "keys": self.vocabulary.keys,
            "weights": self.weights,
            "bias": self.bias,
            "points": self.points.to_state(),
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the memory from its stored arrays, validating shapes and index ranges."""
        dimensions = _count_dimensions(class_count)
        vocabulary = HashIndex(stored.get_array("keys", np.int64))
        weights = stored.get_weights("weights", (None, dimensions))
        stored.check_entry(len(weights) >= len(vocabulary), "weights")
        points = PointMemory.from_state(stored.get_child("points"), class_count, dimensions)
        return cls(vocabulary, weights, stored.get_weights("bias", (dimensions,)), points)


def _count_dimensions(class_count: int) -> int:
    return -(-(class_count + _MIN_AXES) // VECTOR_LANES) * VECTOR_LANES


def _build_design_matrix(features: LinearFeatures) -> tuple[Int64Array, DesignMatrix]:
    """Return the distinct keys, and the features as a matrix with a sparse column for each."""
    from scipy.sparse import csr_array

    example_count = len(features.dense)
    keys, rows, values = [], [], []
    for field_keys, key_ids, starts, ends, squared_norm in features.fields:
        sizes = ends - starts
        keys.append(field_keys[key_ids[concatenate_ranges(starts, ends)]])
        rows.append(np.arange(example_count).repeat(sizes))
        values.append(np.sqrt(squared_norm / sizes.clip(1)).astype(np.float32).repeat(sizes))
    all_keys = np.concatenate(keys)
    columns, first_indices = factorize_keys(all_keys)
    indices = np.concatenate(rows).astype(np.int32), columns.astype(np.int32)
    sparse = csr_array((np.concatenate(values), indices), (example_count, first_indices.size))
    return all_keys[first_indices], DesignMatrix(sparse, features.dense)


@kernel
def _add_bags(
    rows: Int64Array,
    starts: Int64Array,
    ends: Int64Array,
    squared_norm: float,
    weights: Float32Array,
    points: Float32Array,
) -> None:
    """Add the scaled `weights` of each example's `rows` to its point. Row -1 is skipped."""
    dimensions = points.shape[1]
    for i in range(points.shape[0]):
        value = np.float32(np.sqrt(squared_norm / max(ends[i] - starts[i], 1)))
        for block in range(0, dimensions, VECTOR_LANES):
            total = load_vector(points, i * dimensions + block, VECTOR_LANES)
            for j in range(starts[i], ends[i]):
                if rows[j] >= 0:
                    row = load_vector(weights, rows[j] * dimensions + block, VECTOR_LANES)
                    total = multiply_add(row, value, total)
            store_vector(points, i * dimensions + block, total)
