"""Entity-level precision, recall and F1. An entity is correct if its span and label match."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mbner.evaluation.mismatches import EntityMismatch, find_mismatches, get_entity_key
from mbner.evaluation.overlap import TrainingOverlap
from mbner.text.document import Document, Entity
from mbner.utils.arrays import Int64Array

_BOOTSTRAP_RESAMPLES = 2000
_MIN_BOOTSTRAP_DOCUMENTS = 20
_MIN_BOOTSTRAP_SENTENCES = 10


class EntityCounts(NamedTuple):
    """Entity counts. The scores are percentages, and are 0 where the denominator is 0."""

    gold: int
    predicted: int
    correct: int

    @property
    def precision(self) -> float:
        """The percentage of predicted entities that are correct."""
        return 100 * self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        """The percentage of gold entities that are predicted."""
        return 100 * self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 200 * self.correct / max(self.gold + self.predicted, 1)

    def to_dict(self) -> dict[str, Any]:
        """Return the scores and the counts."""
        return {
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "gold": self.gold,
            "predicted": self.predicted,
            "correct": self.correct,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The comparison of predicted entities with gold documents.

    Attributes
    ----------
    gold : sequence of Document
    predictions : sequence of list of Entity
        The predicted entities of each gold document, with character offsets into its text.
    rule : {"conlleval", "strict"}
        How ill-formed tag sequences were decoded.
    accuracy : float or None
        The percentage of tokens with the correct tag; only for input in conlleval's layout.
    overlap : TrainingOverlap or None
        How much of `gold` the model was trained on; only if a model was scored.
    """

    gold: Sequence[Document]
    predictions: Sequence[list[Entity]]
    rule: str = "conlleval"
    accuracy: float | None = None
    overlap: TrainingOverlap | None = None

    @cached_property
    def _correct_entities(self) -> list[list[Entity]]:
        correct = []
        for document, prediction in zip(self.gold, self.predictions, strict=True):
            keys = set(map(get_entity_key, prediction))
            correct.append([e for e in document.entities if get_entity_key(e) in keys])
        return correct

    @property
    def _entities_by_category(self) -> tuple[Sequence[list[Entity]], ...]:
        """The gold, the predicted and the correct entities, each as one list per document."""
        gold_entities = [document.entities for document in self.gold]
        return gold_entities, self.predictions, self._correct_entities

    @cached_property
    def labels(self) -> dict[str, EntityCounts]:
        """The counts of each label that is gold or predicted."""
        gold, predicted, correct = (
            Counter(entity.label for entities in category for entity in entities)
            for category in self._entities_by_category
        )
        return {
            label: EntityCounts(gold[label], predicted[label], correct[label])
            for label in sorted(gold | predicted)
        }

    @cached_property
    def overall(self) -> EntityCounts:
        """The counts summed over all labels: the micro-average."""
        return EntityCounts(*(sum(map(len, category)) for category in self._entities_by_category))

    @property
    def precision(self) -> float:
        """Overall precision, from 0 to 100."""
        return self.overall.precision

    @property
    def recall(self) -> float:
        """Overall recall, from 0 to 100."""
        return self.overall.recall

    @property
    def f1(self) -> float:
        """Overall F1, from 0 to 100."""
        return self.overall.f1

    @cached_property
    def errors(self) -> list[EntityMismatch]:
        """Each mismatch with its location and context, in text order."""
        pairs = zip(self.gold, self.predictions, strict=True)
        return [mismatch for pair in pairs for mismatch in find_mismatches(*pair)]

    @property
    def resampling_unit(self) -> str:
        """What `interval` resamples: "document", or "sentence" with fewer than 20 documents."""
        return "document" if len(self.gold) >= _MIN_BOOTSTRAP_DOCUMENTS else "sentence"

    def interval(self, confidence: float = 0.95, seed: int = 0) -> tuple[float, float] | None:
        """Return the percentile bootstrap interval of F1, from 2,000 resamples.

        Return None with fewer than 10 sentences, where the interval would be too narrow.
        """
        counts = self._count_per_unit()
        if len(counts) < _MIN_BOOTSTRAP_SENTENCES:
            return None
        # Units with equal counts are interchangeable, so one multinomial draw is a resample.
        unique_counts, frequencies = np.unique(counts, axis=0, return_counts=True)
        resamples = np.random.default_rng(seed).multinomial(
            len(counts), frequencies / len(counts), _BOOTSTRAP_RESAMPLES
        )
        gold, predicted, correct = (resamples @ unique_counts).T
        scores = 200 * correct / np.maximum(gold + predicted, 1)
        low, high = np.quantile(scores, [(1 - confidence) / 2, (1 + confidence) / 2]).tolist()
        return low, high

    def _count_per_unit(self) -> Int64Array:
        """Return the gold, predicted and correct count of each resampling unit: (units, 3)."""
        categories = self._entities_by_category
        if self.resampling_unit == "document":
            return np.array([list(map(len, category)) for category in categories], np.int64).T
        blocks = [np.zeros((0, 3), np.int64)]
        for document, *entity_lists in zip(self.gold, *categories, strict=True):
            starts, _, sentences = document.segments
            boundaries = starts[sentences[1:-1]]
            columns = []
            for entities in entity_lists:
                sentence_ids = boundaries.searchsorted([e.start for e in entities], side="right")
                columns.append(np.bincount(sentence_ids, minlength=boundaries.size + 1))
            blocks.append(np.column_stack(columns))
        return np.concatenate(blocks)

    def to_dict(self, *, errors: bool = False, seed: int = 0) -> dict[str, Any]:
        """Return the JSON representation, as printed by `mbner eval --json`."""
        report = self.overall.to_dict()
        report |= {"interval": self.interval(seed=seed), "rule": self.rule}
        if self.accuracy is not None:
            report["accuracy"] = self.accuracy
        if self.overlap is not None:
            report["overlap"] = self.overlap.to_dict()
        report["labels"] = {label: counts.to_dict() for label, counts in self.labels.items()}
        if errors:
            report["errors"] = [mismatch.to_dict() for mismatch in self.errors]
        return report

    def __repr__(self) -> str:
        scores = (f"{name}={getattr(self, name):.2f}" for name in ("precision", "recall", "f1"))
        return f"Evaluation({', '.join(scores)})"
