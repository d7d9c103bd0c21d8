"""Stored points with their classes, and the weighted vote of a query's nearest neighbours."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mbner.learners.ivf_index import IvfIndex, Neighbours
from mbner.settings import VOTES
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.kernels import kernel

# Indices into `VOTES`, whose last entry is exponential decay.
_MAJORITY, _INVERSE_DISTANCE, _INVERSE_LINEAR = range(3)


class VoteWeights(NamedTuple):
    """The vote by neighbour, shape (queries, k), and by class, shape (queries, classes).

    Each row sums to 1.
    """

    weights: Float32Array
    votes: Float32Array


@dataclass(frozen=True, eq=False)
class PointMemory:
    """Indexed points. Point i votes for ``classes[i]`` with the factor ``example_weights[i]``."""

    index: IvfIndex
    classes: Int64Array
    example_weights: Float32Array
    class_count: int

    def count_votes(self, neighbours: Neighbours, weighting: str, decay: float) -> VoteWeights:
        """Weight the neighbours by `weighting`, one of `mbner.settings.VOTES`, and sum by class."""
        shape = (len(neighbours.point_ids), self.class_count)
        result = VoteWeights(np.empty_like(neighbours.distances), np.zeros(shape, np.float32))
        _count_votes(
            *neighbours, self.classes, self.example_weights, VOTES.index(weighting), decay, *result
        )
        return result

    def to_state(self) -> State:
        """Return the index, classes and weights for the model file."""
        return {
            "index": self.index.to_state(),
            "classes": self.classes,
            "weights": self.example_weights,
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int, dimensions: int) -> Self:
        """Build the memory from its stored arrays, validating shapes and index ranges."""
        index = IvfIndex.from_state(stored.get_child("index"), dimensions)
        classes = stored.get_array("classes", np.int64, (len(index.points),), below=class_count)
        weights = stored.get_weights("weights", classes.shape)
        stored.check_entry((weights > 0).all(), "weights")
        return cls(index, classes, weights, class_count)


@kernel
def _count_votes(
    point_ids: Int64Array,
    distances: Float32Array,
    classes: Int64Array,
    example_weights: Float32Array,
    weighting: int,
    decay: float,
    weights: Float32Array,
    votes: Float32Array,
) -> None:
    """Fill `weights` and `votes`, the fields of `VoteWeights`. `distances` are squared."""
    for i in range(point_ids.shape[0]):
        min_distance = max_distance = distances[i, 0]
        for j in range(point_ids.shape[1]):
            min_distance = min(min_distance, distances[i, j])
            max_distance = max(max_distance, distances[i, j])
        scale = np.float32(1) / (max_distance - min_distance + np.float32(1e-12))
        total = np.float32(0)
        for j in range(point_ids.shape[1]):
            relative_distance = (distances[i, j] - min_distance) * scale
            if weighting == _MAJORITY:
                weights[i, j] = 1
            elif weighting == _INVERSE_DISTANCE:
                weights[i, j] = 1 / (np.sqrt(distances[i, j]) + 1e-6)
            elif weighting == _INVERSE_LINEAR:
                weights[i, j] = max(1 - relative_distance, 0)
            else:
                weights[i, j] = np.exp(np.float32(-decay) * relative_distance)
            weights[i, j] *= example_weights[point_ids[i, j]]
            total += weights[i, j]
        for j in range(point_ids.shape[1]):
            weights[i, j] /= total
            votes[i, classes[point_ids[i, j]]] += weights[i, j]
