"""Groups of mentions that tend to share a label: enumerations, and repeats of a name."""

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import HashIndex, combine_hashes, factorize_keys, hash_ranges

MIN_AGREEMENT = 0.6
_MAX_SEPARATOR_TOKENS = 3
_PRIOR_DISAGREEMENTS = 2


def fit_separators(batch: Batch, spans: Spans) -> HashIndex:
    """Return the token sequences, such as ", and", that usually join mentions of one label.

    They are learned from the gold `spans`, so they suit any language.
    """
    gaps, is_short = _hash_gaps(batch, spans)
    gap_ids, first_indices = factorize_keys(gaps[is_short])
    agreements = np.bincount(gap_ids, (spans.labels[1:] == spans.labels[:-1])[is_short])
    is_separator = agreements >= MIN_AGREEMENT * (np.bincount(gap_ids) + _PRIOR_DISAGREEMENTS)
    return HashIndex(gaps[is_short][first_indices[is_separator]])


def find_list_ids(batch: Batch, spans: Spans, separators: HashIndex) -> Int64Array:
    """Number the runs of mentions that only `separators` divide. A run may have one mention."""
    gaps, is_short = _hash_gaps(batch, spans)
    is_linked = is_short & (separators.find_keys(gaps) >= 0)
    return np.append(0, (~is_linked).cumsum())[: spans.starts.size]


def find_name_ids(batch: Batch, spans: Spans) -> Int64Array:
    """Number the distinct names of each window, ignoring case."""
    names = hash_ranges(batch.folded_hashes, spans.starts, spans.ends)
    return factorize_keys(combine_hashes(batch.window_ids[spans.starts], names))[0]


def _hash_gaps(batch: Batch, spans: Spans) -> tuple[Int64Array, BoolArray]:
    """Hash the tokens between consecutive mentions, and mark the gaps that can be separators."""
    starts, ends = spans.ends[:-1], spans.starts[1:]
    is_short = (ends > starts) & (ends - starts <= _MAX_SEPARATOR_TOKENS)
    is_short &= batch.sentence_ids[ends] == batch.sentence_ids[starts - 1]
    return hash_ranges(batch.folded_hashes, starts, np.where(is_short, ends, starts)), is_short
