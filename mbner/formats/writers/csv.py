"""The `csv` output: one row for each mention, safe to open in a spreadsheet."""

import csv
import json
import re
import warnings
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, TextIO

from mbner.errors import InputWarning
from mbner.formats.earlier_outputs import CSV_HEADER
from mbner.formats.notices import quote_value
from mbner.formats.parts import get_file_offset
from mbner.formats.writers.formatting import compute_context_bounds
from mbner.text.document import Document, Entity
from mbner.utils.escaping import escape_control_characters

_HEADER_SAMPLE_DOCUMENTS = 100
_MAX_METADATA_CHARACTERS = 1000  # A value is repeated for each mention.
_CONTEXT_CHARACTERS = 60  # On each side of a mention.
_MAX_CELL_CHARACTERS = 32_000  # Excel's limit is 32,767.
# A cell also starts after a semicolon or a tab, if the spreadsheet uses that as the delimiter.
_FORMULA_START = re.compile(r"""^(?=[\t\r\n]|\s*+[=+\-@＝＋－＠])|(?<=[;\t\n])(?="?[=+\-@])""")


def write_csv(documents: Iterable[Document], output: TextIO) -> None:
    """Write a header and one row for each entity.

    The metadata keys of the first `_HEADER_SAMPLE_DOCUMENTS` documents become further columns.
    """
    tables = ((document.metadata, _build_rows(document)) for document in documents)
    first_tables = list(islice(tables, _HEADER_SAMPLE_DOCUMENTS))
    keys = dict.fromkeys(key for metadata, _ in first_tables for key in metadata)
    writer = create_csv_writer(output)
    headings = [f"metadata_{key}" if str(key).lower() in CSV_HEADER else str(key) for key in keys]
    writer.writerow([*CSV_HEADER, *map(escape_cell, headings)])
    has_warned = False
    for metadata, rows in chain(first_tables, tables):
        if not rows:
            continue
        cells = [_format_metadata_cell(metadata.get(key)) for key in keys]
        writer.writerows([*row, *cells] for row in rows)
        if not has_warned and (missing_keys := metadata.keys() - keys):
            has_warned = True
            warnings.warn(
                f"The CSV output has no column for the field {quote_value(min(missing_keys))}, "
                "which its first documents lack. JSON Lines output has every field.",
                InputWarning,
                stacklevel=1,
            )


def create_csv_writer(output: TextIO) -> Any:
    """Start a CSV file on `output`, and return its `csv.writer`."""
    if not output.isatty():
        output.write("\ufeff")  # Excel detects UTF-8 only by the byte-order mark.
    return csv.writer(output)


def _build_rows(document: Document) -> list[tuple[object, ...]]:
    document_id, offset = escape_cell(str(document.id)), get_file_offset(document)
    return [
        (
            document_id,
            offset + entity.start,
            offset + entity.end,
            escape_cell(entity.text),
            escape_cell(entity.label),
            entity.score,
            escape_cell(_extract_context(document.text, entity)),
        )
        for entity in document.entities
    ]


def _format_metadata_cell(value: object) -> object:
    if value is None or type(value) in (int, float):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    is_truncated = len(text) > _MAX_METADATA_CHARACTERS
    return escape_cell(text[:_MAX_METADATA_CHARACTERS] + "..." * is_truncated)


def escape_cell(text: str) -> str:
    """Truncate `text`, escape control characters, and prefix each formula with an apostrophe."""
    text = escape_control_characters(text[:_MAX_CELL_CHARACTERS], keep_layout=True)
    return _FORMULA_START.sub("'", text)[:_MAX_CELL_CHARACTERS]


def _extract_context(text: str, entity: Entity) -> str:
    """Return the text of `entity` with its context, on one line."""
    start, end = compute_context_bounds(text, entity.start, entity.end, _CONTEXT_CHARACTERS)
    return " ".join(text[start:end].split())
