"""Word boundaries: the character offsets at which a name can start or end."""

from functools import lru_cache

import regex

_MAX_SHIFT_CHARACTERS = 100  # The furthest that trimming or widening moves an offset.
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"
# Scripts that have no spaces between words, or in which a name may end within a word.
_SCRIPT_WITHOUT_BOUNDARIES = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
    r"\p{Arabic}\p{Hebrew}ー]"
)
_COMBINING_MARK = regex.compile(r"\p{M}")


@lru_cache(1 << 14)
def is_word_internal(character_pair: str) -> bool:
    """Whether no name can start or end between the two characters of `character_pair`."""
    if len(character_pair) < 2 or character_pair[0].isspace():
        return False
    before, after = character_pair[0], character_pair[1]
    if _COMBINING_MARK.match(after):
        return True
    if _SCRIPT_WITHOUT_BOUNDARIES.search(character_pair) or (before.islower() and after.isupper()):
        return False
    are_letters = after.isalpha() and (before.isalpha() or bool(_COMBINING_MARK.match(before)))
    return are_letters or character_pair.isdecimal()


def find_word_boundary(text: str, offset: int, step: int) -> int:
    """Return the first boundary from `offset` in direction `step`, or `offset` if none is near."""
    for boundary in range(offset, offset + step * _MAX_SHIFT_CHARACTERS, step):
        if boundary == 0 or not is_word_internal(text[boundary - 1 : boundary + 1]):
            return boundary
    return offset


def trim_whitespace(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the offsets of `text[start:end]` without its leading and trailing whitespace."""
    head = text[start : min(end, start + _MAX_SHIFT_CHARACTERS)]
    start += len(head) - len(head.lstrip(_WHITESPACE))
    tail = text[max(start, end - _MAX_SHIFT_CHARACTERS) : end]
    end -= len(tail) - len(tail.rstrip(_WHITESPACE))
    return start, end
