"""Which words can be part of a name, and which ones join the members of an enumeration."""

from typing import NamedTuple, Self

import numpy as np

from mbner.mining.expansion.token_sample import TokenSample
from mbner.mining.grammar import Grammar, normalise_word
from mbner.text import characters
from mbner.text.words import UPPER
from mbner.utils.arrays import BoolArray, Int64Array

_COMMAS = frozenset(",،，")
_ENUMERATION_COMMA = "、"  # It joins only the members of a list, as a conjunction does.

# A function word is short and frequent, and rarely precedes punctuation.
_MAX_FUNCTION_WORD_CHARACTERS = 4
_MIN_FUNCTION_WORD_FREQUENCY = 1 / 2000
_MIN_FUNCTION_WORD_COUNT = 30
_MAX_FUNCTION_WORD_FINAL_FRACTION = 0.02

_MIN_SYMMETRIC_PAIRS = 3


class WordClasses(NamedTuple):
    """Flags per spelling. A word that is capitalised or plain can be part of a name.

    A plain word is in lower case, or in a script without capitals.
    """

    is_capitalised: BoolArray
    is_plain: BoolArray
    is_comma: BoolArray
    is_conjunction: BoolArray
    is_article: BoolArray
    is_particle: BoolArray

    @classmethod
    def from_sample(cls, sample: TokenSample, grammar: Grammar) -> Self:
        """Classify the words by `grammar` and by their usage, which suffices without a grammar."""
        words, strings = sample.vocabulary.words, sample.vocabulary.strings
        normalised = list(map(normalise_word, strings))

        def mark_words(word_set: frozenset[str]) -> BoolArray:
            is_listed = np.fromiter(map(word_set.__contains__, normalised), np.bool_, len(strings))
            return is_listed & (words.cases != UPPER)  # "US" is not the word "us".

        kinds = words.first_kinds
        is_plain = (kinds == characters.LOWER) | (kinds == characters.CASELESS)
        is_inferred_function_word = is_plain & _mark_function_words(sample)
        # In a script without spaces, a character that never ends a clause may begin a name.
        is_character = (kinds == characters.CASELESS) & (np.diff(words.bounds) == 1)
        is_excluded = mark_words(grammar.minor_words | grammar.non_names)
        is_excluded |= is_inferred_function_word & ~is_character
        is_capitalised = (kinds == characters.UPPER) & ~is_excluded
        is_plain &= ~is_excluded
        is_comma = mark_words(_COMMAS)
        is_conjunction = mark_words(grammar.conjunctions | {_ENUMERATION_COMMA})
        if not grammar.conjunctions:
            candidates = np.flatnonzero(is_inferred_function_word)
            is_content = is_capitalised | is_plain
            is_conjunction[_infer_conjunction(sample, candidates, is_content, is_comma)] = True
        is_plain &= ~is_conjunction
        is_particle = mark_words(grammar.particles | grammar.prepositions) & ~is_capitalised
        is_article = mark_words(grammar.articles)
        return cls(is_capitalised, is_plain, is_comma, is_conjunction, is_article, is_particle)


def _mark_function_words(sample: TokenSample) -> BoolArray:
    spelling_ids, words = sample.spelling_ids, sample.vocabulary.words
    counts = sample.spelling_counts
    is_punctuation = (words.first_kinds >= characters.SPACE) & (np.diff(words.bounds) == 1)
    is_final = np.roll(is_punctuation[spelling_ids], -1)
    # An opening quote or bracket is punctuation too, but a clause does not end at it.
    is_opening = np.array([word in "\"'“„«‘([<$£€" for word in sample.vocabulary.strings], np.bool_)
    is_final &= ~np.roll(is_opening[spelling_ids], -1)
    final_counts = np.bincount(
        spelling_ids[is_final | (sample.tokens_after == 0)], None, len(words)
    )
    is_frequent = counts >= max(
        _MIN_FUNCTION_WORD_FREQUENCY * len(sample), _MIN_FUNCTION_WORD_COUNT
    )
    is_short = np.diff(words.bounds) <= _MAX_FUNCTION_WORD_CHARACTERS
    return is_short & is_frequent & (final_counts < _MAX_FUNCTION_WORD_FINAL_FRACTION * counts)


def _infer_conjunction(
    sample: TokenSample, candidates: Int64Array, is_content: BoolArray, is_comma: BoolArray
) -> Int64Array:
    """Return the one of `candidates`, if any, whose neighbours most often occur in both orders.

    "A and B" predicts "B and A" and "B, A", whereas "A of B" does not (Davidov and Rappoport 2006).
    """
    ids, size = sample.spelling_ids, len(is_content)
    is_between = is_content[ids[:-2]] & is_content[ids[2:]] & (sample.tokens_after[:-2] >= 2)
    positions = np.flatnonzero(is_between & (ids[:-2] != ids[2:]))
    middles, pairs = ids[positions + 1], ids[positions] * size + ids[positions + 2]
    comma_pairs = np.unique(pairs[is_comma[middles]])
    scores = np.zeros(candidates.size)
    for index, candidate in enumerate(candidates.tolist()):
        own_pairs = np.unique(pairs[middles == candidate])
        reversed_pairs = own_pairs % size * size + own_pairs // size
        count = np.isin(reversed_pairs, np.append(own_pairs, comma_pairs)).sum()
        scores[index] = count**2 / own_pairs.size if count >= _MIN_SYMMETRIC_PAIRS else 0
    return candidates[scores == scores.max(initial=1e-9)]
