"""Event-based parsing of XML, with limits on size and depth, and no entity expansion."""

from abc import ABC, abstractmethod
from xml.parsers import expat

from mbner import limits
from mbner.errors import InputError
from mbner.formats.notices import quote_value
from mbner.formats.stream import InputStream


class XmlParser(ABC):
    """The base class of a format's parser. It rejects all but the predefined XML entities.

    Attributes
    ----------
    element_stack : list of str
        The names of the open elements, without namespace prefixes. It includes the element that
        is being started or ended.
    """

    def __init__(self, stream: InputStream) -> None:
        self.stream = stream
        self.element_stack: list[str] = []
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start_element
        self._expat.EndElementHandler = self._end_element
        self._expat.CharacterDataHandler = self.handle_text
        self._expat.EntityDeclHandler = self._reject_entity
        self._expat.SkippedEntityHandler = self._reject_entity
        self._expat.AttlistDeclHandler = self._reject_entity

    @property
    def line(self) -> int:
        """The line number of the current event."""
        return self._expat.CurrentLineNumber

    def parse_stream(self) -> None:
        """Parse the whole stream, in the `encoding` option or else the declared encoding."""
        stream = self.stream
        content = stream.read_text("file") if stream.options.encoding else stream.read_bytes()
        try:
            self._expat.Parse(content, True)
        except expat.ExpatError as error:
            message = f"this is not well-formed XML ({expat.ErrorString(error.code)})."
            raise stream.make_error(error.lineno, message) from None
        except InputError:
            raise
        except (LookupError, ValueError):
            message = "this XML declares an unsupported encoding. Specify one with `encoding`."
            raise stream.make_error(1, message) from None

    def make_root_error(self, name: str) -> InputError:
        """Return the error for an unsupported root element."""
        return self.stream.make_error(
            self.line,
            f"the root element is {quote_value(name)}. The XML that mbner reads is TEI, ENAMEX "
            "markup and RCV1's newsitem. Save the text as plain text or JSON Lines.",
        )

    @abstractmethod
    def handle_start_tag(self, name: str, attributes: dict[str, str]) -> None:
        """Process a start tag."""

    @abstractmethod
    def handle_end_tag(self, name: str) -> None:
        """Process an end tag."""

    @abstractmethod
    def handle_text(self, text: str) -> None:
        """Process character data."""

    def _start_element(self, name: str, attributes: dict[str, str]) -> None:
        self.element_stack.append(name := name.rpartition(":")[2])
        if len(self.element_stack) > limits.MAX_NESTING_DEPTH:
            message = f"elements are nested more than {limits.MAX_NESTING_DEPTH} deep, the limit."
            raise self.stream.make_error(self.line, message)
        self.handle_start_tag(name, attributes)

    def _end_element(self, _: str) -> None:
        self.handle_end_tag(self.element_stack[-1])
        self.element_stack.pop()

    def _reject_entity(self, name: str, *_: object) -> None:
        raise self.stream.make_error(
            self.line,
            f"this XML declares or uses the entity or attribute default {quote_value(name)}, but "
            "mbner expands only the five predefined entities. Replace it with its text.",
        )
