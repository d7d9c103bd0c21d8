"""Reuters Corpus Volumes 1 and 2: one XML file for each story."""

from collections.abc import Iterator

from mbner.formats.readers.xml_parser import XmlParser
from mbner.formats.stream import InputStream
from mbner.text.document import Document

# <title> is omitted: it repeats the headline after a country name.
_TEXT_ELEMENTS = ("headline", "dateline", "text")


def read_rcv1(stream: InputStream) -> Iterator[Document]:
    """Yield the story: its headline, dateline and paragraphs, separated by blank lines."""
    parser = _NewsItemParser(stream)
    parser.parse_stream()
    paragraphs = ("".join(pieces).strip() for pieces in parser.paragraphs)
    text = "\n\n".join(filter(None, paragraphs))
    yield Document(text, parser.item_id, source=stream.name, metadata=parser.metadata)


class _NewsItemParser(XmlParser):
    """Collects the id, the date and the paragraphs of a <newsitem>."""

    def __init__(self, stream: InputStream) -> None:
        super().__init__(stream)
        self.item_id = stream.name
        self.metadata: dict[str, str] = {}
        self.paragraphs: list[list[str]] = []

    def handle_start_tag(self, name: str, attributes: dict[str, str]) -> None:
        if len(self.element_stack) == 1:
            if name != "newsitem":
                raise self.make_root_error(name)
            self.item_id = attributes.get("itemid", self.item_id)
            if "date" in attributes:
                self.metadata["date"] = attributes["date"]
        if name in (*_TEXT_ELEMENTS, "p") and (not self.paragraphs or self.paragraphs[-1]):
            self.paragraphs.append([])

    def handle_end_tag(self, name: str) -> None:
        """Do nothing: the next start tag ends a paragraph."""

    def handle_text(self, text: str) -> None:
        if len(self.element_stack) > 1 and self.element_stack[1] in _TEXT_ELEMENTS:
            self.paragraphs[-1].append(text)
