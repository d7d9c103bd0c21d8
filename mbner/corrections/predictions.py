"""How the system's prediction relates to the occurrences of corrected names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbner.corrections.concordance import find_exact_spans
from mbner.corrections.contexts import LOWER_CASE
from mbner.corrections.corrected_text import CorrectedText
from mbner.corrections.evidence import RangeContexts
from mbner.corrections.training_text import TrainingText
from mbner.data.batch import Spans
from mbner.text import characters, words
from mbner.utils.arrays import BoolArray, Int64Array, compute_bounds

_MIN_LOWER_CASE_ENTITIES = 10  # With fewer, a label on a lower-case word is an accident.


class PredictedSpans(NamedTuple):
    """Per range, the predicted span that has the same range or overlaps it. Absent ones are -1.

    Attributes
    ----------
    is_credible : ndarray of bool
        False for an absent span, and for one on a lower-case range whose label is for
        capitalised names.
    is_original : ndarray of bool
        Whether the original training text has the span's label. If only merged corrections
        taught the label, the span is an echo of those, and no further evidence.
    """

    starts: Int64Array
    ends: Int64Array
    labels: Int64Array
    scores: np.ndarray
    is_exact: BoolArray
    is_credible: BoolArray
    is_original: BoolArray


def align_spans(
    queries: RangeContexts,
    spans: Spans,
    labels: Sequence[str],
    corrected_text: CorrectedText,
    training: TrainingText,
) -> PredictedSpans:
    """Return the span of `spans` at each range of `queries`."""
    span_ids = spans.get_span_ids(len(queries.text.batch))
    is_exact = find_exact_spans(spans, span_ids, queries.starts, queries.ends) >= 0
    rows = np.maximum(span_ids[queries.starts], span_ids[queries.ends - 1])
    starts, ends, label_ids, scores = (np.append(array, -1)[rows] for array in spans)
    counts = training.lower_case_label_counts + corrected_text.lower_case_label_counts
    allows_lower = np.array([*(counts[name] >= _MIN_LOWER_CASE_ENTITIES for name in labels), False])
    is_credible = (rows >= 0) & ((queries.written_cases != LOWER_CASE) | allows_lower[label_ids])
    is_original = np.array([*(name in training.labels for name in labels), False])[label_ids]
    return PredictedSpans(starts, ends, label_ids, scores, is_exact, is_credible, is_original)


def find_longer_names(
    queries: RangeContexts,
    predicted: PredictedSpans,
    is_known_neighbour: BoolArray,
    training: TrainingText,
) -> tuple[BoolArray, BoolArray]:
    """Return whether each range is part of a longer name, and whether a name word precedes it.

    It is part of one if a name word follows it, or shares a predicted span with it. A neighbour
    that a corrected mention has too, as `is_known_neighbour` gives per side, does not count.
    """
    text, starts, ends = queries.text, queries.starts, queries.ends
    batch = text.batch
    is_name_word = training.is_name_word(batch.words.hashes)[batch.word_ids]
    is_name_word &= text.cases != words.LOWER
    is_name_word &= (batch.words.first_kinds <= characters.CASELESS)[batch.word_ids]
    totals = compute_bounds(is_name_word)
    is_known_before, is_known_after = is_known_neighbour.T
    count_before = totals[np.maximum(starts - is_known_before, predicted.starts)]
    count_after = totals[np.minimum(ends + is_known_after, predicted.ends)]
    extends_span = (count_before > totals[predicted.starts]) | (
        count_after < totals[predicted.ends]
    )
    is_contained = (predicted.starts <= starts) & (predicted.ends >= ends)

    is_title_word = is_name_word & (text.cases == words.TITLE)
    is_unbounded = (queries.written_cases != LOWER_CASE) & ~predicted.is_exact
    is_followed = batch.take_at_offset(is_title_word, ends - 1, 1, False) & ~is_known_after
    is_title_word &= ~text.is_capital_forced
    is_preceded = batch.take_at_offset(is_title_word, starts, -1, False) & ~is_known_before
    return (
        (extends_span & is_contained & predicted.is_credible) | (is_followed & is_unbounded),
        is_preceded & is_unbounded,
    )
