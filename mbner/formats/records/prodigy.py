"""Prodigy's binary answers, each of which accepts or rejects one suggested span."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mbner.formats.records.fields import Record
from mbner.formats.spans.character_span import CharacterSpan
from mbner.text.document import Document, RejectedSpan


def is_binary_answer(record: Record) -> bool:
    """Whether `record` comes from the binary interface of recipes such as ner.teach."""
    return record.get("_view_id") == "ner" and record.get("answer") in ("accept", "reject")


def get_input_key(record: Record, text: str) -> tuple[str, int]:
    """Return a key that is equal for all the answers about one text."""
    return str(record.get("_input_hash")), hash(text)


@dataclass
class BinaryAnswers:
    """The answers about one text. Of two answers about the same span, the later counts.

    Attributes
    ----------
    document : Document
        The text, not yet annotated.
    is_complete : bool
        Whether an accepted answer states that no entity is missing.
    """

    document: Document
    token_offsets: list[tuple[int, int]]
    is_complete: bool = False
    _answers: dict[tuple[int, int, str], tuple[CharacterSpan, bool]] = field(default_factory=dict)

    def add_answer(self, record: Record, spans: list[CharacterSpan]) -> bool:
        """Add the answer of `record` about `spans`, and return whether it is informative."""
        is_accepted = record["answer"] == "accept"
        if is_accepted and (record.get("no_missing") or not spans):
            self.is_complete = True
        elif not is_accepted and len(spans) != 1:
            return False  # It does not say which span is wrong or missing.
        for span in spans:
            self._answers[span[:3]] = span, is_accepted
        return True

    def iter_spans(self, is_accepted: bool) -> Iterator[CharacterSpan]:
        """Yield the accepted or the rejected spans."""
        return (span for span, answer in self._answers.values() if answer == is_accepted)

    def mark_as_partial(self, rejected_spans: list[CharacterSpan]) -> None:
        """Make the annotated document partial, unless it is complete."""
        if not self.is_complete:
            self.document.partial = True
            self.document.rejected = tuple(sorted(RejectedSpan(*s[:3]) for s in rejected_spans))
