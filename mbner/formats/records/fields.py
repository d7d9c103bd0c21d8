"""The keys that annotation tools use, and extraction of their values from a record."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

from mbner.errors import InputError
from mbner.formats.notices import quote_value
from mbner.formats.stream import InputStream

Record = Mapping[str, Any]

# Each tuple is in order of precedence.
TEXT_KEYS = ("text", "content", "body", "sentence", "article", "document", "data")
ID_KEYS = ("id", "_id", "doc_id", "document_id", "docid", "uid")
SPAN_KEYS = (
    "ents",
    "spans",
    "entities",
    "label",
    "labels",
    "annotations",
    "annotation",
    "ner",
    "mentions",
    "entity_mentions",
)
GLINER_TOKEN_KEY = "tokenized_text"
TOKEN_KEYS = (GLINER_TOKEN_KEY, "tokens", "words", "token")
TAG_KEYS = ("ner_tags", "ner", "tags", "labels", "label", "ner_labels", "bio_tags")

MAX_LISTED_KEYS = 12
"""The most keys or headings that an error message lists."""


def get_first_value(record: Record, keys: Sequence[str]) -> Any:
    """Return the value of the first of `keys` that `record` has, or None."""
    for key in keys:
        if key in record:
            return record[key]
    return None


def is_record_list(value: Any) -> bool:
    """Whether `value` is a list that contains only dicts."""
    return isinstance(value, list) and set(map(type, value)) <= {dict}


def extract_id(stream: InputStream, record: Record, line: int, ordinal: int) -> str | int:
    """Return the id of the file's `ordinal`th record, or a default id if it has none."""
    if key := stream.options.id_column:
        # A Label Studio task has the imported fields under "data".
        fields = {**record, **record["data"]} if isinstance(record.get("data"), dict) else record
        if key not in fields:
            raise _make_missing_key_error(stream, record, line, f"key {key!r}", "id_column")
        value = fields[key]
    else:
        value = get_first_value(record, ID_KEYS)
    if value is None or value == "":
        return stream.make_default_id(ordinal)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) in (str, int) else str(value)


def extract_text(stream: InputStream, record: Record, line: int) -> str:
    """Return the text under the `text_column` option, or else under one of `TEXT_KEYS`."""
    if text_column := stream.options.text_column:
        keys = [text_column]
    else:
        keys = [key for key in TEXT_KEYS if key in record]
        keys = keys or [key for key in record if key.lower() in TEXT_KEYS]
    for key in keys:
        if key in record and isinstance(record[key], str | None):
            return record[key] or ""
    expected_key = keys[0] if keys else "text"
    raise _make_missing_key_error(
        stream, record, line, f"text under {expected_key!r}", "text_column"
    )


def extract_metadata(record: Record, excluded_keys: Container[str], text: str) -> dict[str, Any]:
    """Return the fields of `record` other than `excluded_keys` and `text`, with its "metadata"."""
    metadata = {
        key: value
        for key, value in record.items()
        if key not in excluded_keys and not (value is text and key.lower() in TEXT_KEYS)
    }
    if isinstance(metadata.get("metadata"), dict):
        metadata |= metadata.pop("metadata")
    return metadata


def extract_token_offsets(text: str, tokens: Any) -> list[tuple[int, int]]:
    """Return the offsets of Prodigy's or spaCy's `tokens`, or [] if they do not match `text`."""
    if not isinstance(tokens, list):
        return []
    offsets, position = [], 0
    try:
        for token in tokens:
            start, end = token["start"], token["end"]
            word = text[start:end]
            if not position <= start < end or token.get("text", word) != word:
                return []
            if not word.isspace():
                offsets.append((start, end))
            if position < start and not text[position:start].isspace():
                return []
            position = end
    except (TypeError, KeyError):  # A token is not a dict, or lacks integer offsets.
        return []
    return [] if position > len(text) or text[position:].strip() else offsets


def _make_missing_key_error(
    stream: InputStream, record: Record, line: int, missing: str, parameter: str
) -> InputError:
    keys = ", ".join(map(quote_value, list(record)[:MAX_LISTED_KEYS])) or "none"
    return stream.make_error(
        line, f"this record has no {missing}. Its keys are {keys}; specify one with `{parameter}`."
    )
