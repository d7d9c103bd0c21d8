"""The letter case and the surrounding words of token ranges, in forms that can be compared."""

from functools import cached_property

import numpy as np

from mbner.data.batch import Batch
from mbner.text import characters, words
from mbner.utils.arrays import BoolArray, Int64Array, compute_bounds
from mbner.utils.hashing import hash_slices

# The letter cases of a phrase, as bits: "grey petrel", "Grey petrel", "Grey Petrel", "GREY PETREL".
LOWER_CASE, INITIAL_CAPITAL, MIXED_CASE, UPPER_CASE = 1, 2, 4, 8
ANY_CASE = 15

BOUNDARY_KEY, _NUMBER_KEY = -1, -2
"""The context key of a position outside the sentence, and that of every number."""

_KEY_CHARACTERS = 5  # Words with such a common prefix, like "price" and "prices", share a key.


class ContextText:
    """Describes the token ranges of `batch`, which has the letter case of the input."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @cached_property
    def cases(self) -> Int64Array:
        """The case class of each token, as in `Words.cases`."""
        return self.batch.words.cases[self.batch.word_ids]

    @cached_property
    def word_keys(self) -> Int64Array:
        """The context key of each distinct word: a hash of its first letters in lower case."""
        vocabulary = self.batch.words
        starts = vocabulary.bounds[:-1]
        ends = np.minimum(vocabulary.bounds[1:], starts + _KEY_CHARACTERS)
        keys = hash_slices(vocabulary.folded_characters, starts, ends)
        keys[vocabulary.first_kinds == characters.DIGIT] = _NUMBER_KEY
        return keys

    @cached_property
    def is_capital_forced(self) -> BoolArray:
        """Whether each token starts a sentence, or follows punctuation other than a comma."""
        vocabulary = self.batch.words
        last_offsets = vocabulary.bounds[1:] - 1
        is_punctuation = np.append(vocabulary.kinds, 0)[last_offsets] == characters.OTHER
        is_punctuation &= np.append(vocabulary.characters, 0)[last_offsets] != ord(",")
        return self.batch.shift_values(is_punctuation[self.batch.word_ids], -1, True)

    @cached_property
    def _case_totals(self) -> tuple[Int64Array, Int64Array]:
        """The running counts of the tokens with a capital, and of those with a small letter."""
        is_cased = self.cases != words.UNCASED
        return (
            compute_bounds(is_cased & (self.cases != words.LOWER)),
            compute_bounds(is_cased & (self.cases != words.UPPER)),
        )

    def get_keys(self, starts: Int64Array, ends: Int64Array, distance: int) -> Int64Array:
        """Return the keys up to `distance` tokens around each range, in text order."""
        offsets = np.arange(distance)
        tokens = np.hstack([starts[:, None] + offsets - distance, ends[:, None] + offsets])
        sentence_ids = self.batch.sentence_ids[starts, None]
        bounds = self.batch.sentence_bounds
        is_inside = (tokens >= bounds[sentence_ids]) & (tokens < bounds[sentence_ids + 1])
        keys = self.word_keys[self.batch.word_ids.take(tokens, mode="clip")]
        return np.where(is_inside, keys, BOUNDARY_KEY)

    def get_adjacent_cases(self, starts: Int64Array, ends: Int64Array) -> Int64Array:
        """Return the case classes of the two tokens beside each range, or -1 for no token."""
        before = self.batch.take_at_offset(self.cases, starts, -1, -1)
        return np.column_stack([before, self.batch.take_at_offset(self.cases, ends - 1, 1, -1)])

    def classify_case(self, starts: Int64Array, ends: Int64Array) -> tuple[Int64Array, Int64Array]:
        """Return the case bit of each range, and the bits that it might have in running text.

        The two differ where a sentence start, a headline or text without capitals hides the case.
        """
        capitals, small_letters = self._case_totals
        capital_counts = capitals[ends] - capitals[starts]
        has_small_letter = small_letters[ends] > small_letters[starts]
        written = np.where(has_small_letter, MIXED_CASE, UPPER_CASE)
        written[(capital_counts == 1) & (self.cases[starts] == words.TITLE)] = INITIAL_CAPITAL
        written[capital_counts == 0] = LOWER_CASE
        written[(capital_counts == 0) & ~has_small_letter] = ANY_CASE

        possible = written.copy()
        possible[(written == INITIAL_CAPITAL) & self.is_capital_forced[starts]] |= LOWER_CASE
        has_upper_neighbour = (self.get_adjacent_cases(starts, ends) == words.UPPER).any(axis=1)
        possible[(written == UPPER_CASE) & (has_upper_neighbour | (capital_counts > 1))] = ANY_CASE
        sentence_capitals = np.diff(capitals[self.batch.sentence_bounds])
        possible[sentence_capitals[self.batch.sentence_ids[starts]] == 0] = ANY_CASE
        return written, possible
