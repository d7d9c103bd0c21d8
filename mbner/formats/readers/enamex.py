"""SGML entity markup: MUC's and OntoNotes' <ENAMEX TYPE="PER">, <PER>, and OpenNLP's <START:x>."""

import html
import re
from collections.abc import Iterator

from mbner import limits
from mbner.formats.extraction.text_builder import BLOCK, LINE
from mbner.formats.notices import quote_value
from mbner.formats.spans.annotator import SpanAnnotator
from mbner.formats.spans.markup_text import SpanTextBuilder
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_ENTITY_ELEMENTS = ("ENAMEX", "TIMEX", "NUMEX")
_END_ELEMENTS = ("END", "E_ENAMEX", "E_TIMEX", "E_NUMEX")  # Of OpenNLP and of IE-ER.
_STRUCTURAL_ELEMENTS = frozenset(("DOC", "TEXT", "BODY", "HEADLINE"))  # Never labels.
_HEADER_ELEMENTS = frozenset(("DOCNO", "DOCID", "DOCTYPE", "STORYID", "SLUG", "NWORDS", "CODER"))
_BLOCK_ELEMENTS = frozenset(
    (
        *("P", "S", "TEXT", "TXT", "BODY", "HL", "HEADLINE", "TITLE", "DATELINE", "PREAMBLE"),
        *("TRAILER", "DATE", "DATE_TIME", "DD", "SO", "CO", "IN", "TURN", "SECTION"),
    )
)
_TAG_OR_LINE_END = re.compile(r"\n|<(/?)([A-Za-z][\w:.-]*+)([^<>]*+)>|<[?!][^<>]*+>")
_TYPE_ATTRIBUTE = re.compile(r"""\bTYPE\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""", re.IGNORECASE)
_ID_ATTRIBUTE = re.compile(r'\b(?:DOCNO|ID)\s*=\s*"([^"]*)"', re.IGNORECASE)
_CHARACTER_REFERENCE = re.compile(r"&#?\w{1,7};")
_ENAMEX_TAG = re.compile(r"<(?:B_)?ENAMEX\s", re.IGNORECASE)
_LABEL_ELEMENT = re.compile(r"<([A-Z][A-Z_]++)>[^<>\n]++</\1>")


def read_enamex(stream: InputStream) -> Iterator[Document]:
    """Yield each <DOC> element, or else the whole file, with the markup removed from its text."""
    annotator = SpanAnnotator(stream, widen_spans=False)
    for ordinal, (document, builder) in enumerate(_MarkupScanner(stream), 1):
        document.id = document.id or stream.make_default_id(ordinal)
        if stream.options.annotations:
            annotator.annotate_document(document, builder.build_spans(stream, document.text))
        yield document


class _MarkupScanner:
    """An iterable of each non-empty document, not yet annotated, with the builder of its text."""

    def __init__(self, stream: InputStream) -> None:
        self._stream = stream
        self._has_enamex = bool(_ENAMEX_TAG.search("\n".join(stream.sample_lines)))
        # Without ENAMEX, the name of each element that encloses text within a line is a label.
        self._label_elements: set[str] = set()
        self._start_document(1, "")

    def __iter__(self) -> Iterator[tuple[Document, SpanTextBuilder]]:
        remainder = ""  # The start of a tag that continues in the next block.
        for first_line, block in self._stream.iter_line_blocks():
            line, block, position = first_line - remainder.count("\n"), remainder + block, 0
            self._length += len(block)
            if self._length > limits.MAX_RECORD_CHARACTERS:
                raise self._stream.make_length_error(self._document.line, "document")
            if not self._has_enamex:
                self._label_elements |= set(_LABEL_ELEMENT.findall(block)) - _STRUCTURAL_ELEMENTS
            tag_start = block.rfind("<", max(len(block) - 200, 0))
            end = tag_start if tag_start > block.rfind(">") else len(block)
            for match in _TAG_OR_LINE_END.finditer(block, 0, end):
                if position < match.start():
                    self._add_text(block[position : match.start()])
                position = match.end()
                if match[0] == "\n":
                    self._builder.add_separator(LINE)
                elif match[2] and match[2].upper() == "DOC":
                    yield from self._end_document()
                    document_id = _ID_ATTRIBUTE.search(match[3])
                    self._start_document(line, document_id[1] if document_id else "")
                elif match[2]:
                    self._handle_tag(match, line)
                line += match[0].count("\n")
            self._add_text(block[position:end])
            remainder = block[end:]
        self._add_text(remainder)
        yield from self._end_document()

    def _start_document(self, line: int, document_id: str) -> None:
        self._document = Document("", document_id, source=self._stream.name, line=line)
        self._builder = SpanTextBuilder()
        self._open_tags: list[tuple[str, int]] = []  # The entities' start tags and line numbers.
        self._header_element = ""
        self._length = 0

    def _end_document(self) -> Iterator[tuple[Document, SpanTextBuilder]]:
        for tag, line in self._open_tags:
            self._report_malformed(line, f"{quote_value(tag)} has no end tag. Add one.")
        self._document.text = self._builder.build_text()
        if self._document.text:
            yield self._document, self._builder

    def _add_text(self, text: str) -> None:
        if "&" in text:
            text = _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), text)
        if not self._header_element:
            self._builder.add_text(text)
        elif self._header_element in ("DOCNO", "DOCID"):
            self._document.id = self._document.id or text.strip()

    def _handle_tag(self, match: re.Match[str], line: int) -> None:
        slash, name, attributes = match.groups()
        upper_name = name.upper()
        if upper_name in _HEADER_ELEMENTS:
            self._header_element = "" if slash else upper_name
        elif name in self._label_elements or upper_name.removeprefix("B_") in _ENTITY_ELEMENTS:
            if slash:
                self._end_entity(match[0], line)
            elif name in self._label_elements:
                self._start_entity(match[0], name, line)
            else:
                label = _TYPE_ATTRIBUTE.search(attributes)
                self._start_entity(match[0], "".join(label.groups("")) if label else "", line)
        elif upper_name in _BLOCK_ELEMENTS:
            self._builder.add_separator(BLOCK)
        elif name.startswith("START:"):
            self._start_entity(match[0], name.removeprefix("START:"), line)
        elif upper_name in _END_ELEMENTS:
            self._end_entity(match[0], line)

    def _start_entity(self, tag: str, label: str, line: int) -> None:
        self._open_tags.append((tag, line))
        self._builder.start_span(label.strip(), line)

    def _end_entity(self, tag: str, line: int) -> None:
        if self._open_tags:
            self._open_tags.pop()
            self._builder.end_span()
        else:
            self._report_malformed(line, f"{quote_value(tag)} has no start tag. Add one.")

    def _report_malformed(self, line: int, message: str) -> None:
        if self._stream.options.annotations:
            self._stream.report_malformed("malformed-span", line, message)
