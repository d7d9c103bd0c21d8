"""Encoding of features as network inputs: each symbolic value becomes its class profile."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mbner.learners.learned.class_counts import count_classes
from mbner.learners.learned.profiles import ProfileTableBuilder
from mbner.learners.learned.sparse import (
    CsrMatrix,
    InputBlock,
    Int32Array,
    compute_leave_one_out_means,
)
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import (
    Float32Array,
    Int64Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)
from mbner.utils.hashing import HashIndex

MIN_ONE_HOT_FREQUENCY = 30
MAX_ONE_HOT_VALUES = 2048  # Each training step updates the weights of all of them.

_COUNT_DAMPING = 0.5


class BagFeature(NamedTuple):
    """A multi-valued feature. Bag b is ``keys[bounds[b]:bounds[b + 1]]``.

    Example i has bag ``bag_ids[i]``, so examples with the same word can share one.
    """

    keys: Int64Array
    bounds: Int64Array
    bag_ids: Int64Array

    def expand_bags(self) -> "BagFeature":
        """Return the same feature with a separate bag for each example."""
        starts, ends = self.bounds[self.bag_ids], self.bounds[self.bag_ids + 1]
        keys = self.keys[concatenate_ranges(starts, ends)]
        return BagFeature(keys, compute_bounds(ends - starts), np.arange(starts.size))


class ExampleFeatures(NamedTuple):
    """The features of n examples. No two features may share a hash.

    Attributes
    ----------
    symbols : ndarray of int64, shape (features, n)
        Values that are encoded as class profiles. An example also receives the profile of the
        first feature of the previous and the next example.
    shared_count : int
        For this many trailing features of `symbols`, an example also receives the mean profile of
        the other examples in its set.
    bags : sequence of BagFeature
        Features that are encoded as the mean profile of their values.
    one_hot_symbols : ndarray of int64, shape (features, n)
        Values that are one-hot encoded if they are frequent in training, and otherwise ignored.
    dense_blocks : sequence of InputBlock
        Numeric inputs that are mostly zero or shared between examples, passed through unchanged.
    dense_vectors : ndarray of float32, shape (n, dimensions)
        Numeric inputs that differ for every example, such as an encoder's. There may be none.
    context_indices : ndarray of int64, shape (n, 4)
        The indices of the examples at offsets -2, -1, +1 and +2; n where there is none.
    set_ids : ndarray of int64, shape (n,)
        Ids below n. Examples that tend to have the same class, such as a word's occurrences in
        one document, have the same id.
    """

    symbols: Int64Array
    shared_count: int
    bags: Sequence[BagFeature]
    one_hot_symbols: Int64Array
    dense_blocks: Sequence[InputBlock]
    dense_vectors: Float32Array
    context_indices: Int64Array
    set_ids: Int64Array


class InputEncoder:
    """Maps `ExampleFeatures` to input blocks.

    Value ``keys[i]`` has the profile in row ``rows[i]`` of `profiles`, and an unknown value has
    row 0. `one_hot_keys` are the values that have a one-hot input.
    """

    def __init__(
        self,
        keys: Int64Array,
        rows: Int32Array,
        profiles: CsrMatrix,
        one_hot_keys: Int64Array,
        class_count: int,
    ) -> None:
        self._index, self._profiles = HashIndex(keys), profiles
        self._rows = np.append(rows, 0).astype(np.int32)
        self._profile_width = class_count + 1
        self._one_hot_index = HashIndex(one_hot_keys)
        one_hot_count = len(self._one_hot_index)
        self._identity_matrix = CsrMatrix(
            np.arange(one_hot_count + 1, dtype=np.int32),
            np.arange(one_hot_count, dtype=np.int32),
            np.ones(one_hot_count, np.float32),
        )

    @classmethod
    def fit(
        cls, examples: ExampleFeatures, classes: Int64Array, groups: Int64Array, class_count: int
    ) -> tuple[Self, list[InputBlock]]:
        """Return the encoder, and the inputs of `examples` with each one's own group held out."""
        bags = [bag.expand_bags() for bag in examples.bags]
        features = [(values, np.arange(classes.size)) for values in examples.symbols]
        features += [(bag.keys, get_segment_ids(bag.bounds)) for bag in bags]
        builder, held_builder = ProfileTableBuilder(class_count), ProfileTableBuilder(class_count)
        keys, profile_ids, held_profile_ids = [], [], []
        for values, example_ids in features:
            distinct, counts, held_out = count_classes(
                values, classes[example_ids], groups[example_ids], class_count, _COUNT_DAMPING
            )
            keys.append(distinct)
            profile_ids.append(builder.add_counts(counts)[:-1])
            held_profile_ids.append(held_builder.add_counts(held_out.counts)[held_out.rows])

        row_by_id, profiles = builder.build_table()
        rows = row_by_id[np.concatenate(profile_ids)]
        one_hot_keys = select_frequent_values(examples.one_hot_symbols)
        encoder = cls(np.concatenate(keys), rows, profiles, one_hot_keys, class_count)

        row_by_id, held_profiles = held_builder.build_table()
        held_rows = [row_by_id[ids] for ids in held_profile_ids]
        feature_count = len(examples.symbols)
        symbol_rows, bag_rows = np.stack(held_rows[:feature_count]), held_rows[feature_count:]
        examples = examples._replace(bags=bags)
        return encoder, encoder._build_blocks(examples, held_profiles, symbol_rows, bag_rows)

    def encode_examples(self, examples: ExampleFeatures) -> list[InputBlock]:
        """Return the inputs of `examples`, using the counts of the whole training set."""
        keys = [examples.symbols, *(bag.keys for bag in examples.bags)]
        symbol_rows, *bag_rows = (self._rows.take(self._index.find_keys(values)) for values in keys)
        return self._build_blocks(examples, self._profiles, symbol_rows, bag_rows)

    def _build_blocks(
        self,
        examples: ExampleFeatures,
        profiles: CsrMatrix,
        symbol_rows: Int32Array,
        bag_rows: Sequence[Int32Array],
    ) -> list[InputBlock]:
        """Assemble the inputs from rows of `profiles`, in the order of the stored weights.

        `TokenFeatures.field_names` in `mbner.features.view` lists the fields in the same order.
        """
        width, (feature_count, example_count) = self._profile_width, symbol_rows.shape
        field_rows = np.empty((example_count, feature_count + 2), np.int32)
        field_rows[:, :feature_count] = symbol_rows.T
        adjacent_indices = examples.context_indices[:, 1:3]
        field_rows[:, feature_count:] = np.append(symbol_rows[0], -1)[adjacent_indices]
        blocks = [InputBlock(field_rows, profiles, width)]
        for rows in symbol_rows[feature_count - examples.shared_count :]:
            dense_profiles = profiles.average_rows(rows, np.arange(example_count + 1), width)
            means = compute_leave_one_out_means(dense_profiles, examples.set_ids)
            blocks.append(InputBlock.from_dense(means))
        for bag, rows in zip(examples.bags, bag_rows, strict=True):
            means = profiles.average_rows(rows, bag.bounds, width)
            blocks.append(InputBlock.from_dense(means, bag.bag_ids[:, None]))
        one_hot_rows = self._one_hot_index.find_keys(examples.one_hot_symbols)
        one_hot_block = InputBlock(
            one_hot_rows.T.astype(np.int32, order="C"),
            self._identity_matrix,
            len(self._one_hot_index),
            shares_weights=True,
        )
        return [*blocks, *examples.dense_blocks, one_hot_block]

    def to_state(self) -> State:
        """Return the keys, their profile rows, the one-hot keys and the profile table."""
        return {
            "keys": self._index.keys,
            "rows": self._rows[:-1],
            "one_hot_keys": self._one_hot_index.keys,
            "bounds": self._profiles.bounds,
            "column_indices": self._profiles.column_indices,
            "values": self._profiles.values,
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the encoder from its stored arrays, validating shapes and index ranges."""
        column_indices = stored.get_array("column_indices", np.int32, below=class_count + 1)
        bounds = stored.get_bounds("bounds", column_indices.size).astype(np.int32)
        stored.check_entry(bounds.size > 1, "bounds")
        values = stored.get_weights("values", column_indices.shape)
        profiles = CsrMatrix(bounds, column_indices, values)
        keys = stored.get_array("keys", np.int64)
        rows = stored.get_array("rows", np.int64, keys.shape, below=profiles.row_count)
        return cls(keys, rows, profiles, stored.get_array("one_hot_keys", np.int64), class_count)


def select_frequent_values(symbols: Int64Array) -> Int64Array:
    """Return the values of `symbols` that get a one-hot input, in ascending order."""
    values, frequencies = np.unique(symbols, return_counts=True)
    top_indices = np.sort(np.argsort(-frequencies, kind="stable")[:MAX_ONE_HOT_VALUES])
    return values[top_indices[frequencies[top_indices] >= MIN_ONE_HOT_FREQUENCY]]
