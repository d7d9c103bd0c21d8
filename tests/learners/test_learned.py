"""The components of the learned metric, each against a plain numpy reference."""

from dataclasses import astuple, fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from mbner.learners.ivf_index import IvfIndex
from mbner.learners.learned import input_encoder, training
from mbner.learners.learned.class_counts import count_classes
from mbner.learners.learned.input_layer import HIDDEN_UNITS, QuantisedWeights, SparseInputs
from mbner.learners.learned.network import ProjectionNetwork
from mbner.learners.learned.sparse import (
    InputBlock,
    compute_leave_one_out_means,
    compute_weight_layout,
    merge_blocks,
)
from mbner.learners.logistic import fit_logistic_regression

RNGS = st.integers(0, 10**6).map(np.random.default_rng)


@given(RNGS, st.sampled_from([1.0, 0.5]))
def test_held_out_counts_exclude_the_own_group(rng, damping):
    values, classes = rng.integers(5, size=(2, 40))
    groups = np.sort(rng.integers(4, size=40))
    is_same_value, is_same_group = values[:, None] == values, groups[:, None] == groups
    run_sizes = (is_same_value & is_same_group).sum(axis=1)
    weights = np.eye(5)[classes] * run_sizes[:, None] ** (damping - 1)

    keys, totals, held_out = count_classes(values, classes, groups, 5, damping)

    assert_allclose(totals.to_dense(5)[:-1], (keys[:, None] == values) @ weights, atol=1e-5)
    expected = (is_same_value & ~is_same_group) @ weights
    assert_allclose(held_out.counts.to_dense(5)[held_out.rows], expected, atol=1e-5)


def test_logistic_regression_matches_scikit_learn():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(4, 500)).astype(np.float32)
    targets = inputs[0] - 2 * inputs[1] + rng.logistic(size=500) > 0
    reference = LogisticRegression(fit_intercept=False, tol=1e-8).fit(inputs.T, targets)
    weights = fit_logistic_regression(inputs, targets)
    assert_allclose(weights, reference.coef_[0], atol=1e-3)


@given(RNGS)
def test_leave_one_out_means_match_reference(rng):
    matrix, set_ids = rng.random((12, 3), np.float32), rng.integers(6, size=12)
    is_other_member = (set_ids[:, None] == set_ids) & ~np.eye(12, dtype=bool)
    expected = is_other_member @ matrix / (is_other_member.sum(axis=1, keepdims=True) + 0.5)
    assert_allclose(compute_leave_one_out_means(matrix, set_ids), expected, atol=1e-5)


@given(RNGS, st.sampled_from([1, 17, 900]), st.sampled_from([1, 5, 32]), st.booleans())
def test_search_of_all_cells_matches_brute_force(rng, size, k, has_ties):
    points, queries = (rng.normal(size=(n, 16)).astype(np.float32) for n in (size, 20))
    if has_ties:
        points, queries = points[rng.integers(3, size=size) % size], np.vstack([queries, points])
    distances = ((queries[:, None] - points) ** 2).sum(axis=2)

    actual = IvfIndex.fit(points, 0).search(queries, k, probe_count=10**6)

    assert_allclose(np.sort(actual.distances), np.sort(distances)[:, :k], rtol=1e-4, atol=1e-6)
    assert_allclose(np.take_along_axis(distances, actual.point_ids, 1), actual.distances, rtol=1e-4)
    assert all(len(set(row)) == min(k, size) for row in actual.point_ids)


@given(RNGS, st.sampled_from([1, 16, 17, 70]), st.sampled_from([0.1, 3.0]))
def test_quantised_product_matches_dense_product(rng, width, weight_std):
    vectors = rng.normal(0, 0.3, (6, width)) * (rng.random((6, width)) < rng.random((6, 1)) * 2)
    rows = rng.integers(-1, 6, size=(9, 3))
    weights = rng.normal(0, weight_std, (6 * width, HIDDEN_UNITS)).astype(np.float32)
    block = InputBlock.from_dense(vectors, rows, threshold=0.0)
    inputs = np.vstack([vectors, np.zeros(width)])[rows].reshape(9, -1)

    actual = QuantisedWeights.from_floats(weights).multiply_blocks([block, block])

    tolerance = 0.04 * max(np.abs(weights).max(), 1)
    assert_allclose(actual, np.hstack([inputs, inputs]) @ weights, atol=tolerance)


def test_quantised_product_saturates_instead_of_overflowing():
    weights = np.tile(np.float32([1, -1]), (50, HIDDEN_UNITS // 2))
    block = InputBlock.from_dense(np.full((1, 50), 100, np.float32))
    actual = QuantisedWeights.from_floats(weights).multiply_blocks([block])
    assert_allclose(actual, 32 * weights[:1], rtol=1e-3)


def compute_reference_loss(network, inputs, context, vectors, targets):
    """Return both passes' loss on dense inputs, and the first pass's probabilities."""
    first_pass = inputs @ network.input_weights + vectors @ network.dense_weights
    first_pass += network.hidden_bias
    classes, coarse_by_class = targets.classes, targets.coarse_by_class
    loss, probabilities = 0.0, []
    for preactivations in (first_pass, first_pass + context @ network.context_weights):
        points = preactivations.clip(0) @ network.projection
        odds = np.exp(points @ network.prototypes + network.class_bias)
        probabilities.append(odds / odds.sum(axis=1, keepdims=True))
        fine = probabilities[-1][np.arange(classes.size), classes]
        coarse = (probabilities[-1] * (coarse_by_class[classes, None] == coarse_by_class)).sum(1)
        losses = -np.log(coarse) - targets.fine_weight * np.log(fine / coarse)
        loss += np.average(losses, weights=targets.weights)
    return loss, probabilities[0]


@pytest.mark.parametrize("fine_weight", [1.0, 0.3])
def test_gradients_match_finite_differences(fine_weight):
    rng = np.random.default_rng(0)
    shapes, vectors = ProjectionNetwork.get_shapes(7, 3, 5), rng.random((9, 3), np.float32)
    targets = training.TrainingTargets(
        rng.integers(5, size=9), rng.random(9, np.float32), np.array([0, 1, 2, 1, 2]), fine_weight
    )
    network = ProjectionNetwork(*(rng.normal(0, 0.2, shape).astype(np.float32) for shape in shapes))
    gradients = ProjectionNetwork(*(np.zeros(shape, np.float32) for shape in shapes))
    matrices = [rng.random((9, n), np.float32) * (rng.random((9, n)) < 0.5) for n in (7, 25)]
    inputs = []
    for matrix in matrices:
        blocks = [InputBlock.from_dense(part, threshold=0.0) for part in np.hsplit(matrix, [3])]
        rows, table = merge_blocks(blocks)
        inputs.append(SparseInputs(rows, compute_weight_layout(blocks)[0], table))

    probabilities = training._compute_gradients(network, gradients, inputs, vectors, targets)

    reference = ProjectionNetwork(*(array.astype(np.float64) for array in astuple(network)))
    loss, expected = compute_reference_loss(reference, *matrices, vectors, targets)
    assert_allclose(probabilities, expected, atol=1e-3)
    for name in (field.name for field in fields(network)):
        direction = rng.normal(size=getattr(reference, name).shape)
        perturbed = replace(reference, **{name: getattr(reference, name) + 1e-7 * direction})
        slope = (compute_reference_loss(perturbed, *matrices, vectors, targets)[0] - loss) / 1e-7
        assert (getattr(gradients, name) * direction).sum() == pytest.approx(slope, abs=0.02)


def test_only_the_most_frequent_values_are_one_hot_encoded(monkeypatch):
    values = np.repeat([9, 2, 7, 4], [50, 30, 40, 29])
    assert input_encoder.select_frequent_values(values).tolist() == [2, 7, 9]
    monkeypatch.setattr(input_encoder, "MAX_ONE_HOT_VALUES", 2)
    assert input_encoder.select_frequent_values(values).tolist() == [7, 9]
