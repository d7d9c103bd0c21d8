"""A tree of bounding boxes over the stored instances, with a fan-out of up to `LANES`.

The instances are ordered by recursive binary splits on the most discriminative axis. A model
file stores only that order and the depth of each split. The boxes are computed from the
instances, so the order affects the speed of a search, never its result.
"""

from typing import NamedTuple

import numpy as np

from mbner.learners.alignment import allocate_aligned
from mbner.learners.exact.axes import MAX_COORDINATE, ProjectionAxes
from mbner.utils.arrays import compute_bounds
from mbner.utils.kernels import kernel

LANES = 32  # The SIMD width: the maximum instances per leaf, and children per node.

_MIN_BLOCK_SIZE = LANES // 2
_SPLIT_SAMPLE_SIZE = 128  # Instances sampled to choose a split.
_NO_SPLIT = 255  # The split depth of an instance that no split precedes; also the depth limit.


class BoundingBoxTree(NamedTuple):
    """Blocks of up to `LANES` lanes: first the leaves, then the inner nodes, and the root last.

    Attributes
    ----------
    leaf_count : int
    first_children, sizes : ndarray of shape (blocks,)
        Block b has ``sizes[b]`` consecutive children, from ``first_children[b]``. They are
        instances in a leaf, and blocks in a node.
    points : ndarray of shape (leaves, axes, lanes), flattened
        The coordinates of the instances. Each leaf sorts the axes by their dispersion within it.
    leaf_extents : ndarray of shape (leaves, axes, 3)
        In the same order: the axis index, and the leaf's minimum and maximum coordinate.
    lows, highs : ndarray of shape (nodes, axes, lanes), flattened
        The bounding boxes of each node's children.
    """

    leaf_count: int
    first_children: np.ndarray
    sizes: np.ndarray
    points: np.ndarray
    leaf_extents: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


@kernel
def _project_instances(
    codes: np.ndarray, axes: ProjectionAxes, slots: np.ndarray, points: np.ndarray
) -> None:
    """Write the coordinates of each instance to `points`, of shape (blocks, axes, lanes).

    The slot of an instance is ``block * lanes + lane``.
    """
    lane_count = points.shape[2]
    for i in range(codes.shape[0]):
        block, lane = divmod(slots[i], lane_count)
        for axis in range(points.shape[1]):
            code = codes[i, axes.features[axis]]
            points[block, axis, lane] = axes.coordinates[axes.starts[axis] + code]


@kernel
def _find_best_split(
    points: np.ndarray, instances: np.ndarray, axes: ProjectionAxes, scratch: np.ndarray
) -> tuple[int, float]:
    """Return the axis (-1 if none) whose mean best separates `instances`, and that mean.

    Per axis, the three rows of `scratch` hold the sample's mean, the number of points above it,
    and their total excess over it.
    """
    step = (instances.size + _SPLIT_SAMPLE_SIZE - 1) // _SPLIT_SAMPLE_SIZE
    sample_size = (instances.size + step - 1) // step
    axis_count = points.shape[1]
    for axis in range(axis_count):
        scratch[0, axis] = scratch[1, axis] = scratch[2, axis] = 0
    for i in range(sample_size):
        instance = instances[i * step]
        for axis in range(axis_count):
            scratch[0, axis] += points[instance, axis]
    for axis in range(axis_count):
        scratch[0, axis] //= sample_size
    for i in range(sample_size):
        instance = instances[i * step]
        for axis in range(axis_count):
            excess = np.int32(points[instance, axis]) - scratch[0, axis]
            scratch[1, axis] += excess > 0
            scratch[2, axis] += max(excess, 0)
    best_axis, best_gain = -1, 0.0
    for axis in range(axis_count):
        # The gain is the total distance, on this axis, of the pairs that the split separates.
        pair_count = float(scratch[1, axis]) * (sample_size - scratch[1, axis])
        total_gap = float(scratch[2, axis]) * sample_size
        gain = axes.scales[axis] * min(total_gap, pair_count * axes.max_gaps[axis])
        if gain > best_gain:
            best_axis, best_gain = axis, gain
    return best_axis, scratch[0, best_axis]


@kernel
def _partition_instances(
    points: np.ndarray,
    axes: ProjectionAxes,
    order: np.ndarray,
    split_depths: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Permute `order` by recursive splits, and record the depth of each in `split_depths`."""
    stack = np.empty((_NO_SPLIT + 1, 3), np.int64)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, order.size, 0
    top = 1
    while top:
        top -= 1
        start, stop, depth = stack[top, 0], stack[top, 1], stack[top, 2]
        if stop - start <= _MIN_BLOCK_SIZE or depth == _NO_SPLIT:
            continue
        axis, mean = _find_best_split(points, order[start:stop], axes, scratch)
        middle = start
        for i in range(start, stop):
            instance = order[i]
            order[i], order[middle] = order[middle], instance
            middle += points[instance, axis] <= mean
        if axis < 0 or middle == stop:
            middle = (start + stop) // 2
        split_depths[middle] = depth
        stack[top, 0], stack[top, 2] = middle, depth + 1
        stack[top + 1, 0], stack[top + 1, 1], stack[top + 1, 2] = start, middle, depth + 1
        top += 2


def order_instances(codes: np.ndarray, axes: ProjectionAxes) -> tuple[np.ndarray, np.ndarray]:
    """Return an order that groups similar instances, and the split depth before each position."""
    order, split_depths = np.arange(len(codes)), np.full(len(codes), _NO_SPLIT, np.uint8)
    points = np.empty((len(codes), len(axes.scales), 1), np.uint16)
    _project_instances(codes, axes, order, points)
    scratch = np.empty((3, len(axes.scales)), np.int32)
    _partition_instances(points.reshape(points.shape[:2]), axes, order, split_depths, scratch)
    return order, split_depths


@kernel
def _find_block_starts(split_depths: np.ndarray, starts: np.ndarray) -> int:
    """Divide a level into blocks at the shallowest splits; fill `starts` and return the count."""
    block_count, start = 1, 0
    starts[0] = 0
    while split_depths.size - start > LANES:
        end = start + LANES
        for i in range(end, start + _MIN_BLOCK_SIZE - 1, -1):
            if split_depths[i] < split_depths[end]:
                end = i
        starts[block_count] = start = end
        block_count += 1
    return block_count


def _build_level(split_depths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first child and the size of each block of a level, and the slot of each child."""
    child_count = len(split_depths)
    starts = np.empty(child_count, np.int64)
    starts = starts[: _find_block_starts(split_depths, starts)]
    sizes = np.diff(starts, append=child_count)
    slots = np.arange(child_count) + np.repeat(np.arange(len(starts)) * LANES - starts, sizes)
    return starts, sizes, slots


@kernel
def _fill_bounding_boxes(
    lows: np.ndarray, highs: np.ndarray, sizes: np.ndarray, slots: np.ndarray, boxes: np.ndarray
) -> None:
    """Write the bounding box of each block to its slot in `boxes[0]` (lows) and `boxes[1]`."""
    for block in range(sizes.size):
        parent, lane = divmod(slots[block], LANES)
        for axis in range(lows.shape[1]):
            low, high = np.uint16(MAX_COORDINATE), np.uint16(0)
            for i in range(LANES):
                is_used = i < sizes[block]
                low = min(low, lows[block, axis, i] if is_used else np.uint16(MAX_COORDINATE))
                high = max(high, highs[block, axis, i] if is_used else np.uint16(0))
            boxes[0, parent, axis, lane], boxes[1, parent, axis, lane] = low, high


@kernel
def _fill_leaf_dispersions(
    points: np.ndarray, sizes: np.ndarray, axes: ProjectionAxes, dispersions: np.ndarray
) -> None:
    """Write, per leaf and axis, the total distance of its instances from its first and last."""
    for leaf in range(points.shape[0]):
        for axis in range(points.shape[1]):
            first = np.int32(points[leaf, axis, 0])
            last = np.int32(points[leaf, axis, sizes[leaf] - 1])
            max_gap, total = np.int32(axes.max_gaps[axis]), np.int32(0)
            for i in range(LANES):
                point = np.int32(points[leaf, axis, i])
                gaps = min(abs(point - first), max_gap) + min(abs(point - last), max_gap)
                total = np.int32(total + (gaps if i < sizes[leaf] else 0))
            dispersions[leaf, axis] = total * axes.scales[axis]


def _sort_leaf_axes(
    points: np.ndarray, sizes: np.ndarray, leaf_boxes: np.ndarray, axes: ProjectionAxes
) -> tuple[np.ndarray, np.ndarray]:
    """Sort each leaf's axes by descending dispersion; return its `points` and `leaf_extents`."""
    leaf_count, axis_count, _ = points.shape
    dispersions = np.empty((leaf_count, axis_count), np.float32)
    _fill_leaf_dispersions(points, sizes, axes, dispersions)
    order = np.argsort(-dispersions, axis=1)
    rows = order + axis_count * np.arange(leaf_count)[:, None]
    sorted_points = allocate_aligned(leaf_count, axis_count, LANES, dtype=np.uint16)
    points.reshape(-1, LANES).take(rows, axis=0, out=sorted_points, mode="clip")
    lows, highs = leaf_boxes
    extents = np.stack([order.astype(np.uint16), lows.take(rows), highs.take(rows)], axis=2)
    return sorted_points, extents


def build_tree(
    codes: np.ndarray, split_depths: np.ndarray, axes: ProjectionAxes
) -> BoundingBoxTree:
    """Build the tree over `codes`, which must be in the order given by `order_instances`."""
    levels = [_build_level(split_depths)]
    while len(levels) == 1 or len(levels[-1][0]) > 1:  # The root is never a leaf.
        split_depths = split_depths[levels[-1][0]]
        levels.append(_build_level(split_depths))
    block_starts, sizes, slots = zip(*levels, strict=True)
    level_bounds = compute_bounds([len(starts) for starts in block_starts])
    leaf_count, axis_count = int(level_bounds[1]), len(axes.scales)
    points = allocate_aligned(leaf_count, axis_count, LANES, dtype=np.uint16)
    _project_instances(codes, axes, slots[0], points)
    boxes = allocate_aligned(2, level_bounds[-1] - leaf_count, axis_count, LANES, dtype=np.uint16)
    lows = highs = points
    for level in range(1, len(levels)):
        first_node = level_bounds[level] - leaf_count
        _fill_bounding_boxes(
            lows, highs, sizes[level - 1], slots[level] + first_node * LANES, boxes
        )
        lows, highs = boxes[0, first_node:], boxes[1, first_node:]
    leaf_boxes = boxes.swapaxes(2, 3)[:, slots[1] // LANES, slots[1] % LANES]
    points, leaf_extents = _sort_leaf_axes(points, sizes[0], leaf_boxes, axes)
    node_children = (
        starts + offset for starts, offset in zip(block_starts[1:], level_bounds, strict=False)
    )
    return BoundingBoxTree(
        leaf_count=leaf_count,
        first_children=np.concatenate([block_starts[0], *node_children]),
        sizes=np.concatenate(sizes),
        points=points.ravel(),
        leaf_extents=np.ascontiguousarray(leaf_extents),
        lows=boxes[0].ravel(),
        highs=boxes[1].ravel(),
    )
