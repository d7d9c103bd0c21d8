"""Parsing of the spans in a record, given as objects or as [start, end, label] lists."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from mbner.formats.notices import quote_value
from mbner.formats.records.fields import get_first_value
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream

_START_KEYS = ("start", "start_offset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "end_char")
LABEL_STUDIO_KEYS = ("labels", "hypertextlabels", "htmllabels")
_LABEL_KEYS = ("label", *LABEL_STUDIO_KEYS, "type", "tag", "entity_type", "entity_group", "entity")
_MAX_OFFSET_DIGITS = 18


def has_span_keys(value: dict[str, Any]) -> bool:
    """Whether `value` has a label, and a start offset or a pair of offsets."""
    return not value.keys().isdisjoint(_LABEL_KEYS) and not value.keys().isdisjoint(
        (*_START_KEYS, "span", "offset", "offsets", "start_idx", "start_pos")
    )


def parse_spans(stream: InputStream, values: Sequence[Any], line: int) -> list[CharacterSpan]:
    """Return one span for each label of each item of `values`, reporting malformed items."""
    spans = []
    for value in values:
        start = end = label_value = expected_text = None
        score = 1.0
        if isinstance(value, dict):
            start, end = get_first_value(value, _START_KEYS), get_first_value(value, _END_KEYS)
            label_value = get_first_value(value, _LABEL_KEYS)
            if start is None and isinstance(pair := value.get("span"), list) and len(pair) == 2:
                start, end = pair
                expected_text = value["name"] if isinstance(value.get("name"), str) else None
            if isinstance(value.get("text"), str):
                expected_text = value["text"]
            if type(value.get("score")) in (int, float) and 0 <= value["score"] <= 1:
                score = float(value["score"])
        elif isinstance(value, list) and len(value) >= 3:
            start, end, label_value = value[:3]
        start, end = _parse_offset(start), _parse_offset(end)
        label_values = label_value if isinstance(label_value, list) else [label_value]
        labels = [_parse_label(stream, item, line) for item in label_values]
        if start is None or end is None or not labels or None in labels:
            message = f"the span {quote_value(value)} needs a start, an end and a label."
            stream.report_malformed("malformed-span", line, message)
            continue
        for label in labels:
            spans.append(CharacterSpan(start, end, str(label), line, expected_text, score=score))
    return spans


def _parse_offset(value: Any) -> int | None:
    """Return an int, a string of digits or an integral float as an int, and otherwise None."""
    if type(value) is int:
        return value
    if isinstance(value, str) and value.isdecimal() and len(value) <= _MAX_OFFSET_DIGITS:
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else None


def _parse_label(stream: InputStream, value: Any, line: int) -> str | None:
    """Return a normalised string label, the name of an integer label, or otherwise None."""
    if type(value) is not int:
        return normalize("NFC", value.strip()) if isinstance(value, str) else None
    label_names = stream.options.label_names or ()
    if not 0 <= value < len(label_names):
        raise stream.make_error(
            line,
            f"the label {quote_value(value)} is a number and its name is missing. Specify the "
            "names in order, from 0, with `label_names`.",
        )
    return label_names[value]
