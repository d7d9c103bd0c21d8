"""MemoryClassifier as a scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from mbner import InputWarning, MemoryClassifier, UsageError


@parametrize_with_checks([MemoryClassifier(k=3, metric="numeric")])
@pytest.mark.filterwarnings("ignore::mbner.InputWarning")
def test_passes_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_numeric_metric_is_scaled_manhattan_distance():
    rng = np.random.default_rng(0)
    rows, queries = rng.normal(size=(2000, 5)) * [1, 10, 100, 1, 1], rng.normal(size=(80, 5)) * 3
    classes = rng.integers(3, size=2000)
    model = MemoryClassifier(k=4, metric="numeric", weighting="none").fit(rows, classes)
    ranges = np.ptp(rows, axis=0)
    reference = KNeighborsClassifier(4, p=1).fit(rows / ranges, classes)
    for actual, expected in zip(
        model.kneighbors(queries), reference.kneighbors(queries / ranges), strict=True
    ):
        assert_allclose(actual, expected)


def test_supports_grid_search_and_pickle():
    rows, classes = load_iris(return_X_y=True)
    grid = {"k": [1, 5], "metric": ["overlap", "numeric"]}
    search = GridSearchCV(MemoryClassifier(), grid, cv=3).fit(rows, classes)
    assert search.best_params_["metric"] == "numeric"
    assert search.best_score_ > 0.93
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(rows), search.predict(rows))


def test_dataframe_supports_named_metrics_and_missing_values():
    frame = pd.DataFrame({"word": ["a", None, "b", "b"], "size": [1, 2, 8, 9], "id": range(4)})
    model = MemoryClassifier(feature_metrics={"size": "numeric", 2: "ignore"}, weighting="none")
    model.fit(frame, list("xyzz"))
    assert model.metrics_ == ["overlap", "numeric", "ignore"]
    queries = pd.DataFrame({"word": [np.nan, "new", "a"], "size": [1, 7, "many"], "id": 0})
    assert model.predict(queries).tolist() == ["y", "z", "x"]
    assert_allclose(
        [distances[0] for distances in model.kneighbors(queries)[0]], [1 / 8, 1 + 1 / 8, 1]
    )


@pytest.mark.parametrize(
    "convert", [list, np.array, lambda rows: np.array(rows, float), pd.DataFrame]
)
def test_symbol_of_number_is_independent_of_container_type(convert):
    rows = [[1, 5], [2, 6], [3, 6]]
    for train, test in [(convert(rows), rows), (rows, convert(rows))]:
        assert MemoryClassifier().fit(train, list("abc")).predict(test).tolist() == list("abc")


def test_kneighbors_returns_all_tied_rows():
    model = MemoryClassifier().fit([["a"], ["b"], ["b"]], ["x", "y", "y"])
    indices = model.kneighbors([["a"], ["b"], ["c"]], return_distance=False)
    assert [rows.tolist() for rows in indices] == [[0], [1, 2], [0, 1, 2]]


def test_fit_warns_about_text_in_numeric_column():
    with pytest.warns(InputWarning, match="Column 0 is compared by mvdm, since row 1"):
        MemoryClassifier(metric="mvdm", feature_metrics={0: "numeric"}).fit([[1], ["?"]], [0, 1])


@pytest.mark.parametrize(
    "options",
    [{"k": 0}, {"k": 1.5}, {"votes": "unknown"}, {"decay": -1}, {"feature_metrics": {2: "mvdm"}}],
)
def test_fit_rejects_invalid_parameters(options):
    with pytest.raises(UsageError):
        MemoryClassifier(**options).fit([["a"], ["b"]], [0, 1])
