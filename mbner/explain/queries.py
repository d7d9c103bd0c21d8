"""Choosing the token ranges of a tagged document to explain."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbner.data.normalized_text import NormalizedText
from mbner.text.document import Document, Entity


class ExplanationQuery(NamedTuple):
    """The tokens of an entity, or a token that is in no entity."""

    start_token: int
    end_token: int
    entity: Entity | None


def find_word(document: Document, word: str) -> list[tuple[int, int]]:
    """Return the token ranges that spell `word` in any case or, failing that, contain it."""
    starts, ends = NormalizedText.from_documents([document]).find_phrase(word, ignore_case=True)
    if starts.size or not word.strip():
        return list(zip(starts.tolist(), ends.tolist(), strict=True))
    pattern = re.compile(rf"(?<!\w){re.escape(word.strip())}(?!\w)", re.IGNORECASE)
    starts, ends, _ = document.segments
    ranges = (
        (ends.searchsorted(match.start(), "right"), starts.searchsorted(match.end()))
        for match in pattern.finditer(document.text)
    )
    return [(int(start), int(end)) for start, end in ranges if start < end]


def build_queries(tagged: Document, words: Sequence[str]) -> list[ExplanationQuery]:
    """Return all entities or, if `words` are given, their occurrences, in text order.

    A word inside an entity stands for that entity.
    """
    queries = [ExplanationQuery(e.start_token, e.end_token, e) for e in tagged.entities]
    if not words:
        return queries
    is_requested = np.zeros(tagged.segments.starts.size, np.bool_)
    for word in words:
        for start, end in find_word(tagged, word):
            is_requested[start:end] = True
    queries = [
        query for query in queries if is_requested[query.start_token : query.end_token].any()
    ]
    for start, end, _ in queries:
        is_requested[start:end] = False
    queries += [ExplanationQuery(t, t + 1, None) for t in np.flatnonzero(is_requested).tolist()]
    return sorted(queries, key=lambda query: query.start_token)
