"""The phrases of a text that could be names: capitalised runs, and sequences of plain words."""

import numpy as np

from mbner.data.phrase_matcher import PhraseMatches
from mbner.mining.capitalised_runs import MAX_NAME_TOKENS, find_runs, hash_runs
from mbner.mining.expansion.enumerations import Enumerations
from mbner.mining.expansion.token_sample import TokenSample
from mbner.mining.expansion.word_classes import WordClasses
from mbner.mining.roles import CAPITALISED
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import factorize_keys

_MAX_PLAIN_TOKENS = 3
_MAX_PARTICLE_TOKENS = 2


def find_candidates(
    sample: TokenSample, classes: WordClasses, enumerations: Enumerations
) -> PhraseMatches:
    """Return the occurrences of the candidate phrases, whose ids are in `entries`.

    A word or a capitalised run must be repeated or enumerated. Any other phrase must be repeated,
    and once extend from a separator of an enumeration to a word that cannot continue it.
    """
    ids = sample.spelling_ids
    is_plain = classes.is_plain[ids]
    run_starts, run_ends = find_runs(
        np.where(classes.is_capitalised[ids], CAPITALISED, 0), sample.is_segment_start
    )
    ranges = [(run_starts, run_ends), *_find_plain_sequences(sample, is_plain)]
    simple_count = sum(starts.size for starts, _ in ranges[:2])
    ranges.append(_join_runs(sample, classes, run_starts, run_ends))
    starts, ends = map(np.concatenate, zip(*ranges, strict=True))
    phrase_ids, first_indices = factorize_keys(hash_runs(ids, starts, ends))
    is_member = enumerations.find_slots(starts, ends) >= 0
    is_whole_member = is_member & (enumerations.separator_ends.find_keys(starts) >= 0)
    is_whole_member &= ~mark_extensible(sample, classes, starts, ends)[1]
    is_repeated = np.bincount(phrase_ids) > 1
    is_selected = np.where(
        first_indices < simple_count,
        is_repeated | (np.bincount(phrase_ids, is_member) > 0),
        is_repeated & (np.bincount(phrase_ids, is_whole_member) > 0),
    )
    return PhraseMatches(starts, ends, (is_selected.cumsum() - 1)[phrase_ids]).select(
        is_selected[phrase_ids]
    )


def mark_extensible(
    sample: TokenSample, classes: WordClasses, starts: Int64Array, ends: Int64Array
) -> BoolArray:
    """Return whether a word of its own class precedes and follows each range, as two rows."""
    ids, word_classes = sample.spelling_ids, classes.is_plain + 2 * classes.is_capitalised
    before, first, last, after = (
        word_classes[ids.take(indices, mode="clip")]
        for indices in (starts - 1, starts, ends - 1, ends)
    )
    return np.stack(
        [
            (before == first) & (first > 0) & ~sample.is_segment_start[starts],
            (after == last) & (last > 0) & (sample.tokens_after[ends - 1] > 0),
        ]
    )


def _find_plain_sequences(
    sample: TokenSample, is_plain: BoolArray
) -> list[tuple[Int64Array, Int64Array]]:
    """Return the starts and ends of the sequences of plain words, one pair of arrays per length."""
    starts = np.flatnonzero(is_plain)
    ranges = [(starts, starts + 1)]
    for length in range(1, _MAX_PLAIN_TOKENS):
        starts = starts[sample.tokens_after[starts] >= length]
        starts = starts[is_plain[starts + length]]
        ranges.append((starts, starts + length + 1))
    return ranges


def _join_runs(
    sample: TokenSample, classes: WordClasses, starts: Int64Array, ends: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return the pairs of runs with only particles between them, as in "Bank of the West"."""
    ids, gaps = sample.spelling_ids, starts[1:] - ends[:-1]
    last_ids = ids[starts[1:] - 1]
    is_joined = classes.is_particle[ids[ends[:-1]]] & (gaps <= _MAX_PARTICLE_TOKENS)
    is_joined &= classes.is_particle[last_ids] | classes.is_article[last_ids]
    is_joined &= (gaps < sample.tokens_after[ends[:-1] - 1]) & (
        ends[1:] - starts[:-1] <= MAX_NAME_TOKENS
    )
    return starts[:-1][is_joined], ends[1:][is_joined]
