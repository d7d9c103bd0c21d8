"""Training on the answers, together with the model that the review started from."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from math import ceil
from typing import NamedTuple, Self

from mbner.data.label_coverage import find_unknown_labels
from mbner.pipeline.annotations import prepare_annotation
from mbner.pipeline.model import Model
from mbner.resources.collection import Resources
from mbner.server.review.answers import Answer
from mbner.server.review.session_state import SessionState
from mbner.server.review.store import StoreSnapshot
from mbner.settings import Settings
from mbner.systems.base import Predictor
from mbner.text.document import Document

_MAX_CACHED_DOCUMENTS = 100_000
_ANSWERS_TO_REPLACE_SEEDS = 500  # Silver errors would otherwise contradict the answers for ever.


class InteractiveModel(Model):
    """A model that never trains while it tags: it restores lost letter case instead."""

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Return a shallow copy of `model`."""
        return cls(*(getattr(model, field.name) for field in fields(model)))

    @cached_property
    def predictor(self) -> Predictor:
        """The system, without the second one that `Model` trains for text without case."""
        return self.system


class _TrainedModel(NamedTuple):
    """A model, which is None if there was no entity to train on, and its answers."""

    model: Model | None
    snapshot: StoreSnapshot | None


class ReviewTrainer:
    """Keeps the latest model. Any thread may call its methods.

    Attributes
    ----------
    base_model : Model or None
        The model to build on. Its training documents, corrections and rules are kept.
    initial_model : Model or None
        What makes suggestions until the first training ends.
    seed_documents : list of Document
        Silver examples, of which each answer replaces some. Set them, and their `resources`,
        before the first training.
    """

    def __init__(
        self, settings: Settings, resources: Resources, base_model: Model | None, source: str
    ) -> None:
        self.settings, self.resources, self.base_model = settings, resources, base_model
        self.initial_model = base_model
        self.seed_documents: list[Document] = []
        self._source = source
        self._latest = _TrainedModel(None, None)
        self._training_lock = threading.Lock()
        self._tokenize_answer = lru_cache(_MAX_CACHED_DOCUMENTS)(
            lambda answer: prepare_annotation(answer.to_document(), settings.language)
        )

    @property
    def answer_count(self) -> int:
        """The number of answers that the latest model was trained on."""
        snapshot = self._latest.snapshot
        return 0 if snapshot is None else len(snapshot.answers)

    def is_current(self, snapshot: StoreSnapshot) -> bool:
        """Whether the latest model was trained on exactly the answers of `snapshot`."""
        trained = self._latest.snapshot
        return trained is not None and trained.answers is snapshot.answers

    def update_model(self, snapshot: StoreSnapshot) -> Model | None:
        """Return the model for `snapshot`, training it unless it `is_current`."""
        with self._training_lock:
            if not self.is_current(snapshot):
                model = self.fit_model(snapshot.answers.values(), snapshot)
                self._latest = _TrainedModel(model, snapshot)
            return self._latest.model

    def build_suggestion_model(self, snapshot: StoreSnapshot) -> Model | None:
        """Return the latest model with all answers as corrections, which need no training."""
        if (model := self._latest.model or self.initial_model) is None:
            return None
        corrections = self.build_documents(snapshot.answers.values())
        return InteractiveModel.from_model(model).with_corrections(corrections)

    def fit_model(self, answers: Iterable[Answer], snapshot: StoreSnapshot) -> Model | None:
        """Train on `answers`, the seeds and the base model's text. Return None without entities.

        Base documents that `snapshot` answers are left out: a saved model can be the next base.
        """
        base_model, documents = self.base_model, self.build_documents(answers)
        seed_share = 1 - sum(not d.partial for d in documents) / _ANSWERS_TO_REPLACE_SEEDS
        seed_documents = self.seed_documents[: max(ceil(seed_share * len(self.seed_documents)), 0)]
        documents += [_rename_labels(document, snapshot.state) for document in seed_documents]
        if base_model is not None:
            if not (documents or snapshot.answers or snapshot.state.renames):
                return base_model
            # The merged corrections must stay at the end of the training set.
            count = len(base_model.training) - base_model.corrections.merged_count
            answered_texts = {answer.sentence.text for answer in snapshot.answers.values()}
            adapted = _adapt_labels(list(base_model.training), snapshot.state, self.settings)
            documents += [d for d in adapted[:count] if d.text not in answered_texts]
            documents += adapted[count:]
        if not any(document.entities for document in documents):
            return None
        model = Model.fit(documents, self.settings, self.resources, jobs=1)
        if base_model is None:
            return model
        merged_count = base_model.corrections.merged_count
        model = replace(model, corrections=replace(model.corrections, merged_count=merged_count))
        corrections = [_rename_labels(d, snapshot.state) for d in base_model.corrections.documents]
        return model.with_corrections(corrections).with_rules(base_model.rules)

    def build_documents(self, answers: Iterable[Answer]) -> list[Document]:
        """Return `answers` as tokenised documents, as a reader of the labels file would."""
        return [
            replace(self._tokenize_answer(answer), source=self._source, line=line)
            for line, answer in enumerate(answers, 1)
        ]


def _adapt_labels(
    documents: Sequence[Document], state: SessionState, settings: Settings
) -> list[Document]:
    """Apply the renames to a model's `documents`, and make them no evidence against new labels."""
    own_labels = {entity.label for document in documents for entity in document.entities}
    unknown_labels = find_unknown_labels(documents, settings.missing_labels)
    return [
        _rename_labels(replace(document, annotated_labels=sorted(own_labels - unknown)), state)
        for document, unknown in zip(documents, unknown_labels, strict=True)
    ]


def _rename_labels(document: Document, state: SessionState) -> Document:
    if not state.renames:
        return document
    labels = document.annotated_labels
    return replace(
        document,
        entities=[e._replace(label=state.resolve_label(e.label)) for e in document.entities],
        rejected=[r._replace(label=state.resolve_label(r.label)) for r in document.rejected],
        annotated_labels=labels and list(map(state.resolve_label, labels)),
    )
