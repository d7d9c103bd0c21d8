import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge

from mbner.learners.logistic import apply_sigmoid, fit_logistic_regression
from mbner.learners.ridge import DesignMatrix, find_principal_axes, fit_ridge


def make_matrix(rng, row_count):
    sparse = (rng.random((row_count, 30)) < 0.1).astype(np.float32)
    dense = rng.standard_normal((row_count, 6), np.float32) * np.float32([9, 7, 1, 1, 1, 1])
    return DesignMatrix(csr_array(sparse), dense), np.hstack([sparse, dense])


@pytest.mark.parametrize("row_count", [1, 20, 300])
def test_ridge_predictions_match_scikit_learn(row_count):
    rng = np.random.default_rng(row_count)
    matrix, values = make_matrix(rng, row_count)
    targets = rng.standard_normal((row_count, 3), np.float32)
    weights = rng.uniform(0.2, 1, row_count).astype(np.float32)
    expected = Ridge(0.8, fit_intercept=False).fit(values, targets, weights).predict(values)
    predicted = matrix.multiply(fit_ridge(matrix, targets, weights, 0.8))
    np.testing.assert_allclose(predicted, expected, atol=0.03)


def test_principal_axes_span_those_of_scikit_learn():
    matrix, values = make_matrix(np.random.default_rng(0), 300)
    axes = find_principal_axes(matrix, 2, seed=0)
    projected_norms = np.linalg.norm(PCA(2).fit(values).components_ @ axes, axis=1)
    np.testing.assert_allclose(projected_norms, 1, atol=0.01)


def test_logistic_probabilities_match_scikit_learn():
    rng = np.random.default_rng(0)
    features = np.hstack([rng.standard_normal((4000, 2)), np.ones((4000, 1))]).astype(np.float32)
    is_positive = rng.random(4000) < 1 / (1 + np.exp(-features @ [2, -1, 0.5]))
    reference = LogisticRegression(C=1e4, fit_intercept=False).fit(features, is_positive)
    probabilities = apply_sigmoid(features @ fit_logistic_regression(features.T, is_positive))
    np.testing.assert_allclose(probabilities, reference.predict_proba(features)[:, 1], atol=0.02)
