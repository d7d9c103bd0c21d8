"""The occurrences of listed names that count as entities, and the tokens that remain unknown."""

from typing import NamedTuple

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.phrase_matcher import PhraseMatches, select_longest_matches
from mbner.mining.seed_lists import SeedLists
from mbner.resources.gazetteers import Gazetteers
from mbner.supervision.seeds.word_senses import estimate_name_probabilities
from mbner.text import characters
from mbner.text.words import LOWER, UPPER
from mbner.utils.arrays import BoolArray, concatenate_ranges

_MIN_NAME_PROBABILITY = 0.5
_MAX_OUTSIDE_PROBABILITY = 0.25


class ListedSpans(NamedTuple):
    """Entities whose labels index the lists, and per token whether it may be in another one."""

    spans: Spans
    is_unknown: BoolArray


def build_matching_lists(lists: SeedLists) -> Gazetteers:
    """Return `lists` for matching. A phrase such as "Hard rock" also matches in lower case."""

    def get_spelling(name: str) -> str:
        rest = name.partition(" ")[2]
        return name.lower() if rest.islower() and name == name.capitalize() else name

    return Gazetteers(
        {label: list(map(get_spelling, names)) for label, names in lists.names.items()}
    )


def find_listed_spans(batch: Batch, lists: Gazetteers, base_spans: Spans) -> ListedSpans:
    """Match `lists` in `batch`, except inside `base_spans` and where the context disagrees."""
    matches = lists.find_matches(batch)
    matches = matches.select(lists.get_list_membership(batch, matches).sum(axis=1) > 0)
    matches = select_longest_matches(matches)
    matches = matches.select(~_mark_other_names(batch, lists, matches, base_spans))
    membership = lists.get_list_membership(batch, matches)
    is_capitalised = batch.words.starts_with_capital[batch.word_ids]
    is_plain_match = (lists.levels[matches.entries] == 0).sum(axis=1) > 0
    is_word = (batch.words.first_kinds < characters.DIGIT)[batch.word_ids] & ~is_capitalised
    is_word[concatenate_ranges(matches.starts, matches.ends)] = False
    probabilities, is_unknown = np.ones(matches.starts.size), np.zeros(len(batch), np.bool_)
    if is_plain_match.any():
        probabilities[is_plain_match], word_probabilities = estimate_name_probabilities(
            batch, matches.select(is_plain_match), np.flatnonzero(is_word)
        )
        is_unknown[is_word] = word_probabilities > _MAX_OUTSIDE_PROBABILITY
    possible = matches.select(probabilities > _MAX_OUTSIDE_PROBABILITY)
    is_unknown[concatenate_ranges(possible.starts, possible.ends)] = True
    spans = Spans(*matches[:2], membership.argmax(axis=1), probabilities.astype(np.float32))
    spans = spans.select(probabilities >= _MIN_NAME_PROBABILITY)
    return ListedSpans(_merge_compounds(batch, spans), is_unknown)


def _merge_compounds(batch: Batch, spans: Spans) -> Spans:
    """Merge adjacent lower-case names of one label, as in "soybean oil"."""
    is_continuation = (spans.starts == np.roll(spans.ends, 1)) & (
        batch.tokens_before[spans.starts] > 0
    )
    is_continuation &= spans.labels == np.roll(spans.labels, 1)
    is_continuation &= batch.words.cases[batch.word_ids[spans.starts]] == LOWER
    return spans.select(~is_continuation)._replace(ends=spans.ends[~np.roll(is_continuation, -1)])


def _mark_other_names(
    batch: Batch, lists: Gazetteers, matches: PhraseMatches, base_spans: Spans
) -> BoolArray:
    """Mark the matches that are part of a longer name, or a proper noun such as "Rice"."""
    starts, ends, entries = matches
    span_ids = base_spans.get_span_ids(len(batch))
    span_lengths = np.append(base_spans.ends - base_spans.starts, 0)[span_ids[starts]]
    is_inside = (span_ids[starts] == span_ids[ends - 1]) & (span_lengths > ends - starts)
    word_ids = batch.word_ids[starts]
    has_own_capital = batch.words.starts_with_capital[word_ids] & (batch.tokens_before[starts] > 0)
    has_own_capital &= batch.words.cases[word_ids] != UPPER
    is_common_noun = ((lists.levels[entries] == 0).sum(axis=1) > 0) & (ends - starts == 1)
    return is_inside | (is_common_noun & has_own_capital & (span_lengths > 0))
