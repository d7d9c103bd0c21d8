"""Plain text: one document for each file, paragraph or line."""

import re
from collections.abc import Iterator
from functools import partial

from mbner import limits
from mbner.formats.parts import DocumentPart
from mbner.formats.stream import InputStream, count_line_endings
from mbner.text.document import Document

MAX_DOCUMENT_CHARACTERS = 10_000_000
"""The longest file that is read as one `Document`. A longer file is read in parts."""

MAX_PART_CHARACTERS = 1_000_000

_LINE_ENDING = r"(?:\r\n|\r(?!\n)|\n)"
_BLANK_LINE = rf"{_LINE_ENDING}[^\S\r\n]*+{_LINE_ENDING}"
_PARAGRAPH_SEPARATOR = re.compile(rf"({_BLANK_LINE}(?:[^\S\r\n]*+{_LINE_ENDING})*+)")
# What a part may end with, in order of preference.
_PART_END_PATTERNS = [
    re.compile(_BLANK_LINE),
    re.compile(rf"[a-z0-9]{{2}}[.!?]\s*?{_LINE_ENDING}"),  # A sentence at the end of a line.
    re.compile(r"[a-z]{5}[.!?] (?=[A-Z])|[。।]"),  # A sentence within a line.
    re.compile(_LINE_ENDING),
    re.compile(r" [a-z]+ (?=[a-z])"),  # A lower-case word before another.
    re.compile(r" "),
]
_PART_END_SEARCH_CHARACTERS = 50_000


def read_text(stream: InputStream) -> Iterator[Document]:
    """Yield the file, or its non-blank paragraphs or lines, according to the `split` option."""
    split = stream.options.split
    if split in (None, "file"):
        yield from _read_file(stream)
        return
    units = stream.iter_lines() if split == "line" else _iter_paragraphs(stream)
    nonblank_units = ((line, text) for line, text in units if text and not text.isspace())
    for ordinal, (line, text) in enumerate(nonblank_units, 1):
        document_id = stream.make_default_id(line if split == "line" else ordinal)
        yield Document(text, document_id, source=stream.name, line=line, multiline=True)


def _read_file(stream: InputStream) -> Iterator[Document]:
    """Yield one document or, past `MAX_DOCUMENT_CHARACTERS`, a sequence of `DocumentPart`."""
    make_part = partial(DocumentPart, id=stream.name, source=stream.name, multiline=True)
    buffer: list[str] = []
    buffer_length, offset, line = 0, 0, 1
    for chunk in stream.iter_chunks():
        buffer.append(chunk)
        buffer_length += len(chunk)
        if buffer_length > (MAX_PART_CHARACTERS if offset else MAX_DOCUMENT_CHARACTERS):
            text, start = "".join(buffer), 0
            while len(text) - start > MAX_PART_CHARACTERS:
                part_text = text[start : _find_part_end(text, start + MAX_PART_CHARACTERS)]
                yield make_part(part_text, line=line, offset=offset)
                start += len(part_text)
                offset += len(part_text)
                line += count_line_endings(part_text)
            buffer, buffer_length = [text[start:]], len(text) - start
    if offset:
        yield make_part("".join(buffer), line=line, offset=offset)
    else:
        yield Document("".join(buffer), stream.name, source=stream.name, multiline=True)


def _find_part_end(text: str, max_end: int) -> int:
    """Return an offset at or shortly before `max_end` that is unlikely to be within a name."""
    search_start = max_end - min(_PART_END_SEARCH_CHARACTERS, MAX_PART_CHARACTERS // 2)
    for pattern in _PART_END_PATTERNS:
        if match := pattern.search(text, search_start, max_end):
            return match.end()
    return max_end


def _iter_paragraphs(stream: InputStream) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the stripped text of each paragraph."""
    buffer: list[str] = []
    buffer_length, next_search_length, line = 0, 0, 1
    for chunk in stream.iter_chunks():
        buffer.append(chunk)
        buffer_length += len(chunk)
        # Searching again only when the buffer has doubled keeps a long paragraph's cost linear.
        if buffer_length >= next_search_length:
            *pieces, remainder = _PARAGRAPH_SEPARATOR.split("".join(buffer))
            for text, separator in zip(pieces[::2], pieces[1::2], strict=True):
                yield _strip_paragraph(line, text)
                line += count_line_endings(text) + count_line_endings(separator)
            if len(remainder) > limits.MAX_RECORD_CHARACTERS:
                raise stream.make_length_error(line, "paragraph")
            buffer, buffer_length = [remainder], len(remainder)
            next_search_length = min(2 * len(remainder), limits.MAX_RECORD_CHARACTERS)
    for index, text in enumerate(_PARAGRAPH_SEPARATOR.split("".join(buffer))):
        if index % 2 == 0:  # The odd items are separators.
            yield _strip_paragraph(line, text)
        line += count_line_endings(text)


def _strip_paragraph(line: int, text: str) -> tuple[int, str]:
    """Strip `text`, and advance `line` past the line endings removed from its start."""
    stripped = text.lstrip()
    return line + count_line_endings(text[: len(text) - len(stripped)]), stripped.rstrip()
