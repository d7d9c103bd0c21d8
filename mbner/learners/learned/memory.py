"""k-NN under the learned metric: encode, project, search and vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mbner.learners.ivf_index import IvfIndex, Neighbours
from mbner.learners.learned.input_encoder import ExampleFeatures, InputEncoder
from mbner.learners.learned.input_layer import QuantisedWeights, SparseInputs
from mbner.learners.learned.network import DIMENSIONS, NetworkInputs, ProjectionNetwork
from mbner.learners.learned.sparse import InputBlock, compute_weight_layout, merge_blocks
from mbner.learners.learned.training import TrainingTargets, fit_network
from mbner.learners.point_memory import PointMemory
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import combine_hashes, factorize_keys


@dataclass(frozen=True, eq=False)
class LearnedMemory:
    """Stored examples, and the metric under which they are searched."""

    encoder: InputEncoder
    network: ProjectionNetwork
    points: PointMemory

    @classmethod
    def fit(
        cls,
        examples: ExampleFeatures,
        targets: TrainingTargets,
        groups: Int64Array,
        seed: int,
        in_sample_examples: ExampleFeatures | None = None,
    ) -> Self:
        """Learn the metric, and store each example encoded with its own group held out.

        `in_sample_examples` describes the same examples a second time. These are encoded with
        nothing held out and stored after `examples`. In a small training set the held-out counts
        are mostly empty, and the training examples would otherwise not be recognised.
        """
        size, class_count = targets.classes.size, targets.coarse_by_class.size
        # A set that spanned two groups would leak: the held-out counts of one group include the
        # classes of the other.
        set_ids, _ = factorize_keys(combine_hashes(examples.set_ids, groups))
        examples = examples._replace(set_ids=set_ids)
        encoder, blocks = InputEncoder.fit(examples, targets.classes, groups, class_count)
        inputs = NetworkInputs(blocks, examples.dense_vectors, examples.context_indices, set_ids)
        if in_sample_examples is not None:
            inputs = _append_view(inputs, encoder.encode_examples(in_sample_examples))
            targets = targets.select_examples(np.tile(np.arange(size), 2))
        network = fit_network(inputs, targets, seed)
        points = network.compute_points(network.compute_preactivations(inputs)[0])
        index = IvfIndex.fit(_normalise_points(points), seed)
        return cls(
            encoder, network, PointMemory(index, targets.classes, targets.weights, class_count)
        )

    def find_neighbours(self, examples: ExampleFeatures, k: int) -> tuple[Neighbours, Float32Array]:
        """Return each example's `k` nearest neighbours, and its logits by the class prototypes."""
        preactivations, _ = self.network.compute_preactivations(self._encode_inputs(examples))
        points = self.network.compute_points(preactivations)
        neighbours = self.points.index.search(_normalise_points(points), k)
        return neighbours, self.network.compute_logits(points)

    def _encode_inputs(self, examples: ExampleFeatures) -> NetworkInputs:
        blocks = self.encoder.encode_examples(examples)
        return NetworkInputs(
            blocks, examples.dense_vectors, examples.context_indices, examples.set_ids
        )

    def compute_contributions(
        self, examples: ExampleFeatures, example_ids: Int64Array, classes: Int64Array
    ) -> Float32Array:
        """Return each input field's contribution to `classes`, with shape (example_ids, fields).

        A contribution is the field's additive term in the margin between the logit of the
        example's class and the largest other logit. The terms are additive because a ReLU network
        is linear around each example. The last field is the dense vector.
        """
        network, inputs = self.network, self._encode_inputs(examples)
        preactivations, context = network.compute_preactivations(inputs)
        preactivations = preactivations[example_ids]
        logits = network.compute_logits(network.compute_points(preactivations))
        logits[np.arange(example_ids.size), classes] = -np.inf
        directions = network.prototypes[:, classes] - network.prototypes[:, logits.argmax(axis=1)]
        gradients = (network.projection @ directions).T * (preactivations > 0)
        dense_terms = inputs.dense_vectors[example_ids] @ network.dense_weights
        input_weights, context_weights = network.quantised_weights
        return np.hstack(
            [
                _attribute_to_fields(inputs.blocks, input_weights, example_ids, gradients),
                _attribute_to_fields(context, context_weights, example_ids, gradients),
                (dense_terms * gradients).sum(axis=1, keepdims=True),
            ]
        )

    def to_state(self) -> State:
        """Return the states of the input encoder, the network and the stored points."""
        return {
            "inputs": self.encoder.to_state(),
            "network": self.network.to_state(),
            "points": self.points.to_state(),
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the memory from its state, validating shapes and index ranges."""
        return cls(
            InputEncoder.from_state(stored.get_child("inputs"), class_count),
            ProjectionNetwork.from_state(stored.get_child("network"), class_count),
            PointMemory.from_state(stored.get_child("points"), class_count, DIMENSIONS),
        )


def _append_view(inputs: NetworkInputs, blocks: Sequence[InputBlock]) -> NetworkInputs:
    """Return the examples of `inputs`, followed by the same examples as `blocks` encode them."""
    size, context_indices = inputs.set_ids.size, inputs.context_indices
    # The index that stands for a missing example doubles with the number of examples.
    first_half = context_indices + size * (context_indices == size)
    return NetworkInputs(
        [
            first.append_examples(second)
            for first, second in zip(inputs.blocks, blocks, strict=True)
        ],
        np.tile(inputs.dense_vectors, (2, 1)),
        np.vstack([first_half, context_indices + size]),
        np.append(inputs.set_ids, inputs.set_ids + size),
    )


def _normalise_points(points: Float32Array) -> Float32Array:
    """Map `points` into the unit ball. Confident examples end up close together at its surface."""
    return points / np.sqrt((points * points).sum(axis=1, keepdims=True) + 1)


def _attribute_to_fields(
    blocks: Sequence[InputBlock],
    weights: QuantisedWeights,
    example_ids: Int64Array,
    gradients: Float32Array,
) -> Float32Array:
    """Return the dot product of `gradients` with each field's term in the preactivations."""
    rows, table = merge_blocks(blocks)
    field_offsets, _ = compute_weight_layout(blocks)
    contributions = np.empty((example_ids.size, field_offsets.size), np.float32)
    for field in range(field_offsets.size):
        field_rows = rows[example_ids, field][:, None].copy()
        sums = weights.multiply_inputs(SparseInputs(field_rows, field_offsets[field:], table))
        contributions[:, field] = (sums * gradients).sum(axis=1)
    return contributions
