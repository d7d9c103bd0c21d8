"""URLs, e-mail addresses and markup tags in plain text."""

import re
from collections.abc import Iterator
from functools import cache

import regex

TAG_PATTERN = re.compile(
    r"</?(?P<name>[A-Za-z][\w:-]{0,30})(?:\s+[\w:-]{1,30}=[^<>]{0,500})?\s?/?>"
)

_TAG_EVIDENCE = re.compile(r"<(?:[/a-z]|[A-Z][\w:-]{0,30}+(?!>))")  # Any but a ticker.
_TAGS_AND_SPACES = r"(?:\s|<[^<>]{1,500}>){0,8}"
_BETWEEN_CAPITALISED_WORDS = rf"(?<=\p{{Lu}}\w{{0,40}}{_TAGS_AND_SPACES}){_TAGS_AND_SPACES}\p{{Lu}}"

_INLINE_TAG_LIST = "a abbr b cite code em font i mark q s small span strong sub sup u"
_INLINE_TAG_NAMES = frozenset(_INLINE_TAG_LIST.split())

# Each pattern starts with a literal, which is fast to find. `head` is the part before it.
_URL_CHARACTER = r"[\w!#$%&*+,./:;=?@~-]"
_URL_PATH = rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}{{1,100}}\)){{0,2000}}(?<=[\w/)=])"
_LETTER = (
    r"[\w--\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"  # Those scripts put no space after a URL.
)
_ADDRESS_PATTERNS = (
    ("://", rf"://(?<=(?P<head>[A-Za-z]{{2,16}})://){_URL_PATH}"),
    ("www.", rf"www\.(?<!\w....)(?P<head>)(?=\w){_URL_PATH}"),
    (
        "/",
        r"/(?<=(?<![\w./@-])(?P<head>[a-z0-9][a-z0-9.-]{0,100}\.[a-z]{2,6})/)" + _URL_PATH,
    ),
    (
        "@",
        r"@(?<=(?P<head>(?:mailto:)?\w(?:[\w%+-]|['.](?!['.])){0,63})@)"
        r"[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}",
    ),
)


@cache
def _compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Compile an address `pattern` on first use: most short texts need none, and it is slow."""
    return regex.compile(pattern.replace(r"\w", _LETTER), regex.VERSION1)


def is_inline_tag(tag: re.Match[str]) -> bool:
    """Return whether a match of `TAG_PATTERN` formats text within a line, as "<b>" does."""
    return tag["name"].lower() in _INLINE_TAG_NAMES


def separates_capitalised_words(tag: re.Match[str]) -> bool:
    """Return whether `tag` stands between two capitalised words, ignoring other tags."""
    return regex.match(_BETWEEN_CAPITALISED_WORDS, tag.string, pos=tag.start()) is not None


def find_tags(text: str) -> list[re.Match[str]]:
    """Return the markup tags. A bare capitalised name, such as "<IBM>", needs its end tag."""
    if not _TAG_EVIDENCE.search(text):
        return []
    tags = list(TAG_PATTERN.finditer(text))
    closed_names = {tag["name"] for tag in tags if tag[0][1] == "/"}
    return [
        tag
        for tag in tags
        if tag[0] != f"<{tag['name']}>" or tag["name"].islower() or tag["name"] in closed_names
    ]


def find_addresses(text: str) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the URLs and e-mail addresses, which may overlap.

    >>> text = "See example.org/Orrin_(port), or ilse+news@example.org."
    >>> [text[start:end] for start, end in find_addresses(text)]
    ['example.org/Orrin_(port)', 'ilse+news@example.org']
    """
    for trigger, pattern in _ADDRESS_PATTERNS:
        if trigger in text:
            for match in _compile_pattern(pattern).finditer(text):
                yield min(match.start("head"), match.start()), match.end()
