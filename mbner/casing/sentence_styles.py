"""The case style of each sentence, and the tokens whose letter case is reliable."""

import numpy as np
from numpy.typing import NDArray

from mbner.data.batch import Batch
from mbner.data.title_case import WordCaseClasses, count_range_cases
from mbner.text import characters
from mbner.text.words import UNCASED
from mbner.utils.arrays import (
    BoolArray,
    CodePointArray,
    Int64Array,
    UInt8Array,
)
from mbner.utils.kernels import kernel

# Sentence styles. A NEUTRAL sentence has no case: it is numbers, or in a script without capitals.
NEUTRAL, PROSE, TITLE_CASE, LOWER_CASE, UPPER_CASE = range(5)

_SHARP_S = ord("ß")  # Not counted as lower case, since upper-case text often leaves it unchanged.
_FULL_STOP = ord(".")
_MAX_MINOR_WORD_LETTERS = 3
_MIN_TITLE_CASE_WORDS = 4
# The shortest windows that count as caseless. Shorter upper-case ones are usually headlines.
_MIN_LOWER_CASE_WORDS, _MIN_UPPER_CASE_WORDS = 8, 30


def classify_sentences(batch: Batch) -> Int64Array:
    """Return the style of each sentence.

    LOWER_CASE has no upper-case letter. In UPPER_CASE, at least 90% of the cased letters are upper
    case. TITLE_CASE has at least four capitalised words and no lower-case word of more than three
    letters; if it ends in a full stop, it has no lower-case word at all.
    """
    words = batch.words
    letter_counts, classes = _count_letters(words.characters, words.kinds, words.bounds)
    counts = count_range_cases(batch, WordCaseClasses(*classes), batch.sentence_bounds)
    return _assign_styles(
        letter_counts,
        counts.is_title_case(_MIN_TITLE_CASE_WORDS),
        counts.lower,
        words.characters,
        words.bounds,
        batch.word_ids,
        batch.sentence_bounds,
    )


@kernel
def _count_letters(
    code_points: CodePointArray, kinds: UInt8Array, word_bounds: Int64Array
) -> tuple[NDArray[np.int32], tuple[BoolArray, BoolArray, BoolArray]]:
    """Return each word's lower, upper and caseless letter counts, and its `WordCaseClasses`."""
    counts = np.empty((word_bounds.size - 1, 3), np.int32)
    flags = np.empty((3, word_bounds.size - 1), np.bool_)
    is_capitalised, is_lower, is_minor = flags[0], flags[1], flags[2]
    for word in range(word_bounds.size - 1):
        lower = upper = caseless = 0
        for i in range(word_bounds[word], word_bounds[word + 1]):
            lower += (kinds[i] == characters.LOWER) & (code_points[i] != _SHARP_S)
            upper += kinds[i] == characters.UPPER
            caseless += kinds[i] == characters.CASELESS
        counts[word, 0], counts[word, 1], counts[word, 2] = lower, upper, caseless
        is_capitalised[word] = upper > 0
        is_lower[word] = (upper == 0) & (lower > 0)
        is_minor[word] = lower <= _MAX_MINOR_WORD_LETTERS
    return counts, (is_capitalised, is_lower, is_minor)


@kernel
def _assign_styles(
    letter_counts: NDArray[np.int32],
    is_title_case: BoolArray,
    lower_word_counts: Int64Array,
    code_points: CodePointArray,
    word_bounds: Int64Array,
    word_ids: Int64Array,
    sentence_bounds: Int64Array,
) -> Int64Array:
    styles = np.empty(sentence_bounds.size - 1, np.int64)
    for sentence in range(styles.size):
        lower = upper = caseless = 0
        for token in range(sentence_bounds[sentence], sentence_bounds[sentence + 1]):
            word = word_ids[token]
            lower += letter_counts[word, 0]
            upper += letter_counts[word, 1]
            caseless += letter_counts[word, 2]
        # A few Latin letters among Chinese ones are an acronym or a unit, not lost case.
        if lower + upper <= 3 * caseless:
            styles[sentence] = NEUTRAL
        elif upper == 0:
            styles[sentence] = LOWER_CASE
        elif upper >= 9 * lower:
            styles[sentence] = UPPER_CASE
        elif not is_title_case[sentence]:
            styles[sentence] = PROSE
        else:
            last_word = word_ids[sentence_bounds[sentence + 1] - 1]
            has_full_stop = code_points[word_bounds[last_word + 1] - 1] == _FULL_STOP
            is_prose = has_full_stop and lower_word_counts[sentence] > 0
            styles[sentence] = PROSE if is_prose else TITLE_CASE
    return styles


def count_cased_tokens(batch: Batch) -> Int64Array:
    """Return the number of tokens with a cased letter in each sentence."""
    is_cased = (batch.words.cases != UNCASED).take(batch.word_ids)
    return np.add.reduceat(is_cased, batch.sentence_bounds[:-1], dtype=np.int64)


def compute_mixed_case_fraction(batch: Batch, styles: Int64Array) -> np.ndarray:
    """Return, per sentence, the fraction of its window's tokens that are in mixed-case sentences.

    Mixed case is PROSE or TITLE_CASE. NEUTRAL sentences are excluded from the denominator.
    """
    window_ids = batch.window_bounds.searchsorted(batch.sentence_bounds[:-1], "right") - 1
    token_counts = np.diff(batch.sentence_bounds) * (styles != NEUTRAL)
    mixed_counts = token_counts * ((styles == PROSE) | (styles == TITLE_CASE))
    window_totals = np.maximum(np.bincount(window_ids, token_counts), 1)
    return (np.bincount(window_ids, mixed_counts) / window_totals)[window_ids]


def mark_caseless_windows(batch: Batch, styles: Int64Array) -> BoolArray:
    """Return, per sentence, whether its window is more than a fragment and has no mixed case."""
    window_ids = batch.window_bounds.searchsorted(batch.sentence_bounds[:-1], "right") - 1
    word_counts = count_cased_tokens(batch)
    lower_counts, upper_counts = (
        np.bincount(window_ids, word_counts * (styles == style))
        for style in (LOWER_CASE, UPPER_CASE)
    )
    is_long = (lower_counts >= _MIN_LOWER_CASE_WORDS) | (upper_counts >= _MIN_UPPER_CASE_WORDS)
    if not is_long.any():
        return is_long[window_ids]
    return is_long[window_ids] & (compute_mixed_case_fraction(batch, styles) == 0)


def is_case_forced(batch: Batch, token_indices: Int64Array) -> BoolArray:
    """Return whether each token in `token_indices` starts its sentence or follows punctuation."""
    words, previous_ids = batch.words, batch.word_ids[token_indices - 1]
    last_kinds = np.append(characters.OTHER, words.kinds)[words.bounds[1:]]
    follows_punctuation = words.cases[previous_ids] == UNCASED
    follows_punctuation &= last_kinds[previous_ids] == characters.OTHER
    return follows_punctuation | (batch.tokens_before[token_indices] == 0)


def is_case_reliable(batch: Batch, styles: Int64Array, token_indices: Int64Array) -> BoolArray:
    """Return whether each token in `token_indices` is cased, in PROSE, and has no forced case."""
    is_cased = batch.words.cases[batch.word_ids[token_indices]] != UNCASED
    is_prose = styles[batch.sentence_ids[token_indices]] == PROSE
    return is_cased & is_prose & ~is_case_forced(batch, token_indices)
