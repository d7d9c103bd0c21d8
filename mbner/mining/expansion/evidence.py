"""The probability that a phrase has the label of some seeds: a logistic model with fixed weights.

The weights were fitted on 90 classes in English, German and Dutch text: the labels of the CoNLL and
CrossNER training and development sets, and WordNet categories such as vehicles and diseases.
"""

import numpy as np

from mbner.mining.expansion.enumerations import Enumerations
from mbner.mining.expansion.profiles import PhraseProfiles
from mbner.mining.vector_space import SparseMatrix
from mbner.utils.arrays import BoolArray, Float32Array, get_segment_ids

_BIAS = -7.8
_WEIGHTS = {
    "vector": 9.2,
    "contexts": 2.3,
    "topic": 1.5,
    "shared_enumerations": 2.2,
    "enumerated_seeds": 1.1,
    "count": -1.1,
    "seed_count": 3.4,
    "case": 2.3,
    "fragment": -4.0,
    "plain_multiword": -2.6,
    "length": 0.3,
    "cohesion": 2.9,
    "head": 3.3,
    "inflection": 8.8,
}

_MAX_FRAGMENT_FRACTION = 0.8  # Above this, a phrase is only a part of a longer one.
# A modifier ends its noun phrase less often than the seeds do, by this factor.
_MODIFIER_FINAL_RATIO = 0.3
_MAX_MODIFIER_LOG_ODDS = -0.5  # It is only suggested.
_HALF_RELIABLE_COUNT = 5  # With this many occurrences, a phrase's contexts get half their weight.
_SINGLE_SEED_SIMILARITY = 0.2
_MIN_STEM_CHARACTERS = 4  # For an ending of one character. One of two needs a longer stem.


def compute_log_odds(
    candidates: PhraseProfiles, seeds: PhraseProfiles, enumerations: Enumerations
) -> Float32Array:
    """Return the log odds that each of `candidates` has the label of `seeds`."""
    evidence = _compute_evidence(candidates, seeds, enumerations)
    log_odds = _BIAS + sum(weight * evidence[name] for name, weight in _WEIGHTS.items())
    is_modifier = _mark_modifiers(candidates, seeds) & (evidence["inflection"] == 0)
    max_log_odds = np.where(is_modifier, _MAX_MODIFIER_LOG_ODDS, np.inf)
    max_log_odds[candidates.fragment_fractions > _MAX_FRAGMENT_FRACTION] = -np.inf
    return np.minimum(log_odds, max_log_odds)


def _compute_evidence(
    candidates: PhraseProfiles, seeds: PhraseProfiles, enumerations: Enumerations
) -> dict[str, np.ndarray]:
    """Return the inputs of the logistic model by name, with one value per candidate."""
    reliability, seed_reliability = (
        profiles.counts / (profiles.counts + _HALF_RELIABLE_COUNT)
        for profiles in (candidates, seeds)
    )
    mean_context = seeds.contexts.mean(axis=0)
    # The mean cosine of two different seeds, which is low for a broad class.
    seed_similarity = _SINGLE_SEED_SIMILARITY
    if len(seeds) > 1:
        seed_similarity = (len(seeds) * mean_context @ mean_context - 1) / (len(seeds) - 1)
    relative_similarity = candidates.contexts @ mean_context / (max(seed_similarity, 0) + 0.02)
    vector_similarity = candidates.vectors @ seeds.vectors.mean(axis=0)
    capitalised_fraction = seeds.is_capitalised.mean()
    is_multiword = candidates.ends - candidates.starts > 1
    multiword_fraction = np.mean(seeds.ends - seeds.starts > 1)
    is_plain_multiword = is_multiword & ~candidates.is_capitalised
    # "Daiwa Bank" resembles "Chemical Bank", but "Sky Italia" does not resemble "Italia".
    is_one_word_name = seeds.is_capitalised & (seeds.ends - seeds.starts == 1)
    return {
        "vector": reliability * vector_similarity,
        "contexts": reliability * relative_similarity.clip(0, 2),
        "topic": np.sqrt(candidates.topics @ seeds.topics.mean(axis=0)),
        **_compute_enumeration_evidence(candidates.slots, seeds.slots, enumerations),
        "count": np.log(candidates.counts),
        "seed_count": np.full(len(candidates), seed_reliability.mean()),
        "case": np.where(candidates.is_capitalised, capitalised_fraction, 1 - capitalised_fraction),
        "fragment": candidates.fragment_fractions**2,
        "plain_multiword": is_plain_multiword,
        "length": np.where(is_multiword, multiword_fraction, 1 - multiword_fraction),
        "cohesion": is_plain_multiword * np.sqrt(candidates.cohesions),
        "head": is_multiword & np.isin(candidates.last_words, seeds.last_words[~is_one_word_name]),
        "inflection": _mark_inflections(candidates, seeds) * np.sqrt(vector_similarity.clip(0)),
    }


def _compute_enumeration_evidence(
    slots: SparseMatrix, seed_slots: SparseMatrix, enumerations: Enumerations
) -> dict[str, np.ndarray]:
    """Return the fraction of each candidate's enumerations with a seed, and how many seeds."""
    from scipy.sparse import csr_array

    enumeration_ids = get_segment_ids(enumerations.slot_bounds)
    slot_count, enumeration_count = enumeration_ids.size, enumerations.slot_bounds.size - 1
    slot_enumerations = csr_array(
        (np.ones(slot_count, np.float32), enumeration_ids, np.arange(slot_count + 1)),
        (slot_count, enumeration_count),
    )
    # Per seed, the free slots of its enumerations.
    is_free = seed_slots.sum(axis=0) == 0
    partners = (slot_enumerations @ (seed_slots @ slot_enumerations).T) * is_free[:, None]
    shared_counts, total_counts = slots @ (partners.sum(axis=1) > 0), slots.sum(axis=1)
    return {
        "shared_enumerations": np.sqrt(shared_counts / (total_counts + 1)),
        "enumerated_seeds": np.log1p((slots @ partners > 0).sum(axis=1)),
    }


def _mark_modifiers(candidates: PhraseProfiles, seeds: PhraseProfiles) -> BoolArray:
    """Return whether each candidate nearly always precedes a noun, as "agricultural" does."""
    seed_fraction = np.mean(seeds.final_counts / seeds.counts)
    fractions = (candidates.final_counts + seed_fraction) / (candidates.counts + 1)
    return fractions < _MODIFIER_FINAL_RATIO * seed_fraction


def _mark_inflections(candidates: PhraseProfiles, seeds: PhraseProfiles) -> BoolArray:
    """Return whether each candidate is a seed with a short ending added or removed."""
    stems = {key for key in seeds.keys if len(key) >= _MIN_STEM_CHARACTERS}
    long_stems = {key for key in stems if len(key) > _MIN_STEM_CHARACTERS}
    shortened = {key[:-1] for key in long_stems}
    return np.array(
        [key in shortened or key[:-1] in stems or key[:-2] in long_stems for key in candidates.keys]
    )
