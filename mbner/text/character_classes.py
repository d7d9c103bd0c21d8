"""The tokeniser's character classes, in which each stage records its decisions for the next."""

import unicodedata

import numpy as np

from mbner.text import characters

# Word characters, up to HYPHENATED_BREAK. In a word that is hyphenated at a line end, the hyphen
# and the spaces are JOINERs, and the line break is a HYPHENATED_BREAK.
LOWER, UPPER, CASELESS, DIGIT, MARK, JOINER, HYPHENATED_BREAK = range(1, 8)

# A letter of a script without spaces, and punctuation. A CONNECTOR can join two words, and a
# NUMBER_SEPARATOR two numbers.
UNSPACED, SYMBOL, DOT, HYPHEN, CONNECTOR, NUMBER_SEPARATOR = range(8, 14)
APOSTROPHE, QUOTE, OPENING_BRACKET, CLOSING_BRACKET = range(14, 18)

# A DIVIDER separates table cells or list items. An address or a markup tag is one token: its first
# character is an ADDRESS, an INLINE_TAG or a DIVIDER, and the others are CONTINUATIONs.
# The characters of a tag that belongs to no token are SKIPPED.
DIVIDER, INLINE_TAG, ADDRESS, CONTINUATION, SKIPPED = range(18, 23)

# White space, from SPACE. A BOUNDARY or a PARAGRAPH_BREAK ends the sentence.
SPACE, TAB, LINE_BREAK, BOUNDARY, PARAGRAPH_BREAK = range(23, 28)

_CHARACTERS_BY_CLASS = {
    DOT: ".",
    HYPHEN: "-‐‑−\u00ad",
    CONNECTOR: "&@_",
    NUMBER_SEPARATOR: ",:/",
    APOSTROPHE: "'‘’‚´＇",
    QUOTE: '"“”„«»‹›',
    OPENING_BRACKET: "([{`「『（",
    CLOSING_BRACKET: ")]}」』）",
    DIVIDER: "|│┃║｜•◦‣⁃▪\uf0a7\uf0b7",  # The last two are Word's bullets in the Symbol font.
    CASELESS: "ʼ",
    # Letters that extend the preceding grapheme cluster, and emoji skin tones.
    MARK: "\u0e33\u0eb3\uff9e\uff9f\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff",
    TAB: "\t",
    LINE_BREAK: "\n\r\v\u2028",
    PARAGRAPH_BREAK: "\f\u2029",
}
_CLASS_BY_CHARACTER = {
    character: character_class
    for character_class, members in _CHARACTERS_BY_CLASS.items()
    for character in members
}
_CLASS_BY_KIND = {
    characters.LOWER: LOWER,
    characters.UPPER: UPPER,
    characters.CASELESS: CASELESS,
    characters.DIGIT: DIGIT,
    characters.MARK: MARK,
    characters.INVISIBLE: MARK,
    characters.SPACE: SPACE,
    characters.OTHER: SYMBOL,
}
# Thai and Lao, Burmese, Khmer, and four ranges of Chinese and Japanese.
_UNSPACED_RANGES = (
    range(0xE00, 0xF00),
    range(0x1000, 0x10A0),
    range(0x1780, 0x1800),
    range(0x2E80, 0xA000),
    range(0xF900, 0xFB00),
    range(0xFF66, 0xFFA0),
    range(0x20000, 0x40000),
)


def _classify_character(character: str) -> int:
    if character in _CLASS_BY_CHARACTER:
        return _CLASS_BY_CHARACTER[character]
    if unicodedata.category(character) == "Cc":
        return SPACE
    character_class = _CLASS_BY_KIND[characters.classify_character(character)]
    if character_class == CASELESS and any(ord(character) in span for span in _UNSPACED_RANGES):
        return UNSPACED
    return character_class


CHARACTER_CLASSES = characters.CharacterTable(_classify_character, np.uint8)
