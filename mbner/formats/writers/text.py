"""The `text` output: the original text, with each entity written as [name](LABEL)."""

from collections.abc import Iterable
from typing import TextIO
from zlib import crc32

from mbner.formats.parts import group_parts
from mbner.formats.writers.inline import iter_markup
from mbner.formats.writers.terminal import BOLD, apply_style, should_use_colour
from mbner.text.document import Document
from mbner.utils.escaping import escape_control_characters

_ANSI_COLOUR_BY_LABEL = {"PER": 36, "ORG": 33, "LOC": 32, "MISC": 35}


def write_text(documents: Iterable[Document], output: TextIO) -> None:
    """Write the documents, separated by blank lines. Entities are coloured on a terminal."""
    is_terminal, use_colour = output.isatty(), should_use_colour(output)
    for index, parts in enumerate(group_parts(documents)):
        if index:
            output.write("\n")
        for document in parts:
            text = _format_document(document, is_terminal, use_colour)
            output.write(text)
        if not text.endswith("\n"):
            output.write("\n")


def _format_document(document: Document, is_terminal: bool, use_colour: bool) -> str:
    pieces = []
    for markup, label in iter_markup(document, escape=not is_terminal):
        markup = escape_control_characters(markup, keep_layout=True)
        if use_colour and label is not None:
            markup = apply_style(markup, f"{BOLD};{_get_ansi_colour(label)}", use_colour)
        pieces.append(markup)
    return "".join(pieces)


def _get_ansi_colour(label: str) -> int:
    """Return the predefined colour code of `label`, or else a code from 31 to 36 by its hash."""
    return _ANSI_COLOUR_BY_LABEL.get(label) or 31 + crc32(ascii(label).encode()) % 6
