"""Enumerations such as "wheat, palm oil and rice", whatever the letter case of their members.

Only the separators are located. Where the first member starts and the last one ends is unknown, so
every phrase that touches the separator is a possible member.
"""

from typing import NamedTuple, Self

import numpy as np

from mbner.mining.expansion.token_sample import TokenSample
from mbner.mining.expansion.word_classes import WordClasses
from mbner.utils.arrays import Int64Array, compute_bounds
from mbner.utils.hashing import HashIndex

_MAX_INNER_MEMBER_TOKENS = 6
_MIN_MEMBERS_WITHOUT_CONJUNCTION = 4


class Enumerations(NamedTuple):
    """Each enumeration has one *slot* per member. Separator i follows ``preceding_slots[i]``.

    `separator_starts` and `separator_ends` map a token index to a separator.
    """

    separator_starts: HashIndex
    separator_ends: HashIndex
    preceding_slots: Int64Array
    slot_bounds: Int64Array

    @classmethod
    def from_sample(cls, sample: TokenSample, classes: WordClasses) -> Self:
        """Chain the separators that have only a short phrase between them."""
        ids, tokens_after = sample.spelling_ids, sample.tokens_after
        is_comma, is_conjunction = classes.is_comma[ids], classes.is_conjunction[ids]
        is_separator = (is_comma | is_conjunction) & ~np.roll(is_comma, 1)
        starts = np.flatnonzero(is_separator & ~sample.is_segment_start)
        ends = starts + 1
        ends += is_comma[starts] & is_conjunction.take(ends, mode="clip")
        is_final = is_conjunction.take(ends - 1, mode="clip")
        ends += classes.is_article[ids.take(ends, mode="clip")]
        has_next_member = ends - starts <= tokens_after[starts]
        starts, ends, is_final = (
            starts[has_next_member],
            ends[has_next_member],
            is_final[has_next_member],
        )

        is_name_word = classes.is_capitalised | classes.is_plain
        name_word_counts, gaps = compute_bounds(is_name_word[ids]), starts[1:] - ends[:-1]
        is_chained = name_word_counts[starts[1:]] - name_word_counts[ends[:-1]] == gaps
        is_chained &= (gaps > 0) & (gaps <= _MAX_INNER_MEMBER_TOKENS)
        is_chained &= (gaps <= tokens_after[ends[:-1]]) & (is_final[1:] | ~is_final[:-1])
        chain_ids = np.append(0, (~is_chained).cumsum())[: starts.size]
        sizes = np.bincount(chain_ids) + 1
        is_valid = (np.bincount(chain_ids, is_final) > 0) | (
            sizes >= _MIN_MEMBERS_WITHOUT_CONJUNCTION
        )
        is_used = is_valid[chain_ids]
        enumeration_ids = (is_valid.cumsum() - 1)[chain_ids[is_used]]
        return cls(
            HashIndex(starts[is_used]),
            HashIndex(ends[is_used]),
            np.arange(enumeration_ids.size) + enumeration_ids,
            compute_bounds(sizes[is_valid]),
        )

    @property
    def slot_count(self) -> int:
        """The number of members of all enumerations."""
        return int(self.slot_bounds[-1])

    def find_slots(self, starts: Int64Array, ends: Int64Array) -> Int64Array:
        """Return the slot that each token range fills, or -1. An inner one must fit exactly."""
        if not self.slot_count:
            return np.full(starts.size, -1)
        following, preceding = (
            self.separator_starts.find_keys(ends),
            self.separator_ends.find_keys(starts),
        )
        slots_before = np.where(following < 0, -1, self.preceding_slots[following])
        slots_after = np.where(preceding < 0, -1, self.preceding_slots[preceding] + 1)
        is_bound = np.zeros(self.slot_count + 1, np.bool_)
        is_bound[self.slot_bounds] = True
        is_last = (slots_after >= 0) & is_bound[slots_after + 1]
        fits_before = (slots_before == slots_after) | is_bound[slots_before]
        return np.where(is_last, slots_after, np.where(fits_before, slots_before, -1))
