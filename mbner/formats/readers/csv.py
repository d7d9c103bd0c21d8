"""CSV and TSV: detection of whether a table has one token or one text in each row."""

import re
from collections.abc import Iterable, Iterator

from mbner.formats.notices import quote_value
from mbner.formats.readers.conll import check_columns, is_column_file, read_conll
from mbner.formats.readers.text_table import find_text_header, read_text_table
from mbner.formats.readers.token_headers import detect_sentence_column, find_token_header
from mbner.formats.readers.token_table import read_token_table
from mbner.formats.rows.cells import (
    DELIMITERS,
    TableLayout,
    has_tag_cell,
    is_prose_cell,
    split_cells,
)
from mbner.formats.rows.columns import infer_column_names
from mbner.formats.stream import InputStream
from mbner.text.document import Document

# A cell that a spreadsheet has quoted in a TSV file: a quote, a cell with a comma, or the tag O.
_QUOTED_CELL = re.compile(r'''(?:^|\t)(?:""""|"[^"\t,]*+,[^"\t]*+"|"O")(?:\t|$)''')


def read_csv(
    stream: InputStream, sheet_rows: Iterable[list[str]] | None = None
) -> Iterator[Document]:
    """Return the documents of a token table, a text table, or a column file saved as a table.

    `sheet_rows` are the exact cells of a worksheet, of which `stream` has one row a line.
    """
    options = stream.options
    sample_lines = stream.sample_lines[:1000]
    lines = [line for line in sample_lines if line.strip()]
    if not lines:
        return read_conll(stream)
    if not options.text_column and (token_header := find_token_header(stream)):
        layout, header_names = token_header
        column_names = list(options.columns or header_names)
        if "misc" in header_names and column_names[header_names.index("misc") :][:1] == ["_"]:
            column_names[header_names.index("misc")] = "misc"  # `columns` has no name for it.
        return read_token_table(stream, layout, column_names)

    delimiter = max(DELIMITERS, key=lambda candidate: sum(candidate in line for line in lines))
    rows = [row for line in lines if any(row := split_cells(line, delimiter))]
    is_mostly_tagged = 2 * sum(map(has_tag_cell, rows)) > len(rows)
    if options.text_column or not (options.columns or is_mostly_tagged or is_column_file(stream)):
        if text_layout := find_text_header(stream):
            return read_text_table(stream, text_layout, sheet_rows)
        is_mostly_prose = 2 * sum(any(map(is_prose_cell, row)) for row in rows) > len(rows)
        if options.text_column or is_mostly_prose or not stream.name.lower().endswith(".tsv"):
            raise stream.make_error(
                1,
                f"no column has the heading {options.text_column or 'text'!r}; the first row is "
                f"{quote_value(lines[0])}. Specify the column of text with `text_column`, or the "
                "columns of a table of tokens with `columns`.",
            )

    # The table has tokens and no header.
    is_space_separated = 2 * sum(delimiter in line for line in lines) < len(lines)
    has_quoted_cells = any(map(_QUOTED_CELL.search, lines))
    if is_space_separated or (delimiter == "\t" and not has_quoted_cells):
        return read_conll(stream)
    column_names = list(options.columns or ()) or detect_sentence_column(
        infer_column_names(rows, options), [split_cells(line, delimiter) for line in sample_lines]
    )
    words = [row[column_names.index("word")] for row in rows if len(row) == len(column_names)]
    check_columns(stream, column_names, words)
    return read_token_table(stream, TableLayout(delimiter, header=[]), column_names)
