"""Unicode character properties as arrays, for use in kernels."""

import sys
import unicodedata
from collections.abc import Callable

import numpy as np

from mbner.utils.arrays import CodePointArray, UInt8Array

# Character kinds. CASELESS is a letter of a script without capitals, and MARK a combining mark.
# The kinds below SPACE are word characters. `Words` contains no INVISIBLE character.
LOWER, UPPER, CASELESS, MARK, DIGIT, SPACE, OTHER, INVISIBLE = range(1, 9)

FORMAT_CHARACTERS = (
    "\u00ad\u061c\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\ufeff\ufffe"
    + "".join(map(chr, range(0x2060, 0x2070)))
)
"""Soft hyphens, zero-width spaces, joiners and directional marks. PDFium writes U+FFFE."""

_INVISIBLE_MARK_RANGES = ((0x34F, 0x34F), (0xFE00, 0xFE0F), (0xE0000, 0xE0FFF))

_KIND_BY_CATEGORY = {"Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "Lo": CASELESS, "Lm": CASELESS}
_KIND_BY_CATEGORY |= {"Mn": MARK, "Mc": MARK, "Me": MARK, "Nd": DIGIT}
_FOLDING_REPLACEMENTS = dict(zip("‘’‚ʼ“”„«»‐‑–—−ς", '\'\'\'\'"""""-----σ', strict=True))


class CharacterTable:
    """A non-zero integer property of each character, computed when the character first occurs.

    Computing it for all of Unicode would add a second to every start-up.
    """

    def __init__(self, compute_value: Callable[[str], int], dtype: type[np.integer]) -> None:
        self._compute_value = compute_value
        self._values = np.zeros(sys.maxunicode + 1, dtype)

    def get_values(self, code_points: CodePointArray) -> np.ndarray:
        """Return a new array with the property of each code point."""
        values = self._values.take(code_points)
        if np.count_nonzero(values) == values.size:
            return values
        for code_point in np.flatnonzero(np.bincount(code_points[values == 0])).tolist():
            self._values[code_point] = self._compute_value(chr(code_point))
        return self._values.take(code_points)


def to_code_points(text: str) -> CodePointArray:
    """Return the code points of `text`, as a read-only array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def to_text(code_points: CodePointArray) -> str:
    """Return the string that consists of `code_points`, preserving lone surrogates."""
    return code_points.tobytes().decode("utf-32-le", "surrogatepass")


def classify_character(character: str) -> int:
    """Return the kind of `character`. Variation selectors and emoji tags are INVISIBLE too."""
    if character.isspace():
        return SPACE
    if character in FORMAT_CHARACTERS or any(
        first <= ord(character) <= last for first, last in _INVISIBLE_MARK_RANGES
    ):
        return INVISIBLE
    if character == "ʼ":  # Unicode makes this apostrophe a letter.
        return OTHER
    return _KIND_BY_CATEGORY.get(unicodedata.category(character), OTHER)


def _fold_character(character: str) -> int:
    lower_case = character.lower()[0]
    return ord(_FOLDING_REPLACEMENTS.get(lower_case, lower_case))


_KINDS = CharacterTable(classify_character, np.uint8)
_FOLDED_FORMS = CharacterTable(_fold_character, np.uint32)


def describe_characters(code_points: CodePointArray) -> tuple[UInt8Array, CodePointArray]:
    """Return each character's kind and folded form: lower case, with ASCII quotes and dashes."""
    return _KINDS.get_values(code_points), _FOLDED_FORMS.get_values(code_points)
