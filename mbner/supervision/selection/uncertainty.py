"""Estimating, for each token, how much a model would learn from its label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.pipeline.model import Model
from mbner.systems.learned import LearnedSystem
from mbner.text.characters import DIGIT
from mbner.text.document import Document
from mbner.text.words import LOWER, UNCASED
from mbner.utils.arrays import BoolArray, Float32Array, concatenate_ranges
from mbner.utils.hashing import HashIndex

MISSED_NAME_WEIGHT = 0.5
"""The factor on the entity votes of a token that is in no predicted entity."""
UNSEEN_NAME_WEIGHT = 0.1
"""The uncertainty added for a probable name whose word is not in the training text."""
UNSEEN_WORD_WEIGHT = 0.01
"""The uncertainty added for any other such word, which ranks text without letter case."""
RARE_LABEL_EXPONENT = 0.25
MAX_RARE_LABEL_FACTOR = 3.0
LENGTH_EXPONENT = 0.5


class TokenUncertainty(NamedTuple):
    """A batch, the model's spans in it, and a non-negative value for each of its tokens."""

    batch: Batch
    spans: Spans
    values: Float32Array


class UncertaintyEstimator:
    """Scores tokens under `model`. Without one, every word is unseen and only spelling counts."""

    def __init__(self, model: Model | None) -> None:
        self.model = model
        hashes = np.zeros(0, np.int64)
        if model is not None:
            documents = [*model.training, *model.corrections.documents]
            if documents:  # The lookup system needs none.
                hashes = Batch.from_documents(documents).words.folded_hashes
            self._label_factors = _compute_label_factors(model)
        self._seen_words = HashIndex(hashes)

    def estimate_uncertainty(self, documents: Sequence[Document]) -> TokenUncertainty:
        """Tag tokenised, non-empty `documents`, and score their tokens."""
        if self.model is None:
            batch = Batch.from_documents(documents)
            values = self._score_unseen_words(batch, np.zeros(len(batch), np.bool_))
            return TokenUncertainty(batch, Spans.make_empty(), values)
        batch, system = self.model.prepare_batch(documents), self.model.system
        if isinstance(system, LearnedSystem):
            spans, entity_votes = system.predict_with_entity_votes(batch)
        else:
            spans, entity_votes = system.predict(batch), np.zeros(len(batch), np.float32)
        spans, overrides = self.model.process_spans(documents, batch, spans)
        values, lengths = MISSED_NAME_WEIGHT * entity_votes, spans.ends - spans.starts
        span_values = (1 - spans.scores) * self._label_factors[spans.labels]
        entity_tokens = concatenate_ranges(spans.starts, spans.ends)
        values[entity_tokens] = (span_values / lengths**LENGTH_EXPONENT).repeat(lengths)
        values += self._score_unseen_words(batch, spans.get_span_ids(len(batch)) >= 0)
        for override in overrides:  # A rule or a correction has decided these tokens.
            values[concatenate_ranges(override.starts, override.ends)] = 0
        return TokenUncertainty(batch, spans, values)

    def _score_unseen_words(self, batch: Batch, is_in_entity: BoolArray) -> Float32Array:
        cases = batch.words.cases[batch.word_ids]
        is_capitalised = (cases != LOWER) & (cases != UNCASED) & (batch.tokens_before > 0)
        # Capitals are no sign of a name in a headline.
        is_running_text = np.logical_or.reduceat(cases == LOWER, batch.sentence_bounds[:-1])
        is_name = is_in_entity | (is_capitalised & is_running_text[batch.sentence_ids])
        is_unseen = self._seen_words.find_keys(batch.words.folded_hashes) < 0
        is_unseen &= ~mark_numbers(batch)
        weights = np.where(is_name, np.float32(UNSEEN_NAME_WEIGHT), np.float32(UNSEEN_WORD_WEIGHT))
        return weights * is_unseen[batch.word_ids]


def mark_numbers(batch: Batch) -> BoolArray:
    """Return whether each of `batch.words` starts with a digit."""
    return batch.words.first_kinds == DIGIT


def _compute_label_factors(model: Model) -> Float32Array:
    """Return a factor for each of `model.labels`, which is above 1 for one rarer than average."""
    label_counts = model.training.label_counts
    counts = np.array([label_counts.get(label, 0) + 1 for label in model.labels], np.float32)
    return np.minimum((counts.mean() / counts) ** RARE_LABEL_EXPONENT, MAX_RARE_LABEL_FACTOR)
