"""TiMBL's per-feature distance between a query and a stored instance."""

from typing import NamedTuple

import numpy as np

from mbner.settings import FEATURE_METRICS
from mbner.utils.kernels import inline_kernel

OVERLAP, NUMERIC = FEATURE_METRICS.index("overlap"), FEATURE_METRICS.index("numeric")
NO_GROUP = -1
MIXED_GROUPS = -2
EPSILON = 2.0**-52  # Distances, or votes, that differ by less than this are equal, as in TiMBL.
MAX_NUMERIC_DISTANCE = 1e100  # Keeps the distance to an extreme number finite.
_END_OF_CELLS = 1 << 62  # A sentinel that is greater than every class.


class DistanceTables(NamedTuple):
    """The inputs of the distance as flat arrays, with the features in summation order.

    Attributes
    ----------
    metric_ids, weights
        Per feature: the index of its metric in `FEATURE_METRICS`, and its weight.
    numeric_columns, minima, ranges
        Per numeric feature: its column in `EncodedQueries.numbers`, and its training range.
    value_bounds
        Code v of feature f has the index ``value_bounds[f] + v`` in the per-value arrays.
    numbers, is_rare, cell_bounds
        Per value: its number, whether it is below `mvdm_threshold`, and the bounds of its cells.
    cell_classes, cell_probabilities
        Per cell: a class, in ascending order, and its probability given the value.
    bound_scale
        The distance that a lower bound of 1 on the projection axes represents.
    """

    metric_ids: np.ndarray
    weights: np.ndarray
    numeric_columns: np.ndarray
    minima: np.ndarray
    ranges: np.ndarray
    value_bounds: np.ndarray
    numbers: np.ndarray
    is_rare: np.ndarray
    cell_bounds: np.ndarray
    cell_classes: np.ndarray
    cell_probabilities: np.ndarray
    bound_scale: float


class EncodedQueries(NamedTuple):
    """Per query: its value codes (-1 if unseen), its numeric values, and the group to exclude."""

    codes: np.ndarray
    numbers: np.ndarray
    groups: np.ndarray


@inline_kernel
def _compute_mvdm(tables: DistanceTables, left: int, right: int) -> float:
    """Return half the L1 distance between the sparse class distributions of two values."""
    i, j, total = tables.cell_bounds[left], tables.cell_bounds[right], 0.0
    while i < tables.cell_bounds[left + 1] or j < tables.cell_bounds[right + 1]:
        left_class = tables.cell_classes[i] if i < tables.cell_bounds[left + 1] else _END_OF_CELLS
        right_class = tables.cell_classes[j] if j < tables.cell_bounds[right + 1] else _END_OF_CELLS
        p = tables.cell_probabilities[i] if left_class <= right_class else 0.0
        q = tables.cell_probabilities[j] if right_class <= left_class else 0.0
        total += abs(p - q)
        i += left_class <= right_class
        j += right_class <= left_class
    return total / 2


@inline_kernel
def compute_value_distance(
    tables: DistanceTables, queries: EncodedQueries, query: int, feature: int, stored_code: int
) -> float:
    """Return the unweighted distance from the query's value to `stored_code`, which differs."""
    code = queries.codes[query, feature]
    left, right = tables.value_bounds[feature] + code, tables.value_bounds[feature] + stored_code
    if tables.metric_ids[feature] == NUMERIC:
        number = queries.numbers[query, tables.numeric_columns[feature]]
        if not np.isfinite(number):
            return 1.0
        distance = abs((number - tables.numbers[right]) / tables.ranges[feature])
        return min(distance, MAX_NUMERIC_DISTANCE)
    if tables.metric_ids[feature] == OVERLAP or code < 0:
        return 1.0
    if tables.is_rare[left] or tables.is_rare[right]:
        return 1.0
    return _compute_mvdm(tables, left, right)


@inline_kernel
def fill_contributions(
    tables: DistanceTables,
    queries: EncodedQueries,
    query: int,
    codes: np.ndarray,
    contributions: np.ndarray,
) -> None:
    """Write the weighted per-feature distances from `query` to each row of `codes`.

    `contributions` has the shape of `codes` and must be zero-filled.
    """
    for i in range(codes.shape[0]):
        for feature in range(tables.weights.size):
            if queries.codes[query, feature] != codes[i, feature]:
                distance = compute_value_distance(
                    tables, queries, query, feature, codes[i, feature]
                )
                contributions[i, feature] = tables.weights[feature] * distance
