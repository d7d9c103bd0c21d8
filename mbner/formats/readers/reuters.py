"""Reuters-21578, in its original SGML."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from mbner import limits
from mbner.errors import InputError
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_STORY_TAG = re.compile(r"<(?P<slash>/?)REUTERS\b(?P<attributes>[^<>\n]*+)>")
_NEWID_ATTRIBUTE = re.compile(r'NEWID="([^"]*)"')
_CHARACTER_REFERENCE = re.compile(r"&#?\w{1,7};")
_SGML_TAG = re.compile(r"</?[A-Z]+\b[^<>]*+>")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\n]++")  # A paragraph's first line is indented.
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DATE = re.compile(r"<DATE>\s*(\d\d?)-([A-Z]{3})-(\d{4})")
_SIGNATURE = re.compile(r"(?:\n|^) ?reuters?[ \d.]*\Z", re.IGNORECASE)


def read_reuters(stream: InputStream) -> Iterator[Document]:
    """Yield each story: its headline, dateline and paragraphs, separated by blank lines."""
    stream.encoding = stream.options.encoding or "latin-1"
    ordinal = 0
    for ordinal, (line, attributes, content) in enumerate(_iter_stories(stream), 1):
        newid = _NEWID_ATTRIBUTE.search(attributes)
        document_id = newid[1] if newid else stream.make_default_id(ordinal)
        text = _extract_story_text(_find_element(content, "TEXT") or "")
        metadata = _extract_metadata(content)
        yield Document(text, document_id, source=stream.name, line=line, metadata=metadata)
    if ordinal == 0 and stream.head.strip():
        raise stream.make_error(1, "this is not Reuters-21578 SGML. Specify its `format`.")


def _iter_stories(stream: InputStream) -> Iterator[tuple[int, str, str]]:
    """Yield the first line number, the attributes and the content of each <REUTERS> element."""
    story_line = 0  # 0 outside a story.
    attributes, buffer_length = "", 0
    buffer: list[str] = []
    for line, block in stream.iter_line_blocks():
        position = 0
        for tag in _STORY_TAG.finditer(block):
            line += block.count("\n", position, tag.start())
            is_end_tag = bool(tag["slash"])
            if is_end_tag != bool(story_line):
                raise _make_unbalanced_tag_error(stream, story_line or line)
            if is_end_tag:
                yield story_line, attributes, "".join([*buffer, block[position : tag.start()]])
            story_line = 0 if is_end_tag else line
            attributes, position = tag["attributes"], tag.end()
            buffer, buffer_length = [], 0
        if story_line:
            buffer.append(block[position:])
            buffer_length += len(buffer[-1])
            if buffer_length > limits.MAX_RECORD_CHARACTERS:
                raise stream.make_length_error(story_line, "story")
    if story_line:
        raise _make_unbalanced_tag_error(stream, story_line)


def _make_unbalanced_tag_error(stream: InputStream, line: int) -> InputError:
    return stream.make_error(
        line, "this story lacks its <REUTERS> or </REUTERS>. The file may be corrupt or truncated."
    )


def _find_element(markup: str, name: str) -> str | None:
    """Return the content of the first element `name`, or None if there is none."""
    start = markup.find(f"<{name}")
    if start < 0:
        return None
    return markup[start:].partition(">")[2].partition(f"</{name}>")[0]


def _extract_metadata(markup: str) -> dict[str, str]:
    """Return the story's ISO date under "date", or {} if it has no valid date."""
    if match := _DATE.search(markup):
        day, month, year = match.groups()
        with suppress(ValueError):
            return {"date": date(int(year), _MONTHS.index(month) + 1, int(day)).isoformat()}
    return {}


def _extract_story_text(markup: str) -> str:
    title, dateline, body = (_find_element(markup, name) for name in ("TITLE", "DATELINE", "BODY"))
    if title is None and body is None:
        body = markup  # The collection has some stories without internal structure.
    body = _SIGNATURE.sub("", _strip_markup(body or "").rstrip())
    paragraphs = [" ".join(_strip_markup(line or "").split()) for line in (title, dateline)]
    paragraphs += _PARAGRAPH_BREAK.split(body)
    return "\n\n".join(filter(None, map(str.strip, paragraphs)))


def _strip_markup(markup: str) -> str:
    """Remove tags, decode character references, and remove control characters."""
    text = _SGML_TAG.sub(" ", markup)
    text = _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), text)
    return _CONTROL_CHARACTER.sub("", text)
