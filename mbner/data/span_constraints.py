"""Limits on what a predicted entity may contain, unless the training data has such entities."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from mbner import limits
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.storage.state import State, StateReader
from mbner.text import characters
from mbner.text.markup import find_addresses
from mbner.text.scanner import MAX_TOKEN_CHARACTERS
from mbner.utils.arrays import compute_bounds, concatenate_ranges

# The kinds of content that are excluded. These strings are keys of the model file.
UNBALANCED_BRACKET, MARKUP, ADDRESS = _KINDS = "unbalanced_bracket", "markup", "address"

# A label may have a kind of content if this many of its entities do, or this fraction of them.
_MIN_EXAMPLE_COUNT = 20
_MIN_EXAMPLE_FRACTION = 0.005

_OPENING_BY_CLOSING = dict(zip(")]}）］｝」』】》〉", "([{（［｛「『【《〈", strict=True))
_BRACKETS = "".join([*_OPENING_BY_CLOSING, *_OPENING_BY_CLOSING.values()])
_SEPARATORS = frozenset(",;:./&-–—")

# Every word that can violate a constraint has one of these characters, or "w.".
_IS_INDICATOR = np.zeros(0x10000, np.bool_)
_IS_INDICATOR[characters.to_code_points(f"{_BRACKETS}<>@/")] = True
_W, _DOT = map(ord, "w.")


class _WordContent(NamedTuple):
    """The brackets of a word, and ADDRESS or MARKUP if it is of that kind."""

    brackets: str
    kind: str | None


@dataclass(frozen=True)
class SpanConstraints:
    """Keeps unbalanced brackets, markup, URLs and e-mail addresses out of predicted entities.

    Markup is any token with an angle bracket. `exemptions` has the pairs of a kind of content and a
    label id to which the constraints do not apply. The default has none.
    """

    exemptions: frozenset[tuple[str, int]] = frozenset()

    @classmethod
    def fit(cls, corpus: Corpus, labels: Sequence[str] | None = None) -> Self:
        """Exempt each label from the constraints that more than a few of its entities violate.

        The label ids of predicted spans index `labels`, which defaults to `corpus.labels`.
        """
        label_ids = {name: i for i, name in enumerate(corpus.labels if labels is None else labels)}
        label_sizes = np.bincount(corpus.spans.labels).tolist()
        counts = Counter(
            (kind, label)
            for _, _, label, words in _iter_suspect_spans(corpus.batch, corpus.spans)
            for kind in {kind for _, kind in _find_violations(words)}
        )
        return cls(
            frozenset(
                (kind, label_ids[corpus.labels[label]])
                for (kind, label), count in counts.items()
                if corpus.labels[label] in label_ids
                if count >= min(_MIN_EXAMPLE_COUNT, _MIN_EXAMPLE_FRACTION * label_sizes[label])
            )
        )

    def apply(self, batch: Batch, spans: Spans) -> Spans:
        """Split each span at its offending tokens, and keep the parts that can be names.

        The parts have the span's label and score.
        """
        part_counts = np.ones(spans.starts.size, np.int64)
        changes: list[tuple[int, int, int]] = []
        for row, start, label, words in _iter_suspect_spans(batch, spans):
            parts = _split_entity(words, label, self.exemptions)
            part_counts[row] = len(parts)
            changes += [
                (row, start + part_start, start + part_end) for part_start, part_end in parts
            ]
        result = spans.select(np.arange(part_counts.size).repeat(part_counts))
        if changes:
            rows, starts, ends = np.array(changes).T
            indices = compute_bounds(part_counts)[rows] + np.arange(rows.size)
            indices -= rows.searchsorted(rows)
            result.starts[indices], result.ends[indices] = starts, ends
        return result

    def to_state(self) -> State:
        """Return the ids of the exempt labels for each kind of content."""
        return {
            kind: np.array(sorted(i for other, i in self.exemptions if other == kind), np.int64)
            for kind in _KINDS
        }

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the constraints from their stored arrays, validating the label ids."""
        return cls(
            frozenset(
                (kind, label)
                for kind in _KINDS
                for label in stored.get_array(kind, np.int64, below=limits.MAX_LABELS).tolist()
            )
        )


def _iter_suspect_spans(
    batch: Batch, spans: Spans
) -> Iterator[tuple[int, int, int, tuple[str, ...]]]:
    """Yield the row, start, label and words of each span that may violate a constraint."""
    if not spans.starts.size:
        return
    vocabulary = batch.words
    code_points, bounds = vocabulary.folded_characters, vocabulary.bounds
    is_indicator = _IS_INDICATOR.take(code_points, mode="clip")
    is_indicator[1:] |= (code_points[1:] == _DOT) & (code_points[:-1] == _W)
    is_suspect_word = np.zeros(len(vocabulary), np.bool_)
    is_suspect_word[bounds.searchsorted(np.flatnonzero(is_indicator), "right") - 1] = True
    is_suspect = is_suspect_word[batch.word_ids]
    first_parts = _find_token_continuations(batch)
    is_suspect[list(first_parts)] = True
    suspect_counts = compute_bounds(is_suspect)
    rows = np.flatnonzero(suspect_counts[spans.ends] > suspect_counts[spans.starts])
    if not rows.size:
        return
    text, suspects = characters.to_text(vocabulary.characters), spans.select(rows)
    tokens = concatenate_ranges(suspects.starts, suspects.ends)
    if first_parts:
        tokens = np.array([first_parts.get(token, token) for token in tokens.tolist()])
    word_ids = batch.word_ids[tokens]
    ranges = zip(bounds[word_ids].tolist(), bounds[word_ids + 1].tolist(), strict=True)
    words = tuple([text[start:end] for start, end in ranges])
    word_ranges = pairwise(compute_bounds(suspects.ends - suspects.starts).tolist())
    span_words = [words[start:end] for start, end in word_ranges]
    yield from zip(
        rows.tolist(), suspects.starts.tolist(), suspects.labels.tolist(), span_words, strict=True
    )


def _find_token_continuations(batch: Batch) -> dict[int, int]:
    """Map each later part of a token that the tokeniser split for its length to the first part."""
    is_full_length = np.diff(batch.words.bounds) == MAX_TOKEN_CHARACTERS
    first_parts: dict[int, int] = {}
    if is_full_length.any():
        for token in np.flatnonzero(is_full_length[batch.word_ids[:-1]]).tolist():
            if batch.tokens_after[token]:
                first_parts[token + 1] = first_parts.get(token, token)
    return first_parts


@lru_cache(maxsize=4096)
def _describe_word(word: str) -> _WordContent:
    if "<" in word or ">" in word:
        return _WordContent("", MARKUP)
    if any(find_addresses(word.lower())):
        return _WordContent("", ADDRESS)
    return _WordContent("".join(filter(_BRACKETS.__contains__, word)), None)


def _find_violations(words: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield the index and the kind of content of each offending word of an entity."""
    open_brackets: list[tuple[int, str]] = []
    for index, word in enumerate(words):
        if word.isalnum():
            continue
        brackets, kind = _describe_word(word)
        if kind is not None:
            yield index, kind
        for bracket in brackets:
            if bracket not in _OPENING_BY_CLOSING:
                open_brackets.append((index, bracket))
            elif open_brackets and open_brackets[-1][1] == _OPENING_BY_CLOSING[bracket]:
                open_brackets.pop()
            else:
                yield index, UNBALANCED_BRACKET
    for index, _ in open_brackets:
        yield index, UNBALANCED_BRACKET


def _split_entity(
    words: Sequence[str], label: int, exemptions: frozenset[tuple[str, int]]
) -> list[tuple[int, int]]:
    """Return the ranges of `words` that remain entities with `label`."""
    splits = {i for i, kind in _find_violations(words) if (kind, label) not in exemptions}
    if not splits:
        return [(0, len(words))]
    is_lower_case = "".join(words).islower()
    parts: list[tuple[int, int]] = []
    for previous_split, end in pairwise([-1, *sorted(splits), len(words)]):
        start = previous_split + 1
        if start == end or (parts and words[previous_split] == "<"):  # A ticker after its name.
            continue
        while 0 < start < end and words[start] in _SEPARATORS:
            start += 1
        while start < end < len(words) and words[end - 1] in _SEPARATORS:
            end -= 1
        text = "".join(words[start:end])
        if any(map(str.isalpha, text)) and (is_lower_case or not text.islower()):
            # A split between paired brackets has unbalanced them.
            inner_parts = _split_entity(words[start:end], label, exemptions)
            parts += [
                (start + inner_start, start + inner_end) for inner_start, inner_end in inner_parts
            ]
    return parts
