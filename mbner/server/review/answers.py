"""An answer: the user's annotation of one sentence, and its record in the labels file."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

from mbner.errors import InputError
from mbner.formats.spans.character_span import is_valid_label
from mbner.formats.writers.jsonl import write_jsonl
from mbner.server.review.sentences import LabelledRange, ReviewSentence
from mbner.text.document import Document, RejectedSpan


@dataclass(frozen=True)
class Answer:
    """The annotation of one sentence. The constructor raises InputError for invalid spans.

    Attributes
    ----------
    spans, rejected : tuple of LabelledRange
        The entities in order, and the ranges that are not entities with their label.
    annotated_labels : tuple of str or None
        The labels that the sentence is completely annotated for; None in a partial answer.
    is_held_out : bool
        Whether it is in the random sample or, if partial, was made from a sentence of that sample.
        The models whose F1 is estimated do not train on it.
    """

    sentence: ReviewSentence
    spans: tuple[LabelledRange, ...] = ()
    rejected: tuple[LabelledRange, ...] = ()
    annotated_labels: tuple[str, ...] | None = None
    is_held_out: bool = False

    def __post_init__(self) -> None:
        text = self.sentence.text
        for start, end, label, _ in (*self.spans, *self.rejected):
            if not 0 <= start < end <= len(text) or text[start:end].isspace():
                raise InputError(f"The span {start}:{end} is empty or outside its sentence.")
            if not is_valid_label(label):
                raise InputError(f"The label {label!r:.80} is not valid.")
        if any(second.start < first.end for first, second in pairwise(self.spans)):
            raise InputError("Two spans overlap.")

    @property
    def is_partial(self) -> bool:
        """Whether the tokens outside `spans` and `rejected` are unknown."""
        return self.annotated_labels is None

    @property
    def version(self) -> str:
        """A hash of the spans, by which a tab shows which answer it is replacing."""
        return hashlib.blake2b(ascii(self.spans).encode(), digest_size=8).hexdigest()

    def with_decision(self, span: LabelledRange, is_accepted: bool) -> Self:
        """Return the answer with `span` in place of the spans that it overlaps, or rejected."""
        rejected = [other for other in self.rejected if other != span]
        if is_accepted:
            spans = [span, *(other for other in self.spans if not other.overlaps(span))]
        else:
            spans = [other for other in self.spans if other != span]
            rejected += [span] * self.is_partial
        return replace(self, spans=tuple(sorted(spans)), rejected=tuple(sorted(rejected)))

    def with_label_renamed(self, old_label: str, new_label: str) -> Self:
        """Return the answer with `new_label` wherever it has `old_label`."""

        def rename_label(label: str) -> str:
            return new_label if label == old_label else label

        def rename_ranges(ranges: Iterable[LabelledRange]) -> tuple[LabelledRange, ...]:
            return tuple(span._replace(label=rename_label(span.label)) for span in ranges)

        labels = self.annotated_labels
        return replace(
            self,
            spans=rename_ranges(self.spans),
            rejected=rename_ranges(self.rejected),
            annotated_labels=labels and tuple(dict.fromkeys(map(rename_label, labels))),
        )

    def to_document(self) -> Document:
        """Return the answer as a document that is not tokenised. Its id is the sentence's key."""
        spans: list[Any] = [span[:3] for span in self.spans]
        return Document(
            self.sentence.text,
            self.sentence.key,
            entities=spans,
            partial=self.is_partial,
            rejected=tuple(RejectedSpan(*span[:3]) for span in self.rejected),
            annotated_labels=self.annotated_labels,
        )

    @cached_property
    def encoded_record(self) -> bytes:
        """The answer's line in the labels file."""
        document = self.to_document()
        document.metadata = {
            "document": self.sentence.document_id,
            "start": self.sentence.start,
            "held_out": self.is_held_out,
        }
        write_jsonl([document], output := io.StringIO())
        return output.getvalue().encode()

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """Parse a record. Raises KeyError, TypeError or InputError if it is not an answer."""

        def get_value(mapping: Any, key: str, *types: type) -> Any:
            if type(mapping[key]) not in types:
                raise InputError(f"{key!r} has the wrong type.")
            return mapping[key]

        def parse_ranges(values: Any) -> tuple[LabelledRange, ...]:
            ranges = (
                LabelledRange(get_value(v, "start", int), get_value(v, "end", int), v["label"])
                for v in values
            )
            return tuple(sorted(ranges))

        metadata = get_value(record, "metadata", dict)
        is_held_out = get_value(metadata, "held_out", bool)
        sentence = ReviewSentence(
            get_value(record, "text", str),
            get_value(metadata, "document", str, int),
            get_value(metadata, "start", int),
        )
        labels = None
        if not record.get("partial"):
            labels = tuple(get_value(record, "annotated_labels", list))
            if not all(map(is_valid_label, labels)):
                raise InputError("'annotated_labels' has an invalid label.")
        spans, rejected = parse_ranges(record["spans"]), parse_ranges(record.get("rejected", ()))
        return cls(sentence, spans, rejected, labels, is_held_out)
