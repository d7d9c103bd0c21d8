"""IB1, the memory-based learner of TiMBL, over integer symbols."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mbner.errors import InputError, UsageError
from mbner.learners.exact.axes import ProjectionAxes
from mbner.learners.exact.distance import NO_GROUP, EncodedQueries, fill_contributions
from mbner.learners.exact.encoding import factorize_rows
from mbner.learners.exact.features import FeatureSpace, fit_feature_space
from mbner.learners.exact.search import RankedInstances, search_tree
from mbner.learners.exact.store import InstanceStore
from mbner.learners.exact.tree import build_tree, order_instances
from mbner.learners.exact.votes import (
    Decision,
    DistanceRanks,
    RankClassCounts,
    concatenate_class_counts,
)
from mbner.storage.state import State, StateReader
from mbner.utils.parallel import map_on_threads

_QUERIES_PER_CHUNK = 512  # The unit of work of one thread.
_CONTRIBUTION_SAMPLE_SIZE = 256


class RankedNeighbours(NamedTuple):
    """The training rows in the k nearest ranks of one query, sorted by rank, then by row index.

    `contributions`, of shape (neighbours, input columns), holds the per-feature terms of
    `distances`. `is_exact_match` marks the rows that equal the query.
    """

    rows: np.ndarray
    distances: np.ndarray
    ranks: np.ndarray
    contributions: np.ndarray
    is_exact_match: np.ndarray


class ExactMemory:
    """A memory of classified rows of symbols, with exact nearest-neighbour search.

    Create one with `fit` or `from_state`; ``search_ranks(queries, k).count_votes()`` classifies.
    `k` counts distinct distances, and ties break as in TiMBL. No result depends on the number of
    threads or the order of the queries.

    Examples
    --------
    >>> memory = ExactMemory.fit([[7, 1], [7, 2], [9, 2]], [0, 0, 1], metric="mvdm")
    >>> memory.weights.round(2).tolist()
    [1.0, 0.27]
    """

    def __init__(
        self,
        features: FeatureSpace,
        store: InstanceStore,
        split_depths: np.ndarray,
        axes: ProjectionAxes,
    ) -> None:
        self._features, self._store = features, store
        self._split_depths, self._axes = split_depths, axes
        self._tables = features.build_distance_tables()
        self._tree = build_tree(store.codes, split_depths, axes)
        # Ties go to the most frequent class, then to the one that appeared first.
        class_count = len(features.class_order)
        frequencies = np.bincount(self.classes, minlength=class_count)
        self._class_priorities = (
            frequencies * (class_count + 1) + class_count - features.class_order
        )

    @classmethod
    def fit(
        cls,
        rows: Any,
        classes: Any,
        *,
        metric: str | Sequence[str] = "overlap",
        weighting: str | Sequence[float] = "gain_ratio",
        weights: Sequence[float] | None = None,
        mvdm_threshold: int = 1,
        groups: Any = None,
        class_count: int | None = None,
    ) -> Self:
        """Store `rows` and compute their feature weights.

        Parameters
        ----------
        rows : int64 array of shape (rows, features)
            Any integers, such as hashes. Encode a numeric column with `encoding.encode_numbers`.
        classes : int array of shape (rows,)
            Class ids, from 0.
        metric : {"overlap", "mvdm", "numeric", "ignore"}, or one of them per feature
            A numeric column that is constant, or not entirely finite, falls back to overlap.
        weighting : str, or one weight per feature
            "gain_ratio", "information_gain", "chi_squared", "shared_variance" or "none".
        weights : one number per feature, optional
            Overrides for a named `weighting`. NaN entries are computed by `weighting`.
        mvdm_threshold : int
            Under MVDM, a value with a lower frequency is at distance 1 from any other.
        groups : int array of shape (rows,), optional
            The group id of each row, from 0, such as its document. A search can exclude one group.
        class_count : int, optional
            The number of vote columns, if the last classes may be absent from `classes`.
        """
        rows = _validate_rows(rows)
        classes = _validate_ids(classes, len(rows), "classes")
        if not rows.size:
            raise InputError(f"`rows` must not be empty, got shape {rows.shape}.")
        groups = np.zeros_like(classes) if groups is None else groups
        groups = _validate_ids(groups, len(rows), "groups")
        class_count = max(class_count or 0, int(classes.max()) + 1)
        features, codes = fit_feature_space(
            rows, classes, class_count, metric, weighting, weights, mvdm_threshold
        )
        row_instances, first_rows = factorize_rows(np.column_stack([codes, classes]))
        axes = features.build_projection_axes()
        order, split_depths = order_instances(codes[first_rows], axes)
        first_rows, row_instances = first_rows[order], np.argsort(order)[row_instances]
        store = InstanceStore(codes[first_rows], classes[first_rows], row_instances, groups)
        return cls(features, store, split_depths, axes)

    @property
    def classes(self) -> np.ndarray:
        """The class of each training row."""
        return self._store.classes[self._store.row_instances]

    @property
    def class_count(self) -> int:
        """The number of columns in the votes."""
        return len(self._class_priorities)

    @property
    def weights(self) -> np.ndarray:
        """The weight of each input column; 0 for one that is ignored."""
        return self._features.scatter_to_columns(self._features.weights)

    def search_ranks(
        self, queries: Any, k: int = 1, *, groups: Any = None, jobs: int | None = 1
    ) -> DistanceRanks:
        """Count the classes in the nearest ranks of each query, for votes with up to `k` ranks.

        Parameters
        ----------
        queries : int64 array of shape (queries, features)
        k : int
            The maximum number of distinct distances that will vote.
        groups : int array of shape (queries,), optional
            Query i excludes the training rows of group ``groups[i]``; -1 excludes none. The
            weights and MVDM's class distributions still come from all rows.
        jobs : int, optional
            The number of threads; None or -1 for all cores.
        """
        return self._count_ranks(queries, k, self._resolve_rank_count(k) + 1, groups, jobs)

    def classify_queries(
        self, queries: np.ndarray, k: int, *vote_rule: Any, jobs: int | None = 1
    ) -> Decision:
        """Return ``search_ranks(queries, k).count_votes(k, *vote_rule)``, but faster.

        Only a tie needs rank k + 1, which prunes less, so only tied queries are searched for it.
        """
        ranks = self._count_ranks(queries, k, self._resolve_rank_count(k), None, jobs)
        decision = ranks.count_votes(k, *vote_rule)
        tied = np.flatnonzero(decision.is_tied | (decision.rank_counts > k))
        if tied.size:
            resolved = self.search_ranks(queries[tied], k, jobs=jobs).count_votes(k, *vote_rule)
            for values, resolved_values in zip(decision, resolved, strict=True):
                values[tied] = resolved_values
        return decision

    def _count_ranks(
        self, queries: Any, k: int, rank_count: int, groups: Any, jobs: int | None
    ) -> DistanceRanks:
        distinct, query_ids = self._encode_queries(queries, groups, jobs)

        def count_chunk(chunk_start: int) -> list[tuple[np.ndarray, RankClassCounts]]:
            results = []
            for start, part, ranked in self._search_chunk(distinct, chunk_start, rank_count):
                counts = self._store.count_classes_by_rank(ranked, part, self.class_count)
                counts = counts._replace(query_ids=counts.query_ids + start)
                results.append((ranked.distances, counts))
            return results

        chunks = map_on_threads(count_chunk, _get_chunk_starts(distinct), jobs)
        results = [result for chunk in chunks for result in chunk]
        return DistanceRanks(
            k,
            np.concatenate([np.empty((0, rank_count)), *(distances for distances, _ in results)]),
            concatenate_class_counts([counts for _, counts in results]),
            query_ids,
            self._class_priorities,
        )

    def find_neighbours(
        self, queries: Any, k: int = 1, *, groups: Any = None, jobs: int | None = 1
    ) -> list[RankedNeighbours]:
        """Return the training rows at the `k` nearest distances from each query.

        The parameters are those of `search_ranks`.
        """
        rank_count = self._resolve_rank_count(k)
        distinct, query_ids = self._encode_queries(queries, groups, jobs)

        def list_chunk_neighbours(chunk_start: int) -> list[RankedNeighbours]:
            return [
                result
                for _, part, ranked in self._search_chunk(distinct, chunk_start, rank_count)
                for result in self._expand_to_rows(part, ranked)
            ]

        chunks = map_on_threads(list_chunk_neighbours, _get_chunk_starts(distinct), jobs)
        results = [result for chunk in chunks for result in chunk]
        return [results[query] for query in query_ids]

    def compute_mean_contributions(self, queries: Any) -> np.ndarray:
        """Return each query's mean per-feature distance to an evenly spaced sample of instances.

        As a baseline for `RankedNeighbours.contributions`, it shows which features made the
        neighbours near.
        """
        distinct, query_ids = self._encode_queries(queries, None, 1)
        step = 1 + len(self._store.codes) // _CONTRIBUTION_SAMPLE_SIZE
        sample = self._store.codes[::step].copy()
        means = [
            self._compute_contributions(distinct, query, sample).mean(axis=0) for query in query_ids
        ]
        return np.reshape(means, (-1, self._features.column_count))

    def to_state(self) -> State:
        """Return the arrays and JSON values to store in a model file."""
        return {
            "features": self._features.to_state(),
            "store": self._store.to_state(),
            "depths": self._split_depths,
        }

    @classmethod
    def from_state(cls, stored: StateReader, column_count: int, class_count: int) -> Self:
        """Build the memory from its stored arrays, validating shapes and index ranges."""
        features = FeatureSpace.from_state(stored.get_child("features"), column_count, class_count)
        value_counts = [len(table) for table in features.tables]
        store = InstanceStore.from_state(stored.get_child("store"), value_counts, class_count)
        split_depths = stored.get_array("depths", np.uint8, (len(store.codes),))
        return cls(features, store, split_depths, features.build_projection_axes())

    def _resolve_rank_count(self, k: int) -> int:
        if not isinstance(k, int | np.integer) or k < 1:
            raise UsageError(f"`k` must be an integer of at least 1, got {k!r}.")
        return min(int(k), len(self._store.codes) + 1)

    def _encode_queries(
        self, queries: Any, groups: Any, jobs: int | None
    ) -> tuple[EncodedQueries, np.ndarray]:
        """Return the distinct queries, and the index of each of `queries` among them."""
        rows = _validate_rows(queries)
        if rows.shape[1] != self._features.column_count:
            raise InputError(
                f"The queries have {rows.shape[1]} features, but the memory has "
                f"{self._features.column_count}."
            )
        groups = np.full(len(rows), NO_GROUP) if groups is None else groups
        groups = _validate_ids(groups, len(rows), "groups", NO_GROUP)
        codes, numbers = self._features.encode_rows(rows, jobs)
        ids, first_rows = factorize_rows(np.column_stack([codes, numbers.view(np.int64), groups]))
        # Similar queries visit the same leaves, so grouping them improves CPU cache locality.
        order, _ = order_instances(np.maximum(codes[first_rows], 0), self._axes)
        first_rows = first_rows[order]
        distinct = EncodedQueries(codes[first_rows], numbers[first_rows], groups[first_rows])
        return distinct, np.argsort(order)[ids]

    def _search_chunk(
        self, queries: EncodedQueries, start: int, rank_count: int
    ) -> Iterator[tuple[int, EncodedQueries, RankedInstances]]:
        """Search the chunk at `start`, yielding the start, queries and result of each pass."""
        stop = min(start + _QUERIES_PER_CHUNK, len(queries.groups))
        store = self._store
        while start < stop:
            part = EncodedQueries(*(column[start:stop] for column in queries))
            ranked = search_tree(
                self._tables, self._axes, self._tree, store.codes, store.groups, part, rank_count
            )
            yield start, part, ranked
            start += len(ranked.sizes)

    def _expand_to_rows(
        self, queries: EncodedQueries, ranked: RankedInstances
    ) -> Iterator[RankedNeighbours]:
        """Yield the training rows of each query's instances, except those of its own group."""
        query_ends = np.cumsum(ranked.sizes.sum(axis=1))
        for query, instances in enumerate(np.split(ranked.instances, query_ends[:-1])):
            codes = self._store.codes[instances]
            rows, indices = self._store.find_rows(instances)
            ranks = np.repeat(np.arange(ranked.sizes.shape[1]), ranked.sizes[query])[indices]
            order = np.lexsort([rows, ranks])
            order = order[self._store.row_groups[rows[order]] != queries.groups[query]]
            yield RankedNeighbours(
                rows[order],
                ranked.distances[query, ranks[order]],
                ranks[order],
                self._compute_contributions(queries, query, codes)[indices[order]],
                (codes == queries.codes[query]).all(axis=1)[indices[order]],
            )

    def _compute_contributions(
        self, queries: EncodedQueries, query: int, codes: np.ndarray
    ) -> np.ndarray:
        contributions = np.zeros(codes.shape)
        fill_contributions(self._tables, queries, query, codes, contributions)
        return self._features.scatter_to_columns(contributions)


def _get_chunk_starts(queries: EncodedQueries) -> range:
    return range(0, len(queries.groups), _QUERIES_PER_CHUNK)


def _validate_rows(rows: Any) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.ndim != 2 or (rows.size and rows.dtype.kind not in "iub"):
        raise InputError(
            f"Rows must be a two-dimensional array of integers, got {rows.dtype} of shape "
            f"{rows.shape}."
        )
    return rows.astype(np.int64, copy=False)


def _validate_ids(ids: Any, row_count: int, parameter: str, min_id: int = 0) -> np.ndarray:
    ids = np.asarray(ids)
    if ids.shape != (row_count,) or (
        row_count and (ids.dtype.kind not in "iub" or ids.min() < min_id or ids.max() >= 2**31)
    ):
        raise InputError(
            f"`{parameter}` must be {row_count} integers, one per row, between {min_id} and "
            f"2**31 - 1, got {np.array2string(ids, threshold=10)}."
        )
    return ids.astype(np.int64)
