"""WebAnno TSV 3, which INCEpTION exports: one token a row, and columns for each layer."""

import re
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from mbner import limits
from mbner.formats.notices import quote_value
from mbner.formats.readers.webanno_layers import find_label_column
from mbner.formats.rows.documents import make_token_length_error
from mbner.formats.spans.annotator import SpanAnnotator
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream
from mbner.text.document import Document, Segmentation

# The sentence number, a sub-token's number, the offsets and the token.
_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t([^\t]*)")
# One of the stacked annotations of a cell: its label, and the id that links its rows.
_ANNOTATION = re.compile(r"((?:[^\\|\[]|\\.)*+)(?:\[(\d+)\])?(?:\||$)")
_ESCAPE_SEQUENCE = re.compile(r"\\(.)")
_CONTROL_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_MAX_GAP_CHARACTERS = 20


def read_webanno(stream: InputStream) -> Iterator[Document]:
    """Yield the one document, with the file's tokens and sentences."""
    label_column = find_label_column(stream) if stream.options.annotations else None
    builder = _WebAnnoBuilder(stream)
    for line, row in stream.iter_lines():
        if match := _ROW.match(row):
            start, end = builder.add_row(match, line)
            if label_column:
                cells = row.split("\t", label_column + 1)
                if len(cells) <= label_column or cells[label_column] != "_":
                    builder.add_annotations("".join(cells[label_column:][:1]), start, end, line)
        elif row.strip() and row[0] != "#":
            message = f"{quote_value(row)} is not a WebAnno row such as '1-1\\t0-4\\tBram\\tPER'."
            raise stream.make_error(line, message)
    document = builder.build_document()
    if label_column is not None:
        SpanAnnotator(stream).annotate_tokenized_document(document, list(builder.spans.values()))
    yield document


class _WebAnnoBuilder:
    """Rebuilds the text from the tokens, since the file's offsets count UTF-16 units.

    Attributes
    ----------
    spans : dict
        Each span, by its id in the file or, if it has none, by its line and stack position.
    """

    def __init__(self, stream: InputStream) -> None:
        self.spans: dict[object, CharacterSpan] = {}
        self._stream = stream
        self._pieces: list[str] = []
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._lines: list[int] = []
        self._sentence_bounds: list[int] = []
        self._sentence_number = ""
        self._file_start = self._file_end = 0  # The file's offsets of the last token.

    def add_row(self, row: re.Match[str], line: int) -> tuple[int, int]:
        """Add a token, or locate a sub-token in the last token. Return its offsets in the text."""
        sentence_number, subtoken_number, start_digits, end_digits, word = row.groups()
        file_start, file_end = int(start_digits), int(end_digits)
        if subtoken_number and self._starts:
            return self._convert_offset(file_start), self._convert_offset(file_end)
        if "\\" in word and len(word) != file_end - file_start:
            word = _unescape(word)
        if not (word := word.strip(" ")):
            raise self._stream.make_error(
                line, "this row has no token. Add one, or delete the row."
            )
        if len(word) > limits.MAX_TOKEN_CHARACTERS:
            raise make_token_length_error(self._stream, line)
        gap_length = file_start - self._file_end
        gap = " " * gap_length if 0 <= gap_length <= _MAX_GAP_CHARACTERS else " "
        if sentence_number != self._sentence_number:
            gap = "\n" * max(len(gap), 1) if self._starts else ""
            self._sentence_bounds.append(len(self._starts))
            self._sentence_number = sentence_number
        start = (self._ends[-1] if self._ends else 0) + len(gap)
        if start > limits.MAX_RECORD_CHARACTERS:
            raise self._stream.make_length_error(line, "document")
        self._pieces += gap, word
        self._starts.append(start)
        self._ends.append(end := start + len(word))
        self._lines.append(line)
        self._file_start, self._file_end = file_start, file_end
        return start, end

    def add_annotations(self, cell: str, start: int, end: int, line: int) -> None:
        """Add the range from `start` to `end` to each annotation in `cell`."""
        position = 0
        while position == 0 or position < len(cell):
            match = _ANNOTATION.match(cell, position)
            if match is None or match[1] in ("", "*"):
                problem = "has no label" if cell[:1] == "*" else "is not a label such as PER[1]"
                message = f"the annotation {quote_value(cell)} {problem}. Correct it."
                self._stream.report_malformed("malformed-span", line, message)
                return
            key, position = match[2] or (line, position), match.end()
            if span := self.spans.get(key):
                self.spans[key] = CharacterSpan(
                    min(start, span.start), max(end, span.end), *span[2:]
                )
            else:
                self.spans[key] = CharacterSpan(start, end, _unescape(match[1]), line)

    def build_document(self) -> Document:
        """Return the tokenised, unlabelled document."""
        arrays = self._starts, self._ends, [*self._sentence_bounds, len(self._starts)]
        segmentation = Segmentation(*(np.array(values, np.int64) for values in arrays))
        name, line = self._stream.name, self._lines[0] if self._lines else 1
        lines = np.array(self._lines, np.int64)
        return Document(
            "".join(self._pieces), name, segmentation, source=name, line=line, lines=lines
        )

    def _convert_offset(self, file_offset: int) -> int:
        """Return the offset in the text of `file_offset`, which is within the last token."""
        unit_ends = accumulate(1 + (character > "\uffff") for character in self._pieces[-1])
        return self._starts[-1] + sum(end <= file_offset - self._file_start for end in unit_ends)


def _unescape(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub(lambda match: _CONTROL_ESCAPES.get(match[1], match[1]), text)
