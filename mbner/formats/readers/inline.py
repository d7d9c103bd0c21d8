"""Inline markup: entities written as [name](LABEL), and a line "=== id" before each document."""

import re
from collections.abc import Iterator

from mbner import limits
from mbner.formats.notices import quote_value
from mbner.formats.spans.annotator import SpanAnnotator
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_DOCUMENT_HEADER = re.compile(r"===(?!=)(.*)")
_ESCAPE_SEQUENCE = re.compile(r"\\([\[\]\\=])")
_LABEL_ESCAPE_SEQUENCE = re.compile(r"\\(.)")
_MARKUP = re.compile(
    # An entity: its name and label. A URL is no label.
    r"\[((?:[^\[\]\\]|\\[\s\S])*+)\]\((?![\w+.-]++://)((?:\w|\\.)(?:[^\[\]()\\\n]|\\.)*+)\)"
    rf"|{_ESCAPE_SEQUENCE.pattern}"
    r"|\]\( *+\)"  # Malformed: an empty label.
    r"|\] ?\([A-Z][A-Z_-]++\)?"  # Malformed: no [ or no ), or a space before the (.
    r"|\[[^\[\]\\(]*+\([A-Z][A-Z_-]++\)(?![^\[\]]*+\])"  # Malformed: no ].
)
_ERROR_CONTEXT_CHARACTERS = 30


def read_inline(stream: InputStream) -> Iterator[Document]:
    """Yield each document, with the markup removed from its text."""
    annotator = SpanAnnotator(stream, widen_spans=False)
    for ordinal, (document_id, line, markup) in enumerate(_iter_sections(stream), 1):
        text, spans = _parse_markup(stream, line, markup)
        document_id = document_id or stream.make_default_id(ordinal)
        document = Document(text, document_id, source=stream.name, line=line, multiline=True)
        if stream.options.annotations:
            annotator.annotate_document(document, spans)
        yield document


def _iter_sections(stream: InputStream) -> Iterator[tuple[str, int, str]]:
    """Yield the id, the first line number and the markup of each non-empty document."""
    document_id, first_line, length = "", 0, 0
    lines: list[str] = []
    for line_number, line in stream.iter_lines():
        if header := _DOCUMENT_HEADER.fullmatch(line):
            if lines:
                yield document_id, first_line, "\n".join(lines).rstrip()
            document_id, lines, length = header[1].strip(), [], 0
        elif lines or line.strip():
            if not lines:
                first_line = line_number
            lines.append(line)
            length += len(line) + 1
            if length > limits.MAX_RECORD_CHARACTERS:
                raise stream.make_length_error(first_line, "document")
    if lines:
        yield document_id, first_line, "\n".join(lines).rstrip()


def _parse_markup(stream: InputStream, line: int, markup: str) -> tuple[str, list[CharacterSpan]]:
    """Return the plain text of `markup`, which starts on `line`, and the spans of its entities."""
    pieces: list[str] = []
    spans = []
    previous_start = previous_end = text_length = 0
    for match in _MARKUP.finditer(markup):
        start, end = match.span()
        line += markup.count("\n", previous_start, start)
        text_length += start - previous_end
        name, label, escaped_character = match.groups()
        if label:
            label = _LABEL_ESCAPE_SEQUENCE.sub(r"\1", label) if "\\" in label else label.rstrip()
            replacement = _ESCAPE_SEQUENCE.sub(r"\1", name) if "\\" in name else name
            spans.append(CharacterSpan(text_length, text_length + len(replacement), label, line))
        elif escaped_character:
            replacement = escaped_character
        else:
            replacement = match[0]
            if stream.options.annotations:
                context = quote_value(markup[max(start - _ERROR_CONTEXT_CHARACTERS, 0) : end])
                message = f"{context} is not a valid [name](LABEL). Correct it, or write \\] for ]."
                stream.report_malformed("malformed-span", line, message)
        pieces += markup[previous_end:start], replacement
        text_length += len(replacement)
        previous_start, previous_end = start, end
    pieces.append(markup[previous_end:])
    return "".join(pieces), spans
