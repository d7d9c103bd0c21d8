"""Tables with one document a row: a column of text, and optionally ids and JSON spans."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from mbner import limits
from mbner.formats.notices import quote_value
from mbner.formats.records.fields import ID_KEYS, MAX_LISTED_KEYS, SPAN_KEYS, TEXT_KEYS, Record
from mbner.formats.records.json_scanner import parse_literal
from mbner.formats.records.label_studio import ANNOTATION_ID_KEY
from mbner.formats.records.parser import RecordParser
from mbner.formats.rows.cells import TableLayout, iter_header_candidates, normalize_heading
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_KEY_BY_HEADING = {
    normalize_heading(key): key for key in (*SPAN_KEYS, ANNOTATION_ID_KEY, "start", "end")
}
_NESTED_LIST_START = re.compile(r"""\[\s*(?:\{\s*["']|[\[(]\s*\d)""")


def find_text_header(stream: InputStream) -> TableLayout | None:
    """Return the layout of the first header with a text column. One column has no delimiter."""
    text_column = stream.options.text_column
    text_keys = [normalize_heading(text_column)] if text_column else TEXT_KEYS
    for layout in iter_header_candidates(stream):
        if layout.delimiter == " ":
            layout = TableLayout("", [" ".join(layout.header)], layout.header_line)
        if any(normalize_heading(heading) in text_keys for heading in layout.header):
            return layout
    return None


def read_text_table(
    stream: InputStream, layout: TableLayout, sheet_rows: Iterable[list[str]] | None = None
) -> Iterator[Document]:
    """Yield a document for each non-empty row below the header. Other columns are metadata."""
    options, header = stream.options, layout.header
    text_index = _find_column(header, options.text_column, TEXT_KEYS)
    id_index = _find_column(header, options.id_column, ID_KEYS)
    if text_index is None or (options.id_column and id_index is None):
        headings = ", ".join(map(quote_value, header[:MAX_LISTED_KEYS]))
        raise stream.make_error(
            layout.header_line,
            f"no column has the heading {options.id_column!r}. The headings are {headings}; "
            "specify one with `id_column`.",
        )
    text_key, id_key = options.text_column or "text", options.id_column or "id"
    keys = _get_record_keys(header, {text_index: text_key, id_index: id_key})
    if sheet_rows is None:
        rows = _iter_rows(stream, layout, text_index + 1)
    else:
        rows = islice(enumerate(sheet_rows, 1), layout.header_line, None)

    def iter_records() -> Iterator[tuple[int, Record]]:
        for line, cells in rows:
            if not any(map(str.strip, cells)) or cells == header:
                continue
            record: dict[str, Any] = {
                key: _parse_cell(stream, line, key, cell)
                for key, cell in zip(keys, cells, strict=False)
                if key and (cell or key == ANNOTATION_ID_KEY)
            }
            record[text_key] = cells[text_index]
            record[id_key] = None if id_index is None else cells[id_index].strip()
            yield line, record

    for document in RecordParser(stream).parse_records(iter_records()):
        document.multiline = sheet_rows is None
        yield document


def _get_record_keys(header: list[str], reserved_keys: dict[int | None, str]) -> list[str]:
    """Return a unique record key for each column, or "" for the text, the id and unnamed ones."""
    keys: list[str] = []
    used_keys = set(reserved_keys.values())
    for index, heading in enumerate(header):
        key = _KEY_BY_HEADING.get(normalize_heading(heading), heading)
        if index in reserved_keys:
            key = ""
        elif key and key in used_keys:
            key = f"{key}_{index + 1}"
        used_keys.add(key)
        keys.append(key)
    return keys


def _find_column(header: list[str], heading: str | None, defaults: Sequence[str]) -> int | None:
    """Return the index of `heading` or, if that is None, of the first of `defaults` present."""
    if heading is not None and heading in header:
        return header.index(heading)
    keys = list(map(normalize_heading, header))
    for key in map(normalize_heading, [heading] if heading else defaults):
        if key in keys:
            return keys.index(key)
    return None


def _parse_cell(stream: InputStream, line: int, key: str, cell: str) -> Any:
    """Return the value of a cell with JSON or a Python literal, as pandas writes, or the cell."""
    cell_start = cell.lstrip()[:20]
    is_span_column = key in SPAN_KEYS and cell_start.startswith(("[", "{"))
    if not is_span_column and not _NESTED_LIST_START.match(cell_start):
        return cell
    try:
        return parse_literal(cell)
    except ValueError:
        if stream.options.annotations and (is_span_column or "start" in cell):
            message = f"the spans {quote_value(cell)} are not valid JSON."
            raise stream.make_error(line, message) from None
        return cell


def _iter_rows(
    stream: InputStream, layout: TableLayout, min_cell_count: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the padded cells of each row below the header.

    A quoted cell may span several lines, unless the file is TSV and they are complete rows.
    """
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS))
    column_count = len(layout.header)
    row_line, row_length = layout.header_line + 1, 0

    def iter_body_lines() -> Iterator[str]:
        nonlocal row_length
        for line, text in stream.iter_lines(keep_ends=True):
            if line > layout.header_line:
                row_length += len(text)
                if row_length > limits.MAX_RECORD_CHARACTERS:
                    raise stream.make_length_error(row_line, "row")
                yield text

    # The stream rejects NUL, so that delimiter never splits a single-column table.
    delimiter = layout.delimiter or "\0"
    body_lines = iter_body_lines()
    lookahead: deque[str] = deque()

    def read_line() -> str:
        return lookahead.popleft() if lookahead else next(body_lines, "")

    def has_stray_quote(text: str) -> bool:
        """Whether `text` opens a quote although it and the next non-blank line are whole rows."""
        if delimiter != "\t" or text.count("\t") != column_count - 1 or text.count('"') % 2 == 0:
            return False
        while not (lookahead and lookahead[-1].strip()) and (next_line := next(body_lines, "")):
            lookahead.append(next_line)
        following = lookahead[-1] if lookahead else ""
        return not following.strip() or following.count("\t") == column_count - 1

    while text := read_line():
        line_count = 1
        if (
            '"' not in text
            or _has_literal_quotes(text, delimiter, column_count)
            or has_stray_quote(text)
        ):
            cells = text.rstrip("\r\n").split(delimiter)
        else:
            reader = csv.reader(
                chain([text], iter(read_line, "")), delimiter=delimiter, strict=True
            )
            try:
                cells, line_count = next(reader), reader.line_num
            except csv.Error:
                raise stream.make_error(
                    row_line,
                    "a cell of this row opens a quote and does not close it. Put the whole cell in "
                    'double quotes, and write a quote within it as "".',
                ) from None
        has_content = any(map(str.strip, cells))
        has_extra_cells = any(map(str.strip, cells[column_count:]))
        if has_extra_cells or (has_content and len(cells) < min_cell_count):
            raise stream.make_error(
                row_line,
                f"this row has {len(cells)} cells, but the header has {column_count}. Put a text "
                f"that contains {delimiter!r} or a line break in double quotes.",
            )
        yield row_line, cells + [""] * (column_count - len(cells))
        row_line, row_length = row_line + line_count, 0


def _has_literal_quotes(line: str, delimiter: str, column_count: int) -> bool:
    """Whether `line` is a complete row with a cell whose leading quote is text, not CSV quoting."""
    cells = line.rstrip("\r\n").split(delimiter)
    quoted_contents = [cell[1:].replace('""', "") for cell in cells if cell.startswith('"')]
    return len(cells) == column_count and any('"' in content[:-1] for content in quoted_contents)
