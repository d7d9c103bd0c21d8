"""Token text without white space, in which phrases are found regardless of tokenisation."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from mbner.data.phrase_matcher import PhraseMatcher
from mbner.text import characters
from mbner.text.document import Document
from mbner.text.normalization import find_spelling_characters
from mbner.utils.arrays import Int64Array, compute_bounds, concatenate_ranges


class NormalizedText:
    """The characters of some tokens, concatenated without white space.

    Invisible characters and hyphenation at line ends are left out too.

    Attributes
    ----------
    folded : str
        In lower case, with plain quotes and dashes.
    cased : str
        The same with its upper-case letters.
    bounds : ndarray of int64
        Token i is ``cased[bounds[i]:bounds[i + 1]]``.
    source_offsets : ndarray of int64
        The offset of each character in `source`.
    """

    def __init__(self, source: str, starts: Int64Array, ends: Int64Array) -> None:
        offsets = concatenate_ranges(starts, ends)
        code_points = characters.to_code_points(source).take(offsets)
        kinds, folded = characters.describe_characters(code_points)
        bounds = compute_bounds(ends - starts)
        is_visible = kinds != characters.SPACE
        if (is_spelling := find_spelling_characters(code_points, kinds, bounds)) is not None:
            is_visible &= is_spelling
        if not is_visible.all():
            offsets, code_points = offsets[is_visible], code_points[is_visible]
            kinds, folded = kinds[is_visible], folded[is_visible]
            bounds = compute_bounds(is_visible)[bounds]
        self.source, self.source_offsets, self.bounds = source, offsets, bounds
        self.folded_characters, self.kinds = folded, kinds
        self.folded = characters.to_text(folded)
        self.cased = characters.to_text(np.where(kinds == characters.UPPER, code_points, folded))

    @classmethod
    def from_documents(cls, documents: Sequence[Document]) -> Self:
        """Concatenate one or more tokenised documents."""
        starts, ends, _ = zip(*(document.segments for document in documents), strict=True)
        texts = [document.text for document in documents]
        offsets = compute_bounds(list(map(len, texts)))[:-1].repeat(list(map(len, starts)))
        return cls("".join(texts), np.concatenate(starts) + offsets, np.concatenate(ends) + offsets)

    @classmethod
    def from_tokens(cls, tokens: Sequence[str]) -> Self:
        """Concatenate tokens. `source` joins them with spaces."""
        bounds = compute_bounds([len(token) + 1 for token in tokens])
        return cls(" ".join(tokens), bounds[:-1], bounds[1:] - 1)

    @cached_property
    def is_token_boundary(self) -> bytes:
        """Per character offset, 1 if a token starts or ends there."""
        flags = np.zeros(len(self.folded) + 2, np.uint8)
        flags[self.bounds] = 1
        return flags.tobytes()

    def get_word(self, token: int) -> str:
        """Return a token as it appears in `cased`."""
        return self.cased[self.bounds[token] : self.bounds[token + 1]]

    def get_source_text(self, start: int, end: int) -> str:
        """Return a non-empty character range as it appears in `source`, with its white space."""
        return self.source[self.source_offsets[start] : self.source_offsets[end - 1] + 1]

    def get_token_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the half-open range of the tokens that contain a character range."""
        start_token = self.bounds.searchsorted(start, side="right") - 1
        return int(start_token), int(self.bounds.searchsorted(end))

    def has_line_break_before(self, token: int) -> bool:
        """Return whether a line ends between `token` and the previous token."""
        offset = self.bounds[token]
        is_inner = 0 < offset < self.source_offsets.size
        return is_inner and "\n" in self.get_source_text(offset - 1, offset + 1)

    def find_phrase(self, phrase: str, ignore_case: bool) -> tuple[Int64Array, Int64Array]:
        """Return the start and end tokens of each occurrence of `phrase`."""
        pattern = self.from_tokens([phrase])
        starts, ends, _ = self.find_entries(PhraseMatcher(pattern, splits_words=True))
        if not ignore_case:
            is_equal = [self.cased.startswith(pattern.cased, start) for start in starts.tolist()]
            starts, ends = starts[is_equal], ends[is_equal]
        return self.bounds.searchsorted(starts, "right") - 1, self.bounds.searchsorted(ends)

    def find_entries(self, matcher: PhraseMatcher) -> tuple[Int64Array, Int64Array, Int64Array]:
        """Return the character starts, character ends and entries of all matches."""
        tokens = np.flatnonzero(np.diff(self.bounds))
        starts, ends, entries = matcher.find_matches(
            self, tokens, np.arange(tokens.size)[::-1].copy()
        )
        return self.bounds[tokens[starts]], self.bounds[tokens[ends - 1] + 1], entries


class FoldedKeySet:
    """Strings in the form of `NormalizedText.folded`, to be found all at once."""

    def __init__(self, keys: Collection[str]) -> None:
        # The tokeniser may leave a sentence's final full stop on its last token, as in "Inc.".
        phrases = [*keys, *(f"{key}." for key in keys)]
        self._matcher = PhraseMatcher(NormalizedText.from_tokens(phrases), splits_words=True)
        self._key_lengths: list[list[int]] = [[] for _ in range(self._matcher.entry_count)]
        for entry, key in zip(self._matcher.entries.tolist(), [*keys, *keys], strict=True):
            self._key_lengths[entry].append(len(key))

    def find_keys(self, text: NormalizedText) -> list[tuple[int, int]]:
        """Return the character ranges that spell a key, by start and then longest first.

        Each starts with a token, and ends with a token or just before that token's full stop.
        """
        starts, _, entries = text.find_entries(self._matcher)
        ranges = {
            (start, start + length)
            for start, entry in zip(starts.tolist(), entries.tolist(), strict=True)
            for length in self._key_lengths[entry]
        }
        return sorted(ranges, key=lambda pair: (pair[0], -pair[1]))
