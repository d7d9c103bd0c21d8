"""The `conll` output: one token a row, with an IOB2 tag in the last column."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TextIO

from mbner.formats.parts import DocumentPart
from mbner.formats.rows.non_tokens import DOCSTART, DOCUMENT_MARKER
from mbner.formats.rows.token_rows import FEATURE_COLUMNS, TokenRows
from mbner.schemes import to_tags
from mbner.text.document import Document
from mbner.text.hyphenation import remove_hyphenation
from mbner.utils.escaping import escape_control_characters

_INVALID_FIELD_CHARACTER = re.compile(r"[\t\n\r\0]")


def write_conll(documents: Iterable[Document], output: TextIO) -> None:
    """Write each token's original row, or else its word and columns, followed by its tag."""
    is_terminal = output.isatty()
    previous = None  # The last document that had tokens.
    for document in documents:
        rows = document.rows if isinstance(document.rows, TokenRows) else _build_rows(document)
        lines, separator = _append_tags(document, rows)
        preceding_lines = rows.preceding_lines
        header_lines = preceding_lines.get(0, ())
        if previous and lines and _needs_docstart(previous, document, header_lines):
            docstart = separator.join([DOCSTART, *["-X-"] * rows[0].count(rows.separator)])
            preceding_lines = preceding_lines | {0: [docstart, *header_lines]}
        for token, texts in preceding_lines.items():
            if token < len(lines):
                prefix = [_format_non_token(text, separator, document.labelled) for text in texts]
                lines[token] = "".join(prefix) + lines[token]
        sentences = pairwise(document.segments.sentences.tolist())
        text = "".join(["\n".join(lines[start:end]) + "\n\n" for start, end in sentences])
        output.write(escape_control_characters(text, keep_layout=True) if is_terminal else text)
        if lines:
            previous = document


def _build_rows(document: Document) -> TokenRows:
    """Return the rows of a document whose `rows` is None or a plain sequence."""
    if document.rows is not None:
        return TokenRows(document.rows, "\t" if any("\t" in row for row in document.rows) else " ")
    columns = [document.columns.get("word") or document.tokens]
    columns += [document.columns[name] for name in FEATURE_COLUMNS if name in document.columns]
    if any(map(_has_invalid_field, columns)):
        columns = [list(map(_sanitize_field, column)) for column in columns]
    return TokenRows(list(map("\t".join, zip(*columns, strict=True))))


def _has_invalid_field(column: Sequence[str]) -> bool:
    """Whether a value in `column` is blank, or contains a tab, a line ending or NUL."""
    return bool(_INVALID_FIELD_CHARACTER.search("".join(column))) or not all(map(str.strip, column))


def _sanitize_field(value: str) -> str:
    return _INVALID_FIELD_CHARACTER.sub(" ", remove_hyphenation(value)).strip() or "_"


def _append_tags(document: Document, rows: TokenRows) -> tuple[list[str], str]:
    """Return a copy of `rows`, with tags if `document` is labelled, and the field separator."""
    lines, separator = list(rows), rows.separator
    if not document.labelled:
        return lines, separator
    spans = [(entity.start_token, entity.end_token, entity.label) for entity in document.entities]
    if separator == " " and any(" " in label for _, _, label in spans):
        lines, separator = [line.replace(" ", "\t") for line in lines], "\t"
    tags = to_tags(spans, len(lines))
    return list(map(separator.join, zip(lines, tags, strict=True))), separator


def _needs_docstart(previous: Document, document: Document, header_lines: Sequence[str]) -> bool:
    """Whether `document` starts a new document that no marker in `header_lines` indicates."""
    if any(DOCSTART in line or DOCUMENT_MARKER.fullmatch(line) for line in header_lines):
        return False
    if isinstance(document, DocumentPart):
        return document.offset == 0
    return document.rows is None or document.source != previous.source


def _format_non_token(text: str, separator: str, has_tags: bool) -> str:
    """Format a comment, or a -DOCSTART- row, which gets the tag O if `has_tags` is set."""
    if not text.lstrip("\ufeff \t").startswith(DOCSTART):
        return text + "\n"
    fields = text.lstrip("\ufeff").split()
    if has_tags:
        fields.append("O")
    return separator.join(fields) + "\n\n"
