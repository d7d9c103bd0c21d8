"""Feature weights, by the formulas of TiMBL's reference guide (Daelemans et al.)."""

import numpy as np

from mbner.learners.exact.distance import EPSILON
from mbner.learners.exact.values import ValueTable

_NUMERIC_BIN_COUNT = 20


def bin_numeric_values(table: ValueTable, codes: np.ndarray, classes: np.ndarray) -> ValueTable:
    """Return the table of a numeric feature over bins with equal numbers of distinct values."""
    bin_size, remainder = divmod(len(table), _NUMERIC_BIN_COUNT)
    bin_ids = np.arange(_NUMERIC_BIN_COUNT)
    value_ranks = np.argsort(np.argsort(table.numbers))
    value_bins = np.repeat(bin_ids, bin_size + (bin_ids < remainder))[value_ranks]
    return ValueTable.from_codes(np.unique(value_bins), value_bins[codes], classes)


def _compute_entropy(counts: np.ndarray) -> float:
    probabilities = counts[counts > 0] / counts.sum()
    return float(-(probabilities * np.log2(probabilities)).sum())


def _compute_information_gain(table: ValueTable, class_counts: np.ndarray) -> float:
    total = class_counts.sum()
    conditional_entropy = -(table.cell_counts * np.log2(table.probabilities)).sum() / total
    return max(_compute_entropy(class_counts) - float(conditional_entropy), 0.0)


def _compute_chi_squared(table: ValueTable, class_counts: np.ndarray) -> float:
    total = class_counts.sum()
    marginal_products = table.frequencies[table.cell_values] * class_counts[table.cell_classes]
    expected = marginal_products / total
    # An empty cell adds its expected count, and all the expected counts sum to the total.
    empty_cell_sum = (float(total) ** 2 - marginal_products.sum()) / total
    return float(((expected - table.cell_counts) ** 2 / expected).sum() + max(empty_cell_sum, 0.0))


def compute_feature_weight(table: ValueTable, class_counts: np.ndarray, weighting: str) -> float:
    """Return the weight of a feature under `weighting`, one of `settings.WEIGHTINGS`."""
    if weighting == "none":
        return 1.0
    degrees_of_freedom = min(len(table), len(class_counts)) - 1
    if degrees_of_freedom == 0:
        return 0.0
    if weighting in ("chi_squared", "shared_variance"):
        chi_squared = _compute_chi_squared(table, class_counts)
        if weighting == "chi_squared":
            return chi_squared
        return chi_squared / float(class_counts.sum() * degrees_of_freedom)
    gain = _compute_information_gain(table, class_counts)
    if weighting == "information_gain":
        return gain
    split_information = _compute_entropy(table.frequencies)
    return gain / split_information if split_information >= EPSILON else 0.0
