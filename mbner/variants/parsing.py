"""Parsing of a name into the words that identify it, without titles and legal forms."""

import re
from functools import lru_cache
from typing import NamedTuple

import regex

from mbner.variants import word_lists
from mbner.variants.folding import fold_text

PERSON, ORGANISATION, LOCATION, OTHER = "person", "organisation", "location", "other"

FEMININE_PREFIX = "mrs "
"""The start of the key of a woman whom only her title tells from a man of the same name."""

MAX_NAME_WORDS = 12
"""A longer name merges only with its own spellings. This bounds the cost of a comparison."""

_ASCII_WORD = re.compile(r"(?:[a-z0-9]|(?<=\d)\.(?=\d))+[+#]*|&")
_WORD = regex.compile(r"(?:[\p{L}\p{M}\p{N}\p{So}]|(?<=\d)\.(?=\d))+[+#]*|&")
_POSSESSIVE_OR_PREFIX_APOSTROPHE = re.compile(r"(?<=[\w.])(?:'s\b| 's$)|(?<=\bo)'")
_SPELLED_OUT_LETTERS = re.compile(r"(?<![\w.])(?:[^\W\d_][./]){1,8}[^\W\d_]\b\.?")
_CJK_LEGAL_FORM = re.compile("^(?:{0})|(?:{0})$".format("|".join(word_lists.CJK_LEGAL_FORMS)))
_CJK_HONORIFIC = re.compile(f"(?<=..)(?:{'|'.join(word_lists.CJK_HONORIFICS)})$")


class ParsedName(NamedTuple):
    """The parts of a name.

    Attributes
    ----------
    key : str
        Equal for names that differ only in case, accents, spacing, punctuation, titles and legal
        forms.
    words : tuple of str
        The folded words that identify the name.
    kind : str
        `PERSON`, `ORGANISATION`, `LOCATION` or `OTHER`.
    is_acronym : bool
        Whether it is one word that is written mostly in capitals.
    has_legal_form : bool
        Whether it has a word such as "Inc", which shows that it is not abbreviated.
    gender : str
        "m" or "f" if a title or the given name shows it, and otherwise "".
    generation : str
        "jr", "sr", a Roman numeral or "".
    """

    key: str
    words: tuple[str, ...]
    kind: str
    is_acronym: bool = False
    has_legal_form: bool = False
    gender: str = ""
    generation: str = ""


@lru_cache(maxsize=1024)
def get_label_kind(label: str) -> str:
    """Return the kind of name that `label` stands for. "pers.ind" and "person-actor" are people."""
    for word in _split_words(fold_text(label)):
        if word in word_lists.PERSON_LABELS:
            return PERSON
        if word in word_lists.ORGANISATION_LABELS:
            return ORGANISATION
        if word in word_lists.LOCATION_LABELS:
            return LOCATION
    return OTHER


@lru_cache(maxsize=1 << 17)
def parse_name(text: str, kind: str) -> ParsedName:
    """Parse `text`, a result of `clean_spelling`, as a name of `kind`.

    >>> parse_name("Dr. Paul A. Volcker", PERSON).words
    ('paul', 'a', 'volcker')
    >>> parse_name("The Procter & Gamble Co.", ORGANISATION).key
    'procterandgamble'
    """
    folded = fold_text(text)
    if "'" in folded:
        folded = _POSSESSIVE_OR_PREFIX_APOSTROPHE.sub("", folded)
    name = _parse_person(text, folded) if kind == PERSON else _parse_other(text, folded, kind)
    if not name.words:
        return ParsedName(folded, (), kind)
    return name if len(name.words) <= MAX_NAME_WORDS else name._replace(words=())


def get_title_gender(word: str) -> str:
    """Return "m" or "f" if the folded `word` is a title such as "mr" or "frau", or else ""."""
    if word in word_lists.MASCULINE_TITLES:
        return "m"
    return "f" if word in word_lists.FEMININE_TITLES else ""


def is_substantial(word: str) -> bool:
    """Whether the folded `word` can identify a name: it is no initial, particle or legal form."""
    return (
        len(word) > 1
        and word not in word_lists.MINOR_WORDS
        and word not in word_lists.LEGAL_FORMS
        and word not in word_lists.PARTICLES
    )


def _split_words(folded: str) -> list[str]:
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def _parse_person(text: str, folded: str) -> ParsedName:
    if not folded.isascii():
        folded = _CJK_HONORIFIC.sub("", folded)
    family_name, comma, given_names = folded.partition(",")
    words, trailing_words = _split_words(family_name), _split_words(given_names.replace(".", " "))
    if comma and not _is_name_suffix("".join(trailing_words)):
        words = trailing_words + words  # "Volcker, Paul"
    elif comma:
        words.append("".join(trailing_words))
    generation = gender = ""
    while len(words) > 1 and _is_name_suffix(words[-1]):
        generation = word_lists.GENERATIONS.get(words.pop(), generation)
    while len(words) > 1 and words[0] in word_lists.TITLES:
        gender = get_title_gender(words.pop(0)) or gender
    # "Mrs John Smith" is not John Smith, and a title alone tells "Mrs Smith" from "Mr Smith".
    name_gender = word_lists.GENDER_BY_GIVEN_NAME.get(words[0], "") if len(words) > 1 else ""
    is_marked = gender == "f" and (name_gender == "m" or len(words) == 1)
    key = FEMININE_PREFIX * is_marked + "".join(words) + generation
    is_acronym = len(words) == 1 and _is_capitalised(text)
    return ParsedName(
        key, tuple(words), PERSON, is_acronym, False, gender or name_gender, generation
    )


def _is_name_suffix(word: str) -> bool:
    return word in word_lists.GENERATIONS or word in word_lists.TRAILING_TITLES


def _parse_other(text: str, folded: str, kind: str) -> ParsedName:
    if "." in folded or "/" in folded:
        folded = _SPELLED_OUT_LETTERS.sub(lambda m: re.sub("[./]", "", m[0]) + " ", folded)
    words = [
        "and" if word == "&" else word_lists.ABBREVIATIONS.get(word, word)
        for word in _split_words(folded)
    ]
    # A capitalised article of another language is often part of the name, as in "La Paz".
    if len(words) > 1 and (
        words[0] == "the" or (words[0] in word_lists.ARTICLES and text[0].islower())
    ):
        del words[0]
    if (
        "of" in words[1:-1]
        and words[(index := words.index("of")) - 1] in word_lists.INVERTIBLE_HEADS
    ):
        words = [*words[: index - 1], *words[index + 1 :], words[index - 1]]
    stripped_words = _strip_legal_forms(words) if kind == ORGANISATION else words
    has_legal_form = stripped_words != words
    is_acronym = len(stripped_words) == 1 and _is_capitalised(text.split()[0])
    return ParsedName(
        "".join(stripped_words), tuple(stripped_words), kind, is_acronym, has_legal_form
    )


def _strip_legal_forms(words: list[str]) -> list[str]:
    start, end = 0, len(words)
    while end > 1 and words[end - 1] in word_lists.LEGAL_FORMS:
        end -= 1
        if end > 1 and words[end - 1] in word_lists.CONJUNCTIONS | {"de"}:  # "& Co", "SA de CV"
            end -= 1
    if end > 1 and words[0] in word_lists.LEADING_LEGAL_FORMS:
        start = 1
    stripped_words = words[start:end]
    if len(stripped_words) == 1 and not words[start].isascii():
        return [_CJK_LEGAL_FORM.sub("", words[start]) or words[start]]
    return stripped_words


def _is_capitalised(word: str) -> bool:
    capital_count = sum(map(str.isupper, word))
    return capital_count > 1 and capital_count > sum(map(str.islower, word))
