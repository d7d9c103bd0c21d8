"""Projection axes, which give a cheap lower bound on the distance between two instances.

Each axis maps every value of one feature to a 16-bit coordinate. With `gap` the difference of two
coordinates, the sum of ``scale * min(gap, max_gap)`` over the axes of a feature is at most that
feature's contribution to the true distance.

- Under overlap, the coordinate is the value's frequency rank, and `max_gap` is 1.
- For a number, it is the relative position in the training range.
- MVDM is half the L1 distance between class distributions. Pooling classes cannot increase it, so
  a coordinate is the probability of one pool of classes. More informative features get more pools.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mbner.learners.exact.values import ValueTable
from mbner.utils.arrays import compute_bounds

# The cached kernels of tree.py and search.py inline these two: touch those files after an edit.
MAX_COORDINATE = 65535
AXES_PER_CHECK = 8  # Axes that the search accumulates between two checks of the bound.

_MAX_AXES = 1024  # Any subset of the axes still gives a lower bound.
# Each MVDM feature has two pools. These limit the total number of additional ones.
_EXTRA_POOLS_PER_CLASS = 3
_MAX_EXTRA_POOLS = 160


class ProjectionAxes(NamedTuple):
    """The axes by descending dispersion, padded at scale 0 to a multiple of `AXES_PER_CHECK`.

    On axis a, code v of feature ``features[a]`` has the coordinate ``coordinates[starts[a] + v]``.
    """

    features: np.ndarray
    starts: np.ndarray
    coordinates: np.ndarray
    max_gaps: np.ndarray
    scales: np.ndarray


class _Axis(NamedTuple):
    feature: int
    coordinates: np.ndarray
    max_gap: int
    scale: float
    dispersion: float


def _compute_class_dispersions(table: ValueTable, class_count: int) -> np.ndarray:
    """Return the mean absolute deviation of P(class | value) over the instances, per class."""
    total = table.cell_counts.sum()
    priors = np.bincount(table.cell_classes, table.cell_counts, class_count) / total
    excess = table.cell_counts - priors[table.cell_classes] * table.frequencies[table.cell_values]
    return 2 * np.bincount(table.cell_classes, np.maximum(excess, 0), class_count) / total


def _pool_classes(table: ValueTable, dispersions: np.ndarray, pool_count: int) -> np.ndarray:
    """Partition the classes greedily into pools of similar total dispersion.

    Return P(pool | value), of shape (pool_count, values).
    """
    class_pools, pool_totals = np.zeros(len(dispersions), np.int64), np.zeros(pool_count)
    for class_id in np.argsort(-dispersions, kind="stable"):
        class_pools[class_id] = pool_totals.argmin()
        pool_totals[class_pools[class_id]] += dispersions[class_id]
    cells = class_pools[table.cell_classes] * len(table) + table.cell_values
    return np.bincount(cells, table.probabilities, pool_count * len(table)).reshape(pool_count, -1)


def _build_continuous_axis(
    feature: int, table: ValueTable, positions: np.ndarray, weight: float
) -> _Axis:
    """Return an axis on which the values lie at `positions`, between 0 and 1."""
    priors = table.frequencies / table.frequencies.sum()
    dispersion = weight * (priors * np.abs(positions - (priors * positions).sum())).sum()
    coordinates = (positions * MAX_COORDINATE).astype(np.uint16)
    return _Axis(feature, coordinates, MAX_COORDINATE, weight / MAX_COORDINATE, dispersion)


def _build_categorical_axis(feature: int, table: ValueTable, weight: float) -> _Axis:
    """Return an axis on which any two coordinates are `weight` apart."""
    ranks = np.empty(len(table), np.uint16)
    ranks[np.argsort(-table.frequencies, kind="stable")] = np.arange(len(table)) & MAX_COORDINATE
    priors = table.frequencies / table.frequencies.sum()
    return _Axis(feature, ranks, 1, weight, weight * (1 - (priors**2).sum()))


def _build_mvdm_axes(
    features: Sequence[int], tables: Sequence[ValueTable], weights: np.ndarray, class_count: int
) -> Iterator[_Axis]:
    dispersions = np.array([_compute_class_dispersions(tables[f], class_count) for f in features])
    # The gain of a feature's n-th pool is the weighted dispersion of its n-th most dispersed class.
    gains = -np.sort(-dispersions, axis=1)[:, 2:] * weights[list(features), None]
    gains[[len(tables[feature]) <= 2 for feature in features]] = 0
    pool_budget = min(_EXTRA_POOLS_PER_CLASS * class_count, _MAX_EXTRA_POOLS)
    best = np.argsort(-gains, axis=None, kind="stable")[:pool_budget]
    gain_rows = best[gains.ravel()[best] > 0] // max(gains.shape[1], 1)
    extra_pool_counts = np.bincount(gain_rows, minlength=len(features))
    for feature, class_dispersions, extra_pool_count in zip(
        features, dispersions, extra_pool_counts, strict=True
    ):
        table, weight = tables[feature], weights[feature]
        if len(table) == 2:
            first, second = _pool_classes(table, class_dispersions, class_count).T
            yield _build_categorical_axis(feature, table, weight * np.abs(first - second).sum() / 2)
        elif (
            extra_pool_count == 0
        ):  # Two pools have complementary probabilities: one axis suffices.
            positions = _pool_classes(table, class_dispersions, 2)[0]
            yield _build_continuous_axis(feature, table, positions, weight)
        else:
            for positions in _pool_classes(table, class_dispersions, 2 + extra_pool_count):
                yield _build_continuous_axis(feature, table, positions, weight / 2)


def build_axes(
    tables: Sequence[ValueTable], metrics: Sequence[str], weights: np.ndarray, class_count: int
) -> ProjectionAxes:
    """Build the axes of the features in `tables`, whose `weights` must be at most 1."""
    axes = []
    for feature, (table, metric) in enumerate(zip(tables, metrics, strict=True)):
        if metric == "overlap":
            axes.append(_build_categorical_axis(feature, table, weights[feature]))
        elif metric == "numeric":
            positions = (table.numbers - table.numbers.min()) / np.ptp(table.numbers)
            axes.append(_build_continuous_axis(feature, table, positions, weights[feature]))
    if mvdm_features := [feature for feature, metric in enumerate(metrics) if metric == "mvdm"]:
        axes.extend(_build_mvdm_axes(mvdm_features, tables, weights, class_count))
    axes = sorted(axes, key=lambda axis: -axis.dispersion)[:_MAX_AXES]
    axes += [axes[0]._replace(scale=0.0)] * (-len(axes) % AXES_PER_CHECK)
    return ProjectionAxes(
        features=np.array([axis.feature for axis in axes], np.int64),
        starts=compute_bounds([len(axis.coordinates) for axis in axes]),
        coordinates=np.concatenate([axis.coordinates for axis in axes]),
        max_gaps=np.array([axis.max_gap for axis in axes], np.uint16),
        scales=np.array([axis.scale for axis in axes], np.float32),
    )
