"""The result and error types of the extractors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mbner.errors import InputError

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""The start of an OLE compound file: .doc, .xls, .msg, or an encrypted .docx."""


class ExtractedText(NamedTuple):
    """The text of a file, an e-mail message or a PDF page.

    Attributes
    ----------
    text : str
        Blank lines separate its blocks, and tabs its table cells.
    metadata : mapping of str to JSON value
    notices : sequence of (str, str)
        The kind and the message of each repair or omission.
    """

    text: str
    metadata: Mapping[str, Any]
    notices: Sequence[tuple[str, str]] = ()


Extractor = Callable[[bytes, str | None], Iterator[ExtractedText]]
"""A function of a file's content and of the `encoding` option."""


class ExtractionError(InputError):
    """A document has no text that can be extracted. An extractor's message has no location."""


def clean_metadata(**fields: Any) -> dict[str, Any]:
    """Return the non-empty `fields`, with the whitespace in strings normalised."""
    normalized = {
        key: " ".join(value.split()) if isinstance(value, str) else value
        for key, value in fields.items()
    }
    return {key: value for key, value in normalized.items() if value}
