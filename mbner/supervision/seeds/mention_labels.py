"""The labels of the mentions that the base model finds and no list contains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.features.standard import StandardFeatures
from mbner.pipeline.model import Model
from mbner.systems.span_memory import SpanMemory
from mbner.utils.arrays import BoolArray, Int64Array, compute_bounds
from mbner.utils.hashing import factorize_keys, hash_ranges

# A seed label with one of these names replaces the starter corpus's label.
_SYNONYMS = {
    "PER": ("per", "pers", "person", "persons", "people"),
    "ORG": ("org", "organisation", "organisations", "organization", "organizations"),
    "LOC": ("loc", "location", "locations", "place", "places"),
    "MISC": ("misc", "miscellaneous"),
}
# A seed label is a subtype of a base label that this fraction of its listed names have.
_MIN_SUBTYPE_FRACTION = 0.3
_UNLISTED_WEIGHT = 0.25  # Some unlisted mentions of a base label belong to its subtypes.
_BASE_LABEL_WEIGHT = 0.06
_BASE_LABEL_SMOOTHING = 0.3
# Self-training adds this fraction of the mentions that each label gets, with this weight.
_CONFIDENT_FRACTION, _CONFIDENT_WEIGHT = 0.3, 0.5


class LabelledMentions(NamedTuple):
    """Spans with their labels, and whether some base labels were divided into subtypes."""

    spans: Spans
    labels: list[str]
    has_subtypes: bool


def label_mentions(
    model: Model, batch: Batch, base_spans: Spans, listed: Spans, seed_labels: Sequence[str]
) -> LabelledMentions:
    """Merge `listed` with the `base_spans` of `model` that it does not overlap.

    The labels are `seed_labels`, and then those of `model` that remain. Where a seed label is a
    subtype of a base label, as BANK is of ORG, a span memory decides between them.
    """
    labels, label_ids = _map_base_labels(model.labels, seed_labels)
    counts = _count_base_labels(batch, base_spans, listed, (len(labels), len(model.labels)))
    is_subtype = counts[:, :-1] > _MIN_SUBTYPE_FRACTION * counts.sum(axis=1, keepdims=True)
    is_subtype[label_ids, np.arange(label_ids.size)] = False

    covered_counts = compute_bounds(listed.get_span_ids(len(batch)) >= 0)
    unlisted = base_spans.select(
        covered_counts[base_spans.ends] == covered_counts[base_spans.starts]
    )
    spans = listed.concatenate(unlisted._replace(labels=label_ids[unlisted.labels]))
    order = spans.starts.argsort()
    spans, base_labels = (
        spans.select(order),
        np.append(np.full(listed.starts.size, -1), unlisted.labels)[order],
    )
    if not is_subtype.any():
        return LabelledMentions(spans, labels, False)

    is_unlisted = base_labels >= 0
    is_divided = is_unlisted & is_subtype.any(axis=0)[base_labels]
    # The seeds alone describe a divided label. If it has no seeds, its mentions do.
    is_open = is_divided & (spans.labels < len(seed_labels))
    weights = np.where(is_unlisted, _UNLISTED_WEIGHT * ~is_open, 1.0)
    likelihoods = counts[:, :-1] + _BASE_LABEL_SMOOTHING
    likelihoods[label_ids, np.arange(label_ids.size)] += np.bincount(
        base_labels[is_unlisted & ~is_open], None, label_ids.size
    )
    likelihoods /= likelihoods.sum(axis=1, keepdims=True)
    offsets = _BASE_LABEL_WEIGHT * np.log(likelihoods.T[base_labels])
    scorer = _MentionScorer(model, batch, labels, len(seed_labels))
    scores = scorer.compute_scores(spans, weights) + offsets
    if is_open.any():
        guessed = spans._replace(labels=np.where(is_open, scores.argmax(axis=1), spans.labels))
        weights[_select_confident(scores, is_open)] = _CONFIDENT_WEIGHT
        scores = scorer.compute_scores(guessed, weights) + offsets
    best = scores.argmax(axis=1)
    is_changed = is_open | (is_divided & (best < len(seed_labels)))
    return LabelledMentions(
        spans._replace(labels=np.where(is_changed, best, spans.labels)), labels, True
    )


def _map_base_labels(
    base_labels: Sequence[str], seed_labels: Sequence[str]
) -> tuple[list[str], Int64Array]:
    """Return the labels of the result, and the index among them of each of `base_labels`."""
    labels, label_ids = list(seed_labels), []
    for base_label in base_labels:
        synonyms = (
            label for label in seed_labels if label.lower() in _SYNONYMS.get(base_label, ())
        )
        label = base_label if base_label in seed_labels else next(synonyms, base_label)
        if label not in labels:
            labels.append(label)
        label_ids.append(labels.index(label))
    return labels, np.array(label_ids)


def _count_base_labels(
    batch: Batch, base_spans: Spans, listed: Spans, shape: tuple[int, int]
) -> np.ndarray:
    """Count the listed names by their label and base label. The last column is for none."""
    base_labels = np.append(base_spans.labels, -1)[
        base_spans.get_span_ids(len(batch))[listed.ends - 1]
    ]
    counts, name_ids = np.zeros((shape[0], shape[1] + 1)), _get_name_ids(batch, listed)
    np.add.at(counts, (listed.labels, base_labels), 1 / np.bincount(name_ids)[name_ids])
    return counts


def _get_name_ids(batch: Batch, spans: Spans) -> Int64Array:
    return factorize_keys(hash_ranges(batch.folded_hashes, spans.starts, spans.ends))[0]


def _select_confident(scores: np.ndarray, is_open: BoolArray) -> Int64Array:
    """Return the rows of `is_open` with the largest margins, separately for each best label."""
    margins, best = np.diff(np.sort(scores)[:, -2:])[:, 0], scores.argmax(axis=1)
    order = np.argsort(-margins, kind="stable")
    groups = (order[(is_open & (best == label))[order]] for label in range(scores.shape[1]))
    return np.concatenate([rows[: int(_CONFIDENT_FRACTION * rows.size)] for rows in groups])


class _MentionScorer:
    """Fits span memories to the mentions of `batch`. Seed labels come first in `labels`."""

    def __init__(
        self, model: Model, batch: Batch, labels: Sequence[str], seed_label_count: int
    ) -> None:
        resources = model.resources
        vectors = resources.vectors or (resources.mined.vectors if resources.mined else None)
        # Membership of the mined lists would be the only feature that the examples need.
        resources = replace(resources, mined=None, vectors=vectors)
        self._features = StandardFeatures(model.settings, resources, ())
        self._atoms = self._features.create_view(batch).atoms
        self._batch, self._labels, self._seed_label_count = batch, tuple(labels), seed_label_count

    def compute_scores(self, spans: Spans, weights: np.ndarray) -> np.ndarray:
        """Store the `spans` with positive `weights`. Return each name's mean score per label.

        A name has the same weight however often it occurs, and so has each seed label.
        """
        from threadpoolctl import threadpool_limits

        batch, name_ids = self._batch, _get_name_ids(self._batch, spans)
        shares = 1 / np.bincount(name_ids)[name_ids]
        totals = np.bincount(spans.labels, weights * shares, len(self._labels)).clip(1)
        factors = np.ones(totals.size)
        factors[: self._seed_label_count] = (
            totals[: self._seed_label_count].mean() / totals[: self._seed_label_count]
        )
        token_weights = np.zeros(len(batch), np.float32)
        token_weights[spans.starts] = weights * shares * factors[spans.labels]
        examples = Corpus(batch, spans.select(weights > 0), self._labels, token_weights)
        scores = np.zeros((name_ids.size, len(self._labels)), np.float32)
        with threadpool_limits(1):
            memory = SpanMemory.fit(examples, self._features, self._atoms, seed=0)
            vote = memory.vote_on_labels(batch, self._atoms, spans, np.zeros_like(scores))
        np.add.at(scores, name_ids, vote.scores * shares[:, None])
        return scores[name_ids]
