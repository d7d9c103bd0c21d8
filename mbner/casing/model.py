"""The probability of each of the four cases, for a token whose true case is unknown."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mbner.casing import sentence_styles
from mbner.casing.classifier import CaseClassifier
from mbner.casing.count_table import UNCOUNTED, CaseCountTable
from mbner.casing.inputs import (
    CASE_COUNT,
    CONTEXT_TEMPLATES,
    PUNCTUATION_TEMPLATE,
    TAG_COLUMNS,
    TokenCaseCounts,
    build_inputs,
    compute_atoms,
    count_inputs,
    get_mined_counts,
    is_always_lowercase,
)
from mbner.data.batch import Batch
from mbner.resources.collection import Resources
from mbner.storage.state import State, StateReader
from mbner.text.words import LOWER, UNCASED
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array

_CHUNK_TOKENS = 20_000


class TrainingBudget(NamedTuple):
    """Limits on the training of the classifier."""

    max_examples: int
    epoch_count: int


SMALL_BUDGET = TrainingBudget(max_examples=16_000, epoch_count=2)
LARGE_BUDGET = TrainingBudget(max_examples=200_000, epoch_count=5)


@dataclass(frozen=True, eq=False)
class CaseModel:
    """Case counts from the training text, and a classifier that combines them with mined counts.

    Attributes
    ----------
    word_table, context_table : CaseCountTable
        Reliable case counts by case-folded word, and by value of CONTEXT_TEMPLATES.
    punctuation_table : CaseCountTable
        The cases of normally lower-case words at the start of a sentence or after punctuation,
        by value of PUNCTUATION_TEMPLATE.
    """

    word_table: CaseCountTable
    context_table: CaseCountTable
    punctuation_table: CaseCountTable
    classifier: CaseClassifier
    resources: Resources

    @classmethod
    def train(
        cls,
        batch: Batch,
        groups: Int64Array,
        resources: Resources,
        budget: TrainingBudget,
        seed: int,
    ) -> Self:
        """Train on `batch`. The classifier sees each token's counts with its group held out."""
        tokens, styles = np.arange(len(batch)), sentence_styles.classify_sentences(batch)
        word_hashes, cases = batch.words.folded_hashes, batch.words.cases[batch.word_ids]
        is_reliable = sentence_styles.is_case_reliable(batch, styles, tokens)
        word_table, rows, held_out_counts = CaseCountTable.fit(
            word_hashes[batch.word_ids], np.where(is_reliable, cases, UNCOUNTED), groups
        )
        counts = TokenCaseCounts(rows, held_out_counts, get_mined_counts(word_hashes, resources))
        is_lowercase_word = is_always_lowercase(counts.get_totals(batch, tokens))
        atoms = compute_atoms(batch, resources)

        is_prose = (styles == sentence_styles.PROSE)[batch.sentence_ids]
        initial = np.flatnonzero(is_lowercase_word & ~is_reliable & is_prose)
        (keys,) = PUNCTUATION_TEMPLATE.compute_symbols(batch, atoms, initial)
        punctuation_table, _, _ = CaseCountTable.fit(keys, cases[initial], groups[initial])

        examples = np.flatnonzero(is_reliable & ~is_lowercase_word)
        keys = CONTEXT_TEMPLATES.compute_symbols(batch, atoms, examples)
        template_ids = _find_available_templates(batch)
        context_table, rows, held_out_counts = CaseCountTable.fit(
            keys[template_ids].ravel(),
            np.tile(cases[examples], template_ids.size),
            np.tile(groups[examples], template_ids.size),
        )

        sample = np.random.default_rng(seed).permutation(examples.size)[: budget.max_examples]
        context_rows = np.full((sample.size, len(keys)), -1)
        context_rows[:, template_ids] = rows.reshape(template_ids.size, examples.size)[:, sample].T
        context_rows[::2, -len(TAG_COLUMNS) :] = -1  # The text to restore may have no tags.
        inputs, base_logits = build_inputs(
            batch, examples[sample], counts, held_out_counts.take(context_rows, 0), resources
        )
        classifier = CaseClassifier.fit(
            inputs, base_logits, cases[examples[sample]], budget.epoch_count, seed
        )
        return cls(word_table, context_table, punctuation_table, classifier, resources)

    def get_word_counts(self, folded_hashes: Int64Array) -> Float32Array:
        """Return each word's reliable case counts in the training text and the mined data."""
        mined_counts = get_mined_counts(folded_hashes, self.resources)
        return self.word_table.get_counts(folded_hashes) + mined_counts

    def predict(self, batch: Batch) -> tuple[Float32Array, Float32Array]:
        """Predict the case of every token, ignoring the case in which it is written.

        Returns
        -------
        probabilities : ndarray, shape (tokens, 4)
            The distribution of the case that the token would have in the middle of a sentence.
        forced_probabilities : ndarray, shape (tokens,)
            The probability that a lower-case word is capitalised at the token's position.
        """
        word_hashes = batch.words.folded_hashes
        counts = TokenCaseCounts(
            self.word_table.find_rows(word_hashes)[batch.word_ids],
            self.word_table.counts,
            get_mined_counts(word_hashes, self.resources),
        )
        is_cased = batch.words.cases[batch.word_ids] != UNCASED
        is_lowercase_word = is_always_lowercase(counts.get_totals(batch, np.arange(len(batch))))
        ambiguous_tokens = np.flatnonzero(is_cased & ~is_lowercase_word)
        atoms = compute_atoms(batch, self.resources)
        probabilities = np.full((len(batch), CASE_COUNT), 1e-3, np.float32)
        probabilities[:, LOWER] = 1 - 3e-3
        for start in range(0, ambiguous_tokens.size, _CHUNK_TOKENS):
            tokens = ambiguous_tokens[start : start + _CHUNK_TOKENS]
            keys = CONTEXT_TEMPLATES.compute_symbols(batch, atoms, tokens)
            context_counts = self.context_table.counts.take(self.context_table.find_rows(keys).T, 0)
            inputs, base_logits = build_inputs(
                batch, tokens, counts, context_counts, self.resources
            )
            probabilities[tokens] = self.classifier.predict_proba(inputs, base_logits)
        return probabilities, self._predict_forced_capitals(batch, atoms, is_cased)

    def _predict_forced_capitals(
        self, batch: Batch, atoms: Int64Array, is_cased: BoolArray
    ) -> Float32Array:
        """Estimate from `punctuation_table`, with a prior of 1 for a sentence's first word."""
        tokens = np.flatnonzero(
            is_cased & sentence_styles.is_case_forced(batch, np.arange(len(batch)))
        )
        (keys,) = PUNCTUATION_TEMPLATE.compute_symbols(batch, atoms, tokens)
        counts = self.punctuation_table.get_counts(keys)
        words_before = np.append(0, is_cased.cumsum())
        is_first_word = words_before[tokens] == words_before[tokens - batch.tokens_before[tokens]]
        capitalised_counts = counts[:, 1:].sum(axis=1)
        probabilities = np.zeros(len(batch), np.float32)
        probabilities[tokens] = (capitalised_counts + 2 * is_first_word) / (counts.sum(axis=1) + 2)
        return probabilities

    def to_state(self) -> State:
        """Return the count tables and the classifier. The resources are stored separately."""
        return {
            "words": self.word_table.to_state(),
            "contexts": self.context_table.to_state(),
            "openings": self.punctuation_table.to_state(),
            "network": self.classifier.to_state(),
        }

    @classmethod
    def from_state(cls, stored: StateReader, resources: Resources) -> Self:
        """Build the model from its stored arrays, validating their shapes against `resources`."""
        return cls(
            CaseCountTable.from_state(stored.get_child("words")),
            CaseCountTable.from_state(stored.get_child("contexts")),
            CaseCountTable.from_state(stored.get_child("openings")),
            CaseClassifier.from_state(
                stored.get_child("network"), count_inputs(resources), CASE_COUNT
            ),
            resources,
        )


def _find_available_templates(batch: Batch) -> Int64Array:
    """Return the indices of the CONTEXT_TEMPLATES that need no column that `batch` lacks."""
    untagged_count = len(CONTEXT_TEMPLATES.names) - len(TAG_COLUMNS)
    return np.flatnonzero([True] * untagged_count + [name in batch.columns for name in TAG_COLUMNS])
