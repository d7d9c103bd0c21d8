"""The source of each record's entities: its own spans, the user's model or the starter model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

from mbner.formats.parts import get_file_offset
from mbner.indexing.records import DocumentRecord, compute_digest
from mbner.indexing.store import StoredDocument
from mbner.pipeline.starter import load_default_model
from mbner.pipeline.tagger import Tagger
from mbner.text.document import Document, Entity

# The column `documents.annotator` is one of these, followed by a digest.
INPUT_PREFIX, MODEL_PREFIX, STARTER_PREFIX = "input:", "model:", "starter:"


@dataclass
class RecordAnnotator:
    """Finds the entities of records. `mbner.index` describes the fields."""

    model: Tagger | None
    min_score: float
    language: str | None
    jobs: int
    scheduler: str | None
    on_notice: Callable[[str], object]
    has_used_starter: bool = False

    @cached_property
    def _tagger(self) -> Tagger:
        if self.model is not None:
            return Tagger(self.model.model)  # Another thread may change the caller's tagger.
        return Tagger(load_default_model(self.on_notice))

    @cached_property
    def _model_id(self) -> str:
        options = repr((float(self.min_score), self.language)).encode()
        digest = compute_digest(self._tagger.model.to_bytes() + options)
        return (STARTER_PREFIX if self.model is None else MODEL_PREFIX) + digest

    def get_annotator_id(self, record: DocumentRecord, stored: StoredDocument) -> str:
        """Return the `annotator` that the row of `record` must have to be up to date."""
        if self.model is None and (record.parts[0].labelled or record.parts[0].partial):
            spans = [(e.start, e.end, e.label, e.score) for e in self.join_entities(record.parts)]
            return INPUT_PREFIX + compute_digest(ascii(spans))
        is_unchanged = stored.digest == record.digest
        if self.model is None and is_unchanged and not stored.annotator.startswith(STARTER_PREFIX):
            return stored.annotator  # The starter model does not replace better entities.
        return self._model_id

    def join_entities(self, parts: Iterable[Document]) -> list[Entity]:
        """Return the entities of a record's `parts` that reach `min_score`, with its offsets."""
        return [
            entity._replace(start=entity.start + offset, end=entity.end + offset)
            if offset
            else entity
            for part in parts
            for offset in [get_file_offset(part)]
            for entity in part.entities
            if entity.score >= self.min_score
        ]

    def tag_records(
        self, items: Iterator[tuple[DocumentRecord, StoredDocument]]
    ) -> Iterator[tuple[DocumentRecord, StoredDocument, list[Entity]]]:
        """Yield each of `items` with the model's entities. Without items, no model is loaded."""
        first_items = list(islice(items, 1))
        if not first_items:
            return
        self.has_used_starter = self.model is None
        pending: deque[tuple[DocumentRecord, StoredDocument]] = deque()

        def iter_parts() -> Iterator[Document]:
            for item in chain(first_items, items):
                pending.append(item)
                yield from map(self._tokenize_document, item[0].parts)

        tagged = self._tagger.pipe(iter_parts(), jobs=self.jobs, scheduler=self.scheduler)
        for first_part in tagged:
            record, stored = pending.popleft()
            parts = chain([first_part], islice(tagged, len(record.parts) - 1))
            yield record, stored, self.join_entities(parts)

    def _tokenize_document(self, document: Document) -> Document:
        if self.language is None or document.segmentation is not None:
            return document
        return replace(document, segmentation=self._tagger.tokenize(document.text, self.language))
