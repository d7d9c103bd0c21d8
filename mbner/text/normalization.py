"""Removal of the characters that do not affect a word's spelling."""

import re
from typing import NamedTuple, Self

import numpy as np
import regex

from mbner.text import characters
from mbner.text.hyphenation import SOFT_HYPHEN, find_removable_ranges
from mbner.utils.arrays import BoolArray, CodePointArray, Int64Array, UInt8Array

_FORMAT_CHARACTER = re.compile(f"[{characters.FORMAT_CHARACTERS}]")
# These format characters have a visible effect: a soft hyphen at which a line breaks, and a joiner
# in an emoji sequence or after an Indic virama.
_EFFECTIVE_CHARACTER = regex.compile(
    rf"(?<=[\p{{L}}\p{{M}}]){SOFT_HYPHEN}(?= ?\r?\n[ \t]{{0,40}}\p{{Ll}})"
    rf"|(?<=\p{{Lu}}){SOFT_HYPHEN}(?= ?\r?\n[ \t]{{0,40}}\p{{Lu}}{{2}})"
    r"|(?<=[\p{So}\p{Emoji_Modifier}\ufe0f])\u200d(?=\p{So})"
    r"|(?<=\p{ccc=9})[\u200c\u200d]"
)
_CHARACTERS_WITH_EFFECTS = f"{SOFT_HYPHEN}\u200c\u200d"
_LINE_FEED, _CARRIAGE_RETURN = map(ord, "\n\r")


class VisibleText(NamedTuple):
    """A text without its format characters, which preceded the sorted `removal_offsets` of it."""

    text: str
    removal_offsets: Int64Array

    @classmethod
    def from_text(cls, text: str) -> Self | None:
        """Remove the format characters of `text` that have no effect. Return None if it has none.

        >>> VisibleText.from_text("\\u200eRotter\\u00addam")
        VisibleText(text='Rotterdam', removal_offsets=array([0, 6]))
        """
        if text.isascii() or not _FORMAT_CHARACTER.search(text):
            return None

        def is_effective(match: re.Match[str]) -> bool:
            if match[0] not in _CHARACTERS_WITH_EFFECTS:
                return False
            return _EFFECTIVE_CHARACTER.match(text, match.start()) is not None

        matches = _FORMAT_CHARACTER.finditer(text)
        offsets = np.fromiter((m.start() for m in matches if not is_effective(m)), np.int64)
        visible_text = _FORMAT_CHARACTER.sub(lambda m: m[0] if is_effective(m) else "", text)
        return cls(visible_text, offsets - np.arange(offsets.size))

    def restore_offsets(self, starts: Int64Array, ends: Int64Array) -> None:
        """Convert ranges of `text`, in place, to the shortest ranges of the original text."""
        starts += self.removal_offsets.searchsorted(starts, "right")
        ends += self.removal_offsets.searchsorted(ends, "left")


def find_spelling_characters(
    code_points: CodePointArray, kinds: UInt8Array, bounds: Int64Array
) -> BoolArray | None:
    """Return whether each character is part of its word's spelling, or None if all are.

    Invisible characters are not, nor is hyphenation at a line end. Word i is
    ``code_points[bounds[i]:bounds[i + 1]]``, and `kinds` has each character's kind.
    """
    is_spelling = kinds != characters.INVISIBLE
    line_breaks = np.flatnonzero((code_points == _LINE_FEED) | (code_points == _CARRIAGE_RETURN))
    for word in set((bounds.searchsorted(line_breaks, "right") - 1).tolist()):
        offsets = np.arange(bounds[word], bounds[word + 1])
        precedes_space = np.append(kinds[offsets[1:]] == characters.SPACE, False)
        is_line_end_hyphen = precedes_space & (code_points[offsets] == ord(SOFT_HYPHEN))
        offsets = offsets[is_spelling[offsets] | is_line_end_hyphen]
        for start, end in find_removable_ranges(characters.to_text(code_points[offsets])):
            is_spelling[offsets[start:end]] = False
    return None if is_spelling.all() else is_spelling
