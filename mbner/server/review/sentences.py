"""The sentences that a review shows, and the offsets at which a span can start or end in them."""

import hashlib
from itertools import pairwise
from typing import NamedTuple

import regex

from mbner.formats.spans.boundaries import is_word_internal
from mbner.text.tokenizer import tokenize

_GRAPHEME = regex.compile(r"\X")

Range = tuple[int, int]


class ReviewSentence(NamedTuple):
    """A sentence, which starts at the code point `start` of the document `document_id`.

    `archive_index` counts the archive's sentences. It is None for one read from the labels file.
    """

    text: str
    document_id: str | int
    start: int
    archive_index: int | None = None

    @property
    def key(self) -> str:
        """A hash of the text. Equal sentences share one answer, wherever they occur."""
        encoded = self.text.encode("utf-8", "surrogatepass")
        return hashlib.blake2b(encoded, digest_size=8).hexdigest()


class LabelledRange(NamedTuple):
    """A half-open range of code points in a sentence. Only a suggestion has a `score`."""

    start: int
    end: int
    label: str
    score: float | None = None

    def overlaps(self, other: "LabelledRange") -> bool:
        """Whether the two ranges share a code point."""
        return self.start < other.end and other.start < self.end


def split_into_units(text: str, language: str) -> tuple[list[Range], list[Range]]:
    """Return the tokens of `text`, and the smallest pieces that a span can consist of.

    The readers widen a span that ends inside a piece. No unit splits a grapheme cluster.

    >>> split_into_units("Oslo-based", "en")
    ([(0, 10)], [(0, 4), (4, 5), (5, 10)])
    """
    grapheme_ends = {match.end() for match in _GRAPHEME.finditer(text)}
    starts, ends, _ = tokenize(text, language)
    tokens: list[Range] = []
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        continues_grapheme = tokens and tokens[-1][1] == start and start not in grapheme_ends
        tokens.append((tokens.pop()[0] if continues_grapheme else start, end))
    pieces: list[Range] = []
    for start, end in tokens:
        inner_bounds = (
            offset
            for offset in range(start + 1, end)
            if offset in grapheme_ends and not is_word_internal(text[offset - 1 : offset + 1])
        )
        ranges = pairwise([start, *inner_bounds, end])
        pieces += [(left, right) for left, right in ranges if not text[left:right].isspace()]
    return tokens, pieces
