"""Joining the parts of a name that the base model splits at a function word."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.mining.grammar import Grammar, normalise_word
from mbner.resources.mined import MinedData


def join_split_names(
    batch: Batch, spans: Spans, names: Iterable[str], grammar: Grammar, mined: MinedData
) -> Spans:
    """Extend each of `spans` over one function word and the capitalised words after it.

    That is done where one of `names` has the same link, as "Award for" in "Award for Best Film",
    and for organisations of the forms "Holt and Co" and "Orrin Gas and Electric Co".
    """
    links = {link for name in names for link in _find_links(name.split())}
    words = list(map(normalise_word, batch.words.strings))
    is_common_word = ~mined.is_mostly_capitalised(batch.words)
    is_capitalised = np.append(batch.words.starts_with_capital[batch.word_ids], False)
    span_ids, ends = spans.get_span_ids(len(batch)), spans.ends.copy()
    designators = grammar.last_word_labels
    is_candidate = (batch.tokens_after[ends - 1] > 1) & is_capitalised.take(ends + 1, mode="clip")
    # From right to left, so that a name can have several links.
    for row in np.flatnonzero(is_candidate)[::-1].tolist():
        start = end = ends[row] + 1
        if span_ids[start - 1] >= 0:
            continue
        while end < start + batch.tokens_after[start - 1] and is_capitalised[end]:
            end = ends[span_ids[end]] if span_ids[end] >= 0 else end + 1
            if span_ids[end - 1] >= 0:
                break
        word_ids = batch.word_ids[[start - 2, start - 1, start, end - 1]]
        before, link, after, last = (words[word_id] for word_id in word_ids)
        if (before, link) in links:
            ends[row] = end
        elif link in grammar.conjunctions and before not in grammar.company_suffixes:
            is_descriptive = is_common_word[word_ids[[0, 2]]].all() and before not in designators
            if after in grammar.company_suffixes or (is_descriptive and last in designators):
                ends[row] = end
    is_kept = spans.starts >= np.maximum.accumulate(np.append(0, ends))[:-1]
    return spans._replace(ends=ends).select(is_kept)


def _find_links(words: list[str]) -> Iterable[tuple[str, str]]:
    """Yield each lower-case word between two capitalised ones, after the first of those."""
    for (before, link), after in zip(pairwise(words), words[2:], strict=False):
        if before[0].isupper() and link.islower() and after[0].isupper():
            yield normalise_word(before), normalise_word(link)
