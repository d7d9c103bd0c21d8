"""The immutable trained model: every step from tokenised documents to spans."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mbner import limits
from mbner.casing import CasePreprocessor
from mbner.corrections import Corrections
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.data.phrase_labels import PhraseLabelCounter
from mbner.data.span_constraints import SpanConstraints
from mbner.data.span_processor import SpanOverride, SpanProcessor, apply_overrides
from mbner.data.training_set import TrainingSet
from mbner.errors import InputError, ModelError, UsageError
from mbner.features.contextual import VectorExtractor
from mbner.pipeline.caseless import MAX_TRAINING_TOKENS, CaselessRouter
from mbner.pipeline.completion import resolve_unknown_tokens
from mbner.pipeline.scarce_labels import collect_scarce_examples, find_scarce_labels
from mbner.pos.missing_columns import fill_missing_columns
from mbner.resources.collection import Resources
from mbner.rules import Rules
from mbner.settings import Settings
from mbner.storage import container
from mbner.storage.state import State, StateReader
from mbner.systems.base import Predictor, System
from mbner.systems.learned import LearnedSystem
from mbner.systems.registry import build_system_context, fill_default_settings, load_system_class
from mbner.text.document import Document, Segmentation
from mbner.text.languages import resolve_language_code
from mbner.text.tokenizer import tokenize_texts
from mbner.utils.files import PathLike
from mbner.utils.parallel import resolve_job_count

if TYPE_CHECKING:
    from mbner.pos.annotator import PosAnnotator


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model. It never changes, so threads can share it without a lock.

    Attributes
    ----------
    resources : Resources
        Its gazetteers, mined data and word vectors.
    training : TrainingSet
        The documents that it was trained on, with their files and lines.
    casing : CasePreprocessor
        Restores or normalises letter case before the system sees a text.
    system : System
        The features, learner and decoder.
    annotator : PosAnnotator or None
        Predicts the POS and chunk tags that the system needs and the input lacks.
    vector_extractor : VectorExtractor or None
        Adds the vectors of the encoder, if `resources` has one.
    corrections, rules : Corrections, Rules
        The span processors, which override the system.
    constraints : SpanConstraints
        Trims and splits the system's spans, before the span processors see them.
    scarce_labels : tuple of str
        The labels whose few training examples also serve as corrections.
    """

    settings: Settings
    resources: Resources
    training: TrainingSet
    casing: CasePreprocessor
    system: System
    annotator: "PosAnnotator | None"
    vector_extractor: VectorExtractor | None
    constraints: SpanConstraints
    corrections: Corrections
    rules: Rules
    scarce_labels: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls,
        documents: Sequence[Document],
        settings: Settings,
        resources: Resources,
        jobs: int | None = None,
    ) -> Self:
        """Train on tokenised, labelled documents. The result does not depend on `jobs`."""
        job_count = resolve_job_count(jobs)
        resolve_language_code(settings.language)
        corpus = _build_corpus(documents, settings, resources)
        casing = CasePreprocessor.train(corpus, settings, resources, job_count)
        corpus = casing.preprocess_corpus(corpus)
        vector_extractor = None
        if resources.encoder is not None and settings.metric == "learned":
            vector_extractor, batch = VectorExtractor.fit(
                corpus.batch, resources.encoder, job_count
            )
            corpus = replace(corpus, batch=batch)
        context = build_system_context(settings, resources)
        system = load_system_class(settings).fit(corpus, context, job_count)
        annotator = None
        if system.columns:
            from mbner.pos.annotator import PosAnnotator

            annotator = PosAnnotator.train(corpus.batch, system.columns, job_count)
        training = TrainingSet.from_documents([d.without_absolute_paths() for d in documents])
        constraints = SpanConstraints.fit(corpus, system.labels)
        corrections = create_corrections(system, training, resources)
        stages = casing, system, annotator, vector_extractor, constraints
        scarce_labels = find_scarce_labels(documents, settings.missing_labels)
        return cls(settings, resources, training, *stages, corrections, Rules(), scarce_labels)

    def with_rules(self, rules: Rules) -> Self:
        """Return the model with `rules` added. They replace earlier rules from the same files."""
        return replace(self, rules=self.rules.with_rules(rules))._check_label_count()

    def with_corrections(self, documents: Sequence[Document]) -> Self:
        """Return the model with tokenised, labelled `documents` added as corrections."""
        corrections = self.corrections.with_documents(documents)
        return replace(self, corrections=corrections)._check_label_count()

    def _check_label_count(self) -> Self:
        if len(self.labels) > limits.MAX_LABELS:
            raise InputError(
                f"With its rules and corrections, the model would have {len(self.labels)} labels. "
                f"The limit is {limits.MAX_LABELS}."
            )
        return self

    @cached_property
    def predictor(self) -> Predictor:
        """What finds the spans of a prepared batch: the system, with its fallback for lost case."""
        settings, resources, training = self.settings, self.resources, self.training
        if (
            not isinstance(self.system, LearnedSystem)
            or settings.system != "standard"
            or resources.encoder is not None
            or training.token_bounds[-1] > MAX_TRAINING_TOKENS
        ):
            return self.system
        context = build_system_context(settings, resources)
        return CaselessRouter(
            self.system, context, lambda: _build_corpus(list(training), settings, resources)
        )

    @cached_property
    def span_processors(self) -> tuple[SpanProcessor, ...]:
        """The non-empty span processors. Each overrides those before it."""
        processors: list[SpanProcessor] = [self.rules]
        if self.corrections:
            corrections = self.corrections
            processors = [corrections.name_processor, self.rules, corrections.sentence_processor]
        if self.scarce_labels:
            examples = collect_scarce_examples(self.corrections, self.scarce_labels)
            processors[:0] = examples.name_processor, examples.sentence_processor
        return tuple(filter(len, processors))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The system's labels, followed by those that only span processors have."""
        extra_labels = {label for processor in self.span_processors for label in processor.labels}
        return (*self.system.labels, *sorted(extra_labels.difference(self.system.labels)))

    @property
    def phrase_counter(self) -> PhraseLabelCounter:
        """Counts how the training set labels a phrase."""
        return self.corrections.counter

    @property
    def sources(self) -> list[str]:
        """The sources of the training documents, the corrections and the rules."""
        return list(self.training.sources | self.corrections.sources | self.rules.sources)

    def tokenize(self, text: str, language: str | None = None) -> Segmentation:
        """Tokenise plain text, by default in the model's language, to fit the span processors."""
        return self.tokenize_texts([text], language)[0]

    def tokenize_texts(
        self, texts: Sequence[str], language: str | None = None
    ) -> list[Segmentation]:
        """Return what `tokenize` returns for each of `texts`, but faster."""
        segmentations = tokenize_texts(texts, language or self.settings.language)
        for processor in self.span_processors:
            segmentations = list(map(processor.resegment_text, texts, segmentations))
        return segmentations

    def prepare_batch(self, documents: Sequence[Document]) -> Batch:
        """Return tokenised documents as the system's input, with every column that it needs."""
        batch = self.casing.preprocess_batch(Batch.from_documents(documents, self.system.columns))
        if self.vector_extractor is not None:
            batch = self.vector_extractor.add_vectors(batch)
        return batch if self.annotator is None else self.annotator.add_missing_columns(batch)

    def predict(self, documents: Sequence[Document]) -> Spans:
        """Find the entities of tokenised documents, counting tokens through all of them."""
        batch = self.prepare_batch(documents)
        return self.process_spans(documents, batch, self.predictor.predict(batch))[0]

    def process_spans(
        self, documents: Sequence[Document], batch: Batch, spans: Spans
    ) -> tuple[Spans, list[SpanOverride]]:
        """Constrain the system's `spans` and apply the span processors. Also return overrides."""
        spans, all_overrides = self.constraints.apply(batch, spans), []
        for processor in self.span_processors:
            overrides = processor.find_overrides(documents, batch, spans, self.labels)
            spans = apply_overrides(spans, overrides, batch, self.labels)
            all_overrides += overrides
        return spans, all_overrides

    def save(self, path: PathLike) -> None:
        """Write the model file atomically, over any file. `Tagger.save` checks what is there."""
        container.save_state(self.to_state(), path)

    def to_bytes(self) -> bytes:
        """Return the content of the model file."""
        container.write_state(self.to_state(), file := io.BytesIO())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Build a model from the content of a model file."""
        return container.read_state(io.BytesIO(data), "the serialised model", cls.from_state)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process receives the model file: it is compact, and validated on arrival.
        return type(self).from_bytes, (self.to_bytes(),)

    def to_state(self) -> State:
        """Return the state tree of the model file."""
        return {
            "settings": self.settings.to_dict(),
            "resources": self.resources.to_state(),
            "training": self.training.to_state(),
            "casing": self.casing.to_state(),
            "system": self.system.to_state(),
            "annotator": None if self.annotator is None else self.annotator.to_state(),
            "encoder": None if self.vector_extractor is None else self.vector_extractor.to_state(),
            "constraints": self.constraints.to_state(),
            "corrections": self.corrections.to_state(),
            "rules": self.rules.to_state(),
            "scarce_labels": list(self.scarce_labels) or None,
        }

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the model from its state tree, validating every entry."""
        settings = read_stored_settings(stored)
        resources = Resources.from_state(stored.get_child("resources"))
        context = build_system_context(settings, resources)
        system = load_system_class(settings).from_state(stored.get_child("system"), context)
        annotator = None
        if system.columns:
            from mbner.pos.annotator import PosAnnotator

            annotator = PosAnnotator.from_state(stored.get_child("annotator"), system.columns)
        training = TrainingSet.from_state(stored.get_child("training"))
        casing = CasePreprocessor.from_state(stored.get_child("casing"), settings, resources)
        vector_extractor = None
        if resources.encoder is not None and settings.metric == "learned":
            vector_extractor = VectorExtractor.from_state(
                stored.get_child("encoder"), resources.encoder
            )
        corrections = create_corrections(system, training, resources)
        if "corrections" in stored:
            corrections = corrections.with_state(stored.get_child("corrections"), training)
        constraints = SpanConstraints()
        if "constraints" in stored:
            constraints = SpanConstraints.from_state(stored.get_child("constraints"))
        rules = Rules.from_state(stored.get_child("rules")) if "rules" in stored else Rules()
        stages = casing, system, annotator, vector_extractor, constraints
        scarce_labels: tuple[str, ...] = ()
        if "scarce_labels" in stored:
            scarce_labels = tuple(stored.get_value("scarce_labels", list))
            stored.check_entry(
                all(label in system.labels for label in scarce_labels), "scarce_labels"
            )
        return cls(settings, resources, training, *stages, corrections, rules, scarce_labels)


def _build_corpus(
    documents: Sequence[Document], settings: Settings, resources: Resources
) -> Corpus:
    if not documents and settings.system == "lookup":
        batch = Batch.from_documents([Document.from_tokens([])])
        return Corpus(batch, Spans.make_empty(), (), np.zeros(0, np.float32))
    corpus = Corpus.from_documents(fill_missing_columns(documents, bool(settings.pos)))
    return resolve_unknown_tokens(corpus, documents, settings, resources)


def create_corrections(system: System, training: TrainingSet, resources: Resources) -> Corrections:
    """Return the empty correction memory of a trained system."""
    return Corrections(system.labels, PhraseLabelCounter(training), gazetteers=resources.gazetteers)


def read_stored_settings(stored: StateReader) -> Settings:
    """Return the validated settings of a model's state tree."""
    values = stored.get_value("settings", dict)
    stored.check_entry(values.keys() <= Settings.__dataclass_fields__.keys(), "settings")
    try:
        json.dumps(values)  # Raises TypeError if an array replaces a value.
        settings = fill_default_settings(values)
        resolve_language_code(settings.language)
    except (UsageError, TypeError) as error:
        raise ModelError(f"its settings are invalid: {error}") from None
    return settings
