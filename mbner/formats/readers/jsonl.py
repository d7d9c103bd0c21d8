"""JSON Lines and JSON arrays, with one record for each document."""

from collections.abc import Iterator
from typing import Any

from mbner.formats.notices import quote_value
from mbner.formats.records.fields import TEXT_KEYS, TOKEN_KEYS, Record, get_first_value
from mbner.formats.records.json_scanner import iter_json_records
from mbner.formats.records.parser import RecordParser
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_COLLECTION_KEYS = ("annotations", "data", "documents", "examples", "records")


def read_jsonl(stream: InputStream) -> Iterator[Document]:
    """Return a document for each record that is not skipped."""
    return RecordParser(stream).parse_records(_iter_records(stream))


def _iter_records(stream: InputStream) -> Iterator[tuple[int, Record]]:
    """Yield each record as a dict, with its line number."""
    for line, value in iter_json_records(stream):
        for record in _unwrap_collection(value, stream.options.text_column):
            match record:
                case dict():
                    yield line, record
                case [str() as text, dict() as annotations]:  # spaCy
                    yield line, {"text": text, **annotations}
                case str():
                    yield line, {"text": record}
                case _:
                    message = (
                        f'expected a record such as {{"text": ...}}, got {quote_value(record)}.'
                    )
                    raise stream.make_error(line, message)


def _unwrap_collection(value: Any, text_column: str | None) -> list[Any]:
    """Return the records in an object without a text, such as NER Annotator's, or else [value]."""
    if not isinstance(value, dict) or "text" in value or text_column in value:
        return [value]
    if not isinstance(records := get_first_value(value, _COLLECTION_KEYS), list):
        return [value]
    has_text = any(isinstance(value.get(key), str | dict) for key in TEXT_KEYS)
    if has_text or not value.keys().isdisjoint(TOKEN_KEYS):
        return [value]
    records = [record for record in records if record is not None]  # None is a skipped text.
    is_collection = records and all(
        (isinstance(record, dict) and "start" not in record)
        or (isinstance(record, list) and len(record) == 2)
        for record in records
    )
    return records if is_collection else [value]
