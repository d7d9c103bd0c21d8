"""Voting among the neighbours of a query, by TiMBL's rules.

A *rank* consists of all stored instances at one distance from a query; rank 0 is the nearest.
`k` counts ranks, not instances.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from mbner.errors import UsageError
from mbner.learners.exact.distance import EPSILON
from mbner.settings import VOTES, resolve_choice

EXACT_MATCH_RANK = -1  # The pseudo-rank of the stored instances that are identical to the query.


class Decision(NamedTuple):
    """The predicted class of each query, and its `votes`, of shape (queries, classes).

    `rank_counts` is the number of ranks that voted: k, k + 1 after a tie, or 0 if exact matches
    decided.
    """

    classes: np.ndarray
    votes: np.ndarray
    rank_counts: np.ndarray

    @property
    def is_tied(self) -> np.ndarray:
        """Whether several classes have the highest vote of each query."""
        return _mask_top_classes(self.votes).sum(axis=1) > 1

    @property
    def probabilities(self) -> np.ndarray:
        """The normalised votes. In a tie, the predicted class is raised by one ulp if needed."""
        votes = np.where(self.votes.any(axis=1, keepdims=True), self.votes, 1.0)
        probabilities = votes / votes.sum(axis=1, keepdims=True)
        tied = np.flatnonzero(probabilities.argmax(axis=1) != self.classes)
        probabilities[tied, self.classes[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities


class RankClassCounts(NamedTuple):
    """The number of training rows by query, rank and class, as a table in coordinate format."""

    query_ids: np.ndarray
    ranks: np.ndarray
    classes: np.ndarray
    counts: np.ndarray


def concatenate_class_counts(tables: Sequence[RankClassCounts]) -> RankClassCounts:
    """Concatenate `tables`, which must have disjoint query ids."""
    empty = RankClassCounts(*[np.empty(0, np.int32)] * 4)
    return RankClassCounts(*map(np.concatenate, zip(empty, *tables, strict=True)))


def compute_rank_weights(
    distances: np.ndarray, votes: str, decay: float, power: float
) -> np.ndarray:
    """Return the vote weight of one row at each of `distances`: (queries, voting ranks)."""
    with np.errstate(all="ignore"):
        if votes == "inverse_distance":
            return 1 / (distances + EPSILON)
        if votes == "exponential":
            weights = np.exp(-decay * distances**power)
            return np.where(weights > 0, weights, EPSILON)
        if votes == "inverse_linear":
            nearest, farthest = distances[:, :1], distances[:, -1:]
            weights = (farthest - distances) / (farthest - nearest)
            return np.where(np.isfinite(farthest) & (farthest > nearest), weights, 1.0)
    return np.ones_like(distances)


def _mask_top_classes(votes: np.ndarray) -> np.ndarray:
    """Return a mask of the classes within `EPSILON` of each query's highest vote."""
    max_votes = votes.max(axis=1, keepdims=True)
    return (max_votes - votes < EPSILON) & ((votes > 0) | (max_votes == 0))


@dataclass(frozen=True)
class DistanceRanks:
    """The distances and class counts of the nearest ranks of some queries.

    This is the result of `ExactMemory.search_ranks`. It supports voting with any smaller `k` and
    any vote weighting.

    Attributes
    ----------
    k : int
        The maximum `k` for voting. One more rank is stored, to break ties.
    distances : ndarray of shape (distinct queries, ranks)
        The distance of each rank; infinite for a rank that does not exist.
    class_counts : RankClassCounts
        The class counts of the distinct queries.
    query_ids : ndarray of shape (queries,)
        The index of each query among the distinct queries.
    class_priorities : ndarray of shape (classes,)
        Among classes that remain tied, the one with the highest priority wins.
    """

    k: int
    distances: np.ndarray
    class_counts: RankClassCounts
    query_ids: np.ndarray
    class_priorities: np.ndarray

    def count_votes(
        self, k: int | None = None, votes: str = "majority", decay: float = 1.0, power: float = 1.0
    ) -> Decision:
        """Predict the class of each query from the votes of its `k` nearest ranks.

        After a tie, k + 1 ranks vote. If that gives no unique winner, the tied class that is most
        frequent in training wins, then the one seen first. At k = 1, stored instances identical
        to the query decide alone, by their counts, unless they tie.

        Parameters
        ----------
        k : int, optional
            At most the `k` of the search, which is the default.
        votes : {"majority", "inverse_distance", "inverse_linear", "exponential"}
            How the weight of a vote decreases with its distance d.
        decay, power : float
            The exponential weight is ``exp(-decay * d ** power)``.
        """
        k = self.k if k is None else k
        if not 1 <= k <= self.k:
            raise UsageError(f"`k` must be between 1 and {self.k}, that of the search, got {k}.")
        for name, value in (("decay", decay), ("power", power)):
            if not (isinstance(value, Real) and 0 <= value < np.inf):
                raise UsageError(f"`{name}` must be a finite number of at least 0, got {value!r}.")
        rule = (resolve_choice("votes", votes, VOTES), decay, power)
        totals = self._sum_votes(
            self.class_counts, compute_rank_weights(self.distances[:, :k], *rule)
        )
        rank_counts = np.full(len(totals), k)
        if k == 1:
            unit_weights = np.ones((len(totals), 1))
            match_totals = self._sum_votes(self.class_counts, unit_weights, EXACT_MATCH_RANK)
            has_match = match_totals.any(axis=1)
            totals[has_match], rank_counts[has_match] = match_totals[has_match], 0
        is_top = _mask_top_classes(totals)
        classes = (is_top * self.class_priorities).argmax(axis=1)
        is_tied = is_top.sum(axis=1) > 1
        if is_tied.any():
            is_tied_cell = is_tied[self.class_counts.query_ids]
            tied_counts = RankClassCounts(*(column[is_tied_cell] for column in self.class_counts))
            weights = compute_rank_weights(self.distances[:, : k + 1], *rule)
            extended_totals = self._sum_votes(tied_counts, weights)
            has_winner = _mask_top_classes(extended_totals[is_tied]).sum(axis=1) == 1
            resolved = np.flatnonzero(is_tied)[has_winner]
            totals[resolved], rank_counts[resolved] = extended_totals[resolved], k + 1
            classes[resolved] = totals[resolved].argmax(axis=1)
        query_ids = self.query_ids
        return Decision(classes[query_ids], totals[query_ids], rank_counts[query_ids])

    def _sum_votes(
        self, class_counts: RankClassCounts, weights: np.ndarray, first_rank: int = 0
    ) -> np.ndarray:
        """Sum the votes by query and class. `weights` has one column per rank from `first_rank`."""
        query_count, rank_count = weights.shape
        class_count = len(self.class_priorities)
        all_ranks = class_counts.ranks
        is_voting = (all_ranks >= first_rank) & (all_ranks < first_rank + rank_count)
        query_ids, ranks, classes, counts = (column[is_voting] for column in class_counts)
        cells = query_ids.astype(np.int64) * class_count + classes
        votes = counts * weights[query_ids, ranks - first_rank]
        totals = np.bincount(cells, votes, query_count * class_count)
        return totals.astype(np.float64, copy=False).reshape(-1, class_count)
