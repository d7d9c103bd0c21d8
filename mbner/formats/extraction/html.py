"""The visible text of an HTML page. Nothing that the page links to is loaded."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from mbner import limits
from mbner.formats.extraction.base import ExtractedText, ExtractionError, clean_metadata
from mbner.formats.extraction.charsets import decode_text, get_codec_name
from mbner.formats.extraction.dates import parse_iso_date
from mbner.formats.extraction.text_builder import (
    BLOCK,
    CELL,
    LINE,
    SPACE,
    TextBuilder,
    is_footnote_mark,
)

# The block elements whose end tag is mandatory, so that counting their tags gives a depth.
_CONTAINER_TAGS = (
    *("address", "article", "aside", "blockquote", "center", "details", "dialog", "div", "dl"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "main", "menu"),
    *("nav", "ol", "pre", "search", "section", "summary", "table", "ul"),
)
_OTHER_BLOCK_TAGS = (
    *("caption", "dd", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "legend", "li"),
    *("listing", "option", "p", "plaintext", "text", "textarea", "tr", "xmp"),
)
_SEPARATOR_BY_TAG = {
    **dict.fromkeys(_CONTAINER_TAGS + _OTHER_BLOCK_TAGS, BLOCK),
    **dict.fromkeys(("button", "input", "label", "select", "td", "th"), CELL),
    "img": SPACE,
}
_PREFORMATTED_TAGS = frozenset(("listing", "plaintext", "pre", "textarea", "xmp"))
_INVISIBLE_TAGS = frozenset(
    (
        *("annotation", "audio", "canvas", "datalist", "del", "desc", "iframe", "metadata"),
        *("noembed", "noframes", "noscript", "rp", "rt", "script", "style", "template", "title"),
        *("video", "xml"),
    )
)
_HIDDEN_STYLE = re.compile(
    r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all)", re.IGNORECASE
)
_BLOCK_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*(?:block|flex|grid|list-item|table)", re.I)
_COLLAPSIBLE_WHITESPACE = re.compile(r"[\t\n\f\r][ \t\n\f\r]*| [ \t\n\f\r]+")
_CONTAINER_TAG = re.compile(rf"<(/?)(?:{'|'.join(_CONTAINER_TAGS)})[\s>]", re.IGNORECASE)
# XHTML closes these elements with "/>". In HTML, all that follows would be their content.
_SELF_CLOSING_TAG = re.compile(r"<(iframe|script|style|textarea|title)\b[^<>]*+(?<=/)>", re.I)
_CHARSET_DECLARATION = re.compile(
    rb"""<!--.*?-->|(?:<\?xml[^<>]*?encoding|<meta[^<>]*?charset)\s*=\s*["']?([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_CHARSET_SEARCH_BYTES = 16 << 10
_AUTHOR_NAMES = ("author", "dc.creator", "dcterms.creator", "citation_author")
_DATE_NAMES = ("article:published_time", "datepublished", "date", "dc.date", "dcterms.date")


def extract_html(data: bytes, encoding: str | None = None) -> Iterator[ExtractedText]:
    """Yield the page. `encoding` overrides the declared one; the default is UTF-8."""
    yield parse_html(decode_text(data, encoding or find_declared_encoding(data) or "utf-8"))


def find_declared_encoding(data: bytes) -> str | None:
    """Return the codec named by the byte-order mark, XML declaration or <meta> of `data`."""
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    labels = filter(None, _CHARSET_DECLARATION.findall(data[:_CHARSET_SEARCH_BYTES]))
    codec = get_codec_name(next(labels, b"").decode())
    # The HTML Standard: a declaration that is readable as ASCII cannot be in UTF-16.
    return "utf-8" if codec and codec.startswith("utf-16") else codec


def parse_html(markup: str) -> ExtractedText:
    r"""Return the visible text of `markup`, with its title, author and date.

    >>> parse_html("<h1>Orrin</h1><p>Ilse <b>Var</b>nok<script>left()</script>").text
    'Orrin\n\nIlse Varnok'
    """
    if "\0" in markup[:1000]:
        raise ExtractionError(
            "this is not text: it contains a NUL byte. If it is text, specify its encoding, as in "
            '`encoding="utf-16-le"`.'
        )
    _check_nesting_depth(markup)
    try:
        tree = LexborHTMLParser(_SELF_CLOSING_TAG.sub(r"\g<0></\1>", markup))
    except SelectolaxError:
        raise MemoryError from None  # No markup is a syntax error in HTML.
    return ExtractedText(_extract_visible_text(tree.body), _extract_metadata(tree))


def _check_nesting_depth(markup: str) -> None:
    """Reject deep nesting before parsing, whose time is quadratic in the depth."""
    depth = 0
    for tag in _CONTAINER_TAG.finditer(markup):
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        if depth > limits.MAX_HTML_NESTING_DEPTH:
            raise ExtractionError(
                f"block elements are nested more than {limits.MAX_HTML_NESTING_DEPTH:,} deep, "
                "which is the limit. Save the page as plain text."
            )


def _extract_visible_text(body: LexborNode | None) -> str:
    builder = TextBuilder()
    # For each open element: its next sibling, its separator, and the outer `is_preformatted`.
    stack: list[tuple[LexborNode | None, str, bool]] = []
    node, is_preformatted = body.first_child if body else None, False
    while node is not None or stack:
        if node is None:
            node, separator, is_preformatted = stack.pop()
            builder.add_separator(separator)
            continue
        tag, sibling = node.tag or "-", node.next
        if tag == "-text":
            text = node.text_content or ""
            builder.add_text(text if is_preformatted else _COLLAPSIBLE_WHITESPACE.sub(" ", text))
        elif tag == "br":
            builder.add_separator(LINE)
        elif tag[0] != "-" and (separator_or_none := _get_separator(node, tag)) is not None:
            builder.add_separator(separator_or_none)
            closing_separator = CELL if _is_followed_by_other_link(node, tag) else separator_or_none
            stack.append((sibling, closing_separator, is_preformatted))
            sibling = node.first_child
            is_preformatted = is_preformatted or tag in _PREFORMATTED_TAGS
        node = sibling
    return builder.build_text()


def _get_separator(element: LexborNode, tag: str) -> str | None:
    """Return the separator around `element`: "" if it is inline, and None if it is invisible."""
    if tag in _INVISIBLE_TAGS:
        return None
    attributes = element.attributes
    # "until-found" marks a collapsed section, which the reader of the page can expand.
    if "hidden" in attributes and attributes["hidden"] != "until-found":
        return None
    if tag == "dialog" and "open" not in attributes:
        return None
    if style := attributes.get("style"):
        if _HIDDEN_STYLE.search(style):
            return None
        if _BLOCK_STYLE.search(style):
            return BLOCK
    if tag == "sup" and (is_footnote_mark(element.text()) or element.css_first("a")):
        return SPACE
    return _SEPARATOR_BY_TAG.get(tag, "")


def _is_followed_by_other_link(element: LexborNode, tag: str) -> bool:
    """Whether `element` is a link that touches another, as in a menu spaced by a style sheet."""
    sibling = element.next if tag == "a" else None
    if sibling is None or sibling.tag != "a":
        return False
    return sibling.attributes.get("href") != element.attributes.get("href")


def _extract_metadata(tree: LexborHTMLParser) -> dict[str, Any]:
    content_by_name: dict[str, str] = {}
    for element in tree.css("meta[content]"):
        attributes = element.attributes
        name = attributes.get("name") or attributes.get("property") or attributes.get("itemprop")
        content_by_name.setdefault((name or "").lower(), attributes["content"] or "")
    title = tree.css_first("title:not(svg title)")
    authors = (content_by_name.get(name) for name in _AUTHOR_NAMES)
    dates = (parse_iso_date(content_by_name.get(name, "")) for name in _DATE_NAMES)
    return clean_metadata(
        title=title.text() if title else None,
        author=next(filter(None, authors), None),
        date=next(filter(None, dates), None),
    )
