"""The shared layers and optimiser, against plain references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax

from mbner.learners.adam import AdamW
from mbner.learners.layers import apply_dense_layer, apply_softmax, compute_cross_entropy_gradient


@pytest.mark.parametrize("input_count", [0, 3, 32, 101])
@pytest.mark.parametrize("output_count", [1, 4, 16, 37])
@pytest.mark.parametrize("rectify_inputs", [False, True])
def test_dense_layer_matches_numpy_for_any_batch_size(input_count, output_count, rectify_inputs):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20, input_count))
    weights, bias = rng.normal(size=(input_count, output_count)), rng.normal(size=output_count)

    def apply_layer(rows):
        return apply_dense_layer(rows, weights, bias, rectify_inputs=rectify_inputs)

    expected = (inputs.clip(0) if rectify_inputs else inputs) @ weights + bias
    assert_allclose(apply_layer(inputs), expected, atol=1e-4)
    chunks = [apply_layer(chunk) for chunk in np.split(inputs, [0, 1, 8])]
    assert_array_equal(np.vstack(chunks), apply_layer(inputs))


@pytest.mark.parametrize(("weight_shape", "bias_size"), [((4, 2), 2), ((3, 2), 1)])
def test_dense_layer_rejects_incompatible_shapes(weight_shape, bias_size):
    with pytest.raises(ValueError, match="incompatible"):
        apply_dense_layer(np.ones((5, 3)), np.ones(weight_shape), np.ones(bias_size))


@pytest.mark.parametrize("order", ["C", "F"])
def test_softmax_matches_scipy_and_preserves_its_input(order):
    logits = np.array([[1000, 999, -1000], [0, 1, 2]], np.float32, order=order)
    original = logits.copy()
    assert_allclose(apply_softmax(logits), softmax(original, axis=1), atol=1e-6)
    assert_array_equal(logits, original)


def test_cross_entropy_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    logits, direction = rng.normal(size=(2, 9, 5))
    classes = rng.integers(5, size=9)

    def compute_loss(values):
        return -log_softmax(values, axis=1)[np.arange(9), classes].sum()

    gradient, probabilities = compute_cross_entropy_gradient(logits, classes)

    slope = (compute_loss(logits + 1e-7 * direction) - compute_loss(logits)) / 1e-7
    assert (gradient * direction).sum() == pytest.approx(slope, abs=1e-4)
    assert_allclose(probabilities, softmax(logits, axis=1))


@pytest.mark.parametrize("weight_decay", [0.0, 0.3])
def test_adamw_matches_the_published_update_rule(weight_decay):
    rng = np.random.default_rng(0)
    optimiser = AdamW([(2, 3), (4,)], epsilon=1e-8, weight_decay=weight_decay)
    expected, first_moment, second_moment = np.zeros((3, 10))
    for step, learning_rate in enumerate([0.1, 0.2, 0.05, 0.01], 1):
        gradient = rng.normal(size=10)
        optimiser.gradients[0] += gradient[:6].reshape(2, 3)
        optimiser.gradients[1] += gradient[6:]
        optimiser.update_parameters(learning_rate)

        first_moment = 0.9 * first_moment + 0.1 * gradient
        second_moment = 0.99 * second_moment + 0.01 * gradient**2
        update = first_moment / (1 - 0.9**step) / np.sqrt(second_moment / (1 - 0.99**step))
        expected -= learning_rate * (update + weight_decay * expected)
        assert_allclose(np.concatenate(optimiser.parameters, axis=None), expected, atol=1e-5)
