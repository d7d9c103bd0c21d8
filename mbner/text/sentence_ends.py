"""The punctuation that ends a sentence: sentencex's decisions, except at titles and initials."""

import re
from collections.abc import Iterable

import numpy as np
import sentencex

from mbner.text.abbreviations import AbbreviationLists, get_abbreviation_lists
from mbner.text.character_classes import (
    ADDRESS,
    APOSTROPHE,
    CONTINUATION,
    DIGIT,
    HYPHENATED_BREAK,
    JOINER,
    UPPER,
)
from mbner.text.characters import to_text
from mbner.utils.arrays import BoolArray, CodePointArray, UInt8Array
from mbner.utils.kernels import kernel

_SPACE, _LOWER_X, _UPPER_X = map(ord, " xX")
_SURROGATE_BLOCK = 0xD800 >> 11
_CONTEXT_DEPENDENT_CLASSES = sum(
    1 << character_class
    for character_class in (JOINER, HYPHENATED_BREAK, APOSTROPHE, ADDRESS, CONTINUATION)
)

# A dot that lacks its space: before a footnote number, or between two sentences as in "USA.Maria".
_UNSPACED_DOT = re.compile(
    r"\.(?:(?<=[^\W\d_]{3}\.)(?P<footnote>\d{1,3}(?:[,–-]\d{1,3}){0,9})(?!\S| [a-z])"
    r"|(?:(?<=[A-Z]{2}\.)|(?<=\d{3}\.))(?=[A-Z][a-z]))"
)
# A single letter after an apostrophe or a hyphen is no initial, unless it is as in "J.-P.".
_FINAL_WORD = re.compile(r"(?<![\w&;])(?:\w{2,6}|(?:(?<![-'’])|(?<=\.-))\w)(?=\.\Z)")
_FINAL_WORD_SEARCH_CHARACTERS = 7
_NEXT_WORD = re.compile(r"\s*(-?\w*)")  # With the hyphen of "Dipl.-Ing.".


def find_sentence_ends(
    text: str,
    code_points: CodePointArray,
    classes: UInt8Array,
    ranges: Iterable[tuple[int, int]],
    language_code: str,
) -> BoolArray:
    """Return whether each offset of `text` directly follows a sentence's final punctuation.

    Each of `ranges` is a separate document within `text`.
    """
    lists = get_abbreviation_lists(language_code)
    is_sentence_end = np.zeros(classes.size, np.bool_)
    masked = _mask_characters(code_points, classes)
    for match in _UNSPACED_DOT.finditer(text):
        end = match.start() + 1
        if match["footnote"]:
            masked[end : match.end()] = _SPACE
        else:
            is_sentence_end[end] = _find_final_word(text, end) not in lists.all_forms
    masked_text, flags, abbreviations = to_text(masked), is_sentence_end.data, lists.all_forms
    for offset, document_end in ranges:
        start, document = 0, text[offset:document_end]
        for sentence in sentencex.segment(language_code, masked_text[offset:document_end]):
            stripped = sentence.rstrip()
            end = start + len(stripped)
            word = stripped.rpartition(" ")[2][:-1]
            is_plain_word = word.isalpha() and len(word) > 1 and word not in abbreviations
            if is_plain_word or (stripped and not _ends_with_abbreviation(document, end, lists)):
                flags[offset + end] = True
            start += len(sentence)
    return is_sentence_end


def _find_final_word(text: str, end: int) -> str:
    """Return the short word before a dot that ends at `end`, or the empty string."""
    match = _FINAL_WORD.search(text, max(end - _FINAL_WORD_SEARCH_CHARACTERS, 0), end)
    return match[0] if match else ""


def _ends_with_abbreviation(text: str, end: int, lists: AbbreviationLists) -> bool:
    """Return whether a title, an initial or an abbreviation ends at `end`, within a sentence."""
    word = _find_final_word(text, end)
    is_initial = len(word) == 1 and (word.isupper() or (word.islower() and text[end - 3] == "."))
    if not is_initial and word not in lists.all_forms:
        return False
    next_word = match[1] if (match := _NEXT_WORD.match(text, end)) else ""
    if not next_word or next_word in lists.sentence_openers:
        return False
    # In mixed-case text, "ING." is an acronym at the end of a sentence, not the title "Ing.".
    return is_initial or word in lists.abbreviations or next_word == next_word.upper()


@kernel
def _mask_characters(code_points: CodePointArray, classes: UInt8Array) -> CodePointArray:
    """Return the text as sentencex should see it, with the same length.

    Spaces replace quotes and brackets, within which it never ends a sentence, as well as line
    breaks, all tags, and surrogates, which it rejects. "x" replaces addresses and hyphenation.
    """
    masked = np.empty(code_points.size, np.uint32)
    for i in range(code_points.size):  # This loop has no branches, so that it is vectorised.
        is_masked = (classes[i] >= APOSTROPHE) | (code_points[i] >> 11 == _SURROGATE_BLOCK)
        masked[i] = _SPACE if is_masked else code_points[i]
    for i in range(code_points.size):
        if (1 << classes[i]) & _CONTEXT_DEPENDENT_CLASSES == 0:
            continue
        if classes[i] == APOSTROPHE:
            if classes[i - 1] <= DIGIT and classes[i + 1] <= UPPER:
                masked[i] = code_points[i]
        elif classes[i] == ADDRESS:
            masked[i] = _UPPER_X
        elif classes[i] != CONTINUATION or masked[i - 1] != _SPACE:
            masked[i] = _LOWER_X
    return masked
