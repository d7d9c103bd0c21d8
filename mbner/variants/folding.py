"""Normalisation of a name's spelling, for display, comparison and search."""

import re
import unicodedata

from mbner.text.characters import FORMAT_CHARACTERS
from mbner.text.hyphenation import find_removable_ranges

_FORMAT_CHARACTER = re.compile(f"[{FORMAT_CHARACTERS}]")
# Accents, and Hebrew and Arabic vowel points. The marks of other scripts are part of the spelling.
_DIACRITIC = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0655\u0670]")
_REPLACEMENTS = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", **dict(zip("øłđðħıς", "olddhiσ", strict=True))}
    | dict.fromkeys("‘’ʼ`", "'")
    | dict.fromkeys("‐‑–—−", "-")
)
_SEARCH_REPLACEMENTS = str.maketrans({".": None, "'": None, ",": " ", "-": " ", "\0": " "})


def clean_spelling(text: str) -> str:
    r"""Return `text` on one line, with single spaces, and without line-end hyphenation.

    >>> clean_spelling("Bundes-\nbank  AG")
    'Bundesbank AG'
    """
    if "\n" in text or "\r" in text:
        for start, end in reversed(list(find_removable_ranges(text))):
            text = text[:start] + text[end:]
    if not text.isascii():
        text = unicodedata.normalize("NFC", _FORMAT_CHARACTER.sub("", text)) or text
    return " ".join(text.split())


def fold_text(text: str) -> str:
    """Return `text` in lower case, without accents, and with ASCII apostrophes and dashes.

    >>> fold_text("Łódź–Straße")
    'lodz-strasse'
    """
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    unaccented = _DIACRITIC.sub("", _FORMAT_CHARACTER.sub("", decomposed))
    return unicodedata.normalize("NFC", unaccented).translate(_REPLACEMENTS)


def fold_for_search(text: str) -> str:
    """Return the form in which a query and a name are compared.

    >>> fold_for_search("O'Brien-Müller,  S.A.")
    'obrien muller sa'
    """
    return " ".join(fold_text(text).translate(_SEARCH_REPLACEMENTS).split())
