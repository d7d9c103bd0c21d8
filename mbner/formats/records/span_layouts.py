"""Recognition of the annotation in a record, and extraction of its spans in each tool's layout."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from mbner.errors import InputError
from mbner.formats.notices import quote_value
from mbner.formats.records.fields import SPAN_KEYS, TAG_KEYS, Record, is_record_list
from mbner.formats.records.json_scanner import parse_literal
from mbner.formats.records.span_values import LABEL_STUDIO_KEYS, has_span_keys
from mbner.formats.rows.tag_columns import PREFIXED_TAG, is_chunk_column
from mbner.formats.stream import InputStream
from mbner.schemes import parse_tag

_CLASS_KEYS = frozenset(("label", "labels", "tags"))  # They may hold the classes of a whole text.
_KNOWN_KEYS = frozenset((*SPAN_KEYS, *TAG_KEYS))
_NON_ENTITY_KEYS = frozenset(
    ("tokens", "words", "sents", "relations", "rejected", "metadata", "pos_tags", "chunk_tags")
)


def find_annotation_keys(record: Record) -> list[str]:
    """Return the keys of `record` that hold spans or tags, in a known layout or not."""
    return [
        key
        for key, value in record.items()
        if (key in _KNOWN_KEYS or type(value) is list)
        and key not in _NON_ENTITY_KEYS
        and _is_annotation(key, value)
    ]


def is_tag_sequence(value: Any) -> bool:
    """Whether `value` is a non-empty list of scalars, or a string of tags, rather than spans."""
    if isinstance(value, str):
        return not value.lstrip().startswith(("[", "{"))
    return isinstance(value, list) and bool(value) and not isinstance(value[0], list | dict)


def extract_span_values(
    stream: InputStream, record: Record, keys: Sequence[str], line: int
) -> list[Any] | None:
    """Return the unparsed spans under the annotation `keys`, or None if none has a known layout."""
    span_values: list[Any] | None = None
    for key in keys:
        value = record[key]
        if is_tag_sequence(value) or not (key in SPAN_KEYS or _has_label_studio_spans(value)):
            continue
        if isinstance(value, str):
            with suppress(ValueError):
                value = parse_literal(value)
        if isinstance(value, dict):
            value = _flatten_span_mapping(value)
        elif value and isinstance(value[0], dict) and "points" in value[0]:
            value = _flatten_dataturks_spans(value)
        if not isinstance(value, list):
            raise make_layout_error(stream, record, key, line)
        span_values = (span_values or []) + value
    return span_values


def make_layout_error(stream: InputStream, record: Record, key: str, line: int) -> InputError:
    """Return the error for annotation under `key` that cannot be interpreted."""
    return stream.make_error(
        line,
        f"this record has annotation in an unknown layout under {quote_value(key)}: "
        f'{quote_value(record[key])}. Write it as "spans": [{{"start": 0, "end": 4, "label": '
        '"PER"}], or as "tokens" and "ner_tags".',
    )


def _is_annotation(key: str, value: Any) -> bool:
    if isinstance(value, str):
        return value.lstrip().startswith(("[{", "[[", "[(")) or _are_entity_tags(value.split())
    if isinstance(value, dict):  # Scalar values are the scores of classes.
        return key not in _CLASS_KEYS or all(isinstance(v, list | dict) for v in value.values())
    if not isinstance(value, list):
        return False
    if not value:
        return key in SPAN_KEYS
    first = value[0]
    if not isinstance(first, list | dict):
        return (key in _KNOWN_KEYS and key not in _CLASS_KEYS) or _are_entity_tags(value)
    if key in SPAN_KEYS:
        return True
    if isinstance(first, dict):
        return has_span_keys(first)
    return list(map(type, first[:3])) == [int, int, str]


def _are_entity_tags(values: list[Any]) -> bool:
    if not values or not all(isinstance(value, str) and parse_tag(value) for value in values):
        return False
    has_entity_tag = any(map(PREFIXED_TAG.fullmatch, values))
    return ("O" in values and len(values) > 1 and not is_chunk_column(values)) or (
        has_entity_tag and all(value[:2] in ("B-", "I-") for value in values)
    )


def _has_label_studio_spans(value: Any) -> bool:
    """Whether `value` is a list of Label Studio's spans, whose key the project defines."""
    return is_record_list(value) and any(key in value[0] for key in LABEL_STUDIO_KEYS)


def _flatten_span_mapping(mapping: dict[str, Any]) -> list[Any] | None:
    """Return the spans of spaCy's span groups or of CLUENER's labels, or else None."""
    spans: list[Any] = []
    for label, group in mapping.items():
        if isinstance(group, list):  # spaCy: {group name: spans}
            spans += group
            continue
        if not isinstance(group, dict):
            return None
        for name, pairs in group.items():  # CLUENER: {label: {name: [[first, last]]}}
            if not isinstance(pairs, list) or not all(map(_is_offset_pair, pairs)):
                return None
            spans += [{"start": i, "end": j + 1, "label": label, "text": name} for i, j in pairs]
    return spans


def _flatten_dataturks_spans(annotations: list[Any]) -> list[Any] | None:
    """Return the spans of a Dataturks record, whose ends are inclusive, or None if malformed."""
    try:
        return [
            {**point, "end": point["end"] + 1, "label": annotation["label"]}
            for annotation in annotations
            for point in annotation["points"]
        ]
    except (KeyError, TypeError):
        return None


def _is_offset_pair(value: Any) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [int, int]
