"""The sentences of a correction, with what it asserts and denies about each."""

import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mbner.data.explanation import Example
from mbner.data.normalized_text import NormalizedText
from mbner.text.document import Document

FULL_STOPS = frozenset(".。।")
NO_ENTITY = "O"
"""The label of a rejected span that is no part of any entity."""

_MIN_DISTINCTIVE_WORDS = 4  # Such a sentence is unlikely to recur by chance inside another.


class CorrectedSpan(NamedTuple):
    """A character range of a normalised sentence, and its token range in `document`."""

    start: int
    end: int
    label: str
    document: Document
    start_token: int
    end_token: int

    def overlaps(self, other: "CorrectedSpan") -> bool:
        """Return whether the two character ranges intersect."""
        return self.start < other.end and other.start < self.end

    def rejects(self, entity: "CorrectedSpan") -> bool:
        """Return whether this span, as a rejected span, contradicts `entity`."""
        return self.overlaps(entity) if self.label == NO_ENTITY else self[:3] == entity[:3]

    def to_example(self, tag: str) -> Example:
        """Cite the span in its document."""
        return Example.from_document(self.document, self.start_token, self.end_token, tag)


class CorrectedSentence(NamedTuple):
    """A sentence of `document` as `NormalizedText` writes it, without its final full stop.

    Attributes
    ----------
    tokens : tuple of str
        With the full stop. Empty for a copy of the sentence in another Unicode form.
    annotated_labels : frozenset of str or None
        The labels of which the sentence has no entity other than `mentions`. None stands for all.
    """

    folded: str
    cased: str
    is_distinctive: bool
    mentions: tuple[CorrectedSpan, ...]
    rejected: tuple[CorrectedSpan, ...]
    annotated_labels: frozenset[str] | None
    tokens: tuple[str, ...]
    document: Document
    start_token: int
    end_token: int

    def merge_with(self, earlier: "CorrectedSentence") -> "CorrectedSentence":
        """Add whatever an `earlier` correction of the sentence says and this one leaves open."""
        if self.annotated_labels is None:
            return self
        mentions = [
            mention
            for mention in earlier.mentions
            if mention.label not in self.annotated_labels
            and not any(map(mention.overlaps, self.mentions))
            and not any(span.rejects(mention) for span in self.rejected)
        ]
        rejected = [span for span in earlier.rejected if not any(map(span.rejects, self.mentions))]
        labels = earlier.annotated_labels
        return (earlier if labels is None else self)._replace(
            mentions=tuple(sorted([*mentions, *self.mentions], key=lambda span: span.start)),
            rejected=(*rejected, *self.rejected),
            annotated_labels=None if labels is None else labels | self.annotated_labels,
        )


def get_annotated_labels(document: Document) -> frozenset[str] | None:
    """Return the labels whose absence `document` asserts, or None for all labels."""
    if document.partial:
        return frozenset()
    return None if document.annotated_labels is None else frozenset(document.annotated_labels)


def extract_sentences(document: Document) -> Iterator[CorrectedSentence]:
    """Yield each sentence as it is written, and in the Unicode forms NFC and NFD."""
    tokens, annotated_labels = tuple(document.tokens), get_annotated_labels(document)
    forms = [tokens]
    if not document.text.isascii():
        forms += [tuple(unicodedata.normalize(form, t) for t in tokens) for form in ("NFC", "NFD")]
    starts, ends, sentence_bounds = document.segments
    entities = [(e.start_token, e.end_token, e.label) for e in document.entities]
    rejected = [
        (int(ends.searchsorted(start, "right")), int(starts.searchsorted(end)), label)
        for start, end, label in document.rejected
    ]
    groups = [_group_by_sentence(ranges, sentence_bounds) for ranges in (entities, rejected)]
    for form in dict.fromkeys(forms):
        text = NormalizedText.from_tokens(form)
        bounds = text.bounds.tolist()
        for index, (start_token, end_token) in enumerate(pairwise(sentence_bounds.tolist())):
            start, end = bounds[start_token], bounds[end_token]
            mentions, rejections = (
                tuple(
                    CorrectedSpan(bounds[i] - start, bounds[j] - start, label, document, i, j)
                    for i, j, label in group.get(index, ())
                    if bounds[i] < bounds[j]
                )
                for group in groups
            )
            min_length = mentions[-1].end if mentions else 1
            end -= end - start > min_length and form[end_token - 1] in FULL_STOPS
            word_count = sum(any(map(str.isalpha, t)) for t in form[start_token:end_token])
            if start < end and (mentions or rejections or annotated_labels != frozenset()):
                yield CorrectedSentence(
                    text.folded[start:end],
                    text.cased[start:end],
                    word_count >= _MIN_DISTINCTIVE_WORDS,
                    mentions,
                    rejections,
                    annotated_labels,
                    tokens[start_token:end_token] if form is tokens else (),
                    document,
                    start_token,
                    end_token,
                )


def _group_by_sentence(
    ranges: list[tuple[int, int, str]], sentence_bounds: np.ndarray
) -> dict[int, list[tuple[int, int, str]]]:
    """Return the labelled token `ranges` by sentence index, split at sentence boundaries."""
    groups: dict[int, list[tuple[int, int, str]]] = {}
    for start, end, label in ranges:
        first = int(sentence_bounds.searchsorted(start, "right")) - 1
        for index in range(first, sentence_bounds.searchsorted(end)):
            low, high = sentence_bounds[index : index + 2].tolist()
            groups.setdefault(index, []).append((max(start, low), min(end, high), label))
    return groups
