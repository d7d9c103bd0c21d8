"""The feature space of the exact learner: the metric, weight and values of each feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mbner.errors import UsageError
from mbner.learners.exact.axes import ProjectionAxes, build_axes
from mbner.learners.exact.distance import DistanceTables
from mbner.learners.exact.values import ValueTable
from mbner.learners.exact.weights import bin_numeric_values, compute_feature_weight
from mbner.settings import FEATURE_METRICS, WEIGHTINGS, resolve_choice
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import compute_bounds
from mbner.utils.hashing import factorize_keys
from mbner.utils.parallel import map_on_threads

_MAX_WEIGHT = 1e100  # Prevents distances from overflowing.
_MAX_SINGLE_THREAD_ROWS = 4096  # Up to this size, threads do not speed up encoding.


@dataclass(frozen=True)
class FeatureSpace:
    """The features that are not ignored, in the order in which their distances are summed.

    That order is TiMBL's, since rounding determines which distances are equal.

    Attributes
    ----------
    column_count : int
        The number of columns in an input row, including ignored ones.
    columns, metrics, weights, tables
        The input column, metric, weight and value table of each feature.
    mvdm_threshold : int
        Under MVDM, a value with a lower frequency is at distance 1 from any other.
    class_order : ndarray of shape (classes,)
        The rank of each class by first appearance. `tables` use these ranks as class ids.
    """

    column_count: int
    columns: np.ndarray
    metrics: Sequence[str]
    weights: np.ndarray
    tables: Sequence[ValueTable]
    mvdm_threshold: int
    class_order: np.ndarray

    @property
    def _bound_scale(self) -> float:
        return float(self.weights.max()) or 1.0

    @property
    def _is_numeric(self) -> np.ndarray:
        return np.array(self.metrics) == "numeric"

    def build_projection_axes(self) -> ProjectionAxes:
        """Return the axes on which the search computes lower bounds."""
        rare_class = len(self.class_order)
        tables = [
            table.isolate_rare_values(self.mvdm_threshold, rare_class) for table in self.tables
        ]
        return build_axes(tables, self.metrics, self.weights / self._bound_scale, rare_class + 1)

    def build_distance_tables(self) -> DistanceTables:
        """Return the flat arrays from which the search computes distances."""
        tables = self.tables
        numbers = [
            table.numbers if metric == "numeric" else np.zeros(len(table))
            for table, metric in zip(tables, self.metrics, strict=True)
        ]
        cells_per_value = np.concatenate([np.bincount(table.cell_values) for table in tables])
        return DistanceTables(
            metric_ids=np.array([FEATURE_METRICS.index(name) for name in self.metrics], np.int8),
            weights=self.weights.copy(),
            numeric_columns=np.where(self._is_numeric, np.cumsum(self._is_numeric) - 1, -1),
            minima=np.array([column.min() for column in numbers]),
            ranges=np.array([np.ptp(column) for column in numbers]),
            value_bounds=compute_bounds([len(table) for table in tables]),
            numbers=np.concatenate(numbers),
            is_rare=np.concatenate([table.frequencies for table in tables]) < self.mvdm_threshold,
            cell_bounds=compute_bounds(cells_per_value),
            cell_classes=np.concatenate([table.cell_classes for table in tables]).astype(np.int32),
            cell_probabilities=np.concatenate([table.probabilities for table in tables]),
            bound_scale=self._bound_scale,
        )

    def encode_rows(self, rows: np.ndarray, jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the value codes of `rows` (-1 if unseen), and their numeric columns as floats."""
        codes = np.empty((len(self.tables), len(rows)), np.int32)

        def encode_feature(feature: int) -> None:
            codes[feature] = self.tables[feature].index.find_keys(rows[:, self.columns[feature]])

        jobs = jobs if len(rows) > _MAX_SINGLE_THREAD_ROWS else 1
        list(map_on_threads(encode_feature, range(len(codes)), jobs))
        numbers = np.ascontiguousarray(rows[:, self.columns[self._is_numeric]]).view(np.float64)
        return np.ascontiguousarray(codes.T), numbers

    def scatter_to_columns(self, values: np.ndarray) -> np.ndarray:
        """Reorder the last axis of `values` from features to input columns; 0 where ignored."""
        scattered = np.zeros((*values.shape[:-1], self.column_count))
        scattered[..., self.columns] = values
        return scattered

    def to_state(self) -> State:
        """Return the arrays and JSON values to store in a model file."""
        return {
            "columns": self.columns,
            "metrics": list(self.metrics),
            "weights": self.weights,
            "tables": {str(i): table.to_state() for i, table in enumerate(self.tables)},
            "mvdm_threshold": self.mvdm_threshold,
            "class_order": self.class_order,
        }

    @classmethod
    def from_state(cls, stored: StateReader, column_count: int, class_count: int) -> Self:
        """Build the feature space from its stored arrays, validating shapes and index ranges."""
        metrics, threshold = stored.get_strings("metrics"), stored.get_value("mvdm_threshold", int)
        stored.check_entry(
            bool(metrics) and set(metrics) <= {"overlap", "mvdm", "numeric"}, "metrics"
        )
        stored.check_entry(0 < threshold < 2**63, "mvdm_threshold")
        columns = stored.get_array("columns", np.int64, (len(metrics),), below=column_count)
        weights = stored.get_array("weights", np.float64, columns.shape)
        stored.check_entry(((weights >= 0) & (weights <= _MAX_WEIGHT)).all(), "weights")
        class_order = stored.get_array("class_order", np.int64, (class_count,), below=class_count)
        children = (stored.get_child("tables").get_child(str(i)) for i in range(len(metrics)))
        tables = [ValueTable.from_state(child, class_count) for child in children]
        for table, metric in zip(tables, metrics, strict=True):
            stored.check_entry(metric != "numeric" or _has_numeric_range(table), "metrics")
        return cls(column_count, columns, metrics, weights, tables, threshold, class_order)


def _has_numeric_range(table: ValueTable) -> bool:
    """Return whether the values of `table`, as numbers, span a positive, finite range."""
    with np.errstate(all="ignore"):
        return bool(0 < np.ptp(table.numbers) < np.inf)


def resolve_metrics(metric: str | Sequence[str], column_count: int) -> list[str]:
    """Validate `metric`, one name or one per column, and return the metric of each column."""
    metrics = [metric] * column_count if np.ndim(metric) == 0 else list(metric)
    metrics = [resolve_choice("metric", name, FEATURE_METRICS) for name in metrics]
    if len(metrics) != column_count:
        raise UsageError(
            f"`metric` must have one entry per feature, got {len(metrics)} metrics for "
            f"{column_count} features."
        )
    if set(metrics) == {"ignore"}:
        raise UsageError("Every feature is ignored. Set the metric of at least one feature.")
    return metrics


def _validate_weights(weights: Sequence[float], column_count: int, allow_nan: bool) -> np.ndarray:
    array = np.asarray(weights)
    if (
        array.shape != (column_count,)
        or array.dtype.kind not in "iuf"
        or not ((array >= 0) & (array <= _MAX_WEIGHT) | (np.isnan(array) & allow_nan)).all()
    ):
        raise UsageError(
            f"`weighting` must be one of {', '.join(WEIGHTINGS)}, or {column_count} finite, "
            f"non-negative numbers, one per feature, got {array.tolist()!r}."
        )
    return array.astype(np.float64)


def fit_feature_space(
    rows: np.ndarray,
    classes: np.ndarray,
    class_count: int,
    metric: str | Sequence[str],
    weighting: str | Sequence[float],
    weight_overrides: Sequence[float] | None,
    mvdm_threshold: int,
) -> tuple[FeatureSpace, np.ndarray]:
    """Build the value tables and weights of the columns of `rows`; also return `rows` as codes.

    `weight_overrides` applies only with a named `weighting`, which computes its NaN entries.
    """
    column_count = rows.shape[1]
    metrics = resolve_metrics(metric, column_count)
    if isinstance(weighting, str):
        weighting = resolve_choice("weighting", weighting, WEIGHTINGS)
        overrides = [np.nan] * column_count if weight_overrides is None else weight_overrides
        fixed_weights = _validate_weights(overrides, column_count, allow_nan=True)
    else:
        fixed_weights = _validate_weights(weighting, column_count, allow_nan=False)
    if not isinstance(mvdm_threshold, int | np.integer) or mvdm_threshold < 1:
        raise UsageError(
            f"`mvdm_threshold` must be an integer of at least 1, got {mvdm_threshold!r}."
        )

    # Appending every class also ranks those that are absent from `classes`.
    ranks = factorize_keys(np.concatenate([classes, np.arange(class_count)]))[0]
    row_classes, class_order = ranks[: len(classes)], ranks[len(classes) :]
    class_counts = np.bincount(row_classes)
    columns = np.flatnonzero([name != "ignore" for name in metrics])
    codes = np.empty((len(columns), len(rows)), np.int32)
    tables, weights, priorities = [], fixed_weights[columns], fixed_weights[columns]
    for i, column in enumerate(columns):
        codes[i], first_rows = factorize_keys(rows[:, column])
        table = ValueTable.from_codes(rows[first_rows, column], codes[i], row_classes)
        tables.append(table)
        if metrics[column] == "numeric" and not _has_numeric_range(table):
            metrics[column] = "overlap"
        if np.isnan(weights[i]):
            is_numeric = metrics[column] == "numeric"
            discrete = bin_numeric_values(table, codes[i], row_classes) if is_numeric else table
            weights[i] = compute_feature_weight(discrete, class_counts, str(weighting))
            priorities[i] = compute_feature_weight(discrete, class_counts, "gain_ratio")
        priorities[i] /= len(table)
    # TiMBL's summation order: descending gain ratio (or fixed weight) per distinct value.
    order = np.argsort(-priorities, kind="stable")
    features = FeatureSpace(
        column_count,
        columns[order],
        [metrics[column] for column in columns[order]],
        weights[order],
        [tables[i] for i in order],
        int(mvdm_threshold),
        class_order,
    )
    return features, np.ascontiguousarray(codes[order].T)
