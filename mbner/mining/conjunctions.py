"""Conjunctions of capitalised phrases (De Meulder and Daelemans 2003, section 4.1).

Regular expressions match the string of token roles from `mbner.mining.roles`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mbner.mining.capitalised_runs import Phrase
from mbner.mining.grammar import Grammar, normalise_word
from mbner.mining.layout import TokenizedChunk
from mbner.mining.roles import CONJUNCTION
from mbner.utils.arrays import UInt8Array

_MAX_FRONTED_TOKENS = 2  # Before the name, in a sentence-initial phrase such as "In Orrin".
_MAX_EXAMPLE_CHARACTERS = 2000
_EXAMPLE_CONTEXT_TOKENS = 25  # On each side of the conjunction.

# Roles: C capitalised, p particle, l preposition, + conjunction, a article, s possessive, . other.
# Commas and parentheses represent themselves.
_NAME = rb"C++(?:(?:[pl]{1,2}a?)C++)*+"
_MEMBER = rb"a?" + _NAME + rb"(?:\([C.]{1,3}\))?+"
# Every part is optional or possessive, so a match never fails after a long scan.
_LIST_PATTERN = re.compile(_MEMBER + rb"(?:," + _MEMBER + rb")*+((?:,?\+" + _MEMBER + rb")++)?")
_NAME_PATTERN = re.compile(rb"(" + _NAME + rb")(?:\([C.]{1,3}\))?")


class Conjunction(NamedTuple):
    """A list of capitalised phrases joined by a conjunction.

    Attributes
    ----------
    members : tuple of tuple of str
        The tokens of each phrase.
    separators : tuple of str
        The text between each member and the next, such as "," or "and the".
    is_case_forced : bool
        The first member's capital may be due to its position.
    is_fronted : bool
        The first member may end a sentence-initial phrase: "In Orrin, Bram and Ilse".
    follows_title : bool
        A lower-case title, such as "minister", precedes the first member.
    """

    members: tuple[Phrase, ...]
    separators: tuple[str, ...]
    is_case_forced: bool
    is_fronted: bool
    follows_title: bool


def find_conjunctions(
    chunk: TokenizedChunk, roles: UInt8Array, grammar: Grammar
) -> Iterator[tuple[Conjunction, str]]:
    """Yield each conjunction in `chunk`, with its surrounding text as an example."""
    segment_bounds = np.append(np.flatnonzero(chunk.is_segment_start), roles.size)
    role_string = roles.tobytes()
    segment_ids = segment_bounds.searchsorted(np.flatnonzero(roles == CONJUNCTION), "right") - 1
    for segment in np.unique(segment_ids).tolist():
        segment_start, segment_end = segment_bounds[segment : segment + 2].tolist()
        for match in _LIST_PATTERN.finditer(role_string, segment_start, segment_end):
            if match[1] is None:  # A name or a comma-separated list, without a conjunction.
                continue
            spans = [name.span(1) for name in _NAME_PATTERN.finditer(role_string, *match.span())]
            # In "Holt and Orrin's Quill", the last phrase is a possessor, not a member.
            if role_string[match.end() : match.end() + 2] == b"sC":
                spans.pop()
            start, end = spans[0][0], spans[-1][1]
            example = _extract_example(
                chunk,
                max(segment_start, start - _EXAMPLE_CONTEXT_TOKENS),
                min(segment_end, end + _EXAMPLE_CONTEXT_TOKENS),
            )
            yield _build_conjunction(chunk, grammar, spans, start - segment_start), example


def _extract_example(chunk: TokenizedChunk, start_token: int, end_token: int) -> str:
    text = chunk.text[chunk.starts[start_token] : chunk.ends[end_token - 1]]
    return " ".join(text.split())[:_MAX_EXAMPLE_CHARACTERS]


def _build_conjunction(
    chunk: TokenizedChunk, grammar: Grammar, spans: list[tuple[int, int]], tokens_before: int
) -> Conjunction:
    """Build the conjunction of the members at `spans`, `tokens_before` tokens into its segment."""
    strings, word_ids = chunk.batch.words.strings, chunk.batch.word_ids
    offset = spans[0][0]
    tokens = [strings[word_id] for word_id in word_ids[offset : spans[-1][1]].tolist()]
    members = tuple(tuple(tokens[start - offset : end - offset]) for start, end in spans)
    # A parenthesised abbreviation after a member is not part of the separator.
    separators = tuple(
        " ".join(tokens[gap_start - offset : gap_end - offset]).rpartition(")")[2].strip()
        for (_, gap_start), (gap_end, _) in pairwise(spans)
    )
    preceding_ids = word_ids[offset - min(tokens_before, _MAX_FRONTED_TOKENS) : offset]
    preceding_words = [normalise_word(strings[word_id]) for word_id in preceding_ids]
    is_fronted = (
        0 < tokens_before <= _MAX_FRONTED_TOKENS
        and separators[:1] == (",",)
        and grammar.minor_words.issuperset(preceding_words)
    )
    follows_title = tokens_before > 0 and preceding_words[-1] in grammar.titles
    is_case_forced = bool(chunk.is_case_forced[offset])
    return Conjunction(members, separators, is_case_forced, is_fronted, follows_title)
