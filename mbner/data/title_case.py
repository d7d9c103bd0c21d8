"""Detection of Title Case, as in headlines, for case restoration and for mining.

A token range is in Title Case if it has enough capitalised words, and its lower-case words are all
*minor* words such as "of" and "the". Each caller defines the word classes and the minimum:

================  ============================  ============================================
                  `casing.sentence_styles`      `mining.layout`
================  ============================  ============================================
Range             a sentence                    the first line of a sentence
Capitalised word  contains a capital            starts with a capital
Minor word        has at most three letters     is in the grammar, or starts with no letter
Minimum           four capitalised words        more capitalised than lower-case words
================  ============================  ============================================
"""

from typing import NamedTuple

import numpy as np

from mbner.data.batch import Batch
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.kernels import kernel


class WordCaseClasses(NamedTuple):
    """Flags for each word of `Batch.words`. `is_minor` applies only to lower-case words."""

    is_capitalised: BoolArray
    is_lower: BoolArray
    is_minor: BoolArray


class RangeCaseCounts(NamedTuple):
    """Token counts per range: capitalised, lower-case, and lower-case but not minor."""

    capitalised: Int64Array
    lower: Int64Array
    major_lower: Int64Array

    def is_title_case(self, min_capitalised: Int64Array | int) -> BoolArray:
        """Return whether each range is in Title Case. `min_capitalised` may differ by range."""
        return (self.major_lower == 0) & (self.capitalised >= min_capitalised)


def count_range_cases(
    batch: Batch, classes: WordCaseClasses, range_bounds: Int64Array
) -> RangeCaseCounts:
    """Count the word `classes` in each of the token ranges delimited by `range_bounds`."""
    return RangeCaseCounts(*_count_classes(*classes, batch.word_ids, range_bounds))


@kernel
def _count_classes(
    is_capitalised: BoolArray,
    is_lower: BoolArray,
    is_minor: BoolArray,
    word_ids: Int64Array,
    range_bounds: Int64Array,
) -> tuple[Int64Array, Int64Array, Int64Array]:
    counts = np.empty((3, range_bounds.size - 1), np.int64)
    for i in range(range_bounds.size - 1):
        capitalised = lower = major_lower = 0
        for token in range(range_bounds[i], range_bounds[i + 1]):
            word = word_ids[token]
            capitalised += is_capitalised[word]
            lower += is_lower[word]
            major_lower += is_lower[word] & ~is_minor[word]
        counts[0, i], counts[1, i], counts[2, i] = capitalised, lower, major_lower
    return counts[0], counts[1], counts[2]
