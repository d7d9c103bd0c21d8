"""TEI XML, with entities as elements such as <persName> and <rs type="PER">."""

from collections.abc import Iterator

from mbner.formats.extraction.text_builder import BLOCK, SPACE
from mbner.formats.readers.xml_parser import XmlParser
from mbner.formats.spans.annotator import SpanAnnotator
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.spans.markup_text import SpanTextBuilder
from mbner.formats.stream import InputStream
from mbner.schemes import DEFAULT_LABEL
from mbner.text.document import Document

_DOCUMENT_ELEMENTS = ("TEI", "TEI.2")
_LABEL_BY_ELEMENT = {"persName": "PER", "placeName": "LOC", "geogName": "LOC", "orgName": "ORG"}
# These are entities only outside another entity, of which they are otherwise components.
_LABEL_BY_COMPONENT = {
    **dict.fromkeys(("settlement", "country", "region", "district", "bloc"), "LOC"),
    "name": DEFAULT_LABEL,
    "rs": DEFAULT_LABEL,
}
_BLOCK_ELEMENTS = frozenset(
    (
        *("ab", "addrLine", "byline", "cell", "closer", "dateline", "div", "docAuthor", "head"),
        *("item", "l", "label", "lg", "opener", "p", "salute", "signed", "sp", "speaker", "stage"),
        *("titlePart", "trailer", "u"),
    )
)
_BREAK_ELEMENTS = ("lb", "pb", "cb")
_OMITTED_ELEMENTS = ("del", "fw", "rdg", "figDesc", "desc", "index", "linkGrp", "fs")
_OMITTED_CHOICES = ("sic", "orig", "abbr")


def read_tei(stream: InputStream) -> Iterator[Document]:
    """Yield each <TEI> element's text. The file is labelled if it has an entity element."""
    parser = _TeiParser(stream)
    parser.parse_stream()
    is_labelled = stream.options.annotations and any(spans for _, spans in parser.documents)
    if stream.options.annotations and parser.standoff_line and not is_labelled:
        raise stream.make_error(
            parser.standoff_line,
            "this TEI has stand-off annotation in <span> elements, which mbner does not read. "
            'Mark the entities in the text, as in <rs type="PER">.',
        )
    annotator = SpanAnnotator(stream, widen_spans=False)
    for ordinal, (document, spans) in enumerate(parser.documents, 1):
        if not document.id:
            is_only = len(parser.documents) == 1
            document.id = stream.name if is_only else stream.make_default_id(ordinal)
        if is_labelled:
            annotator.annotate_document(document, spans)
        yield document


class _TeiParser(XmlParser):
    """Collects the unlabelled document and the spans of each <TEI> element.

    Notes are moved after the text, so that they interrupt no sentence.
    """

    def __init__(self, stream: InputStream) -> None:
        super().__init__(stream)
        self.documents: list[tuple[Document, list[CharacterSpan]]] = []
        self.standoff_line = 0
        self._entity_depths: list[int] = []
        self._text_depth = self._omitted_depth = 0  # The depth of such an open element, or 0.
        self._is_after_word = self._is_within_word = False
        self._start_document("")

    def handle_start_tag(self, name: str, attributes: dict[str, str]) -> None:
        depth = len(self.element_stack)
        if depth == 1 and name not in (*_DOCUMENT_ELEMENTS, "teiCorpus"):
            raise self.make_root_error(name)
        if name == "span" and ("from" in attributes or "target" in attributes):
            self.standoff_line = self.standoff_line or self.line
        if not self._text_depth:
            if name in _DOCUMENT_ELEMENTS:
                self._start_document(attributes.get("xml:id", ""))
            elif name == "text":
                self._text_depth = depth
        elif self._omitted_depth:
            return
        elif name in _OMITTED_ELEMENTS or (
            name in _OMITTED_CHOICES and self.element_stack[-2] == "choice"
        ):
            self._omitted_depth = depth
        else:
            self._start_text_element(name, attributes)

    def handle_end_tag(self, name: str) -> None:
        depth = len(self.element_stack)
        if self._omitted_depth:
            self._omitted_depth = 0 if depth == self._omitted_depth else self._omitted_depth
        elif depth == self._text_depth:
            self._text_depth = 0
        elif not self._text_depth:
            if name in _DOCUMENT_ELEMENTS:
                self._end_document()
        elif name == "note":
            self._notes.append(self._builders.pop())
            self._pending_space = ""
        elif name in _BLOCK_ELEMENTS:
            self._builders[-1].add_separator(BLOCK)
        elif self._entity_depths[-1:] == [depth]:
            self._entity_depths.pop()
            self._builders[-1].end_span()
        elif name == "w":
            self._is_after_word = True

    def handle_text(self, text: str) -> None:
        if not self._text_depth:
            if "titleStmt" in self.element_stack[-4:]:
                key = self.element_stack[self.element_stack.index("titleStmt") :][1:2]
                if key in (["title"], ["author"]):
                    self._header_texts.setdefault(key[0], []).append(text)
        elif not self._omitted_depth and self.element_stack[-1] != "choice":
            if self._is_within_word:
                text = text.lstrip()
            self._is_after_word, self._is_within_word = False, self._is_within_word and not text
            # A line break that does not end a word may follow, so trailing whitespace is deferred.
            stripped = text.rstrip()
            if stripped:
                self._builders[-1].add_text(self._pending_space + stripped)
            if text:
                self._pending_space = SPACE if stripped != text else ""

    def _start_text_element(self, name: str, attributes: dict[str, str]) -> None:
        builder = self._builders[-1]
        if name == "note":
            builder.add_separator(self._pending_space)
            self._builders.append(SpanTextBuilder())
        elif name in _BLOCK_ELEMENTS:
            builder.add_separator(BLOCK)
        elif name in _BREAK_ELEMENTS:
            self._is_within_word = attributes.get("break") == "no"
            self._pending_space = "" if self._is_within_word else SPACE
        elif name == "s" or (name == "w" and self._is_after_word):
            self._pending_space = SPACE
        elif label := _get_label(name, attributes, builder.open_span_count > 0):
            self._entity_depths.append(len(self.element_stack))
            builder.start_span(label, self.line)

    def _start_document(self, document_id: str) -> None:
        self._document = Document("", document_id, source=self.stream.name, line=self.line)
        self._builders = [SpanTextBuilder()]
        self._notes: list[SpanTextBuilder] = []
        self._header_texts: dict[str, list[str]] = {}
        self._pending_space = ""

    def _end_document(self) -> None:
        texts, spans, offset = [], [], 0
        for builder in self._builders + self._notes:
            if text := builder.build_text():
                if self.stream.options.annotations:
                    spans += [
                        span._replace(start=span.start + offset, end=span.end + offset)
                        for span in builder.build_spans(self.stream, text)
                    ]
                texts.append(text)
                offset += len(text) + len(BLOCK)
        document = self._document
        document.text = BLOCK.join(texts)
        document.metadata = {k: " ".join("".join(v).split()) for k, v in self._header_texts.items()}
        self.documents.append((document, spans))
        self._start_document("")


def _get_label(name: str, attributes: dict[str, str], is_within_entity: bool) -> str | None:
    """Return the label of an element, or None if it is no entity."""
    if name in ("rs", "name") and "type" in attributes:
        return attributes["type"].strip() or DEFAULT_LABEL
    return _LABEL_BY_ELEMENT.get(name) or (
        None if is_within_entity else _LABEL_BY_COMPONENT.get(name)
    )
