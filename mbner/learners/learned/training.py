"""Training of the projection network, so that examples lie near the prototype of their class.

This is neighbourhood components analysis with one proxy per class in place of the stored
examples, which makes the cost of a step linear, not quadratic, in the minibatch size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbner.learners.adam import AdamW
from mbner.learners.layers import compute_cross_entropy_gradient
from mbner.learners.learned.input_layer import QuantisedWeights, SparseInputs, add_gradients
from mbner.learners.learned.network import NetworkInputs, ProjectionNetwork, build_context_blocks
from mbner.learners.learned.sparse import InputBlock, compute_weight_layout, merge_blocks
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array
from mbner.utils.progress import track_progress

MINIBATCH_SIZE = 256
MIN_EPOCHS = 8
MIN_STEPS = 400
LEARNING_RATE = 0.005
WARM_UP_STEPS = 20
WEIGHT_DECAY = 0.05
ADAM_EPSILON = 1e-6
DROPOUT = 0.33
INITIAL_WEIGHT_STD = 0.1
# Dense vectors can fit any labels, so they need fewer steps and a strong weight decay.
MIN_DENSE_STEPS = 130
DENSE_DECAY_EPOCHS = 2.0
"""The number of epochs in which the weight decay alone would shrink a weight by a factor of e."""
MAX_WEIGHT_DECAY = 10.0
DENSE_DROPOUT = 0.3
INITIAL_DENSE_WEIGHT_STD = 0.02


class TrainingTargets(NamedTuple):
    """The class and the weight of each example, and the grouping of classes into coarse ones.

    The loss is the cross-entropy of the coarse class, plus `fine_weight` times that of the class
    given its coarse class. A `fine_weight` of 1 gives the ordinary cross-entropy.
    """

    classes: Int64Array
    weights: Float32Array
    coarse_by_class: Int64Array
    fine_weight: float

    def select_examples(self, example_ids: Int64Array) -> "TrainingTargets":
        """Return the targets of `example_ids`."""
        return self._replace(classes=self.classes[example_ids], weights=self.weights[example_ids])


class _MinibatchSampler:
    """Merged input blocks, from which minibatches are taken with inverted dropout of fields."""

    def __init__(self, blocks: Sequence[InputBlock]) -> None:
        self._field_offsets, self.input_count = compute_weight_layout(blocks)
        self._rows, table = merge_blocks(blocks)
        self._table = table._replace(values=table.values / np.float32(1 - DROPOUT))

    def sample_minibatch(self, example_ids: Int64Array, rng: np.random.Generator) -> SparseInputs:
        """Return the inputs of `example_ids`, with each field dropped with probability DROPOUT."""
        rows = self._rows.take(example_ids, axis=0)
        is_dropped = _draw_dropout_mask(rows.shape, DROPOUT, rng)
        rows |= -is_dropped.view(np.int8)  # Dropped rows become -1.
        return SparseInputs(rows, self._field_offsets, self._table)


def _draw_dropout_mask(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> BoolArray:
    size = shape[0] * shape[1]
    random_bytes = rng.bit_generator.random_raw(-(-size // 8)).view(np.uint8)
    return random_bytes[:size].reshape(shape) < int(256 * rate)


def fit_network(inputs: NetworkInputs, targets: TrainingTargets, seed: int) -> ProjectionNetwork:
    """Train both passes jointly with AdamW, with linear warm-up and decay of the learning rate.

    The second pass reads the probabilities that the first pass computed, under dropout, in an
    earlier epoch. They need no extra computation, and their error rate is close to that on new
    text.
    """
    rng = np.random.default_rng(seed)
    example_count, dense_count = inputs.dense_vectors.shape
    class_count = targets.coarse_by_class.size
    samplers = [_MinibatchSampler(inputs.blocks)]
    shapes = ProjectionNetwork.get_shapes(samplers[0].input_count, dense_count, class_count)
    steps_per_epoch = max(example_count // MINIBATCH_SIZE, 1)
    min_steps, weight_decay = MIN_STEPS, WEIGHT_DECAY
    if dense_count:
        min_steps = MIN_DENSE_STEPS
        weight_decay = min(
            1 / (LEARNING_RATE * DENSE_DECAY_EPOCHS * steps_per_epoch), MAX_WEIGHT_DECAY
        )
    optimiser = AdamW(shapes, epsilon=ADAM_EPSILON, weight_decay=weight_decay)
    network = ProjectionNetwork(*optimiser.parameters)
    gradients = ProjectionNetwork(*optimiser.gradients)
    network.input_weights[:] = rng.normal(0, INITIAL_WEIGHT_STD, network.input_weights.shape)
    network.dense_weights[:] = rng.normal(0, INITIAL_DENSE_WEIGHT_STD, network.dense_weights.shape)
    for matrix in (network.projection, network.prototypes):
        matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)

    epoch_count = max(MIN_EPOCHS, -(-min_steps // steps_per_epoch))
    context_refresh_epochs = epoch_count // MIN_EPOCHS
    probabilities = np.zeros((example_count, class_count), np.float32)
    for epoch in track_progress(range(epoch_count), "Learning the metric", epoch_count):
        if epoch and (epoch - 1) % context_refresh_epochs == 0:
            context = build_context_blocks(probabilities, inputs.context_indices, inputs.set_ids)
            samplers[1:] = [_MinibatchSampler(context)]
        for example_ids in np.array_split(rng.permutation(example_count), steps_per_epoch):
            minibatch = [sampler.sample_minibatch(example_ids, rng) for sampler in samplers]
            vectors = inputs.dense_vectors.take(example_ids, axis=0)
            if dense_count:
                vectors *= ~_draw_dropout_mask(vectors.shape, DENSE_DROPOUT, rng)
                vectors /= 1 - DENSE_DROPOUT
            probabilities[example_ids] = _compute_gradients(
                network, gradients, minibatch, vectors, targets.select_examples(example_ids)
            )
            step = optimiser.step_count + 1
            warm_up = min(step / WARM_UP_STEPS, 1)
            decay = 1 - step / (epoch_count * steps_per_epoch + 1)
            optimiser.update_parameters(LEARNING_RATE * warm_up * decay)
    return network


def _compute_gradients(
    network: ProjectionNetwork,
    gradients: ProjectionNetwork,
    inputs: Sequence[SparseInputs],
    vectors: Float32Array,
    targets: TrainingTargets,
) -> Float32Array:
    """Backpropagate the mean cross-entropy of both passes into `gradients`, which must be 0.

    `inputs` has the examples' own inputs and, after the first epoch, their context. Returns the
    first pass's class probabilities.
    """
    size, has_context = len(vectors), len(inputs) > 1
    first_pass = QuantisedWeights.from_floats(network.input_weights).multiply_inputs(inputs[0])
    first_pass += network.hidden_bias
    if vectors.size:
        first_pass += vectors @ network.dense_weights
    preactivations = np.concatenate([first_pass, first_pass])
    if has_context:
        context_weights = QuantisedWeights.from_floats(network.context_weights)
        preactivations[size:] += context_weights.multiply_inputs(inputs[1])
    # From here on, the first `size` rows are the first pass and the rest are the second.
    hidden = np.maximum(preactivations, 0, out=preactivations)
    points = hidden @ network.projection
    logits = (network.prototypes.T @ points.T).T + network.class_bias

    logit_gradients, probabilities = _compute_loss_gradient(
        logits, targets.select_examples(np.tile(np.arange(size), 2))
    )
    logit_gradients /= targets.weights.sum()
    gradients.prototypes[:] = points.T @ logit_gradients
    gradients.class_bias[:] = logit_gradients.sum(axis=0)
    point_gradients = logit_gradients @ network.prototypes.T
    gradients.projection[:] = hidden.T @ point_gradients
    hidden_gradients = point_gradients @ network.projection.T
    hidden_gradients *= hidden > 0
    if has_context:
        add_gradients(inputs[1], hidden_gradients[size:], gradients.context_weights)
    hidden_gradients = hidden_gradients[:size] + hidden_gradients[size:]
    gradients.hidden_bias[:] = hidden_gradients.sum(axis=0)
    gradients.dense_weights[:] = vectors.T @ hidden_gradients
    add_gradients(inputs[0], hidden_gradients, gradients.input_weights)
    return probabilities[:size]


def _compute_loss_gradient(
    logits: Float32Array, targets: TrainingTargets
) -> tuple[Float32Array, Float32Array]:
    """Return the gradient of the weighted loss with respect to `logits`, and the softmax."""
    classes, coarse_by_class = targets.classes, targets.coarse_by_class
    gradient, probabilities = compute_cross_entropy_gradient(logits, classes)
    conditionals = probabilities * (coarse_by_class[:, None] == coarse_by_class[classes]).T
    conditionals /= conditionals.sum(axis=1, keepdims=True)
    gradient = targets.fine_weight * gradient + (1 - targets.fine_weight) * (
        probabilities - conditionals
    )
    gradient *= targets.weights[:, None]
    return gradient, probabilities
