"""The fields of mbner's own records that qualify an annotation for training."""

from typing import Any

from mbner.formats.notices import quote_value
from mbner.formats.records.fields import Record, is_record_list
from mbner.formats.spans.character_span import is_valid_label
from mbner.formats.stream import InputStream
from mbner.text.document import PROVENANCES, Document, RejectedSpan

TRAINING_KEYS = frozenset(("partial", "rejected", "annotated_labels", "weight", "provenance"))


def has_training_fields(record: Record) -> bool:
    """Whether `record` has `TRAINING_KEYS` in mbner's sense, and not as unrelated metadata."""
    return not TRAINING_KEYS.isdisjoint(record) and isinstance(record.get("spans"), list)


def apply_training_fields(stream: InputStream, record: Record, document: Document) -> None:
    """Validate the `TRAINING_KEYS` of `record`, and set them on the annotated `document`."""

    def get_valid_value(key: str, is_valid: bool, expected: str) -> Any:
        if not is_valid:
            message = f"{key!r} must be {expected}, got {quote_value(record[key])}."
            raise stream.make_error(document.line, message)
        return record[key]

    if (partial := record.get("partial")) is not None:
        document.partial = get_valid_value("partial", type(partial) is bool, "true or false")
    if (weight := record.get("weight")) is not None:
        is_valid = type(weight) in (int, float) and 0 <= weight <= 1
        document.weight = float(get_valid_value("weight", is_valid, "a number between 0 and 1"))
    if (provenance := record.get("provenance")) is not None:
        expected = " or ".join(map(repr, PROVENANCES))
        document.provenance = get_valid_value("provenance", provenance in PROVENANCES, expected)
    if (labels := record.get("annotated_labels")) is not None:
        is_valid = isinstance(labels, list) and all(map(is_valid_label, labels))
        labels = get_valid_value("annotated_labels", is_valid, "a list of non-empty labels")
        document.annotated_labels = tuple(labels)
    if (values := record.get("rejected")) is not None:
        values = get_valid_value("rejected", is_record_list(values), "a list of objects")
        document.rejected = tuple(_parse_rejected_span(stream, v, document) for v in values)


def _parse_rejected_span(stream: InputStream, value: Record, document: Document) -> RejectedSpan:
    start: Any = value.get("start")
    end: Any = value.get("end")
    label = value.get("label", "O")
    has_valid_offsets = type(start) is type(end) is int and 0 <= start < end <= len(document.text)
    if not has_valid_offsets or not is_valid_label(label):
        raise stream.make_error(
            document.line,
            f"the rejected span {quote_value(value)} needs a non-empty label, and a start and an "
            f"end within the {len(document.text)}-character text.",
        )
    return RejectedSpan(start, end, label)
