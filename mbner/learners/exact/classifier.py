"""The exact learner as a scikit-learn estimator."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mbner.errors import InputWarning, UsageError
from mbner.learners.exact.encoding import encode_numbers
from mbner.learners.exact.features import resolve_metrics
from mbner.learners.exact.memory import ExactMemory
from mbner.learners.exact.votes import Decision
from mbner.settings import FEATURE_METRICS, resolve_choice

_QUERIES_PER_BATCH = 1 << 15  # Bounds the memory used by the votes.


class MemoryClassifier(ClassifierMixin, BaseEstimator):
    """A k-nearest-neighbour classifier for tables of symbols or numbers: IB1, as in TiMBL.

    Every column holds symbols unless its metric is "numeric". Missing values share a symbol.
    No result depends on `n_jobs` or on the order of the queries.

    Parameters
    ----------
    k : int, default=1
        The number of nearest *distinct distances* at which all training rows vote. After a tie,
        k + 1 distances vote. If that also ties, the tied class that is most frequent in training
        wins, then the one seen first. At k = 1, rows identical to the query decide alone.
    metric : {"overlap", "mvdm", "numeric"}, or a list of one per column, default="overlap"
        The distance between two different values. "overlap": 1. "mvdm": half the L1 distance
        between their class distributions. "numeric": their difference divided by the training
        range. An unseen symbol, or a non-numeric value, is at distance 1. A list may also contain
        "ignore".
    feature_metrics : dict, optional
        Overrides for `metric`, by column index or column name. A "numeric" column that is
        constant or not entirely numeric falls back to `metric`, or to overlap.
    weighting : str or array-like of shape (n_features,), default="gain_ratio"
        "gain_ratio", "information_gain", "chi_squared", "shared_variance", "none", or weights.
    votes : {"majority", "inverse_distance", "inverse_linear", "exponential"}, default="majority"
        How the weight of a row's vote decreases with its distance d.
    decay, power : float, default=1.0
        The exponential weight is ``exp(-decay * d ** power)``.
    mvdm_threshold : int, default=1
        Under MVDM, a value with a lower frequency is at distance 1 from any other.
    n_jobs : int, optional
        The number of search threads; by default one per core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    feature_weights_ : ndarray of shape (n_features,)
        0 for a column that is ignored.
    metrics_ : list of str
        The metric of each column.

    Examples
    --------
    >>> rows = [["in", "Paris"], ["in", "Rome"], ["Mr", "Paris"], ["Mr", "Jones"]]
    >>> model = MemoryClassifier(metric="mvdm").fit(rows, ["LOC", "LOC", "PER", "PER"])
    >>> model.predict([["Mr", "Varnok"], ["in", "Orrin"]]).tolist()
    ['PER', 'LOC']
    """

    def __init__(
        self,
        k: int = 1,
        metric: str | Sequence[str] = "overlap",
        *,
        feature_metrics: Mapping[int | str, str] | None = None,
        weighting: str | Sequence[float] = "gain_ratio",
        votes: str = "majority",
        decay: float = 1.0,
        power: float = 1.0,
        mvdm_threshold: int = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.metric = metric
        self.feature_metrics = feature_metrics
        self.weighting = weighting
        self.votes = votes
        self.decay = decay
        self.power = power
        self.mvdm_threshold = mvdm_threshold
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Store the rows `X`, of shape (n_samples, n_features), with their classes `y`."""
        X, y = validate_data(self, _to_table(X), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        self.metrics_ = self._resolve_column_metrics(X)
        self._vocabularies = [
            pd.Index(pd.unique(column), dtype=column.dtype)
            if metric in ("overlap", "mvdm")
            else None
            for column, metric in zip(map(_to_symbols, X.T), self.metrics_, strict=True)
        ]
        self._memory = ExactMemory.fit(
            self._encode_rows(X),
            classes,
            metric=self.metrics_,
            weighting=self.weighting,
            mvdm_threshold=self.mvdm_threshold,
        )
        self.feature_weights_ = self._memory.weights
        # Classify one row, so that invalid voting parameters fail here and not in `predict`.
        next(self._classify_batches(self._encode_rows(X[:1])))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each row of `X`."""
        decisions = self._classify_batches(self._prepare_queries(X))
        return self.classes_[np.concatenate([decision.classes for decision in decisions])]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the votes, of shape (n_queries, n_classes)."""
        decisions = self._classify_batches(self._prepare_queries(X))
        return np.concatenate([decision.probabilities for decision in decisions])

    def kneighbors(
        self, X: Any, k: int | None = None, return_distance: bool = True
    ) -> tuple[list[np.ndarray], list[np.ndarray]] | list[np.ndarray]:
        """Find the training rows at the `k` nearest distinct distances, nearest first.

        Returns
        -------
        distances, indices : lists of one array per query
            The arrays differ in length where distances tie. If `return_distance` is false, only
            `indices` is returned.
        """
        queries = self._prepare_queries(X)
        results = self._memory.find_neighbours(
            queries, self.k if k is None else k, jobs=self.n_jobs
        )
        indices = [result.rows for result in results]
        return ([result.distances for result in results], indices) if return_distance else indices

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _resolve_column_metrics(self, X: np.ndarray) -> list[str]:
        """Return each column's metric, after `feature_metrics` and the numeric fallback."""
        column_count = X.shape[1]
        metrics = resolve_metrics(self.metric, column_count)
        fallbacks = ["mvdm" if metric == "mvdm" else "overlap" for metric in metrics]
        names = list(getattr(self, "feature_names_in_", ()))
        for key, metric in (self.feature_metrics or {}).items():
            column = names.index(key) if key in names else key
            if not isinstance(column, int | np.integer) or not 0 <= column < column_count:
                raise UsageError(
                    "Each key of `feature_metrics` must be a column name or an index between 0 "
                    f"and {column_count - 1}, got {key!r}."
                )
            metrics[column] = resolve_choice("metric", metric, FEATURE_METRICS)
        for column in (i for i in range(column_count) if metrics[i] == "numeric"):
            numbers = _to_numbers(X[:, column])
            if not np.isfinite(numbers).all():
                metrics[column] = fallbacks[column]
                warnings.warn(
                    f"Column {column} is compared by {metrics[column]}, since row "
                    f"{np.isfinite(numbers).argmin()} has no finite number in it.",
                    InputWarning,
                    stacklevel=3,
                )
            elif numbers.min() == numbers.max():
                metrics[column] = fallbacks[column]
        return metrics

    def _prepare_queries(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, _to_table(X), dtype=None, ensure_all_finite=False, reset=False)
        return self._encode_rows(X)

    def _encode_rows(self, X: np.ndarray) -> np.ndarray:
        rows = np.zeros(X.shape, np.int64, order="F")
        for i, (metric, symbols) in enumerate(zip(self.metrics_, self._vocabularies, strict=True)):
            if symbols is not None:
                rows[:, i] = _lookup_codes(symbols, X[:, i])
                unmatched = np.flatnonzero(rows[:, i] < 0)  # Includes all missing values.
                if unmatched.size:
                    rows[unmatched, i] = _lookup_codes(symbols, _to_symbols(X[unmatched, i]))
            elif metric == "numeric":
                rows[:, i] = encode_numbers(_to_numbers(X[:, i]))
        return rows

    def _classify_batches(self, queries: np.ndarray) -> Iterator[Decision]:
        for start in range(0, len(queries), _QUERIES_PER_BATCH):
            batch = queries[start : start + _QUERIES_PER_BATCH]
            yield self._memory.classify_queries(
                batch, self.k, self.votes, self.decay, self.power, jobs=self.n_jobs
            )


def _to_table(X: Any) -> Any:
    """Preserve the type of each cell: NumPy would coerce mixed strings and numbers to strings."""
    if isinstance(X, pd.DataFrame) and X.dtypes.nunique() > 1:
        return X.astype(object)
    return np.array(X, dtype=object) if isinstance(X, list | tuple) else X


def _to_symbols(column: np.ndarray) -> np.ndarray:
    """Return a column that pandas can hash, with one symbol for every kind of missing value."""
    if column.dtype.kind in "iu":
        return column
    symbols = column.astype(object)
    symbols[pd.isna(column)] = None
    return symbols


def _lookup_codes(symbols: pd.Index, column: np.ndarray) -> np.ndarray:
    """Return the index in `symbols` of each value of `column`, or -1."""
    dtype = column.dtype if column.dtype.kind in "iu" else object
    return symbols.get_indexer(pd.Index(column.astype(dtype, copy=False), dtype=dtype, copy=False))


def _to_numbers(column: np.ndarray) -> np.ndarray:
    """Return `column` as float64, with NaN for non-numeric values."""
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return pd.to_numeric(column.astype(object), errors="coerce").astype(np.float64)
