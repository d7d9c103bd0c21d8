"""Which occurrences of a lower-case phrase are names: "lead and zinc", but not "lead manager".

Each phrase is a mixture of two senses. The contexts of the *other* listed names describe the sense
that is a name, and those of all words describe the rest. EM estimates each phrase's mixture weight.
"""

import numpy as np

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatches
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import combine_hashes, factorize_keys

_LISTED_PRIOR, _UNLISTED_PRIOR = 0.9, 0.02
_PRIOR_OCCURRENCES = 3
_EM_ITERATIONS = 15
_MAX_TOPIC_NAMES = 2


def estimate_name_probabilities(
    batch: Batch, matches: PhraseMatches, words: Int64Array
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probability of being a name for `matches`, and for the unlisted tokens `words`."""
    starts, ends = np.append(matches.starts, words), np.append(matches.ends, words + 1)
    is_listed = np.arange(starts.size) < matches.starts.size
    phrase_ids = factorize_keys(
        np.append(~matches.entries, batch.words.folded_hashes[batch.word_ids[words]])
    )[0]
    contexts = (
        batch.take_at_offset(batch.folded_hashes, starts, -1, 0),
        batch.take_at_offset(batch.folded_hashes, ends - 1, 1, 0),
        _count_other_names(batch.window_ids[starts], phrase_ids, is_listed),
    )
    ratios = np.prod([_compute_ratios(keys, phrase_ids, is_listed) for keys in contexts], axis=0)
    counts = np.bincount(phrase_ids)[phrase_ids]
    mixture_weights = priors = np.where(is_listed, _LISTED_PRIOR, _UNLISTED_PRIOR)
    for _ in range(_EM_ITERATIONS):
        probabilities = mixture_weights * ratios / (mixture_weights * ratios + 1 - mixture_weights)
        totals = np.bincount(phrase_ids, probabilities)[phrase_ids]
        mixture_weights = (totals + _PRIOR_OCCURRENCES * priors) / (counts + _PRIOR_OCCURRENCES)
    return probabilities[is_listed], probabilities[~is_listed]


def _count_other_names(
    window_ids: Int64Array, phrase_ids: Int64Array, is_listed: BoolArray
) -> Int64Array:
    """Return the number of other listed names in each occurrence's window, up to a maximum."""
    first_indices = factorize_keys(combine_hashes(window_ids, phrase_ids))[1]
    name_counts = np.bincount(window_ids[first_indices], is_listed[first_indices])
    return (name_counts[window_ids] - is_listed).clip(0, _MAX_TOPIC_NAMES).astype(np.int64)


def _compute_ratios(keys: Int64Array, phrase_ids: Int64Array, is_listed: BoolArray) -> np.ndarray:
    """Return how much likelier each context key is for the other listed names than for any word."""
    key_ids, pair_ids = factorize_keys(keys)[0], factorize_keys(combine_hashes(keys, phrase_ids))[0]

    def sum_by_id(ids: Int64Array, weights: BoolArray | None = None) -> np.ndarray:
        return np.bincount(ids, weights)[ids]

    observed = sum_by_id(key_ids, is_listed) - sum_by_id(pair_ids, is_listed)
    other_count = is_listed.sum() - sum_by_id(phrase_ids, is_listed)
    return (observed + 1) / (sum_by_id(key_ids) * other_count / keys.size + 1)
