"""The `inline` output: [name](LABEL) in running text, with a line "=== id" before each document."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from mbner.formats.parts import group_parts
from mbner.text.document import Document
from mbner.utils.escaping import escape_control_characters

# Outside an entity, only the characters that a reader would take for markup are escaped.
_TEXT_MARKUP = re.compile(
    r"\\(?=[\[\]\\=()]|\Z)|\](?= ?\()|\[(?=[^\[\]()]*+(?:\] ?\(|\([A-Z][A-Z_-]))"
    r"|(?<![^\n\r])=(?===)"
)
_NAME_MARKUP = re.compile(r"[\[\]\\]|(?<=[\n\r])=(?===)")
_LABEL_MARKUP = re.compile(r"[\[\]\\()]|^\W|:(?=//)")


def write_inline(documents: Iterable[Document], output: TextIO) -> None:
    """Write each document under its id, in the form that the `inline` reader reads."""
    is_terminal = output.isatty()
    for parts in group_parts(documents):
        for index, document in enumerate(parts):
            if index == 0:
                output.write(f"=== {escape_control_characters(document.id)}\n\n")
            text = "".join(piece for piece, _ in iter_markup(document))
            output.write(escape_control_characters(text, keep_layout=True) if is_terminal else text)
        output.write("\n\n")


def iter_markup(document: Document, escape: bool = True) -> Iterator[tuple[str, str | None]]:
    """Yield the marked-up text in pieces, each with its entity's label or with None."""

    def escape_markup(pattern: re.Pattern[str], text: str) -> str:
        return pattern.sub(r"\\\g<0>", text) if escape else text

    text, position = document.text, 0
    for entity in document.entities:
        yield escape_markup(_TEXT_MARKUP, text[position : entity.start]), None
        name = escape_markup(_NAME_MARKUP, text[entity.start : entity.end])
        yield f"[{name}]({escape_markup(_LABEL_MARKUP, entity.label)})", entity.label
        position = entity.end
    yield escape_markup(_TEXT_MARKUP, text[position:]), None
