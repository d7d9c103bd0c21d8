"""The exact search: branch and bound over the tree, then TiMBL's distance for the candidates.

The lower bounds only prune instances that are too distant. Every reported distance is a sum of
`compute_value_distance` in a fixed order and in double precision, so the result equals that of a
linear scan, regardless of the tree, the thread count and the order of the queries.
"""

from typing import Any, NamedTuple

import numpy as np

from mbner.learners.exact.axes import AXES_PER_CHECK, MAX_COORDINATE, ProjectionAxes
from mbner.learners.exact.distance import (
    EPSILON,
    MAX_NUMERIC_DISTANCE,
    NUMERIC,
    OVERLAP,
    DistanceTables,
    EncodedQueries,
    compute_value_distance,
)
from mbner.learners.exact.tree import LANES, BoundingBoxTree
from mbner.utils import simd
from mbner.utils.kernels import inline_kernel

_BOUND_TOLERANCE = 1e-3  # Relative; far more than the float32 rounding error of a bound.
_FIRST_BUCKET, _BUCKET_COUNT = 8 * (127 - 16), 8 * 26  # Eight per power of two, from 2**-16.
_PREFETCHED_AXES = 16  # Most leaves are pruned within this many axes.
_CACHE_SLOTS = 1 << 14


class RankedInstances(NamedTuple):
    """The stored instances nearest to each query, grouped by distance rank.

    Rank r of query q is at ``distances[q, r]`` and has ``sizes[q, r]`` entries in `instances`,
    which is sorted by query, then by rank. An absent rank has size 0 and infinite distance.
    """

    distances: np.ndarray
    sizes: np.ndarray
    instances: np.ndarray


class _SearchBuffers(NamedTuple):
    """The working arrays of one thread.

    Attributes
    ----------
    query_extents, scales
        Per axis: the query's minimum coordinate, maximum coordinate and `max_gap`; and the scale,
        which is 0 where the query has no coordinate.
    lane_bounds
        The lower bounds of the current block's `LANES` lanes, followed by `LANES` zeros.
    bucket_heads, next_blocks, block_bounds
        A bucket queue of blocks, with one linked list per bucket, and each block's lower bound.
    nearest_distances
        The smallest distinct distances so far, in ascending order.
    candidates, candidate_distances
        The instances that were within the distance limit when they were visited.
    cache_keys, cache_values
        A direct-mapped cache of `compute_value_distance`.
    """

    query_extents: np.ndarray
    scales: np.ndarray
    lane_bounds: np.ndarray
    bucket_heads: np.ndarray
    next_blocks: np.ndarray
    block_bounds: np.ndarray
    nearest_distances: np.ndarray
    candidates: np.ndarray
    candidate_distances: np.ndarray
    cache_keys: np.ndarray
    cache_values: np.ndarray


@inline_kernel
def _project_query(
    tables: DistanceTables,
    axes: ProjectionAxes,
    queries: EncodedQueries,
    query: int,
    extents: np.ndarray,
    scales: np.ndarray,
) -> float:
    """Fill `extents` and `scales`; return the distance that unseen values add to every instance."""
    base_distance = 0.0
    for feature in range(tables.weights.size):
        if queries.codes[query, feature] < 0 and tables.metric_ids[feature] != NUMERIC:
            base_distance += tables.weights[feature]
    for axis in range(scales.size):
        feature = axes.features[axis]
        coordinate, scales[axis] = 0, axes.scales[axis]
        if queries.codes[query, feature] >= 0:
            coordinate = axes.coordinates[axes.starts[axis] + queries.codes[query, feature]]
        elif tables.metric_ids[feature] != NUMERIC or scales[axis] == 0:
            scales[axis] = 0
        elif np.isfinite(queries.numbers[query, tables.numeric_columns[feature]]):
            number = queries.numbers[query, tables.numeric_columns[feature]]
            position = (number - tables.minima[feature]) / tables.ranges[feature]
            coordinate = int(min(max(position, 0.0), 1.0) * MAX_COORDINATE)
            overshoot = min(max(-position, position - 1, 0.0), MAX_NUMERIC_DISTANCE)
            base_distance += tables.weights[feature] * overshoot
        else:
            scales[axis] = 0
            base_distance += tables.weights[feature]
        margin = axes.max_gaps[axis] > 1  # Truncating coordinates can widen a gap by one unit.
        extents[axis, 0] = max(coordinate - margin, 0)
        extents[axis, 1] = min(coordinate + margin, MAX_COORDINATE)
        extents[axis, 2] = axes.max_gaps[axis]
    return base_distance


@inline_kernel
def _insert_distance(nearest: np.ndarray, distance: float) -> float:
    """Insert `distance` into the sorted distinct distances `nearest`; return the distance limit.

    Entries stay at least ``2 * EPSILON`` apart, so each is guaranteed to have a rank of its own.
    """
    index = nearest.size
    while index > 0 and nearest[index - 1] - distance >= 2 * EPSILON:
        index -= 1
    if index < nearest.size and (index == 0 or distance - nearest[index - 1] >= 2 * EPSILON):
        for i in range(nearest.size - 1, index, -1):
            nearest[i] = nearest[i - 1]
        nearest[index] = distance
    return nearest[nearest.size - 1] + 2 * EPSILON


@inline_kernel
def _compute_distance(
    tables: DistanceTables,
    queries: EncodedQueries,
    query: int,
    codes: np.ndarray,
    instance: int,
    limit: float,
    buffers: _SearchBuffers,
) -> float:
    """Return the distance from `query` to `instance`, or a partial sum that exceeds `limit`."""
    total = 0.0
    for feature in range(tables.weights.size):
        code, stored_code = np.int64(queries.codes[query, feature]), codes[instance, feature]
        if tables.metric_ids[feature] == OVERLAP:
            total += tables.weights[feature] * (code != stored_code)
        elif code != stored_code:
            key = (tables.value_bounds[feature] + stored_code) << 32 | (code + 1)
            slot = (key * 0x2545F4914F6CDD1D >> 40) & (_CACHE_SLOTS - 1)
            if buffers.cache_keys[slot] != key or code < 0:  # Unseen numbers all have code -1.
                buffers.cache_keys[slot] = key
                buffers.cache_values[slot] = compute_value_distance(
                    tables, queries, query, feature, stored_code
                )
            total += tables.weights[feature] * buffers.cache_values[slot]
            if total > limit:
                break
    return total


@inline_kernel
def _compute_gaps(lows: Any, highs: Any, query_extents: np.ndarray, axis: Any) -> Any:
    """Return each lane's gap between the query and the interval from `lows` to `highs`."""
    gaps_above = simd.subtract_saturating(lows, query_extents[axis, 1])
    gaps_below = simd.reverse_subtract_saturating(highs, query_extents[axis, 0])
    return simd.to_floats(
        simd.minimum_unsigned(simd.add(gaps_above, gaps_below), query_extents[axis, 2])
    )


@inline_kernel
def _bound_node(tree: BoundingBoxTree, node: int, max_bound: float, buffers: _SearchBuffers) -> int:
    """Fill `lane_bounds` for the children of `node`; return a mask of those below `max_bound`."""
    lane_mask, bounds = (
        (1 << tree.sizes[node]) - 1,
        simd.load_vector(buffers.lane_bounds, LANES, LANES),
    )
    axis_count = buffers.scales.size
    for first in range(0, axis_count, AXES_PER_CHECK):
        for step in range(AXES_PER_CHECK):
            axis = np.uint64(first + step)
            offset = ((node - tree.leaf_count) * axis_count + first + step) * LANES
            lows, highs = (
                simd.load_vector(tree.lows, offset, LANES),
                simd.load_vector(tree.highs, offset, LANES),
            )
            gaps = _compute_gaps(lows, highs, buffers.query_extents, axis)
            bounds = simd.multiply_add(gaps, buffers.scales[axis], bounds)
        lane_mask &= simd.compare_less_than(bounds, max_bound)
        if lane_mask == 0:
            break
    simd.store_vector(buffers.lane_bounds, 0, bounds)
    return lane_mask


@inline_kernel
def _bound_leaf(
    tree: BoundingBoxTree,
    leaf: int,
    box_bound: np.float32,
    max_bound: float,
    buffers: _SearchBuffers,
) -> int:
    """As `_bound_node`, for the instances of `leaf`, whose box has the lower bound `box_bound`.

    On each axis in turn, the gap to each instance replaces the gap to the box. Most leaves are
    thus pruned after the few axes on which their instances differ.
    """
    lane_mask, bounds = (
        (1 << tree.sizes[leaf]) - 1,
        simd.load_vector(buffers.lane_bounds, LANES, LANES),
    )
    extents, query_extents = tree.leaf_extents[leaf], buffers.query_extents
    axis_count = buffers.scales.size
    for first in range(0, axis_count, AXES_PER_CHECK):
        if extents[first, 1] == extents[first, 2]:
            break
        for step in range(AXES_PER_CHECK):
            i = np.uint64(first + step)
            axis = extents[i, 0]
            points = simd.load_vector(
                tree.points, (leaf * axis_count + first + step) * LANES, LANES
            )
            gaps = _compute_gaps(points, points, query_extents, axis)
            bounds = simd.multiply_add(gaps, buffers.scales[axis], bounds)
            gap_above = np.int64(extents[i, 1]) - query_extents[axis, 1]
            gap_below = np.int64(query_extents[axis, 0]) - extents[i, 2]
            box_gap = min(max(max(gap_above, gap_below), 0), np.int64(query_extents[axis, 2]))
            box_bound -= np.float32(box_gap) * buffers.scales[axis]
        lane_mask &= simd.compare_less_than(bounds, max_bound - box_bound)
        if lane_mask == 0:
            break
    simd.store_vector(buffers.lane_bounds, 0, simd.add(bounds, box_bound))
    return lane_mask


@inline_kernel
def _get_bucket(bound: float) -> int:
    """Return the queue bucket of `bound`, from its exponent and three leading mantissa bits."""
    bits = int(np.float32(bound).view(np.int32))
    return min(max((bits >> 20) - _FIRST_BUCKET, 0), _BUCKET_COUNT - 1)


@inline_kernel
def _find_nearest_lane(lane_bounds: np.ndarray, lane_mask: int) -> int:
    best = simd.count_trailing_zeros(lane_mask)
    while lane_mask:
        lane = simd.count_trailing_zeros(lane_mask)
        lane_mask &= lane_mask - 1
        best = lane if lane_bounds[lane] < lane_bounds[best] else best
    return best


@inline_kernel
def _prefetch_leaf(tree: BoundingBoxTree, leaf: int, axis_count: int) -> None:
    simd.prefetch(tree.leaf_extents, 3 * leaf * axis_count)
    simd.prefetch(tree.leaf_extents, 3 * leaf * axis_count + LANES)
    for axis in range(min(axis_count, _PREFETCHED_AXES)):
        simd.prefetch(tree.points, (leaf * axis_count + axis) * LANES)


@inline_kernel
def _collect_candidates(
    tables: DistanceTables,
    tree: BoundingBoxTree,
    codes: np.ndarray,
    groups: np.ndarray,
    queries: EncodedQueries,
    query: int,
    base_distance: float,
    buffers: _SearchBuffers,
) -> int:
    """Fill `candidates` with a superset of the nearest ranks of `query`; return its size.

    Blocks are visited in approximate order of their bounds, so that `limit`, the largest distance
    that can still qualify, falls early. `max_bound` is `limit` in the units of the bounds.
    """
    buffers.nearest_distances.fill(np.inf)
    buffers.bucket_heads.fill(-1)
    limit = max_bound = np.inf
    root, bucket, count = tree.sizes.size - 1, 0, 0
    buffers.bucket_heads[0], buffers.next_blocks[root], buffers.block_bounds[root] = root, -1, 0
    while bucket <= _get_bucket(max_bound):
        block = buffers.bucket_heads[bucket]
        if block < 0:
            bucket += 1
            continue
        buffers.bucket_heads[bucket] = next_block = buffers.next_blocks[block]
        if 0 <= next_block < tree.leaf_count:
            _prefetch_leaf(tree, next_block, buffers.scales.size)
        if buffers.block_bounds[block] > max_bound:
            continue
        if block >= tree.leaf_count:
            lane_mask = _bound_node(tree, block, max_bound, buffers)
            while lane_mask:
                lane = simd.count_trailing_zeros(lane_mask)
                lane_mask &= lane_mask - 1
                child = tree.first_children[block] + lane
                child_bucket = max(_get_bucket(buffers.lane_bounds[lane]), bucket)
                buffers.block_bounds[child] = buffers.lane_bounds[lane]
                buffers.next_blocks[child] = buffers.bucket_heads[child_bucket]
                buffers.bucket_heads[child_bucket] = child
            continue
        lane_mask = _bound_leaf(tree, block, buffers.block_bounds[block], max_bound, buffers)
        while lane_mask:
            lane = _find_nearest_lane(buffers.lane_bounds, lane_mask)
            if buffers.lane_bounds[lane] > max_bound:
                break
            lane_mask ^= 1 << lane
            instance = tree.first_children[block] + lane
            if groups[instance] == queries.groups[query]:
                continue
            distance = _compute_distance(tables, queries, query, codes, instance, limit, buffers)
            if distance <= limit:
                buffers.candidates[count], buffers.candidate_distances[count] = instance, distance
                count += 1
                limit = _insert_distance(buffers.nearest_distances, distance)
                remaining = limit * (1 + 1e-9) - base_distance
                max_bound = remaining * (1 + _BOUND_TOLERANCE) / tables.bound_scale + 1e-30
    return count


@inline_kernel
def _rank_candidates(
    buffers: _SearchBuffers, count: int, result: RankedInstances, query: int, end: int
) -> int:
    """Append the `count` candidates to `result.instances` at `end`, by rank; return the new end."""
    for rank in range(result.sizes.shape[1]):
        min_distance = np.inf
        for i in range(count):
            min_distance = min(min_distance, buffers.candidate_distances[i])
        start, remaining_count = end, 0
        for i in range(count):
            if buffers.candidate_distances[i] - min_distance < EPSILON:
                result.instances[end] = buffers.candidates[i]
                end += 1
            else:
                buffers.candidates[remaining_count] = buffers.candidates[i]
                buffers.candidate_distances[remaining_count] = buffers.candidate_distances[i]
                remaining_count += 1
        result.distances[query, rank], result.sizes[query, rank] = min_distance, end - start
        count = remaining_count
    return end


@inline_kernel
def _search_queries(
    tables: DistanceTables,
    axes: ProjectionAxes,
    tree: BoundingBoxTree,
    codes: np.ndarray,
    groups: np.ndarray,
    queries: EncodedQueries,
    buffers: _SearchBuffers,
    result: RankedInstances,
) -> tuple[int, int]:
    """Search until `result.instances` could overflow; return the query and instance counts."""
    query = end = 0
    while query < queries.groups.size and end + codes.shape[0] <= result.instances.size:
        base_distance = _project_query(
            tables, axes, queries, query, buffers.query_extents, buffers.scales
        )
        count = _collect_candidates(
            tables, tree, codes, groups, queries, query, base_distance, buffers
        )
        end = _rank_candidates(buffers, count, result, query, end)
        query += 1
    return query, end


def search_tree(
    tables: DistanceTables,
    axes: ProjectionAxes,
    tree: BoundingBoxTree,
    codes: np.ndarray,
    groups: np.ndarray,
    queries: EncodedQueries,
    rank_count: int,
) -> RankedInstances:
    """Find the `rank_count` nearest ranks for a non-empty prefix of `queries`, usually all.

    `codes` are the stored instances. One is skipped if its entry in `groups` equals the query's
    group. Stopping after a prefix bounds the memory use where very many instances tie.
    """
    buffers = _SearchBuffers(
        query_extents=np.empty((len(axes.scales), 3), np.uint16),
        scales=np.empty(len(axes.scales), np.float32),
        lane_bounds=np.zeros(2 * LANES, np.float32),
        bucket_heads=np.empty(_BUCKET_COUNT, np.int32),
        next_blocks=np.empty(len(tree.sizes), np.int32),
        block_bounds=np.empty(len(tree.sizes), np.float32),
        nearest_distances=np.empty(rank_count),
        candidates=np.empty(len(codes), np.int32),
        candidate_distances=np.empty(len(codes)),
        cache_keys=np.full(_CACHE_SLOTS, -1, np.int64),
        cache_values=np.empty(_CACHE_SLOTS),
    )
    shape = (len(queries.groups), rank_count)
    instances = np.empty(len(codes) + 64 * len(queries.groups) * rank_count, np.int32)
    result = RankedInstances(np.empty(shape), np.empty(shape, np.int64), instances)
    query_count, end = _search_queries(tables, axes, tree, codes, groups, queries, buffers, result)
    return RankedInstances(
        result.distances[:query_count], result.sizes[:query_count], instances[:end].copy()
    )
