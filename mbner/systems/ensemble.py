"""The stacked ensemble of Munro, Ler and Patrick (2003). docs/ensemble.md has the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mbner import limits
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import COLUMNS, Corpus
from mbner.data.decoder import decode_spans
from mbner.errors import InputError
from mbner.features.munro.attributes import build_label_sum_matrix, quantise_probabilities
from mbner.features.munro.class_counts import ClassCountLookup, HeldOutCounter
from mbner.learners.forest import BoostingParams, Forest, require_lightgbm
from mbner.storage.state import State, StateReader
from mbner.systems.base import SystemContext
from mbner.systems.ensemble_members import (
    AttributeExtractor,
    average_arrays,
    fit_candidate_filter,
    fit_members,
    make_outside_distributions,
    mark_candidates,
)
from mbner.text.words import Column, Words
from mbner.utils.arrays import Float32Array, Int64Array, UInt8Array
from mbner.utils.hashing import combine_hashes, factorize_keys

_STACKER_PARAMS = BoostingParams(
    round_count=60, leaf_count=8, learning_rate=0.15, l2_penalty=10.0, attribute_fraction=0.4
)
_MIN_STACKER_ENTITY_TOKENS = 100  # With fewer, a meta-learner does worse than the vote.
_VOTE_SMOOTHING = 1e-4  # Added to each class's weight, so that a valid sequence always exists.


@dataclass(frozen=True, eq=False)
class EnsembleSystem:
    """Bagged random subspaces of boosted trees, whose mean distribution feeds a meta-learner.

    Attributes
    ----------
    candidate_filter : Forest
        Rejects the tokens that are clearly O, which the members then never see.
    stacker : Forest or None
        The meta-learner. Without it, each member casts one vote.
    """

    extractor: AttributeExtractor
    counts: ClassCountLookup
    candidate_filter: Forest
    members: Sequence[Forest]
    stacker: Forest | None

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that the label ids of `predict` index."""
        return self.extractor.labels

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `predict` needs."""
        return self.extractor.columns

    @classmethod
    def fit(cls, corpus: Corpus, context: SystemContext, jobs: int) -> Self:
        """Train on `corpus`. The result does not depend on `jobs`."""
        require_lightgbm()
        if len(corpus.labels) > limits.MAX_ENSEMBLE_LABELS:
            raise InputError(
                f"The corpus has {len(corpus.labels)} labels, and the ensemble system takes at "
                f"most {limits.MAX_ENSEMBLE_LABELS}. Use the standard system."
            )
        settings, resources = context.settings, context.resources
        extractor = AttributeExtractor.from_corpus(corpus, settings, resources)
        class_count, is_training = extractor.class_count, corpus.weights > 0
        corpus = _drop_some_lemmas(corpus)
        held_out = fit_members(corpus, settings, resources, jobs)
        counter = HeldOutCounter(corpus.classes, corpus.groups, class_count, is_training)
        attributes = extractor.extract_table(corpus.batch, counter)
        candidate_filter = fit_candidate_filter(attributes, corpus.classes, is_training)
        stacker, tokens = None, np.flatnonzero(held_out.is_candidate & is_training)
        classes = corpus.classes[tokens]
        if settings.combine == "stack" and np.count_nonzero(classes) >= _MIN_STACKER_ENTITY_TOKENS:
            table = compute_meta_features(corpus.batch, held_out.distributions, held_out.folds)
            stacker = Forest.fit(
                table[:, tokens], classes, class_count, _STACKER_PARAMS, seed=settings.seed
            )
        counts = ClassCountLookup(counter.tables, class_count)
        return cls(extractor, counts, candidate_filter, held_out.members, stacker)

    def predict(self, batch: Batch) -> Spans:
        """Find the entities of a batch."""
        class_count = self.extractor.class_count
        table = self.extractor.extract_table(batch, self.counts).table
        tokens = np.flatnonzero(mark_candidates(self.candidate_filter, table))
        table = table.take(tokens, axis=1)
        predictions = (member.predict_proba(table) for member in self.members)
        if self.stacker is None:
            classes = np.arange(class_count)[:, None]
            weights = average_arrays(classes == p.argmax(axis=0) for p in predictions)
        else:
            distributions = make_outside_distributions(class_count, len(batch))
            distributions[:, tokens] = average_arrays(predictions)
            features = compute_meta_features(batch, distributions, np.zeros(len(batch), np.int64))
            weights = self.stacker.predict_proba(features[:, tokens])
        return decode_spans(batch, weights.T + _VOTE_SMOOTHING, tokens)

    def to_state(self) -> State:
        """Return the count tables and forests for the model file."""
        return {
            "labels": list(self.labels),
            "columns": list(self.columns),
            "keeps_digits": self.extractor.keeps_digits,
            "lookup": self.counts.to_state(),
            "gate": self.candidate_filter.to_state(),
            "members": Forest.concatenate_rounds(self.members).to_state(),
            "stacker": None if self.stacker is None else self.stacker.to_state(),
        }

    @classmethod
    def from_state(cls, stored: StateReader, context: SystemContext) -> Self:
        """Build the system from its stored arrays, validating shapes and index ranges."""
        labels, columns = tuple(stored.get_strings("labels")), tuple(stored.get_strings("columns"))
        stored.check_entry(0 < len(labels) <= limits.MAX_ENSEMBLE_LABELS, "labels")
        stored.check_entry(set(columns) <= set(COLUMNS), "columns")
        settings = context.settings
        keeps_digits = "keeps_digits" in stored and stored.get_value("keeps_digits", bool)
        extractor = AttributeExtractor(
            labels, columns, settings.features, context.resources, keeps_digits
        )
        class_count = extractor.class_count
        counts = ClassCountLookup.from_state(stored.get_child("lookup"), class_count)
        candidate_filter = Forest.from_state(stored.get_child("gate"), 2)
        members = Forest.from_state(stored.get_child("members"), class_count)
        stored.check_entry(len(members.values) % settings.members == 0, "members")
        stacker = None
        if "stacker" in stored:
            stacker = Forest.from_state(stored.get_child("stacker"), class_count)
        return cls(
            extractor, counts, candidate_filter, members.split_rounds(settings.members), stacker
        )


def compute_meta_features(
    batch: Batch, distributions: Float32Array, folds: Int64Array
) -> UInt8Array:
    """Return the mean distribution of each token, its neighbours and its word in the window.

    Only tokens of one fold share their distributions: the members that predicted another fold
    have seen this fold's labels.
    """
    by_class = distributions.T
    by_label = by_class @ build_label_sum_matrix(len(distributions) // 4)
    word_hashes = batch.words.folded_hashes[batch.word_ids]
    set_ids, _ = factorize_keys(
        combine_hashes(combine_hashes(batch.window_ids, folds), word_hashes)
    )
    totals = np.stack([np.bincount(set_ids, column) for column in by_label.T], axis=1)
    set_means = (totals[set_ids] - by_label) / (np.bincount(set_ids)[set_ids, None] - 0.5)
    blocks = [by_class, by_label[:, 1:], set_means]
    blocks += [batch.shift_values(by_class, offset) for offset in (-1, 1)]
    blocks += [batch.shift_values(by_label, offset) for offset in (-2, 2)]
    return np.vstack([quantise_probabilities(block.T) for block in blocks])


def _drop_some_lemmas(corpus: Corpus) -> Corpus:
    """Empty the lemmas of every fourth group, since input may lack them and none are predicted."""
    batch = corpus.batch
    if "lemma" not in batch.columns:
        return corpus
    word_ids, words = batch.columns["lemma"]
    word_ids = np.where(corpus.groups % 4 == 3, len(words), word_ids)
    columns = {**batch.columns, "lemma": Column(word_ids, Words.from_strings([*words.strings, ""]))}
    return replace(corpus, batch=replace(batch, columns=columns))
