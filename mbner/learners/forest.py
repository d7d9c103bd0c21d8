"""Gradient-boosted trees over uint8 attributes: trained by LightGBM, stored and run as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from mbner.errors import ModelError, UsageError, describe_missing_extra
from mbner.learners.layers import apply_softmax
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array, UInt8Array
from mbner.utils.kernels import kernel

_BLOCK_EXAMPLES = 1024  # A block passes through all trees while it is in the CPU cache.
_MAX_LEAF_VALUE = 100.0


class BoostingParams(NamedTuple):
    """The hyperparameters of boosting. Each round adds one tree per class."""

    round_count: int
    leaf_count: int
    learning_rate: float
    l2_penalty: float
    attribute_fraction: float = 1.0


def require_lightgbm() -> ModuleType:
    """Return the `lightgbm` module, or raise UsageError with installation instructions."""
    try:
        import lightgbm
    except ImportError:
        raise UsageError(
            describe_missing_extra("Training the ensemble system with LightGBM", "ensemble")
        ) from None
    return lightgbm


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose summed leaf values are class logits.

    All examples start in leaf 0. Split k moves to leaf k + 1 those examples of leaf ``parents[k]``
    whose attribute ``attributes[k]`` exceeds ``thresholds[k]``. There are no child pointers, so a
    split is vectorised over examples, and a stored tree cannot contain a cycle.

    Attributes
    ----------
    attributes, thresholds, parents : ndarray, shape (rounds, classes, splits)
    values : ndarray of float32, shape (rounds, classes, splits + 1)
        The value of each leaf.
    """

    attributes: Int64Array
    thresholds: UInt8Array
    parents: UInt8Array
    values: Float32Array

    @classmethod
    def fit(
        cls,
        table: UInt8Array,
        classes: Int64Array,
        class_count: int,
        params: BoostingParams,
        *,
        weights: Int64Array | None = None,
        seed: int = 0,
    ) -> Self:
        """Train on `table`, shape (attributes, examples), on the calling thread only."""
        lightgbm = require_lightgbm()
        # Hessians grow with the number of examples, so a fixed penalty would dominate a tiny set.
        scale = min(classes.size / 5000, 1.0)
        lightgbm_params = {
            "objective": "multiclass",
            "num_class": class_count,
            "num_leaves": params.leaf_count,
            "learning_rate": params.learning_rate,
            "lambda_l2": params.l2_penalty * scale,
            "feature_fraction": params.attribute_fraction,
            # A Newton step for a rare class overshoots by orders of magnitude.
            "max_delta_step": 3.0,
            "min_data_in_leaf": max(int(10 * scale), 1),
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "enable_bundle": False,
            "is_enable_sparse": False,
            "use_missing": False,
            "force_col_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "seed": seed,
            "verbosity": -1,
        }
        dataset = lightgbm.Dataset(table.astype(np.float32).T, classes, weight=weights)
        return cls.from_booster(
            lightgbm.train(lightgbm_params, dataset, params.round_count), params
        )

    @classmethod
    def from_booster(cls, booster: Any, params: BoostingParams) -> Self:
        """Convert a multi-class LightGBM booster that was trained on uint8 values."""
        model = booster.dump_model()
        shape = (params.round_count, model["num_class"])
        # Each split is (attribute, threshold, parent). No value exceeds the default threshold of
        # 255, so unused splits have no effect.
        splits = np.full((*shape, params.leaf_count - 1, 3), (0, 255, 0), np.int64)
        values = np.zeros((*shape, params.leaf_count), np.float32)
        # Boosting stops early if no leaf can be split, so there may be fewer trees than indices.
        for index, tree in zip(np.ndindex(shape), model["tree_info"], strict=False):
            stack = [(tree["tree_structure"], 0)]
            while stack:
                node, leaf = stack.pop()
                if "leaf_value" in node:
                    values[*index, leaf] = node["leaf_value"]
                    continue
                split = node["split_index"]
                splits[*index, split] = node["split_feature"], int(node["threshold"]), leaf
                stack += [(node["left_child"], leaf), (node["right_child"], split + 1)]
        thresholds, parents = splits[..., 1].astype(np.uint8), splits[..., 2].astype(np.uint8)
        return cls(splits[..., 0].copy(), thresholds, parents, values)

    def predict_proba(self, table: UInt8Array) -> Float32Array:
        """Return probabilities (classes, examples) for `table` of shape (attributes, examples)."""
        if (max_attribute := self.attributes.max()) >= len(table):
            raise ModelError(
                f"This model is damaged: its trees use attribute {max_attribute} of {len(table)}. "
                "Train it again."
            )
        logits = np.zeros((self.values.shape[1], table.shape[1]), np.float32)
        _add_leaf_values(np.ascontiguousarray(table, np.uint8), *self._arrays, logits)
        return apply_softmax(logits.T).T

    @property
    def _arrays(self) -> tuple[Int64Array, UInt8Array, UInt8Array, Float32Array]:
        return self.attributes, self.thresholds, self.parents, self.values

    @classmethod
    def concatenate_rounds(cls, forests: Sequence[Self]) -> Self:
        """Concatenate `forests`, which have the same shape, along the axis of rounds."""
        arrays_by_field = zip(*(forest._arrays for forest in forests), strict=True)
        return cls(*map(np.concatenate, arrays_by_field))

    def split_rounds(self, forest_count: int) -> list[Self]:
        """Split the rounds into `forest_count` equal forests; inverts `concatenate_rounds`."""
        parts_by_field = (np.split(array, forest_count) for array in self._arrays)
        return [type(self)(*arrays) for arrays in zip(*parts_by_field, strict=True)]

    def to_state(self) -> State:
        """Return the arrays of splits and leaf values."""
        return {
            "attributes": self.attributes.astype(np.uint16),
            "thresholds": self.thresholds,
            "parents": self.parents,
            "values": self.values,
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the forest from its stored arrays, validating shapes and index ranges."""
        attributes = stored.get_array(
            "attributes", np.int64, (None, class_count, None), below=2**16
        )
        round_count, _, split_count = attributes.shape
        stored.check_entry(round_count > 0 and 0 < split_count < 256, "attributes")
        values = stored.get_array("values", np.float32, (round_count, class_count, split_count + 1))
        stored.check_entry(np.abs(values).max() <= _MAX_LEAF_VALUE, "values")
        thresholds = stored.get_array("thresholds", np.uint8, attributes.shape)
        parents = stored.get_array("parents", np.uint8, attributes.shape, below=split_count)
        return cls(attributes, thresholds, parents, values)


@kernel
def _add_leaf_values(
    table: UInt8Array,
    attributes: Int64Array,
    thresholds: UInt8Array,
    parents: UInt8Array,
    values: Float32Array,
    logits: Float32Array,
) -> None:
    """Add the value of each example's leaf in every tree to `logits` (classes, examples)."""
    leaves = np.empty(_BLOCK_EXAMPLES, np.uint8)
    for start in range(0, table.shape[1], _BLOCK_EXAMPLES):
        size = min(_BLOCK_EXAMPLES, table.shape[1] - start)
        for round_index in range(values.shape[0]):
            for class_id in range(values.shape[1]):
                for i in range(size):
                    leaves[i] = 0
                for split in range(attributes.shape[2]):
                    attribute_values = table[attributes[round_index, class_id, split], start:]
                    threshold = thresholds[round_index, class_id, split]
                    parent = parents[round_index, class_id, split]
                    for i in range(size):
                        # Leaf indices only increase, and a maximum, unlike a branch, vectorises.
                        is_moved = (leaves[i] == parent) & (attribute_values[i] > threshold)
                        leaves[i] = max(leaves[i], np.uint8(is_moved * (split + 1)))
                class_logits, leaf_values = logits[class_id, start:], values[round_index, class_id]
                for i in range(size):
                    class_logits[i] += leaf_values[leaves[i]]
