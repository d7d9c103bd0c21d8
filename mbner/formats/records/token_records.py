"""Records with a list of tokens, annotated with tags (Hugging Face) or token spans (GLiNER)."""

import re
from collections.abc import Sequence
from typing import Any

from mbner.formats.notices import quote_value
from mbner.formats.records.fields import (
    GLINER_TOKEN_KEY,
    TAG_KEYS,
    TEXT_KEYS,
    TOKEN_KEYS,
    Record,
    get_first_value,
)
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_ENTITY_TAG_KEY = re.compile(r"(?:^|_)(?:ner|bio|iob2?|entity|labels?)(?:_|$)", re.IGNORECASE)


def find_tokens(record: Record) -> list[Any] | None:
    """Return the record's tokens if they, and not a text, are what its annotation refers to."""
    tokens, text = get_first_value(record, TOKEN_KEYS), get_first_value(record, TEXT_KEYS)
    if tokens is None:
        tokens, text = text, None
    if not isinstance(tokens, list) or (tokens and isinstance(tokens[0], dict)):
        return None
    is_annotated = GLINER_TOKEN_KEY in record or find_tags(record, tokens) is not None
    return tokens if is_annotated or not isinstance(text, str) else None


def find_tags(record: Record, tokens: Sequence[Any]) -> list[Any] | None:
    """Return the list of tags under one of `TAG_KEYS`, preferring one as long as `tokens`."""
    candidates = [
        value
        for key in TAG_KEYS
        if isinstance(value := record.get(key), list)
        and not (value and isinstance(value[0], list | dict))
        and (value or key != "ner")  # An empty "ner" is a list of spans.
    ]
    if len(candidates) > 1:
        candidates.sort(key=lambda tags: len(tags) != len(tokens))
    return candidates[0] if candidates else None


def find_other_tag_keys(record: Record, token_count: int) -> list[str]:
    """Return the keys whose name suggests entity tags, and that have one value for each token."""
    return [
        key
        for key, value in record.items()
        if isinstance(value, list) and len(value) == token_count and _ENTITY_TAG_KEY.search(key)
    ]


def convert_token_spans(
    stream: InputStream, document: Document, spans: Sequence[CharacterSpan]
) -> list[CharacterSpan]:
    """Convert GLiNER's inclusive token indices in `spans` to character offsets."""
    starts, ends, _ = document.segments
    converted = []
    for first, last, label, line, *_ in spans:
        if 0 <= first <= last < starts.size:
            converted.append(CharacterSpan(starts.item(first), ends.item(last), label, line))
        else:
            message = (
                f"the span {quote_value([first, last, label])} is out of range for {starts.size} "
                "tokens. Its end must be the index of its last token."
            )
            stream.report_malformed("malformed-span", line, message)
    return converted
