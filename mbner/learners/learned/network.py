"""The projection network that defines the learned metric.

It runs in two passes. The first projects an example from its own inputs, and predicts class
probabilities from the distances to the class prototypes. The second adds the probabilities of the
surrounding examples and of the example's set to the hidden layer, and projects it again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mbner.errors import ModelError
from mbner.learners.alignment import allocate_aligned
from mbner.learners.layers import apply_dense_layer
from mbner.learners.learned.input_layer import HIDDEN_UNITS, QuantisedWeights
from mbner.learners.learned.profiles import apply_power_transform
from mbner.learners.learned.sparse import InputBlock, compute_leave_one_out_means
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.kernels import kernel

DIMENSIONS = 16
"""The number of coordinates of a projected point."""

_CONTEXT_FIELD_COUNT = 5  # Four surrounding examples, and the set.
_MIN_RELATIVE_LOGIT = -5
_STORED_KEYS = (
    "input",
    "dense",
    "context",
    "hidden_bias",
    "projection",
    "prototypes",
    "class_bias",
)


class NetworkInputs(NamedTuple):
    """The encoded inputs of some examples. `ExampleFeatures` documents the last three fields."""

    blocks: Sequence[InputBlock]
    dense_vectors: Float32Array
    context_indices: Int64Array
    set_ids: Int64Array


@dataclass(frozen=True, eq=False)
class ProjectionNetwork:
    """A network with one hidden ReLU layer that maps inputs to points. All arrays are float32.

    Attributes
    ----------
    input_weights : ndarray, shape (inputs, HIDDEN_UNITS)
        The weights of an example's own inputs.
    dense_weights : ndarray, shape (dense dimensions, HIDDEN_UNITS)
        The weights of its dense vector.
    context_weights : ndarray, shape (5 * classes, HIDDEN_UNITS)
        The weights of the first pass's probabilities.
    hidden_bias : ndarray, shape (HIDDEN_UNITS,)
    projection : ndarray, shape (HIDDEN_UNITS, DIMENSIONS)
    prototypes, class_bias : ndarray, shapes (DIMENSIONS, classes) and (classes,)
        The logits are ``points @ prototypes + class_bias``. Up to a term that all classes share,
        a logit is the class's log prior minus half the squared distance to its prototype.
    """

    input_weights: Float32Array
    dense_weights: Float32Array
    context_weights: Float32Array
    hidden_bias: Float32Array
    projection: Float32Array
    prototypes: Float32Array
    class_bias: Float32Array

    @staticmethod
    def get_shapes(input_count: int, dense_count: int, class_count: int) -> list[tuple[int, ...]]:
        """Return the shape of each array, in the order of the attributes."""
        return [
            (input_count, HIDDEN_UNITS),
            (dense_count, HIDDEN_UNITS),
            (_CONTEXT_FIELD_COUNT * class_count, HIDDEN_UNITS),
            (HIDDEN_UNITS,),
            (HIDDEN_UNITS, DIMENSIONS),
            (DIMENSIONS, class_count),
            (class_count,),
        ]

    @cached_property
    def quantised_weights(self) -> tuple[QuantisedWeights, QuantisedWeights]:
        """`input_weights` and `context_weights` as the two passes use them, once trained."""
        first, second = map(
            QuantisedWeights.from_floats, (self.input_weights, self.context_weights)
        )
        return first, second

    def compute_preactivations(
        self, inputs: NetworkInputs
    ) -> tuple[Float32Array, list[InputBlock]]:
        """Run both passes. Return the hidden layer before ReLU, and the second pass's inputs."""
        if inputs.dense_vectors.shape[1] != len(self.dense_weights):
            raise ModelError("This model is damaged: its weights do not fit its encoder's vectors.")
        input_weights, context_weights = self.quantised_weights
        preactivations = input_weights.multiply_blocks(inputs.blocks)
        preactivations += self.hidden_bias
        if self.dense_weights.size:
            preactivations += apply_dense_layer(inputs.dense_vectors, self.dense_weights)
        logits = self.compute_logits(self.compute_points(preactivations))
        probabilities = _compute_truncated_softmax(logits)
        context = build_context_blocks(probabilities, inputs.context_indices, inputs.set_ids)
        preactivations += context_weights.multiply_blocks(context)
        return preactivations, context

    def compute_points(self, preactivations: Float32Array) -> Float32Array:
        """Apply ReLU and the projection to each row of `preactivations`."""
        return apply_dense_layer(preactivations, self.projection, rectify_inputs=True)

    def compute_logits(self, points: Float32Array) -> Float32Array:
        """Return each point's logit for each class."""
        return apply_dense_layer(points, self.prototypes, self.class_bias)

    def to_state(self) -> State:
        """Return the weight arrays."""
        return {
            key: getattr(self, field.name)
            for key, field in zip(_STORED_KEYS, fields(self), strict=True)
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the network from aligned copies of its stored arrays, validating their shapes."""
        input_count, dense_count = (
            len(stored.get_weights(key, (None, HIDDEN_UNITS))) for key in _STORED_KEYS[:2]
        )
        arrays = []
        for key, shape in zip(
            _STORED_KEYS, cls.get_shapes(input_count, dense_count, class_count), strict=True
        ):
            weights = stored.get_weights(key, shape)
            arrays.append(allocate_aligned(*shape))
            arrays[-1][:] = weights
        return cls(*arrays)


def build_context_blocks(
    probabilities: Float32Array, context_indices: Int64Array, set_ids: Int64Array
) -> list[InputBlock]:
    """Return the second pass's inputs. A missing context example has class 0 with probability 1."""
    padded = np.zeros((len(probabilities) + 1, probabilities.shape[1]), np.float32)
    padded[:-1] = apply_power_transform(probabilities)
    padded[-1, 0] = 1
    set_means = compute_leave_one_out_means(probabilities, set_ids).clip(0)
    return [
        InputBlock.from_dense(padded, context_indices),
        InputBlock.from_dense(apply_power_transform(set_means)),
    ]


@kernel
def _compute_truncated_softmax(logits: Float32Array) -> Float32Array:
    """Return the softmax of each row.

    Classes far below the maximum get probability 0, which saves most of the exponentials.
    """
    probabilities = np.zeros(logits.shape, np.float32)
    for i in range(logits.shape[0]):
        best = np.float32(-np.inf)
        for c in range(logits.shape[1]):
            best = max(best, logits[i, c])
        total = np.float32(0)
        for c in range(logits.shape[1]):
            if logits[i, c] - best > _MIN_RELATIVE_LOGIT:
                probabilities[i, c] = np.exp(logits[i, c] - best)
                total += probabilities[i, c]
        for c in range(logits.shape[1]):
            probabilities[i, c] *= np.float32(1) / total
    return probabilities
