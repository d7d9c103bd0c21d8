"""Assembly of text runs into text whose whitespace marks the document's structure."""

import re

SPACE, LINE, CELL, BLOCK = " ", "\n", "\t", "\n\n"
"""The separators, weakest first. No entity crosses `CELL` or `BLOCK`."""

_STRENGTH_BY_SEPARATOR = {"": 0, SPACE: 1, LINE: 2, CELL: 3, BLOCK: 4}
_FOOTNOTE_MARK = re.compile(r"[\d\W]+")


class TextBuilder:
    """Concatenates text runs. Of consecutive separators, only the strongest is written."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._pending_separator = ""

    def add_text(self, text: str) -> None:
        """Append `text`. Spaces at its ends count as separators."""
        stripped = text.strip(" ")
        if text.startswith(" "):
            self.add_separator(SPACE)
        if stripped.isspace() and self._pending_separator:
            return  # Such as the no-break space that fills an empty cell or paragraph.
        if stripped:
            if self._pieces:
                self._pieces.append(self._pending_separator)
            self._pieces.append(stripped)
            self._pending_separator = SPACE if text.endswith(" ") else ""

    def add_separator(self, separator: str) -> None:
        """Separate the next text from the previous. Two line breaks make a `BLOCK`."""
        pending = self._pending_separator
        if separator == pending == LINE:
            self._pending_separator = BLOCK
        elif _STRENGTH_BY_SEPARATOR[separator] > _STRENGTH_BY_SEPARATOR[pending]:
            self._pending_separator = separator

    def build_text(self) -> str:
        """Return the text, without leading or trailing whitespace."""
        return "".join(self._pieces).strip()


def is_footnote_mark(superscript: str) -> bool:
    """Whether `superscript` is no part of the word before it: "4" or "[2]", but not "th"."""
    return _FOOTNOTE_MARK.fullmatch(superscript) is not None
