"""Label Studio's spans on HTML, which are located by XPath or by offsets into the text nodes."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mbner.formats.extraction.base import ExtractionError
from mbner.formats.extraction.html import parse_html
from mbner.formats.notices import quote_value
from mbner.formats.records.fields import Record
from mbner.formats.stream import InputStream

_MARKER = "\ufdd0"  # A noncharacter, which marks each span boundary during text extraction.
_XPATH_STEP = re.compile(r"/([\w:()-]+)(?:\[(\d{1,9})\])?")


def convert_html_spans(
    stream: InputStream, markup: str, values: Sequence[Record], line: int
) -> tuple[str, list[Record]]:
    """Return the visible text of `markup`, and `values` with character offsets into that text."""
    try:
        text = parse_html(markup).text  # This also checks the nesting depth.
    except ExtractionError as error:
        raise stream.make_error(line, str(error)) from None
    if not values:
        return text, []
    tree = LexborHTMLParser(markup)
    nodes = _TextNodes(tree)
    ranges = []
    for value in values:
        if (bounds := nodes.locate_span(value)) is None:
            raise stream.make_error(
                line,
                f"the span {quote_value(value.get('text'))} of this HTML task is not at its XPath "
                "or its globalOffsets. Annotate the task as plain text, and export again.",
            )
        ranges.append(bounds)
    boundaries = sorted({b for start, end in ranges for b in ((start, True), (end, False))})
    nodes.insert_markers(boundaries)
    pieces = parse_html(tree.html or "").text.split(_MARKER)
    if len(pieces) != len(boundaries) + 1:
        raise stream.make_error(line, "a span of this HTML task is in invisible text. Delete it.")
    offsets = dict(zip(boundaries, accumulate(map(len, pieces)), strict=False))
    return "".join(pieces), [
        {**value, "start": offsets[start, True], "end": offsets[end, False], "text": None}
        for value, (start, end) in zip(values, ranges, strict=True)
    ]


class _TextNodes:
    """The text nodes of a page's body, concatenated as Label Studio counts them: <br> is one."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._body = tree.body
        nodes = self._body.traverse(include_text=True) if self._body else ()
        self._nodes = [node for node in nodes if node.tag in ("-text", "br")]
        texts = ["\n" if node.tag == "br" else node.text_content or "" for node in self._nodes]
        self._text = "".join(texts)
        self._bounds = [0, *accumulate(map(len, texts))]
        self._start_by_node = {
            node.mem_id: start for node, start in zip(self._nodes, self._bounds, strict=False)
        }
        self._start_by_xpath: dict[str, int | None] = {}
        self._children_by_node: dict[int, dict[tuple[str, int], LexborNode]] = {}

    def locate_span(self, value: Record) -> tuple[int, int] | None:
        """Return the trimmed range of a span, by whichever of its locators covers its text."""
        global_offsets = value.get("globalOffsets")
        candidates: list[tuple[Any, Any]] = [
            (
                self._resolve_xpath(value.get("start"), value.get("startOffset")),
                self._resolve_xpath(value.get("end"), value.get("endOffset")),
            )
        ]
        if isinstance(global_offsets, dict):
            candidates.append((global_offsets.get("start"), global_offsets.get("end")))
        expected = value.get("text")
        for start, end in candidates:
            if type(start) is type(end) is int and 0 <= start < end <= len(self._text):
                actual = self._text[start:end]
                if actual.strip() and (
                    not isinstance(expected, str)
                    or "".join(actual.split()) == "".join(expected.replace("\\n", "").split())
                ):
                    return end - len(actual.lstrip()), start + len(actual.rstrip())
        return None

    def insert_markers(self, boundaries: Sequence[tuple[int, bool]]) -> None:
        """Insert `_MARKER` at each sorted (offset, is_start), in a node that the span covers."""
        offsets_by_index: dict[int, list[int]] = {}
        for offset, is_start in boundaries:
            index = bisect_right(self._bounds, offset if is_start else offset - 1) - 1
            offsets_by_index.setdefault(index, []).append(offset)
        for index, node_offsets in offsets_by_index.items():
            bounds = [self._bounds[index], *node_offsets, self._bounds[index + 1]]
            pieces = (self._text[start:end] for start, end in pairwise(bounds))
            self._nodes[index].replace_with(_MARKER.join(pieces))

    def _resolve_xpath(self, xpath: Any, offset: Any) -> int | None:
        """Return the position of `offset` in the text node at `xpath`, or None if there is none."""
        if not isinstance(xpath, str) or type(offset) is not int:
            return None
        if xpath not in self._start_by_xpath:
            self._start_by_xpath[xpath] = self._find_node_start(xpath)
        start = self._start_by_xpath[xpath]
        return None if start is None else start + offset

    def _find_node_start(self, xpath: str) -> int | None:
        node = self._body
        for name, position in _XPATH_STEP.findall(xpath):
            if node is not None:
                tag = "-text" if name == "text()" else name.lower()
                node = self._get_children(node).get((tag, int(position or 1)))
        return None if node is None else self._start_by_node.get(node.mem_id)

    def _get_children(self, node: LexborNode) -> dict[tuple[str, int], LexborNode]:
        """Return the children of `node` by tag and by 1-based position among those with the tag."""
        if node.mem_id not in self._children_by_node:
            children = self._children_by_node[node.mem_id] = {}
            counts: Counter[str] = Counter()
            for child in node.iter(include_text=True):
                tag = child.tag or ""
                counts[tag] += 1
                children[tag, counts[tag]] = child
        return self._children_by_node[node.mem_id]
