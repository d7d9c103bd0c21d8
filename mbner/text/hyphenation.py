"""Words that are hyphenated at a line end: where they occur, and how they are spelled."""

import re
from collections.abc import Iterator

SOFT_HYPHEN = "\u00ad"

_HYPHENS = f"-‐‑¬⸗{SOFT_HYPHEN}"  # OCR writes "¬", and Fraktur has "⸗".
_LINE_GAP = r"[ ]{0,3}(?P<line_break>\r{0,2}\n|\r)[ \t]{0,40}"
# One pattern per hyphen, because `re` finds a literal prefix ten times as fast as a set.
_PATTERN_BY_HYPHEN = {
    hyphen: re.compile(rf"{hyphen}(?<=\S.){_LINE_GAP}(?=(?P<rest>\w{{1,8}}))")
    for hyphen in _HYPHENS
}
_HYPHENATION = re.compile(f"[{_HYPHENS}]{_LINE_GAP}")

# After a suspended hyphen, as in "Ein- und Ausfuhr", these are words of their own.
_CONJUNCTIONS = {
    "en": frozenset({"and", "or"}),
    "de": frozenset({"und", "oder", "bzw", "sowie", "als", "bis", "wie"}),
    "nl": frozenset({"en", "of"}),
}

# Parts of compounds that keep their hyphen. Each is rare as a syllable of a longer word.
_FIRST_ELEMENTS = frozenset({"non", "self", "vice", "well"})
_SECOND_ELEMENT_LIST = """
appointed backed based born built controlled designed dominated funded held known language led
linked listed made owned registered related ruled run speaking sponsored style
"""
_SECOND_ELEMENTS = frozenset(_SECOND_ELEMENT_LIST.split())
_MIN_FIRST_ELEMENT_CHARACTERS = 4  # "Os-born" and "cal-led" are no compounds.


def find_hyphenations(text: str, language_code: str) -> Iterator[re.Match[str]]:
    """Yield each hyphen at which a word continues on the next line, with the space after it."""
    conjunctions = _CONJUNCTIONS.get(language_code, ())
    for hyphen, pattern in _PATTERN_BY_HYPHEN.items():
        if hyphen not in text:
            continue
        for match in pattern.finditer(text):
            is_list_number = match["rest"].isdigit() and text.startswith(
                (". ", ") "), match.end("rest")
            )
            if hyphen == SOFT_HYPHEN or not (match["rest"] in conjunctions or is_list_number):
                yield match


def find_removable_ranges(word: str) -> Iterator[tuple[int, int]]:
    """Yield the ranges of `word` that exist only because it is hyphenated at a line end."""
    for match in _HYPHENATION.finditer(word):
        start, end = match.span()
        # Bounded slices keep the time linear in a given token of any length.
        head = _HYPHENATION.split(word[max(start - 60, 0) : start])[-1]
        tail = _HYPHENATION.split(word[end : end + 60])[0]
        keeps_hyphen = word[start] != SOFT_HYPHEN and _is_compound(head, tail)
        yield start + keeps_hyphen, end


def remove_hyphenation(word: str) -> str:
    """Return `word` as it is spelled on one line."""
    for start, end in reversed(list(find_removable_ranges(word))):
        word = word[:start] + word[end:]
    return word


def _is_compound(head: str, tail: str) -> bool:
    """Return whether the hyphen between `head` and `tail` is part of the word's spelling."""
    last, first = head[-1:], tail[:1]
    if last in ".0123456789" or first.isdigit() or len(head) == 1:  # "U.S.-built", "F-16"
        return True
    if last.isupper() != first.isupper():  # "Anglo-Dutch" and "EU-wide", but "Mc-Donald".
        return head not in ("Mc", "Mac")
    # A hyphen next to a word that is at most this long is no syllable break: "state-of-the-art".
    has_short_neighbour = "-" in head[-4:] or "-" in tail[:4]
    if has_short_neighbour and (head + tail).islower():
        return True
    return head in _FIRST_ELEMENTS or (
        len(head) >= _MIN_FIRST_ELEMENT_CHARACTERS and tail.lower() in _SECOND_ELEMENTS
    )
