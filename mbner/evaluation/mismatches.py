"""The mismatches between predicted and gold entities, with their context."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from mbner.text.document import Document, Entity

get_entity_key = attrgetter("start", "end", "label")
"""Two entities of one document match if their keys are equal."""

_CONTEXT_CHARACTERS = 40


class EntityMismatch(NamedTuple):
    """Gold and predicted entities that overlap without matching, or one without any overlap.

    `kind` is "missed", "spurious", "label" (equal spans) or "bounds". `text` covers all the
    entities, and `before` and `after` are its context.
    """

    kind: str
    source: str
    line: int
    id: str | int
    gold: list[Entity]
    predicted: list[Entity]
    before: str
    text: str
    after: str

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON representation."""
        return {
            "kind": self.kind,
            "source": self.source,
            "line": self.line,
            "id": self.id,
            "gold": _serialize_entities(self.gold),
            "predicted": _serialize_entities(self.predicted),
            "before": self.before,
            "text": self.text,
            "after": self.after,
        }


def _serialize_entities(entities: list[Entity]) -> list[dict[str, Any]]:
    return [
        {"start": entity.start, "end": entity.end, "text": entity.text, "label": entity.label}
        for entity in entities
    ]


def find_mismatches(document: Document, prediction: list[Entity]) -> Iterator[EntityMismatch]:
    """Yield the mismatches between the gold `document` and `prediction`, in text order."""
    text, line, line_offset = document.text, document.line, 0
    for start, end, gold, predicted in _cluster_unmatched_entities(document.entities, prediction):
        if document.lines is not None:
            token_index = document.segments.ends.searchsorted(start, side="right")
            line = document.get_line(min(int(token_index), document.lines.size - 1))
        elif document.multiline:  # Count incrementally: `get_line` rescans from offset 0.
            line, line_offset = line + text.count("\n", line_offset, start), start
        yield EntityMismatch(
            _classify_mismatch(gold, predicted),
            document.source,
            line,
            document.id,
            gold,
            predicted,
            before=text[max(start - _CONTEXT_CHARACTERS, 0) : start],
            text=text[start:end],
            after=text[end : end + _CONTEXT_CHARACTERS],
        )


def _cluster_unmatched_entities(
    gold: list[Entity], predicted: list[Entity]
) -> Iterator[tuple[int, int, list[Entity], list[Entity]]]:
    """Yield ``(start, end, gold, predicted)`` for each chain of overlapping unmatched entities."""
    matched_keys = set(map(get_entity_key, gold)) & set(map(get_entity_key, predicted))
    unmatched = [
        (entity, side)
        for side, entities in enumerate((gold, predicted))
        for entity in entities
        if get_entity_key(entity) not in matched_keys
    ]
    start = end = 0
    cluster: tuple[list[Entity], list[Entity]] = [], []
    for entity, side in sorted(unmatched):
        if entity.start >= end:
            if any(cluster):
                yield start, end, *cluster
            start, cluster = entity.start, ([], [])
        cluster[side].append(entity)
        end = max(end, entity.end)
    if any(cluster):
        yield start, end, *cluster


def _classify_mismatch(gold: list[Entity], predicted: list[Entity]) -> str:
    if not gold or not predicted:
        return "missed" if gold else "spurious"
    has_equal_span = (gold[0].start, gold[0].end) == (predicted[0].start, predicted[0].end)
    return "label" if has_equal_span else "bounds"
