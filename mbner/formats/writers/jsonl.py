"""The `jsonl` output: one JSON object for each document."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TextIO

from mbner.data.explanation import Explanation
from mbner.formats.parts import DocumentPart, get_file_offset, group_parts
from mbner.text.document import GOLD, Document, Entity
from mbner.utils.escaping import escape_control_characters

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str)


def write_jsonl(documents: Iterable[Document], output: TextIO) -> None:
    """Write one document a line. An unlabelled document has no "spans" key."""
    for parts in group_parts(documents):
        document = next(parts)
        if isinstance(document, DocumentPart):
            _write_parts(document, parts, output)
            continue
        record: dict[str, object] = {"id": document.id, "text": document.text}
        if document.labelled or document.partial:
            record["spans"] = build_span_records(document.entities)
            record |= _build_training_fields(document)
        if document.metadata:
            record["metadata"] = _replace_non_finite(dict(document.metadata))
        output.write(encode_json(record) + "\n")


def write_jsonl_explanations(
    explained: Iterable[tuple[Document, list[Explanation]]], output: TextIO
) -> None:
    """Write one document, or one part of a long file, a line, with its explanations as "spans"."""
    for document, explanations in explained:
        record: dict[str, object] = {"id": document.id, "text": document.text}
        if offset := get_file_offset(document):
            record["offset"] = offset
        record["spans"] = [explanation.to_dict() for explanation in explanations]
        if document.metadata:
            record["metadata"] = _replace_non_finite(dict(document.metadata))
        output.write(json.dumps(record, default=str) + "\n")


def _write_parts(first_part: Document, other_parts: Iterable[Document], output: TextIO) -> None:
    """Write the parts of a long file as one record, buffering its spans in a temporary file."""
    output.write(f'{{"id": {encode_json(first_part.id)}, "text": "')
    with tempfile.TemporaryFile("w+", encoding="utf-8") as span_file:
        separator, offset = "", 0
        for part in chain([first_part], other_parts):
            # The slices remove the enclosing quotes and brackets.
            output.write(encode_json(part.text)[1:-1])
            if part.entities:
                span_file.write(
                    separator + encode_json(build_span_records(part.entities, offset))[1:-1]
                )
                separator = ", "
            offset += len(part.text)
        span_file.seek(0)
        output.write('", "spans": [' if first_part.labelled else '"')
        shutil.copyfileobj(span_file, output)
    output.write("]}\n" if first_part.labelled else "}\n")


def build_span_records(entities: Iterable[Entity], offset: int = 0) -> list[dict[str, object]]:
    """Return the value of a record's "spans", with `offset` added to each position."""
    return [
        {"start": start + offset, "end": end + offset, "text": text, "label": label, "score": score}
        for start, end, text, label, score, _, _ in entities
    ]


def _build_training_fields(document: Document) -> dict[str, object]:
    """Return the fields that qualify the annotation, omitting those with default values."""
    fields: dict[str, object] = {}
    if document.partial:
        fields["partial"] = True
    if document.rejected:
        fields["rejected"] = [
            {"start": int(start), "end": int(end), "label": label}
            for start, end, label in document.rejected
        ]
    if document.annotated_labels is not None:
        fields["annotated_labels"] = list(document.annotated_labels)
    if document.weight != 1:
        fields["weight"] = float(document.weight)
    if document.provenance != GOLD:
        fields["provenance"] = document.provenance
    return fields


def encode_metadata(metadata: Mapping[str, Any]) -> str:
    """Return a document's `metadata` as a JSON object."""
    return encode_json(_replace_non_finite(dict(metadata))) if metadata else "{}"


def _replace_non_finite(value: Any) -> Any:
    """Return `value` with None for each NaN and infinity, which JSON cannot represent."""
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_replace_non_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def encode_json(value: object) -> str:
    """Encode `value`, escaping also the control characters that JSON allows in a string.

    Those can control a terminal, end a line for some parsers, or be unencodable in UTF-8.
    """
    text = _ENCODER.encode(value)
    if (text.isascii() and "\x7f" not in text) or not _has_control_character(text):
        return text
    # JSON has no \xNN escape, so the output of `escape_control_characters` cannot be used.
    code_points = map(ord, filter(_has_control_character, set(text)))
    return text.translate({code_point: f"\\u{code_point:04x}" for code_point in code_points})


def _has_control_character(text: str) -> bool:
    return escape_control_characters(text) != text
