"""The stored instances: the deduplicated training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mbner.learners.exact.distance import MIXED_GROUPS, EncodedQueries
from mbner.learners.exact.encoding import downcast_integers
from mbner.learners.exact.search import RankedInstances
from mbner.learners.exact.votes import EXACT_MATCH_RANK, RankClassCounts
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import compute_bounds, concatenate_ranges


@dataclass(frozen=True)
class InstanceStore:
    """The instances, each a distinct pair of feature values and class, and their training rows.

    Attributes
    ----------
    codes : int32 ndarray of shape (instances, features)
        The value codes of each instance.
    classes : ndarray of shape (instances,)
        The class of each instance.
    row_instances, row_groups : ndarray of shape (rows,)
        The instance and the group of each training row.
    """

    codes: np.ndarray
    classes: np.ndarray
    row_instances: np.ndarray
    row_groups: np.ndarray

    @cached_property
    def row_counts(self) -> np.ndarray:
        """The number of training rows of each instance."""
        return np.bincount(self.row_instances, minlength=len(self.codes))

    @cached_property
    def groups(self) -> np.ndarray:
        """The only group in which each instance occurs, or `MIXED_GROUPS`."""
        groups = np.full(len(self.codes), MIXED_GROUPS, np.int64)
        groups[self.row_instances] = self.row_groups
        groups[self.row_instances[groups[self.row_instances] != self.row_groups]] = MIXED_GROUPS
        return groups

    @cached_property
    def _rows_by_instance(self) -> tuple[np.ndarray, np.ndarray]:
        """The row indices sorted by instance, and the bounds of each instance among them."""
        return np.argsort(self.row_instances, kind="stable"), compute_bounds(self.row_counts)

    @cached_property
    def _group_instance_keys(self) -> np.ndarray:
        """The sorted keys ``group * instance_count + instance`` of all rows."""
        return np.sort(self.row_groups * len(self.codes) + self.row_instances)

    def find_rows(self, instances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the training rows of `instances`, and for each an index into `instances`."""
        sorted_rows, bounds = self._rows_by_instance
        rows = sorted_rows[concatenate_ranges(bounds[instances], bounds[instances + 1])]
        return rows, np.repeat(np.arange(len(instances)), self.row_counts[instances])

    def count_classes_by_rank(
        self, ranked: RankedInstances, queries: EncodedQueries, class_count: int
    ) -> RankClassCounts:
        """Count the training rows by query, rank and class, excluding each query's own group."""
        query_count, rank_count = ranked.sizes.shape
        flat_ranks = np.repeat(np.arange(ranked.sizes.size), ranked.sizes.ravel())
        query_ids, ranks = divmod(flat_ranks, rank_count)
        instances, counts = ranked.instances, self.row_counts[ranked.instances]
        if queries.groups.max() >= 0:
            excluded_keys = queries.groups[query_ids] * len(self.codes) + instances
            counts -= self._group_instance_keys.searchsorted(excluded_keys, "right")
            counts += self._group_instance_keys.searchsorted(excluded_keys, "left")
        # An exact match is counted twice: at its distance rank, and at `EXACT_MATCH_RANK`.
        matches = np.flatnonzero(ranked.distances[query_ids, ranks] == 0)
        is_identical = self.codes[instances[matches]] == queries.codes[query_ids[matches]]
        matches = matches[is_identical.all(axis=1)]
        entries = np.concatenate([np.arange(len(instances)), matches])
        ranks = np.concatenate([ranks, np.full(len(matches), EXACT_MATCH_RANK)])
        indices = (query_ids[entries], ranks - EXACT_MATCH_RANK, self.classes[instances[entries]])
        shape = (query_count, rank_count + 1, class_count)
        cells, entry_cells = np.unique(np.ravel_multi_index(indices, shape), return_inverse=True)
        cell_queries, cell_ranks, cell_classes = np.unravel_index(cells, shape)
        cell_counts = np.bincount(entry_cells, counts[entries])
        columns = (cell_queries, cell_ranks + EXACT_MATCH_RANK, cell_classes, cell_counts)
        return RankClassCounts(*(column.astype(np.int32) for column in columns))

    def to_state(self) -> State:
        """Return the arrays to store in a model file."""
        return {
            "codes": downcast_integers(self.codes),
            "classes": downcast_integers(self.classes),
            "row_instances": downcast_integers(self.row_instances),
            "row_groups": downcast_integers(self.row_groups),
        }

    @classmethod
    def from_state(cls, stored: StateReader, value_counts: Sequence[int], class_count: int) -> Self:
        """Build the store from its arrays, validating codes against each feature's value count."""
        codes = stored.get_array("codes", np.int32, (None, len(value_counts)))
        stored.check_entry(codes.size > 0 and (codes.view(np.uint32) < value_counts).all(), "codes")
        classes = stored.get_array("classes", np.int64, (len(codes),), below=class_count)
        instances = stored.get_array("row_instances", np.int64, below=len(codes))
        groups = stored.get_array("row_groups", np.int64, instances.shape, below=2**31)
        store = cls(codes, classes, instances, groups)
        stored.check_entry(store.row_counts.all(), "row_instances")
        return store
