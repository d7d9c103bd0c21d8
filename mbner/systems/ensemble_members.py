"""The ensemble's sub-classifiers, trained on folds so that their predictions can be stacked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from mbner.data.batch import Batch
from mbner.data.corpus import COLUMNS, Corpus
from mbner.features.base import select_features
from mbner.features.munro.attributes import OTHER, AttributeTable, extract_attributes
from mbner.features.munro.class_counts import ClassCountSource, HeldOutCounter
from mbner.learners.forest import BoostingParams, Forest
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array, UInt8Array
from mbner.utils.parallel import map_on_threads
from mbner.utils.progress import track_progress

_MAX_FOLDS = 5
_FILTER_PARAMS = BoostingParams(round_count=16, leaf_count=16, learning_rate=0.5, l2_penalty=1.0)
_MEMBER_PARAMS = BoostingParams(round_count=14, leaf_count=16, learning_rate=0.4, l2_penalty=10.0)
_FILTER_THRESHOLD = 0.002


class _MemberSample(NamedTuple):
    """The attributes of one member, and how often each example was drawn for it."""

    attributes: Int64Array
    draw_counts: Int64Array
    seed: int


class OutOfFoldPredictions(NamedTuple):
    """The members, and their mean prediction for each training token that they did not see.

    `distributions` has shape (classes, tokens), and is one-hot O where `is_candidate` is false.
    """

    members: list[Forest]
    is_candidate: BoolArray
    distributions: Float32Array
    folds: Int64Array


@dataclass(frozen=True, eq=False)
class AttributeExtractor:
    """Extracts the attributes that `patterns` select.

    `keeps_digits` is false in models of format 1, which must open without LightGBM and therefore
    cannot be trained again.
    """

    labels: tuple[str, ...]
    columns: tuple[str, ...]
    patterns: tuple[str, ...] | None
    resources: Resources
    keeps_digits: bool = True

    @classmethod
    def from_corpus(cls, corpus: Corpus, settings: Settings, resources: Resources) -> Self:
        """Build the extractor for the labels and columns of `corpus`."""
        usable_columns = COLUMNS if settings.pos else ("lemma",)
        columns = tuple(name for name in usable_columns if name in corpus.batch.columns)
        return cls(corpus.labels, columns, settings.features, resources)

    @property
    def class_count(self) -> int:
        """The number of BIOES classes."""
        return 4 * len(self.labels) + 1

    def extract_table(self, batch: Batch, counts: ClassCountSource) -> AttributeTable:
        """Return the selected attributes of every token."""
        attributes = extract_attributes(
            batch, counts, self.labels, self.resources, self.columns, self.keeps_digits
        )
        if self.patterns is None:
            return attributes
        names = select_features(attributes.names, self.patterns)
        is_selected = np.isin(attributes.names, names)
        return AttributeTable(
            names, attributes.subtypes[is_selected], attributes.table[is_selected]
        )


def fit_members(
    corpus: Corpus, settings: Settings, resources: Resources, jobs: int
) -> OutOfFoldPredictions:
    """Train the members, each without one fold of the corpus's groups.

    Leaving the fold out of a member's sample would not be enough, since its labels would still
    affect the counts behind the other tokens' attributes. So each fold has its own counts and its
    own candidate filter.
    """
    extractor, batch = AttributeExtractor.from_corpus(corpus, settings, resources), corpus.batch
    class_count = extractor.class_count
    fold_count = min(_MAX_FOLDS, settings.members, corpus.groups[-1] + 1)
    result = OutOfFoldPredictions(
        [],
        np.zeros(len(batch), bool),
        make_outside_distributions(class_count, len(batch)),
        corpus.groups % fold_count,
    )
    for fold in track_progress(range(fold_count), "Training the ensemble", fold_count):
        is_held_out = (result.folds == fold) & (fold_count > 1)
        is_training = ~is_held_out & (corpus.weights > 0)
        is_training = is_training if is_training.any() else ~is_held_out
        counter = HeldOutCounter(corpus.classes, corpus.groups, class_count, is_training)
        fold_resources = _remove_mined_names(resources, batch, is_held_out)
        attributes = replace(extractor, resources=fold_resources).extract_table(batch, counter)
        candidate_filter = fit_candidate_filter(attributes, corpus.classes, is_training)
        is_candidate = mark_candidates(candidate_filter, attributes.table)
        examples = np.flatnonzero(is_training & (is_candidate | (corpus.classes > 0)))
        examples = examples if examples.size else np.flatnonzero(is_training)
        full_size = examples.size * fold_count / max(fold_count - 1, 1)
        samples = (
            _draw_sample(attributes.subtypes, examples.size, full_size, settings, member_index)
            for member_index in range(fold, settings.members, fold_count)
        )
        table, classes = attributes.table.take(examples, axis=1), corpus.classes[examples]
        members = list(
            map_on_threads(partial(_fit_member, table, classes, class_count), samples, jobs)
        )
        tokens = np.flatnonzero(is_candidate & is_held_out)
        table = attributes.table.take(tokens, axis=1)
        result.distributions[:, tokens] = average_arrays(m.predict_proba(table) for m in members)
        result.is_candidate[tokens] = True
        result.members.extend(members)
    return result


def draw_subspace(subtypes: Int64Array, size: int, rng: np.random.Generator) -> Int64Array:
    """Draw attributes without replacement: one of each of the paper's subtypes, then any."""
    order = rng.permutation(subtypes.size)
    distinct_subtypes, first_indices = np.unique(subtypes[order], return_index=True)
    required = first_indices[distinct_subtypes != OTHER]
    return np.sort(np.concatenate([order[required], np.delete(order, required)])[:size])


def _draw_sample(
    subtypes: Int64Array,
    example_count: int,
    full_size: float,
    settings: Settings,
    member_index: int,
) -> _MemberSample:
    """Draw a member's attributes, and ``settings.sample * full_size`` examples."""
    rng = np.random.default_rng([settings.seed, member_index])
    draws = rng.integers(example_count, size=max(round(settings.sample * full_size), 1))
    attributes = draw_subspace(subtypes, settings.subspace, rng)
    return _MemberSample(attributes, np.bincount(draws), int(rng.integers(2**31)))


def _fit_member(
    table: UInt8Array, classes: Int64Array, class_count: int, sample: _MemberSample
) -> Forest:
    examples = np.flatnonzero(sample.draw_counts)
    forest = Forest.fit(
        table[sample.attributes].take(examples, axis=1),
        classes[examples],
        class_count,
        _MEMBER_PARAMS,
        weights=sample.draw_counts[examples],
        seed=sample.seed,
    )
    return replace(forest, attributes=sample.attributes[forest.attributes])


def fit_candidate_filter(
    attributes: AttributeTable, classes: Int64Array, is_training: BoolArray
) -> Forest:
    """Train a binary forest that separates entity tokens from O, on the probabilities of O."""
    rows = np.flatnonzero([name.endswith(":O") for name in attributes.names])
    rows = rows if rows.size else np.arange(len(attributes.names))
    targets = (classes[is_training] > 0).astype(np.int64)
    table = attributes.table[rows].compress(is_training, axis=1)
    forest = Forest.fit(table, targets, 2, _FILTER_PARAMS)
    return replace(forest, attributes=rows[forest.attributes])


def mark_candidates(candidate_filter: Forest, table: UInt8Array) -> BoolArray:
    """Return whether each token passes the candidate filter."""
    return candidate_filter.predict_proba(table)[1] > _FILTER_THRESHOLD


def _remove_mined_names(resources: Resources, batch: Batch, is_held_out: BoolArray) -> Resources:
    """Drop the mined names that depend only on the documents of the held-out tokens."""
    if resources.mined is None or batch.fingerprints is None:
        return resources
    documents = np.unique(
        batch.document_bounds.searchsorted(np.flatnonzero(is_held_out), "right") - 1
    )
    return resources.without_documents(batch.fingerprints[documents])


def make_outside_distributions(class_count: int, token_count: int) -> Float32Array:
    """Return distributions of shape (classes, tokens) that give O probability 1."""
    distributions = np.zeros((class_count, token_count), np.float32)
    distributions[0] = 1
    return distributions


def average_arrays(arrays: Iterable[np.ndarray]) -> Float32Array:
    """Return the element-wise mean, holding one array at a time."""
    total, count = np.float32(0), 0
    for array in arrays:
        total, count = total + array, count + 1
    return np.asarray(total / count, np.float32)
