"""The documents that a model was trained on, which it stores for citations and retraining."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mbner.data.annotation_details import AnnotationDetails
from mbner.data.corpus import COLUMNS
from mbner.data.string_arrays import CategoricalLists, StringArray
from mbner.storage.state import State, StateReader
from mbner.text.document import Document, Segmentation
from mbner.utils.arrays import BoolArray, Int64Array, compute_bounds, get_segment_ids


@dataclass(frozen=True, eq=False, repr=False)
class TrainingSet:
    """Labelled documents as flat arrays. Indexing or iterating builds a new `Document` each time.

    Tokens are numbered through all documents, as in the batch of a `Corpus` made from them.
    """

    # Per document.
    texts: StringArray
    ids: StringArray
    has_integer_id: BoolArray
    source_names: CategoricalLists
    first_lines: Int64Array
    is_multiline: BoolArray
    has_token_lines: BoolArray
    token_bounds: Int64Array
    # Per token. Offsets and line numbers are delta-encoded, which compresses well.
    gaps: Int64Array
    lengths: Int64Array
    is_sentence_start: BoolArray
    line_deltas: Int64Array
    columns: dict[str, CategoricalLists]
    # Per entity, in tokens of its document.
    spans: Int64Array
    labels: CategoricalLists
    details: AnnotationDetails

    @classmethod
    def from_documents(cls, documents: Sequence[Document]) -> Self:
        """Pack zero or more tokenised documents."""
        segmentations = [document.segments for document in documents]
        token_bounds = compute_bounds([s.starts.size for s in segmentations])
        starts = _concatenate_arrays([s.starts for s in segmentations])
        ends = _concatenate_arrays([s.ends for s in segmentations])
        sentence_starts = _concatenate_arrays([s.sentences for s in segmentations])
        sentence_starts += token_bounds[:-1].repeat([s.sentences.size for s in segmentations])
        is_sentence_start = np.zeros(starts.size + 1, np.bool_)
        is_sentence_start[sentence_starts] = True
        lines = _concatenate_arrays(
            [np.zeros_like(d.segments.starts) if d.lines is None else d.lines for d in documents]
        )
        spans = [(e.start_token, e.end_token) for d in documents for e in d.entities]
        return cls(
            texts=StringArray.from_strings([d.text for d in documents]),
            ids=StringArray.from_strings([str(d.id) for d in documents]),
            has_integer_id=np.array([type(d.id) is int for d in documents], np.bool_),
            source_names=CategoricalLists.from_lists([[str(d.source)] for d in documents]),
            first_lines=np.array([d.line for d in documents], np.int64),
            is_multiline=np.array([d.multiline for d in documents], np.bool_),
            has_token_lines=np.array([d.lines is not None for d in documents], np.bool_),
            token_bounds=token_bounds,
            gaps=starts - _shift_within_segments(ends, token_bounds),
            lengths=ends - starts,
            is_sentence_start=is_sentence_start[:-1],
            line_deltas=lines - _shift_within_segments(lines, token_bounds),
            columns={
                name: CategoricalLists.from_lists([d.columns.get(name, ()) for d in documents])
                for name in COLUMNS
            },
            spans=np.array(spans, np.int64).reshape(-1, 2),
            labels=CategoricalLists.from_lists([[e.label for e in d.entities] for d in documents]),
            details=AnnotationDetails.from_documents(documents),
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Document]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Document:
        index = range(len(self))[index]
        tokens = slice(*self.token_bounds[index : index + 2])
        ends = (self.gaps[tokens] + self.lengths[tokens]).cumsum()
        sentence_bounds = np.append(np.flatnonzero(self.is_sentence_start[tokens]), ends.size)
        id_text = self.ids[index]
        document = Document(
            self.texts[index],
            int(id_text) if self.has_integer_id[index] and _is_integer(id_text) else id_text,
            Segmentation(ends - self.lengths[tokens], ends, sentence_bounds),
            labelled=True,
            columns={name: row for name, column in self.columns.items() if (row := column[index])},
            source=self.get_source(index),
            line=int(self.first_lines[index]),
            lines=self.line_deltas[tokens].cumsum() if self.has_token_lines[index] else None,
            multiline=bool(self.is_multiline[index]),
            **self.details.get_fields(index),
        )
        spans = self.spans[slice(*self.labels.bounds[index : index + 2])].tolist()
        document.entities = [
            document.make_entity(start, end, label)
            for (start, end), label in zip(spans, self.labels[index], strict=True)
        ]
        return document

    def get_source(self, index: int) -> str:
        """Return the source of the document at `index`."""
        return self.source_names[index][0]

    def locate_token(self, token: int) -> tuple[int, int]:
        """Return the index of the document that contains `token`, and the token's index in it."""
        index = int(self.token_bounds.searchsorted(token, side="right")) - 1
        return index, int(token - self.token_bounds[index])

    @cached_property
    def offsets(self) -> tuple[Int64Array, Int64Array]:
        """The start and the end of each token in `texts.text`."""
        totals = compute_bounds(self.gaps + self.lengths)
        shifts = self.texts.bounds[:-1] - totals[self.token_bounds[:-1]]
        ends = totals[1:] + shifts.repeat(np.diff(self.token_bounds))
        return ends - self.lengths, ends

    @property
    def sources(self) -> dict[str, int]:
        """The number of documents from each source. "" stands for those made in Python."""
        return self.source_names.count_values()

    @property
    def label_counts(self) -> dict[str, int]:
        """The number of entities with each label."""
        return dict(sorted(self.labels.count_values().items()))

    def to_state(self) -> State:
        """Return the arrays for the model file."""
        return {
            "texts": self.texts.to_state(),
            "ids": self.ids.to_state(),
            "numbered": self.has_integer_id,
            "files": self.source_names.to_state(),
            "first_lines": self.first_lines,
            "multiline": self.is_multiline,
            "tokens": self.token_bounds,
            "gaps": self.gaps,
            "lengths": self.lengths,
            "opens": self.is_sentence_start,
            "line_steps": self.line_deltas,
            "has_lines": self.has_token_lines,
            "spans": self.spans,
            "labels": self.labels.to_state(),
            "details": self.details.to_state(),
            **{name: column.to_state() for name, column in self.columns.items()},
        }

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the set from its stored arrays, validating that every document is well formed."""
        texts = StringArray.from_state(stored.get_child("texts"))
        size = len(texts)
        gaps = stored.get_array("gaps", np.int64)
        labels = CategoricalLists.from_state(stored.get_child("labels"), size)
        training = cls(
            texts=texts,
            ids=StringArray.from_state(stored.get_child("ids"), size),
            has_integer_id=stored.get_array("numbered", np.bool_, (size,)),
            source_names=CategoricalLists.from_state(stored.get_child("files"), size),
            first_lines=stored.get_array("first_lines", np.int64, (size,)),
            is_multiline=stored.get_array("multiline", np.bool_, (size,)),
            has_token_lines=stored.get_array("has_lines", np.bool_, (size,)),
            token_bounds=stored.get_bounds("tokens", gaps.size, size),
            gaps=gaps,
            lengths=stored.get_array("lengths", np.int64, gaps.shape, below=len(texts.text) + 1),
            is_sentence_start=stored.get_array("opens", np.bool_, gaps.shape),
            line_deltas=stored.get_array("line_steps", np.int64, gaps.shape),
            columns={
                name: CategoricalLists.from_state(stored.get_child(name), size) for name in COLUMNS
            },
            spans=stored.get_array(
                "spans", np.int64, (labels.indices.size, 2), below=gaps.size + 1
            ),
            labels=labels,
            details=AnnotationDetails.from_state(stored, size),
        )
        training._validate_arrays(stored)
        return training

    def _validate_arrays(self, stored: StateReader) -> None:
        token_counts = np.diff(self.token_bounds)
        totals = compute_bounds(self.gaps + self.lengths)
        ends = totals[1:] - totals[self.token_bounds[:-1]].repeat(token_counts)
        text_lengths = np.diff(self.texts.bounds).repeat(token_counts)
        stored.check_entry(((ends >= self.lengths) & (ends <= text_lengths)).all(), "gaps")
        first_tokens = self.token_bounds[:-1][token_counts > 0]
        stored.check_entry(self.is_sentence_start[first_tokens].all(), "opens")
        stored.check_entry((np.diff(self.source_names.bounds) == 1).all(), "files")
        for name, column in self.columns.items():
            value_counts = np.diff(column.bounds)
            stored.check_entry(((value_counts == 0) | (value_counts == token_counts)).all(), name)
        span_starts, span_ends = self.spans.T
        limits = token_counts[get_segment_ids(self.labels.bounds)]
        stored.check_entry(((span_starts < span_ends) & (span_ends <= limits)).all(), "spans")


def _concatenate_arrays(arrays: list[Int64Array]) -> Int64Array:
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def _shift_within_segments(values: Int64Array, bounds: Int64Array) -> Int64Array:
    """Return the value before each one, or 0 at the start of a segment."""
    previous = np.append(0, values)
    previous[bounds] = 0
    return previous[:-1]


def _is_integer(text: str) -> bool:
    return len(text) < 100 and text.removeprefix("-").isdecimal()
