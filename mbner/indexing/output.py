"""Writing of the rows of `names` as CSV or JSON Lines."""

from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from mbner.formats.writers.csv import create_csv_writer, escape_cell
from mbner.formats.writers.jsonl import encode_json

VARIANT_SEPARATOR = " | "


def write_csv_rows(rows: Iterable[dict[str, Any]], fields: Sequence[str], output: TextIO) -> None:
    """Write a header and `rows`, in a form that is safe to open in a spreadsheet."""
    writer = create_csv_writer(output)
    writer.writerow(fields)
    writer.writerows(map(_format_cell, row.values()) for row in rows)


def write_jsonl_rows(rows: Iterable[dict[str, Any]], output: TextIO) -> None:
    """Write one JSON object a line."""
    output.writelines(encode_json(row) + "\n" for row in rows)


def _format_cell(value: object) -> object:
    if isinstance(value, list):  # Each is escaped, for a user who splits the column.
        value = VARIANT_SEPARATOR.join(map(escape_cell, value))
    return escape_cell(value) if isinstance(value, str) else value
