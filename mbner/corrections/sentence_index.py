"""The occurrences of corrected sentences in a text."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mbner.corrections.sentences import FULL_STOPS, CorrectedSentence
from mbner.data.normalized_text import FoldedKeySet, NormalizedText
from mbner.utils.arrays import Int64Array

_SENTENCE_DELIMITERS = FULL_STOPS | frozenset('!?！？"')


class SentenceMatch(NamedTuple):
    """The tokens of a text that repeat `sentence`, whose first character is at `offset`."""

    start_token: int
    end_token: int
    offset: int
    sentence: CorrectedSentence


class SentenceIndex:
    """The current correction of each sentence, given all corrections from oldest to newest."""

    def __init__(self, sentences: Iterable[CorrectedSentence]) -> None:
        self.latest: dict[str, CorrectedSentence] = {}
        for sentence in sentences:
            earlier = self.latest.pop(sentence.cased, None)
            self.latest[sentence.cased] = sentence.merge_with(earlier) if earlier else sentence
        self._recency = {cased: rank for rank, cased in enumerate(self.latest)}
        self._by_folded = {sentence.folded: sentence for sentence in self.latest.values()}
        self._keys = FoldedKeySet(self._by_folded)

    def find_matches(
        self,
        text: NormalizedText,
        sentence_bounds: Int64Array,
        window_bounds: Int64Array,
        is_inside_entity: Callable[[int], bool] = lambda token: False,
    ) -> list[SentenceMatch]:
        """Return the matches that lie within a window. Where two overlap, the later one wins.

        A match's boundary is accepted where a sentence of the text or another match starts or
        ends. Any other boundary needs two of three conditions: the sentence is distinctive, the
        text has a delimiter there, and `is_inside_entity` is false for the token after it.
        """
        matches = list(self._find_candidates(text, text.bounds[window_bounds]))
        if not matches:
            return []
        # A blank token at the edge of a sentence does not move that edge.
        offsets = text.bounds[sentence_bounds]
        bounds = {*text.bounds.searchsorted(offsets).tolist()}
        bounds |= {*(text.bounds.searchsorted(offsets, "right") - 1).tolist()}
        accepted_starts = bounds | {match.end_token for match in matches}
        accepted_ends = bounds | {match.start_token for match in matches}

        def is_plausible(token: int, sentence: CorrectedSentence) -> bool:
            conditions = _has_delimiter_before(text, token), not is_inside_entity(token)
            return sentence.is_distinctive + sum(conditions) >= 2

        def compute_priority(match: SentenceMatch) -> tuple[float, int]:
            """Whole sentences of the text win over other matches, and then the longest."""
            start, end, _, sentence = match
            return np.inf if {start, end} <= bounds else end - start, self._recency[sentence.cased]

        return [
            match
            for match in sorted(sorted(matches, key=lambda m: m[:2]), key=compute_priority)
            if match.start_token in accepted_starts
            or is_plausible(match.start_token, match.sentence)
            if match.end_token in accepted_ends or is_plausible(match.end_token, match.sentence)
        ]

    def _find_candidates(
        self, text: NormalizedText, window_offsets: Int64Array
    ) -> Iterator[SentenceMatch]:
        for start, end in self._keys.find_keys(text):
            window_end = window_offsets[window_offsets.searchsorted(start, "right")]
            if end > window_end:
                continue
            cased = text.cased[start:end]
            sentence = self.latest.get(cased)
            if sentence is None:
                sentence = self._by_folded[text.folded[start:end]]
                if not (sentence.is_distinctive and (cased.islower() or cased.isupper())):
                    continue
            if end < window_end and text.folded[end] in FULL_STOPS:
                end += text.is_token_boundary[end + 1]
            yield SentenceMatch(*text.get_token_range(start, end), start, sentence)


def _has_delimiter_before(text: NormalizedText, token: int) -> bool:
    offset = text.bounds[token]
    adjacent = text.folded[offset - 1 : offset + 1]
    return text.has_line_break_before(token) or not _SENTENCE_DELIMITERS.isdisjoint(adjacent)
