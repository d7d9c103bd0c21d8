"""The corrections of a model, as a `SpanProcessor`."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

from mbner import limits
from mbner.corrections.sentence_index import SentenceIndex
from mbner.corrections.sentence_processor import SentenceProcessor
from mbner.corrections.sentences import CorrectedSentence, extract_sentences, get_annotated_labels
from mbner.corrections.spreading import NameProcessor
from mbner.corrections.training_text import TrainingText
from mbner.data.batch import Batch
from mbner.data.corpus import collect_spans
from mbner.data.phrase_labels import PhraseLabelCounter
from mbner.data.training_set import TrainingSet
from mbner.errors import InputError
from mbner.resources.gazetteers import Gazetteers
from mbner.storage.state import State, StateReader
from mbner.text.document import Document


class _Correction(NamedTuple):
    document: Document
    sentences: tuple[CorrectedSentence, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Corrections:
    """Labelled documents that override a system, oldest first.

    Attributes
    ----------
    system_labels : tuple of str
    counter : PhraseLabelCounter
        Of the system's training set.
    merged_count : int
        How many documents at the end of that training set are corrections.
    gazetteers : Gazetteers, optional
        The system's name lists, which show that a corrected name has another meaning too.
    """

    system_labels: tuple[str, ...]
    counter: PhraseLabelCounter
    merged_count: int = 0
    entries: tuple[_Correction, ...] = ()
    gazetteers: Gazetteers | None = None
    # `replace` passes this cache on, so that `learn` does not index the training text again.
    _training_texts: dict[Hashable, TrainingText] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def documents(self) -> list[Document]:
        """The corrections, oldest first."""
        return [entry.document for entry in self.entries]

    @property
    def sources(self) -> dict[str, int]:
        """The number of corrected sentences from each source."""
        counts: Counter[str] = Counter()
        for document in self.documents:
            counts[document.source] += document.segments.sentences.size - 1
        return dict(counts)

    @cached_property
    def label_counts(self) -> Counter[str]:
        """The number of corrected entities with each label."""
        return Counter(entity.label for document in self.documents for entity in document.entities)

    @property
    def labels(self) -> Collection[str]:
        """The labels of the corrected entities."""
        return self.label_counts.keys()

    def with_documents(self, documents: Sequence[Document]) -> Self:
        """Add tokenised, labelled documents.

        A complete annotation replaces one with the same source and text. Partial ones add up.
        """
        if not documents:
            return self
        labels = list({entity.label for document in documents for entity in document.entities})
        collect_spans(documents, Batch.from_documents(documents), labels)
        entries = {_make_key(entry.document): entry for entry in self.entries}
        for original in documents:
            _check_rejected_spans(original)
            spans = sorted((e.start_token, e.end_token, e.label) for e in original.entities)
            document = replace(original, entities=[original.make_entity(*span) for span in spans])
            entries.pop(key := _make_key(document), None)
            entries[key] = _Correction(document, tuple(extract_sentences(document)))
        extended = replace(self, entries=tuple(entries.values()))
        if len({*self.system_labels, *extended.labels}) > limits.MAX_LABELS:
            raise InputError(
                f"{documents[0].format_location()}: the model would exceed the limit of "
                f"{limits.MAX_LABELS} labels. If another column has the tags, specify `columns`."
            )
        return extended

    def without_sources(self, sources: Collection[str]) -> Self:
        """Remove the corrections from `sources`."""
        entries = (entry for entry in self.entries if entry.document.source not in sources)
        return replace(self, entries=tuple(entries))

    @cached_property
    def _index(self) -> SentenceIndex:
        return SentenceIndex(chain.from_iterable(entry.sentences for entry in self.entries))

    @cached_property
    def name_processor(self) -> NameProcessor:
        """The first step, which carries corrected names and removals over to other sentences."""
        return NameProcessor(self._index.latest.values(), self._get_training_text)

    @cached_property
    def sentence_processor(self) -> SentenceProcessor:
        """The second step, which tags the corrected sentences themselves."""
        return SentenceProcessor(self._index)

    def _get_training_text(self) -> TrainingText:
        training = self.counter.training
        key = training, len(training) - self.merged_count, self.gazetteers
        if key not in self._training_texts:
            self._training_texts[key] = TrainingText(*key)
        return self._training_texts[key]

    def to_state(self) -> State | None:
        """Return the documents for the model file, or None if there are none."""
        if not self.entries:
            return None
        documents = TrainingSet.from_documents(self.documents)
        return {"documents": documents.to_state(), "folded": self.merged_count}

    def with_state(self, stored: StateReader, training: TrainingSet) -> Self:
        """Add stored corrections, validating them as `with_documents` does."""
        documents = TrainingSet.from_state(stored.get_child("documents"))
        merged_count = stored.get_value("folded", int)
        stored.check_entry(len(documents) > 0, "documents")
        stored.check_entry(0 <= merged_count <= len(training), "folded")
        try:
            return replace(self, merged_count=merged_count).with_documents(list(documents))
        except InputError:
            stored.check_entry(False, "documents")
            raise


def _make_key(document: Document) -> Hashable:
    """Return what two corrections have in common if the later one replaces the earlier."""
    labels = get_annotated_labels(document)
    if labels is None:
        return document.source, document.text
    return document.source, document.text, labels, (*document.entities,), (*document.rejected,)


def _check_rejected_spans(document: Document) -> None:
    for start, end, label in document.rejected:
        if not 0 <= start < end <= len(document.text):
            raise InputError(
                f"{document.format_location()}: the span {start}:{end} ({label}) in `rejected` is "
                f"empty or out of range for a text of {len(document.text)} characters."
            )
