"""Which predictions an incomplete annotation can confirm or refute."""

from bisect import bisect_right
from operator import attrgetter

from mbner.text.document import Document


def is_verifiable(document: Document, start: int, end: int, label: str) -> bool:
    """Return whether the annotation of `document` decides a predicted span of code points."""
    annotated_labels = document.annotated_labels
    if not document.partial and (annotated_labels is None or label in annotated_labels):
        return True
    index = bisect_right(document.entities, start, key=attrgetter("end"))
    if index < len(document.entities) and document.entities[index].start < end:
        return True
    return any(
        span.start < end and start < span.end if span.label == "O" else span == (start, end, label)
        for span in document.rejected
    )
