"""Grouping of a token file's rows into sentences and documents, in bounded memory."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mbner.formats.rows.documents import build_token_document
from mbner.formats.rows.non_tokens import (
    DOCSTART,
    DOCUMENT_MARKER,
    SECTION_MARKER,
    SENTENCE_BOUNDARY,
    get_document_id,
)
from mbner.formats.rows.token_rows import FEATURE_COLUMNS, TokenRows
from mbner.formats.stream import InputStream
from mbner.text.document import Document
from mbner.utils.arrays import Int64Array, concatenate_ranges

TARGET_DOCUMENT_TOKENS = 100_000
"""The token count after which a document ends at the next sentence boundary, without a marker."""

_CHARACTERS_PER_ROW = 200  # A longer row counts as several towards TARGET_DOCUMENT_TOKENS.
_MAX_PRECEDING_LINES = 1000  # Retained for one row.
_SPLIT_SEARCH_ROWS = 1000
_SPLIT_SEARCH_ROW_CHARACTERS = 1000
# A run of blank lines, a -DOCSTART- or -X- row, or a line that may be a comment or a marker.
_SPECIAL_LINE = re.compile(
    r"\n([\s\ufeff]*|[ \t\ufeff]*-DOCSTART-.*|-X-(?:[ \t].*)?|[#<;$].*)(?=\n)"
)


@dataclass
class RowBuffer:
    """Accumulates the rows of one document.

    Attributes
    ----------
    sentence_bounds : list of int
        0, followed by the end row of each completed sentence.
    line_ranges : list of int
        The start and end line number of each range of consecutive rows, flattened.
    """

    document_id: str | None = None
    rows: TokenRows = field(default_factory=TokenRows)
    sentence_bounds: list[int] = field(default_factory=lambda: [0])
    line_ranges: list[int] = field(default_factory=list)
    character_count: int = 0
    metadata: dict[str, str] = field(default_factory=dict)

    def add_row(self, line: int, row: str) -> None:
        """Add the row on `line`."""
        self.rows.append(row)
        self.line_ranges += line, line + 1
        self.character_count += len(row)

    def add_rows(self, first_line: int, text: str) -> int:
        """Add each line of `text` as a row, and return the number of rows added."""
        rows = text.split("\n")
        self.rows += rows
        self.line_ranges += first_line, first_line + len(rows)
        self.character_count += len(text)
        return len(rows)

    def add_preceding_line(self, text: str) -> None:
        """Retain a comment or a document marker that precedes the next row."""
        self.character_count += len(text)
        preceding_lines = self.rows.preceding_lines.setdefault(len(self.rows), [])
        if len(preceding_lines) < _MAX_PRECEDING_LINES and not self.is_full():
            preceding_lines.append(text)

    def end_sentence(self) -> None:
        """End the current sentence, unless it is empty."""
        if len(self.rows) > self.sentence_bounds[-1]:
            self.sentence_bounds.append(len(self.rows))

    def is_full(self, factor: int = 1) -> bool:
        """Whether the buffer has reached `factor` times `TARGET_DOCUMENT_TOKENS`."""
        size = max(len(self.rows), self.character_count // _CHARACTERS_PER_ROW)
        return size >= factor * TARGET_DOCUMENT_TOKENS

    def get_line_numbers(self) -> Int64Array:
        """Return the line number of each row."""
        line_ranges = np.array(self.line_ranges, np.int64)
        return concatenate_ranges(line_ranges[::2], line_ranges[1::2])

    def select_rows(self, indices: list[int]) -> None:
        """Remove all rows except those at `indices`, which must be sorted."""
        rows, lines = self.rows, self.get_line_numbers()[indices]
        self.line_ranges = np.stack([lines, lines + 1], axis=1).ravel().tolist()
        self.sentence_bounds = sorted({bisect_left(indices, end) for end in self.sentence_bounds})
        rows.preceding_lines = {
            bisect_left(indices, index): texts for index, texts in rows.preceding_lines.items()
        }
        rows[:] = [rows[index] for index in indices]

    def split_last_sentence(self, use_tags: bool) -> "RowBuffer":
        """End an overlong sentence, and move its remaining rows to a new buffer, which is returned.

        The split follows the last recent full stop or else, with `use_tags`, the last tag O.
        """
        row_count = len(self.rows)
        ends = range(row_count, max(self.sentence_bounds[-1], row_count - _SPLIT_SEARCH_ROWS), -1)
        fields = {end: self.rows[end - 1][:_SPLIT_SEARCH_ROW_CHARACTERS].split() for end in ends}
        candidates = [end for end in ends if fields[end][:1] == ["."]]
        if use_tags:
            candidates += [end for end in ends if fields[end][-1:] == ["O"]]
        split_index = candidates[0] if candidates else row_count
        remainder, lines = RowBuffer(), self.get_line_numbers().tolist()
        for line, row in zip(lines[split_index:], self.rows[split_index:], strict=True):
            remainder.add_row(line, row)
        self.select_rows(list(range(split_index)))
        self.end_sentence()
        return remainder

    def build_document(
        self, stream: InputStream, ordinal: int, columns: Mapping[str, Sequence[str]]
    ) -> Document:
        """Build the file's `ordinal`th document from `columns`, the rows' values by column name."""
        document_id = self.document_id or stream.make_default_id(ordinal)
        document = build_token_document(
            stream, document_id, columns["word"], self.sentence_bounds, self.get_line_numbers()
        )
        document.columns = {name: columns[name] for name in FEATURE_COLUMNS if name in columns}
        document.rows, document.metadata = self.rows, self.metadata
        return document


def group_rows(stream: InputStream, is_token_row: Callable[[str], bool]) -> Iterator[RowBuffer]:
    """Yield the rows of each document.

    For speed, only the lines that match `_SPECIAL_LINE` are processed individually, and
    `is_token_row` decides whether such a line is a token rather than a comment or a marker.
    """
    buffer = RowBuffer()
    for line, block in stream.iter_line_blocks():
        # Runs of rows, each with a leading line feed, alternate with special lines.
        pieces = _SPECIAL_LINE.split("\n" + block)
        for rows, special_line in zip(pieces[::2], pieces[1::2], strict=False):
            if rows:
                line += buffer.add_rows(line, rows[1:])
            stripped = special_line.replace("\ufeff", "").strip()
            if not stripped or stripped.startswith(SENTENCE_BOUNDARY):
                buffer.end_sentence()
                line += special_line.count("\n")
                if buffer.is_full() and buffer.rows:
                    yield buffer
                    buffer = RowBuffer()
            else:
                marker = DOCUMENT_MARKER.fullmatch(special_line)
                if (marker or stripped.startswith(DOCSTART)) and buffer.rows:
                    buffer.end_sentence()
                    yield buffer
                    buffer = RowBuffer()
                if marker:
                    buffer.document_id = get_document_id(marker) or buffer.document_id
                if SECTION_MARKER.fullmatch(special_line):
                    buffer.end_sentence()
                    buffer.add_preceding_line(stripped)
                elif not marker and is_token_row(special_line):
                    buffer.add_rows(line, special_line)
                else:
                    buffer.add_preceding_line(special_line)
            line += 1
        if rows := pieces[-1][1:-1]:
            buffer.add_rows(line, rows)
        if buffer.is_full(factor=2) and buffer.rows:
            remainder = buffer.split_last_sentence(use_tags=stream.options.annotations)
            yield buffer
            buffer = remainder
    if buffer.rows:
        buffer.end_sentence()
        yield buffer
