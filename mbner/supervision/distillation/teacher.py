"""A teacher: its tagging function, and what it passes on to its student."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from mbner.errors import UsageError
from mbner.pipeline.model import Model
from mbner.pipeline.silver_conflicts import remove_silver_conflicts
from mbner.pipeline.starter import read_starter_corpus
from mbner.pipeline.streaming import tag_stream
from mbner.pipeline.tagger import Tagger
from mbner.resources.collection import Resources
from mbner.rules import Rules
from mbner.settings import Settings
from mbner.supervision.distillation.token_classifier import TokenClassifier
from mbner.systems.registry import resolve_settings
from mbner.text.document import Document
from mbner.text.languages import resolve_language_code
from mbner.utils.files import PathLike

_CORE_STARTER_LABELS = {"PER", "ORG", "LOC"}


@dataclass(frozen=True, eq=False)
class Teacher:
    """An mbner model or a pretrained token classifier.

    Attributes
    ----------
    tag_documents : callable
        Given tokenised documents and a thread count, tags them lazily and in order. It applies
        no rules: the student gets the rules themselves, so that `forget` can remove them.
    digest : str
        Identifies the output of `tag_documents`.
    labels : tuple of str
        The labels that `tag_documents` can assign.
    settings, resources
        Those of the student.
    examples : list of Document
        The labelled text that the student inherits, without corrections.
    model : Model or None
        The teacher, if it is an mbner model.
    """

    tag_documents: Callable[[Iterable[Document], int | None], Iterator[Document]]
    digest: str
    labels: tuple[str, ...]
    settings: Settings
    resources: Resources
    examples: list[Document]
    model: Model | None = None

    @property
    def rules(self) -> Rules:
        """The rules that the student inherits."""
        return Rules() if self.model is None else self.model.rules

    def train_student(
        self, gold: Sequence[Document], silver: Sequence[Document], jobs: int | None
    ) -> Model | None:
        """Train on `examples`, `gold` and `silver`, with the corrections but not the rules.

        `gold` is text that the teacher has not learnt. Returns None if there is no entity at all.
        """
        merged = [] if self.model is None else list(self.model.training)[len(self.examples) :]
        documents = [*self.examples, *gold, *remove_silver_conflicts(silver, gold), *merged]
        if not any(document.entities for document in documents):
            return None
        student = Model.fit(documents, self.settings, self.resources, jobs)
        if self.model is None:
            return student
        entries = self.model.corrections.entries
        corrections = replace(student.corrections, merged_count=len(merged), entries=entries)
        return replace(student, corrections=corrections)


def load_teacher(teacher: Tagger | PathLike, language: str | None) -> Teacher:
    """Load an mbner model from a file, or a token classifier from a directory or the Hub."""
    if isinstance(teacher, Tagger):
        return _wrap_model(teacher.model, language)
    if Path(teacher).is_file() or Path(teacher).suffix.lower() == ".mbner":
        return _wrap_model(Tagger.load(teacher).model, language)
    settings = resolve_settings(language=language)
    is_english = resolve_language_code(settings.language) == "en"
    classifier = TokenClassifier(teacher)
    return Teacher(
        classifier.tag_documents,
        _compute_digest(classifier.revision.encode()),
        classifier.labels,
        settings,
        Resources.read(),
        read_general_examples(classifier.labels) if is_english else [],
    )


def read_general_examples(labels: Sequence[str]) -> list[Document]:
    """Return the starter corpus with only `labels`, or nothing if its labels do not fit them.

    They fit if `labels` has no others, or has PER, ORG and LOC. A scheme that shares only some
    names, as that of OntoNotes does, gives them other meanings.
    """
    corpus = read_starter_corpus()
    shared = {e.label for document in corpus for e in document.entities}.intersection(labels)
    if len(shared) < len(labels) and not shared >= _CORE_STARTER_LABELS:
        return []
    return [
        replace(
            document,
            entities=[entity for entity in document.entities if entity.label in shared],
            annotated_labels=tuple(sorted(shared)),
        )
        for document in corpus
    ]


def _wrap_model(model: Model, language: str | None) -> Teacher:
    settings = model.settings
    if language and resolve_language_code(language) != resolve_language_code(settings.language):
        raise UsageError(
            f"`language` is {language!r}, but the teacher's is {settings.language!r}. Omit it."
        )
    if settings.system != "standard":
        settings = resolve_settings(language=settings.language, seed=settings.seed)
    tagging_model = replace(model, rules=Rules())
    return Teacher(
        lambda documents, jobs: tag_stream(tagging_model, documents, jobs=jobs),
        _compute_digest(tagging_model.to_bytes()),
        tagging_model.labels,
        settings,
        replace(model.resources, encoder=None),
        list(model.training)[: len(model.training) - model.corrections.merged_count],
        model,
    )


def _compute_digest(identity: bytes) -> str:
    return hashlib.sha256(version("mbner").encode() + identity).hexdigest()[:32]
