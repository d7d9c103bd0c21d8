"""Tokenisation of a chunk, and layout analysis to find the tokens whose case is reliable.

A *segment* is a sentence, a headline or a table cell.
"""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from mbner.data.batch import Batch
from mbner.data.title_case import WordCaseClasses, count_range_cases
from mbner.mining.chunking import RawText
from mbner.text import characters, markup, words
from mbner.text.document import Document
from mbner.text.tokenizer import tokenize_texts
from mbner.utils.arrays import BoolArray, Int64Array, UInt8Array, compute_bounds, get_segment_ids

_HTML_ENTITY = re.compile(r"&#?\w{1,10};")
_MIN_COLUMN_GAP_CHARACTERS = 3
_CLAUSE_PUNCTUATION = ",;()&/"  # Does not force a capital on the next word.


@dataclass(frozen=True, eq=False)
class TokenizedChunk:
    """The tokens of a chunk. Token i is ``text[starts[i]:ends[i]]``.

    Attributes
    ----------
    is_segment_start : ndarray of bool
        The token is the first of a sentence, a headline or a table cell.
    is_prose : ndarray of bool
        The token is not in a headline, sign-off or table, so a capital may indicate a name.
    is_case_forced : ndarray of bool
        The token is the first word of a sentence, or follows a colon or an opening quote.
    is_case_free : ndarray of bool
        The token is in prose, and follows a word or a number.
    """

    text: str
    starts: Int64Array
    ends: Int64Array
    batch: Batch
    is_segment_start: BoolArray
    is_prose: BoolArray
    is_case_forced: BoolArray
    is_case_free: BoolArray

    @classmethod
    def from_texts(cls, texts: list[RawText], language: str, minor_words: Collection[str]) -> Self:
        """Tokenise `texts` without their markup. Headlines may have `minor_words` in lower case."""
        documents = _tokenize_raw_texts(texts, language)
        batch = Batch.from_documents(documents)
        text = "".join([document.text for document in documents])
        document_offsets = compute_bounds([len(document.text) for document in documents])[:-1]
        offsets = document_offsets.repeat(np.diff(batch.document_bounds))
        starts = np.concatenate([document.segments.starts for document in documents]) + offsets
        ends = np.concatenate([document.segments.ends for document in documents]) + offsets

        first_kinds = batch.words.first_kinds[batch.word_ids]
        classes = _classify_words(batch.words, minor_words)
        is_line_start, is_cell_start = _find_line_and_cell_starts(text, starts, ends)
        is_segment_start = batch.tokens_before == 0
        line_bounds = _to_bounds(is_segment_start | is_line_start)
        is_heading = _find_heading_lines(batch, classes, first_kinds, line_bounds)
        is_segment_start[line_bounds[:-1][is_heading | np.roll(is_heading, 1)]] = True
        is_segment_start |= is_cell_start
        is_prose = _find_prose(batch, classes, first_kinds, _to_bounds(is_segment_start))
        is_prose &= ~is_heading[get_segment_ids(line_bounds)]

        is_forced, is_free = _classify_positions(batch, first_kinds, is_segment_start)
        is_free &= is_prose
        return cls(text, starts, ends, batch, is_segment_start, is_prose, is_forced, is_free)


def _tokenize_raw_texts(texts: list[RawText], language: str) -> list[Document]:
    """Strip HTML markup from `texts` and tokenise them, except those that are tokenised."""
    documents = [Document(text, segmentation=segmentation) for text, segmentation in texts]
    plain_documents = [document for document in documents if document.segmentation is None]
    plain_texts = [_strip_markup(document.text) for document in plain_documents]
    segmentations = tokenize_texts(plain_texts, language)
    for document, text, segmentation in zip(
        plain_documents, plain_texts, segmentations, strict=True
    ):
        document.text, document.segmentation = text, segmentation
    return documents


def _strip_markup(text: str) -> str:
    text = _HTML_ENTITY.sub(lambda match: html.unescape(match[0]), text)
    return markup.TAG_PATTERN.sub(_get_tag_replacement, text)


def _get_tag_replacement(tag: re.Match[str]) -> str:
    """Return the empty string for an inline `tag`, and a paragraph break for any other."""
    return "" if markup.is_inline_tag(tag) else "\n\n"


def _classify_words(vocabulary: words.Words, minor_words: Collection[str]) -> WordCaseClasses:
    """Classify `vocabulary` by first character. Words such as "'s" and "3rd" count as minor."""
    first_kinds = vocabulary.first_kinds
    is_listed = np.array([word in minor_words for word in vocabulary.strings], np.bool_)
    return WordCaseClasses(
        is_capitalised=first_kinds == characters.UPPER,
        is_lower=vocabulary.cases == words.LOWER,
        is_minor=is_listed | (first_kinds != characters.LOWER),
    )


def _find_line_and_cell_starts(
    text: str, starts: Int64Array, ends: Int64Array
) -> tuple[BoolArray, BoolArray]:
    """Return whether each token follows a line break, and whether a tab or a column gap instead."""
    code_points = characters.to_code_points(text)
    gap_starts = np.minimum(np.roll(ends, 1), starts)
    newlines_before = compute_bounds(code_points == ord("\n"))
    tabs_before = compute_bounds(code_points == ord("\t"))
    follows_newline = newlines_before[starts] > newlines_before[gap_starts]
    follows_tab = tabs_before[starts] > tabs_before[gap_starts]
    follows_column_gap = starts - gap_starts >= _MIN_COLUMN_GAP_CHARACTERS
    return follows_newline, ~follows_newline & (follows_column_gap | follows_tab)


def _find_heading_lines(
    batch: Batch, classes: WordCaseClasses, first_kinds: UInt8Array, line_bounds: Int64Array
) -> BoolArray:
    """Return whether each line of a sentence is a headline or a sign-off such as "REUTER"."""
    counts = count_range_cases(batch, classes, line_bounds)
    first_tokens, last_tokens = line_bounds[:-1], line_bounds[1:] - 1
    last_cases = batch.words.cases[batch.word_ids[last_tokens]]
    ends_sentence = batch.tokens_after[last_tokens] == 0
    precedes_capital = np.roll(first_kinds, -1)[last_tokens] == characters.UPPER

    is_headline = counts.is_title_case(min_capitalised=counts.lower + 1)
    is_headline &= batch.tokens_before[first_tokens] == 0
    is_headline &= ends_sentence | (precedes_capital & (counts.capitalised > 2))
    is_headline &= (first_kinds[last_tokens] < characters.SPACE) & (last_cases != words.LOWER)

    ends_document = np.isin(last_tokens + 1, batch.document_bounds)
    is_sign_off = ends_document & (last_cases == words.UPPER) & (counts.lower == 0)
    return is_headline | is_sign_off


def _find_prose(
    batch: Batch, classes: WordCaseClasses, first_kinds: UInt8Array, segment_bounds: Int64Array
) -> BoolArray:
    """Return whether each token is in mixed-case running text, and not in a row of numbers."""
    counts = count_range_cases(batch, classes, segment_bounds)
    number_counts = np.diff(compute_bounds(first_kinds == characters.DIGIT)[segment_bounds])
    is_prose_segment = (counts.lower > 0) & (number_counts <= 2 + counts.lower + counts.capitalised)
    is_prose = is_prose_segment.repeat(np.diff(segment_bounds))

    # Case is uninformative in a document without capitals, and in three consecutive upper-case
    # words.
    has_capitals = count_range_cases(batch, classes, batch.document_bounds).capitalised > 0
    is_prose &= has_capitals.repeat(np.diff(batch.document_bounds))
    is_upper = (batch.words.cases == words.UPPER)[batch.word_ids]
    is_non_final_upper = is_upper & (batch.tokens_after > 0)
    starts_triple = is_non_final_upper & np.roll(is_non_final_upper, -1) & np.roll(is_upper, -2)
    return is_prose & ~(starts_triple | np.roll(starts_triple, 1) | np.roll(starts_triple, 2))


def _classify_positions(
    batch: Batch, first_kinds: UInt8Array, is_segment_start: BoolArray
) -> tuple[BoolArray, BoolArray]:
    """Return whether the previous token forces each token's case, and whether it leaves it free."""
    strings, previous_ids = batch.words.strings, np.roll(batch.word_ids, 1)
    follows_word = np.roll(first_kinds < characters.SPACE, 1) & ~is_segment_start
    is_clause_punctuation = np.array([word in _CLAUSE_PUNCTUATION for word in strings], np.bool_)
    continues_sentence = is_clause_punctuation[previous_ids]
    continues_sentence &= ~is_segment_start & ~np.roll(is_segment_start, 1)
    # A full stop that was tokenised as part of an abbreviation may also have ended a sentence.
    ends_with_dot = np.array([word.endswith(".") for word in strings], np.bool_)
    return ~follows_word & ~continues_sentence, follows_word & ~ends_with_dot[previous_ids]


def _to_bounds(is_start: BoolArray) -> Int64Array:
    """Return the bounds of the token ranges that begin where `is_start` is True."""
    return np.append(np.flatnonzero(is_start), is_start.size)
