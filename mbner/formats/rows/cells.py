"""Delimiters, cells and headers of CSV and TSV files."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mbner.formats.stream import InputStream

DELIMITERS = "\t,;|"

MAX_HEADER_LINE = 20
"""The last line on which a header is searched for."""

_MAX_HEADER_CHARACTERS = 100_000  # This also bounds the number of cells in a row.
_MAX_WORD_CHARACTERS = 40


class TableLayout(NamedTuple):
    """A table's delimiter and header. `header_line` is 0 if there is no header."""

    delimiter: str
    header: list[str]
    header_line: int = 0


def normalize_heading(heading: str) -> str:
    """Return `heading` in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading).lower()


def split_cells(line: str, delimiter: str, expected_count: int = 0) -> list[str]:
    """Split one line into cells. A quote that does not enclose a cell is kept as text.

    Quotes are also kept if only that gives `expected_count` cells.
    """
    cells = line.split(delimiter, _MAX_HEADER_CHARACTERS)
    if '"' in line:
        reader = csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            unquoted_cells = next(reader)
        except csv.Error:
            unquoted_cells = cells
        if len(unquoted_cells) == expected_count or len(cells) != expected_count:
            cells = unquoted_cells
    return [cell.strip(" ") for cell in cells] if " " in line else cells


def iter_header_candidates(stream: InputStream) -> Iterator[TableLayout]:
    """Yield each of the first lines as a header, once for each delimiter that it contains.

    More frequent delimiters come first. A line that contains none is split at spaces.
    """
    for line_number, line in enumerate(stream.sample_lines[:MAX_HEADER_LINE], 1):
        if line.strip() and len(line) < _MAX_HEADER_CHARACTERS:
            delimiters = [delimiter for delimiter in DELIMITERS if delimiter in line]
            for delimiter in sorted(delimiters, key=line.count, reverse=True) or [" "]:
                yield TableLayout(delimiter, split_cells(line, delimiter), line_number)


def has_tag_cell(cells: Sequence[str]) -> bool:
    """Whether a cell is O or starts with B- or I-, so that "word NE O" is not a header."""
    return "O" in cells or any(cell[:2] in ("B-", "I-") for cell in cells)


def is_prose_cell(cell: str) -> bool:
    """Whether `cell` contains a space, or is too long to be one word."""
    return " " in cell or len(cell) > _MAX_WORD_CHARACTERS
