"""The text of a Markdown file as it is rendered: CommonMark, with tables and front matter."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from mbner import limits
from mbner.formats.extraction.base import ExtractedText, ExtractionError, clean_metadata
from mbner.formats.extraction.charsets import decode_text
from mbner.formats.extraction.dates import parse_iso_date
from mbner.formats.extraction.html import parse_html

# With "breaks", line ends are kept, and the tokeniser decides whether they end a name.
_PARSER = MarkdownIt(
    "commonmark", {"breaks": True, "maxNesting": limits.MAX_NESTING_DEPTH + 2}
).enable(["table", "strikethrough"])
# YAML or TOML. Its first line must be a key, since "---" is also a horizontal rule.
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+) *\n(?:#.*\n|\n)*+(?=[\w-]+ *[:=])(?P<fields>(?:.*\n)*?)(?:\1|\.\.\.) *(?:\n|\Z)"
)
_FRONT_MATTER_FIELD = re.compile(
    r"""^(title|author|date) *[:=] *+(?![\[{|>])(["']?)(.*)\2 *$""", re.IGNORECASE | re.MULTILINE
)
# CommonMark has no footnotes: it would omit "[^1]: Orrin" as the definition of a link.
_FOOTNOTE_DEFINITION = re.compile(r"^ {0,3}\[\^([^\]\s]{1,100})\]:", re.MULTILINE)
# A common typing error, after which CommonMark sees no heading or list item.
_MARKER_BEFORE_NO_BREAK_SPACE = re.compile(r"^( *+(?:#{1,6}|[-*+]|\d{1,9}\.))\xa0", re.MULTILINE)


def extract_markdown(data: bytes, encoding: str | None = None) -> Iterator[ExtractedText]:
    """Yield the rendered text, with the title, author and date of the front matter."""
    source = decode_text(data, encoding or "utf-8").replace("\r\n", "\n").replace("\r", "\n")
    metadata = {}
    if front_matter := _FRONT_MATTER.match(source):
        metadata = _parse_front_matter(front_matter["fields"])
        source = source[front_matter.end() :]
    source = _MARKER_BEFORE_NO_BREAK_SPACE.sub(r"\1 ", source)
    tokens = _PARSER.parse(_FOOTNOTE_DEFINITION.sub(r"\n\\[\1\\]", source))
    # The parser silently omits whatever lies below its "maxNesting".
    if any(token.level > limits.MAX_NESTING_DEPTH for token in tokens):
        raise ExtractionError(
            f"lists and quotations are nested more than {limits.MAX_NESTING_DEPTH} deep, which is "
            'the limit. Read the file with `format="text"`.'
        )
    markup = _PARSER.renderer.render(tokens, _PARSER.options, {})
    yield ExtractedText(parse_html(markup).text, metadata)


def _parse_front_matter(front_matter: str) -> dict[str, Any]:
    """Return the title, author and date, where their values are strings on one line."""
    fields = {key.lower(): value for key, _, value in _FRONT_MATTER_FIELD.findall(front_matter)}
    return clean_metadata(**fields | {"date": parse_iso_date(fields.get("date", ""))})
