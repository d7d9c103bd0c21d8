"""A bounded sample of the raw text's tokens, without duplicate segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import regex

from mbner.data.phrase_matcher import PhraseMatcher, PhraseMatches
from mbner.mining.capitalised_runs import hash_runs
from mbner.mining.corpus_statistics import (
    CASE_FORCED,
    PROSE,
    SEGMENT_START,
    WINDOW_START,
    CorpusStatistics,
    EncodedChunk,
)
from mbner.mining.vocabulary import Vocabulary
from mbner.resources.gazetteers import MAX_MATCH_TOKENS
from mbner.text.words import Words
from mbner.utils.arrays import (
    BoolArray,
    Int64Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)
from mbner.utils.hashing import factorize_keys

MAX_SAMPLE_TOKENS = 4_000_000

_EXAMPLE_CONTEXT_TOKENS = 12
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_SPACE_BETWEEN_CHARACTER_TOKENS = regex.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


@dataclass(frozen=True, eq=False)
class TokenSample:
    """Whole windows of the raw text, in an order that depends only on their content.

    Attributes
    ----------
    spelling_ids : ndarray of int64
        Each token's spelling in `vocabulary`. Where the position decides the letter case, as in a
        headline, it is the word's usual spelling.
    """

    vocabulary: Vocabulary
    spelling_ids: Int64Array
    segment_bounds: Int64Array
    segment_window_ids: Int64Array

    @classmethod
    def from_statistics(cls, statistics: CorpusStatistics, names: Sequence[str] = ()) -> Self:
        """Sample up to MAX_SAMPLE_TOKENS. Up to half are reserved for the windows with `names`."""
        vocabulary, parts = statistics.vocabulary, []
        window_ranks = _rank_windows(statistics, _build_matcher(names))
        window_offset = 0
        for chunk in statistics.read_chunks():
            window_ids = chunk.has_flag(WINDOW_START).cumsum() + (window_offset - 1)
            window_offset += int(chunk.has_flag(WINDOW_START).sum())
            ranks = window_ranks[window_ids]
            is_sampled = ranks >= 0
            spelling_ids = chunk.find_spelling_ids(vocabulary.spelling_index)
            parts.append((ranks[is_sampled], spelling_ids[is_sampled], chunk.flags[is_sampled]))
        ranks, spelling_ids, flags = map(np.concatenate, zip(*parts, strict=True))
        order = ranks.argsort(kind="stable")
        spelling_ids, flags = spelling_ids[order], flags[order]
        has_reliable_case = flags & (PROSE | CASE_FORCED) == PROSE
        # In "U.S. Wheat", the capital may be due to a full stop that was taken for a sentence end.
        follows_dot = np.roll(
            np.array([word.endswith(".") for word in vocabulary.strings], np.bool_)[spelling_ids], 1
        )
        has_reliable_case &= ~follows_dot | np.roll(
            vocabulary.words.starts_with_capital[spelling_ids], -1
        )
        spelling_ids = np.where(
            has_reliable_case, spelling_ids, vocabulary.usual_spelling_ids[spelling_ids]
        )
        bounds = np.append(np.flatnonzero(flags & SEGMENT_START), flags.size)
        distinct = factorize_keys(hash_runs(spelling_ids, bounds[:-1], bounds[1:]))[1]
        starts, ends = bounds[distinct], bounds[distinct + 1]
        return cls(
            vocabulary,
            spelling_ids[concatenate_ranges(starts, ends)],
            compute_bounds(ends - starts),
            ranks[order[starts]],
        )

    def __len__(self) -> int:
        return self.spelling_ids.size

    @cached_property
    def spelling_counts(self) -> Int64Array:
        """The number of tokens with each spelling."""
        return np.bincount(self.spelling_ids, minlength=len(self.vocabulary.strings))

    @cached_property
    def tokens_after(self) -> Int64Array:
        """The number of tokens after each token in its segment."""
        return _count_tokens_after(self.segment_bounds)

    @cached_property
    def is_segment_start(self) -> BoolArray:
        """Whether each token is the first of its segment."""
        return np.roll(self.tokens_after == 0, 1)

    def get_window_ids(self, token_indices: Int64Array) -> Int64Array:
        """Return the window of each of `token_indices`."""
        return self.segment_window_ids[self.segment_bounds.searchsorted(token_indices, "right") - 1]

    def find_names(self, names: Sequence[str]) -> tuple[PhraseMatches, Int64Array]:
        """Return the occurrences of `names` in any letter case, and the entry of each name."""
        matcher = _build_matcher(names)
        words = self.vocabulary.words
        return matcher.find_matches(words, self.spelling_ids, self.tokens_after), matcher.entries

    def format_ranges(self, starts: Int64Array, ends: Int64Array) -> list[str]:
        """Return the text of each token range."""
        strings = self.vocabulary.strings
        tokens = [strings[i] for i in self.spelling_ids[concatenate_ranges(starts, ends)].tolist()]
        ranges = pairwise(compute_bounds(ends - starts).tolist())
        return [_join_tokens(tokens[start:end]) for start, end in ranges]

    def format_contexts(self, starts: Int64Array, ends: Int64Array) -> list[str]:
        """Return the text of each token range, with the nearby tokens of its segment."""
        segment_starts = self.segment_bounds[self.segment_bounds.searchsorted(starts, "right") - 1]
        return self.format_ranges(
            np.maximum(starts - _EXAMPLE_CONTEXT_TOKENS, segment_starts),
            ends + np.minimum(_EXAMPLE_CONTEXT_TOKENS, self.tokens_after[ends - 1]),
        )


def _join_tokens(tokens: Sequence[str]) -> str:
    """Join `tokens` with single spaces, except between the letters of a script without spaces."""
    text = " ".join(tokens)
    if not text.isascii():
        text = _SPACE_BETWEEN_CHARACTER_TOKENS.sub("", text)
    return " ".join(text.split())


def _build_matcher(names: Sequence[str]) -> PhraseMatcher:
    return PhraseMatcher(Words.from_strings(names), max_tokens=MAX_MATCH_TOKENS)


def _count_tokens_after(bounds: Int64Array) -> Int64Array:
    return bounds[1:].repeat(np.diff(bounds)) - np.arange(1, bounds[-1] + 1)


def _rank_windows(statistics: CorpusStatistics, matcher: PhraseMatcher) -> Int64Array:
    """Return the position of each window in the sample, or -1 if it is left out."""
    parts = [
        _describe_windows(chunk, statistics.vocabulary, matcher)
        for chunk in statistics.read_chunks()
    ]
    hashes, sizes, has_name = map(np.concatenate, zip(*parts, strict=True))
    order = np.unique(hashes, return_index=True)[1]
    is_reserved = has_name[order] & ((sizes * has_name)[order].cumsum() <= MAX_SAMPLE_TOKENS // 2)
    by_priority = np.append(order[is_reserved], order[~is_reserved])
    selected = by_priority[: 1 + sizes[by_priority].cumsum().searchsorted(MAX_SAMPLE_TOKENS)]
    ranks = np.full(hashes.size, -1)
    ranks[selected[hashes[selected].argsort()]] = np.arange(selected.size)
    return ranks


def _describe_windows(
    chunk: EncodedChunk, vocabulary: Vocabulary, matcher: PhraseMatcher
) -> tuple[Int64Array, Int64Array, BoolArray]:
    """Return the hash and the size of each window of `chunk`, and whether it contains a name."""
    bounds = np.append(np.flatnonzero(chunk.has_flag(WINDOW_START)), chunk.flags.size)
    spelling_ids = chunk.find_spelling_ids(vocabulary.spelling_index)
    has_name = np.zeros(bounds.size - 1, np.bool_)
    if matcher.entry_count:
        matches = matcher.find_matches(vocabulary.words, spelling_ids, _count_tokens_after(bounds))
        has_name[get_segment_ids(bounds)[matches.starts]] = True
    hashes = hash_runs(vocabulary.words.hashes[spelling_ids], bounds[:-1], bounds[1:])
    return hashes, np.diff(bounds), has_name
