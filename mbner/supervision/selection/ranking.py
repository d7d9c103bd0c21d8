"""Ranking a stream of sentences by marginal gain, in bounded memory.

A sentence's gain is the sum of its words' uncertainties, divided by its cost. A word counts more
if it is often uncertain in the stream, and less for each sentence ranked earlier that has it. The
whole sentence counts less by the share of its bigrams that those sentences have. Gains can only
fall as sentences are ranked, so the greedy order is found by lazy evaluation (Minoux, 1978).
"""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mbner.supervision.selection.records import SelectedSentence
from mbner.utils.arrays import Float32Array, Int64Array

SENTENCE_COST_TOKENS = 5
"""The cost of reading a sentence, in addition to its tokens."""
REPEATED_WORD_FACTOR = 0.3
OVERLAP_EXPONENT = 2.0
FREQUENCY_EXPONENT = 0.5

_MIN_SPARE_CANDIDATES = 1000
_BUCKET_COUNT = 1 << 20


class Candidate(NamedTuple):
    """A sentence, with the uncertainty per cost of each word's hash, and its bigrams' hashes."""

    selected: SelectedSentence
    key: str
    word_gains: dict[int, float]
    bigrams: frozenset[int]

    @property
    def token_count(self) -> int:
        """The number of tokens in the sentence."""
        return self.selected.sentence.segments.starts.size


class CandidatePool:
    """Keeps the best `max_sentences` sentences, or as many as fit in `max_tokens`.

    Attributes
    ----------
    min_gain : float
        The marginal gain of the last sentence kept. A sentence whose own gain is no higher need
        not be added.
    """

    def __init__(self, max_sentences: float, max_tokens: float) -> None:
        self.max_sentences, self.max_tokens = max_sentences, max_tokens
        self.min_gain = -1.0
        self._candidates: dict[str, Candidate] = {}
        self._capacity = _MIN_SPARE_CANDIDATES
        self._total_uncertainties = np.zeros(_BUCKET_COUNT, np.float32)  # By word hash.

    def add_uncertainties(self, words: Int64Array, uncertainties: Float32Array) -> None:
        """Add each token's uncertainty to the total of its word's hash."""
        np.add.at(self._total_uncertainties, words % _BUCKET_COUNT, uncertainties)

    def compute_word_factors(self, words: Int64Array) -> Float32Array:
        """Return the factor on the gain of each word hash, given the stream so far."""
        return (1 + self._total_uncertainties[words % _BUCKET_COUNT]) ** FREQUENCY_EXPONENT

    def add_candidates(self, candidates: Iterable[Candidate]) -> None:
        """Add those of `candidates` whose key is new, and prune the pool whenever it is full."""
        for candidate in candidates:
            if candidate.token_count <= self.max_tokens:
                self._candidates.setdefault(candidate.key, candidate)
            if len(self._candidates) >= self._capacity:
                self._prune_candidates()

    def rank_sentences(self) -> list[SelectedSentence]:
        """Return the sentences that fit the limits, best first. Ties keep the order of addition."""
        return [c.selected._replace(gain=gain) for gain, c in self._rank_candidates(1)]

    def _prune_candidates(self) -> None:
        # Later sentences change the greedy order, so twice the limits are kept.
        ranked = self._rank_candidates(2)
        if len(ranked) < len(self._candidates):
            self.min_gain = ranked[-1][0]
            self._candidates = {candidate.key: candidate for _, candidate in ranked}
        self._capacity = 2 * len(ranked) + _MIN_SPARE_CANDIDATES

    def _rank_candidates(self, limit_factor: int) -> list[tuple[float, Candidate]]:
        candidates = self._candidates.values()
        words = list({word for candidate in candidates for word in candidate.word_gains})
        initial_factors = self.compute_word_factors(np.array(words, np.int64)).tolist()
        factors = dict(zip(words, initial_factors, strict=True))
        covered_bigrams: set[int] = set()

        def compute_gain(candidate: Candidate) -> float:
            gain = sum(gain * factors[word] for word, gain in candidate.word_gains.items())
            overlap = len(candidate.bigrams & covered_bigrams) / len(candidate.bigrams)
            return float(gain * (1 - overlap**OVERLAP_EXPONENT))

        heap = [(-compute_gain(c), index, c) for index, c in enumerate(candidates)]
        heapq.heapify(heap)
        ranked: list[tuple[float, Candidate]] = []
        remaining_tokens = limit_factor * self.max_tokens
        while heap and len(ranked) < limit_factor * self.max_sentences:
            negative_bound, index, candidate = heapq.heappop(heap)
            if candidate.token_count > remaining_tokens:
                if remaining_tokens < SENTENCE_COST_TOKENS:
                    break
                continue
            if (gain := compute_gain(candidate)) < -negative_bound:
                heapq.heappush(heap, (-gain, index, candidate))
                continue
            ranked.append((gain, candidate))
            remaining_tokens -= candidate.token_count
            for word in candidate.word_gains:
                factors[word] *= REPEATED_WORD_FACTOR
            covered_bigrams |= candidate.bigrams
        return ranked
