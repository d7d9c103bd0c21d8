"""Approximate nearest-neighbour search with an inverted file (IVF) over k-means cells.

Points are stored in *tiles* of `VECTOR_LANES` points, with shape (tiles, dimensions, lanes),
so that one SIMD vector holds one coordinate of a whole tile. Each cell is padded to a whole number
of tiles.
"""

from typing import NamedTuple, Self

import numpy as np

from mbner.learners.alignment import allocate_aligned
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array, compute_bounds, concatenate_ranges
from mbner.utils.kernels import inline_kernel, kernel
from mbner.utils.simd import (
    VECTOR_LANES,
    add,
    compare_less_than,
    count_bits,
    count_trailing_zeros,
    load_vector,
    minimum,
    multiply,
    multiply_add,
    reduce_minimum,
    store_vector,
    subtract,
)

DEFAULT_PROBE_COUNT = 2
"""The number of cells that a search visits, unless they hold too few points."""

_PADDING_COORDINATE = 1e9
_MIN_SCANNED_POINTS = 128
_KMEANS_ITERATIONS = 6
_KMEANS_SAMPLES_PER_CELL = 40
_TIE_TOLERANCE = 1e-8  # Squared distances that are closer than this are equal.
_BLOCK_LANES = 64  # Distances are compared in blocks, whose results fill a 64-bit mask.


class Neighbours(NamedTuple):
    """The ids of stored points and their squared distances, shape (queries, k), unsorted."""

    point_ids: Int64Array
    distances: Float32Array

    def select_nearest(self, k: int) -> "Neighbours":
        """Return each query's `k` nearest neighbours, sorted by distance."""
        order = self.distances.argsort(axis=1, kind="stable")[:, :k]
        rows = np.arange(len(order))[:, None]
        return Neighbours(self.point_ids[rows, order], self.distances[rows, order])


class IvfIndex:
    """Stored points, each assigned to the cell of its nearest centroid.

    The number of dimensions is a multiple of VECTOR_LANES.
    """

    def __init__(
        self, points: Float32Array, centroids: Float32Array, cell_ids: Int64Array | None = None
    ) -> None:
        self.points, self.centroids = points, centroids
        cell_count = len(centroids)
        self._centroid_tiles = _build_tiles(centroids, np.arange(cell_count))
        if cell_ids is None:
            cell_ids = _assign_cells(points, self._centroid_tiles, cell_count)
        self._cell_ids = cell_ids.astype(np.uint16)  # numpy sorts these by radix sort.
        self._cell_sizes = np.bincount(cell_ids, minlength=cell_count)
        self._tile_bounds = compute_bounds(-(-self._cell_sizes // VECTOR_LANES))
        first_slots = VECTOR_LANES * self._tile_bounds[:-1]
        slots = concatenate_ranges(first_slots, first_slots + self._cell_sizes)
        order = self._cell_ids.argsort(kind="stable")
        self._tiles = _build_tiles(points.take(order, axis=0), slots)
        self._point_id_by_slot = np.zeros(VECTOR_LANES * self._tile_bounds[-1], np.int64)
        self._point_id_by_slot[slots] = order

    @classmethod
    def fit(cls, points: Float32Array, seed: int) -> Self:
        """Index `points`, with centroids from Lloyd's algorithm on a sample.

        This reuses the search kernels: importing scikit-learn takes longer than the clustering.
        """
        cell_count = max(min(int(2 * len(points) ** 0.5), len(points) // 64), 1)
        order = np.random.default_rng(seed).permutation(len(points))
        sample = points[order[: _KMEANS_SAMPLES_PER_CELL * cell_count]]
        centroids = points[order[:cell_count]]
        for _ in range(_KMEANS_ITERATIONS):
            centroid_tiles = _build_tiles(centroids, np.arange(cell_count))
            cell_ids = _assign_cells(sample, centroid_tiles, cell_count)
            sizes = np.bincount(cell_ids, minlength=cell_count)[:, None]
            sums = np.stack([np.bincount(cell_ids, column, cell_count) for column in sample.T], 1)
            centroids = np.where(sizes > 0, sums / sizes.clip(1), centroids).astype(np.float32)
        return cls(points, centroids)

    def search(
        self, queries: Float32Array, k: int, probe_count: int = DEFAULT_PROBE_COUNT
    ) -> Neighbours:
        """Find each query's `k` nearest points in its `probe_count` nearest cells.

        More cells are visited while too few points have been scanned. If the index has fewer than
        `k` points, all are returned.
        """
        shape = (len(queries), min(k, len(self.points)))
        neighbours = Neighbours(np.zeros(shape, np.int64), np.zeros(shape, np.float32))
        _search_cells(
            queries,
            self._centroid_tiles,
            self._cell_sizes,
            self._tile_bounds,
            self._tiles,
            self._point_id_by_slot,
            probe_count,
            max(k, _MIN_SCANNED_POINTS),
            _allocate_distances(self._centroid_tiles),
            _allocate_distances(self._tiles),
            np.empty(len(self._tiles), np.int64),
            *neighbours,
        )
        return neighbours

    def to_state(self) -> State:
        """Return the points, the centroids and the cell of each point."""
        return {"points": self.points, "centres": self.centroids, "cells": self._cell_ids}

    @classmethod
    def from_state(cls, stored: StateReader, dimensions: int) -> Self:
        """Build the index from its stored arrays, validating shapes and the number of cells."""
        points = stored.get_weights("points", (None, dimensions))
        centroids = stored.get_weights("centres", (None, dimensions))
        stored.check_entry(0 < len(centroids) <= 2 * len(points) ** 0.5, "centres")
        cell_ids = None
        if "cells" in stored:
            cell_ids = stored.get_array("cells", np.int64, (len(points),), below=len(centroids))
        return cls(points, centroids, cell_ids)


def _build_tiles(points: Float32Array, slots: Int64Array) -> Float32Array:
    """Return tiles with point i in the ascending ``slots[i] = tile * VECTOR_LANES + lane``."""
    tiles = allocate_aligned(slots[-1] // VECTOR_LANES + 1, points.shape[1], VECTOR_LANES)
    tiles[:] = _PADDING_COORDINATE
    tiles[slots // VECTOR_LANES, :, slots % VECTOR_LANES] = points
    return tiles


def _allocate_distances(tiles: Float32Array) -> Float32Array:
    """Return room for the distances to `tiles`, followed by a block of infinite padding."""
    distances = np.empty(len(tiles) * VECTOR_LANES + _BLOCK_LANES, np.float32)
    distances[-_BLOCK_LANES:] = np.inf
    return distances


def _assign_cells(
    points: Float32Array, centroid_tiles: Float32Array, cell_count: int
) -> Int64Array:
    """Return the index of each point's nearest centroid."""
    cell_ids = np.empty(len(points), np.int64)
    _find_nearest_slots(points, centroid_tiles, _allocate_distances(centroid_tiles), cell_ids)
    return cell_ids.clip(max=cell_count - 1)


@inline_kernel
def _compute_tile_distances(
    queries: Float32Array,
    query: int,
    tiles: Float32Array,
    tile: int,
    distances: Float32Array,
    output_tile: int,
) -> None:
    """Write the squared distances from `query` to the points of `tile`, at `output_tile`."""
    offset = tile * tiles.shape[1] * VECTOR_LANES
    # Two accumulators halve the chain of dependent additions.
    even = odd = multiply(load_vector(tiles, offset, VECTOR_LANES), np.float32(0))
    for block in range(tiles.shape[1] // VECTOR_LANES):
        first = np.uint64(block * VECTOR_LANES)
        for pair in range(VECTOR_LANES // 2):
            dimension = first + np.uint64(2 * pair)
            difference = subtract(
                load_vector(tiles, offset, VECTOR_LANES), queries[query, dimension]
            )
            even = multiply_add(difference, difference, even)
            coordinates = load_vector(tiles, offset + VECTOR_LANES, VECTOR_LANES)
            difference = subtract(coordinates, queries[query, dimension + np.uint64(1)])
            odd = multiply_add(difference, difference, odd)
            offset += 2 * VECTOR_LANES
    total = add(even, odd)
    store_vector(distances, output_tile * VECTOR_LANES, total)


@inline_kernel
def _find_argmin(distances: Float32Array) -> int:
    """Return the first index of the minimum, to rounding. The last block is padding."""
    size = distances.size - _BLOCK_LANES
    lane_minima = load_vector(distances, 0, _BLOCK_LANES)
    for start in range(_BLOCK_LANES, size, _BLOCK_LANES):
        lane_minima = minimum(lane_minima, load_vector(distances, start, _BLOCK_LANES))
    limit = reduce_minimum(lane_minima) * np.float32(1 + 2**-22) + np.float32(1e-30)
    for start in range(0, size, _BLOCK_LANES):
        mask = compare_less_than(load_vector(distances, start, _BLOCK_LANES), limit)
        if mask:
            return start + count_trailing_zeros(mask)
    return 0


@kernel
def _find_nearest_slots(
    points: Float32Array, tiles: Float32Array, distances: Float32Array, slots: Int64Array
) -> None:
    for i in range(points.shape[0]):
        for tile in range(tiles.shape[0]):
            _compute_tile_distances(points, i, tiles, tile, distances, tile)
        slots[i] = _find_argmin(distances)


@inline_kernel
def _bracket_kth_distance(
    distances: Float32Array, size: int, k: int
) -> tuple[np.float32, np.float32]:
    """Return a limit with at most `k` distances below it, and one with at least `k`, by bisection.

    Counting takes one comparison per block, where a heap would take a branch per distance.
    """
    low, high = np.float32(0), np.float32(np.inf)
    middle = distances[0] + np.float32(1e-6)
    while low < middle < high:
        count = 0
        for start in range(0, size, _BLOCK_LANES):
            block = load_vector(distances, start, _BLOCK_LANES)
            count += count_bits(compare_less_than(block, middle))
        if count == k:
            return middle, middle
        low, high = (middle, high) if count < k else (low, middle)
        middle = min(np.float32(0.5) * (low + high), np.float32(3) * middle)
        if high - low < _TIE_TOLERANCE:
            break
    return low, high


@kernel
def _search_cells(
    queries: Float32Array,
    centroid_tiles: Float32Array,
    cell_sizes: Int64Array,
    tile_bounds: Int64Array,
    tiles: Float32Array,
    point_id_by_slot: Int64Array,
    probe_count: int,
    min_point_count: int,
    centroid_distances: Float32Array,
    distances: Float32Array,
    scanned_tiles: Int64Array,
    neighbour_ids: Int64Array,
    neighbour_distances: Float32Array,
) -> None:
    """Fill the last two arrays, of shape (queries, k). The three before them are scratch space."""
    k = neighbour_ids.shape[1]
    padding = load_vector(distances, distances.size - _BLOCK_LANES, _BLOCK_LANES)
    for i in range(queries.shape[0]):
        for tile in range(centroid_tiles.shape[0]):
            _compute_tile_distances(queries, i, centroid_tiles, tile, centroid_distances, tile)

        # Scan the cells in order of their centroid's distance.
        point_count = tile_count = 0
        for probe in range(cell_sizes.size):
            if probe >= probe_count and point_count >= min_point_count:
                break
            cell = _find_argmin(centroid_distances)
            if cell >= cell_sizes.size or centroid_distances[cell] == np.inf:
                break
            centroid_distances[cell] = np.inf
            point_count += cell_sizes[cell]
            for tile in range(tile_bounds[cell], tile_bounds[cell + 1]):
                _compute_tile_distances(queries, i, tiles, tile, distances, tile_count)
                scanned_tiles[np.uint64(tile_count)] = tile
                tile_count += 1
        size = tile_count * VECTOR_LANES
        store_vector(distances, size, padding)

        # Collect the points below the lower limit, then tied points in scan order, up to k.
        count = 0
        for limit in _bracket_kth_distance(distances, size, k):
            for start in range(0, size if count < k else 0, _BLOCK_LANES):
                mask = compare_less_than(load_vector(distances, start, _BLOCK_LANES), limit)
                while mask and count < k:
                    index = start + count_trailing_zeros(mask)
                    slot = (
                        scanned_tiles[index // VECTOR_LANES] * VECTOR_LANES + index % VECTOR_LANES
                    )
                    neighbour_ids[i, np.uint64(count)] = point_id_by_slot[np.uint64(slot)]
                    neighbour_distances[i, np.uint64(count)] = distances[index]
                    distances[index] = np.inf
                    mask, count = mask & (mask - 1), count + 1
