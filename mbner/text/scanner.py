"""The kernels that split one block of text into tokens and sentences.

They share three arrays with one element per character: `code_points`, `classes`, which are those
of `mbner.text.character_classes`, and `is_sentence_end`, from `find_sentence_ends`.
"""

from mbner.text.character_classes import (
    APOSTROPHE,
    BOUNDARY,
    CLOSING_BRACKET,
    CONNECTOR,
    CONTINUATION,
    DIGIT,
    DIVIDER,
    DOT,
    HYPHEN,
    HYPHENATED_BREAK,
    INLINE_TAG,
    JOINER,
    LOWER,
    MARK,
    NUMBER_SEPARATOR,
    PARAGRAPH_BREAK,
    QUOTE,
    SKIPPED,
    SPACE,
    SYMBOL,
    UPPER,
)
from mbner.utils.arrays import BoolArray, CodePointArray, Int64Array, UInt8Array
from mbner.utils.kernels import inline_kernel, kernel

MAX_TOKEN_CHARACTERS = 200

SOFT_MAX_SENTENCE_TOKENS = 1000
"""The length after which a sentence is split between two lower-case words."""

MAX_SENTENCE_TOKENS = 25_000
"""The length after which a sentence is split anywhere. Clitics are not counted."""

PADDING = "\f\f\f"
"""Must be appended to each block, so that lookahead needs no bounds check."""

# Rules for an apostrophe within a word: "auto's", "Bram|'s", "l'|Europe" and "İzmir|'de".
NO_SPLIT, SPLIT_CLITIC, SPLIT_ELISION, SPLIT_SUFFIX = range(4)

# Indices into the state array, which carries the scan from one block to the next.
STATE_SIZE = 4
POSITION, _SENTENCE_LENGTH, _PREVIOUS_CLASS, _END_PENDING = range(STATE_SIZE)

_MAX_ABBREVIATION_CHARACTERS = 7
_MAX_ELISION_CHARACTERS = 6

_COMMA, _SLASH, _EQUALS, _ASTERISK = map(ord, ",/=*")
_D, _E, _L, _M, _N, _R, _S, _T, _V = map(ord, "delmnrstv")
_ASCII_LOWER_CASE_BIT = 0x20
_ZERO_WIDTH_JOINER = 0x200D


@kernel
def scan_tokens(
    code_points: CodePointArray,
    classes: UInt8Array,
    is_sentence_end: BoolArray,
    offset: int,
    limit: int,
    apostrophe_rule: int,
    state: Int64Array,
    output: Int64Array,
) -> tuple[int, int]:
    """Find the tokens that start before index `limit`. Return the token and sentence counts.

    `offset` is the position of the block in the text, and `state` is updated in place. The three
    rows of `output` receive the token starts, the token ends and the sentence bounds.
    """
    i, sentence_length = state[POSITION] - offset, state[_SENTENCE_LENGTH]
    previous_class, end_pending = state[_PREVIOUS_CLASS], state[_END_PENDING] > 0
    token_count = sentence_count = 0
    while i < limit:
        first_class = classes[i]
        if first_class >= SKIPPED or first_class == MARK:
            sentence_length *= first_class < BOUNDARY
            i += 1
            continue
        between_lower = previous_class == LOWER and first_class == LOWER
        max_length = SOFT_MAX_SENTENCE_TOKENS if between_lower else MAX_SENTENCE_TOKENS
        is_next_to_divider = (first_class == DIVIDER) != (previous_class == DIVIDER)
        if sentence_length >= max_length or is_next_to_divider:
            sentence_length = 0
        elif end_pending and not _trails_sentence(code_points, classes, i):
            # A sentence continues after a question in quotes or brackets: '"Why?" he asked'.
            follows_quote = classes[i - 2] in (APOSTROPHE, QUOTE, CLOSING_BRACKET)
            continues = code_points[i] == _COMMA or (first_class == LOWER and follows_quote)
            sentence_length, end_pending = sentence_length * continues, False
        if sentence_length == 0:
            output[2, sentence_count], end_pending = token_count, False
            sentence_count += 1
        if first_class > HYPHENATED_BREAK:
            stem_end = end = _find_symbol_end(code_points, classes, i)
        else:
            stem_end, end = _find_word_end(
                code_points, classes, is_sentence_end, i, apostrophe_rule
            )
        output[0, token_count], output[1, token_count] = offset + i, offset + stem_end
        token_count += 1
        if stem_end < end:
            output[0, token_count], output[1, token_count] = offset + stem_end, offset + end
            token_count += 1
        sentence_length += 1
        previous_class, end_pending = first_class, end_pending or is_sentence_end[end]
        i = end
    state[POSITION], state[_SENTENCE_LENGTH] = offset + i, sentence_length
    state[_PREVIOUS_CLASS], state[_END_PENDING] = previous_class, end_pending
    output[2, sentence_count] = token_count
    return token_count, sentence_count


@inline_kernel
def _trails_sentence(code_points: CodePointArray, classes: UInt8Array, i: int) -> bool:
    """Return whether `i` starts an attached closing quote, bracket, end tag or footnote number."""
    if classes[i - 1] >= SPACE:
        return False
    if APOSTROPHE <= classes[i] <= QUOTE:
        return classes[i + 1] != UPPER
    if classes[i] == INLINE_TAG:
        return code_points[i + 1] == _SLASH
    return classes[i] == CLOSING_BRACKET or (classes[i] == DIGIT and classes[i - 1] == DOT)


@inline_kernel
def _find_symbol_end(code_points: CodePointArray, classes: UInt8Array, start: int) -> int:
    """Return the end of a character with its marks, an address, a tag, or a run such as "..."."""
    code, end = code_points[start], start + 1
    is_repeatable = DOT <= classes[start] <= HYPHEN or code in (_EQUALS, _ASTERISK)
    while end - start < MAX_TOKEN_CHARACTERS and (
        classes[end] in (MARK, CONTINUATION)
        or (is_repeatable and code_points[end] == code and classes[end] != JOINER)
        or (code_points[end - 1] == _ZERO_WIDTH_JOINER and classes[end] == SYMBOL)
    ):
        end += 1
    return end


@inline_kernel
def _find_word_end(
    code_points: CodePointArray,
    classes: UInt8Array,
    is_sentence_end: BoolArray,
    start: int,
    apostrophe_rule: int,
) -> tuple[int, int]:
    """Return the end of the word at `start` without its clitic or suffix, and with it."""
    end, last_dot, apostrophe = start + 1, start - 1, -1
    while end - start < MAX_TOKEN_CHARACTERS - 2:
        character_class = classes[end]
        if character_class <= HYPHENATED_BREAK:
            end += 1
        elif character_class > APOSTROPHE:
            break
        elif _is_word_internal(classes, is_sentence_end, end):
            if character_class == APOSTROPHE:
                if apostrophe_rule == SPLIT_ELISION and end - start <= _MAX_ELISION_CHARACTERS:
                    has_lower_neighbour = classes[end - 1] == LOWER or classes[end + 1] == LOWER
                    if has_lower_neighbour or code_points[start] | _ASCII_LOWER_CASE_BIT == _L:
                        return end + 1, end + 1
                apostrophe = end
            last_dot = end if character_class == DOT else last_dot
            end += 2
        elif character_class != DOT or apostrophe >= 0:
            break
        elif _is_abbreviation_dot(classes, is_sentence_end, last_dot, end):
            last_dot, end = end, end + 1
            if classes[end] != HYPHEN and classes[end] != APOSTROPHE:
                break
        else:
            if last_dot >= start and end - last_dot == 2:  # A sentence-final "U.S." keeps its dot.
                end += classes[end - 1] != DIGIT and classes[end + 1] != DOT
            break
    if apostrophe < 0 or apostrophe_rule in (NO_SPLIT, SPLIT_ELISION):
        return end, end
    if apostrophe_rule == SPLIT_SUFFIX:
        return apostrophe, end
    stem_end = _find_clitic_start(code_points, start, apostrophe, end)
    return (end if JOINER <= classes[stem_end - 1] <= HYPHENATED_BREAK else stem_end), end


@inline_kernel
def _is_word_internal(classes: UInt8Array, is_sentence_end: BoolArray, i: int) -> bool:
    """Return whether the punctuation character at `i` is part of a word."""
    character_class, previous_class, next_class = classes[i], classes[i - 1], classes[i + 1]
    if next_class == MARK or next_class > HYPHENATED_BREAK:
        return False
    if character_class == DOT:
        # "U.S.A" and "3.5" stay whole even if sentencex ends a sentence within them.
        if not is_sentence_end[i + 1]:
            return True
        if next_class == DIGIT:
            return previous_class >= DIGIT or classes[i - 2] >= DIGIT
        follows_word = classes[i - 2] <= MARK and classes[i + 2] == LOWER
        return next_class != UPPER or not (previous_class == LOWER or follows_word)
    if character_class == NUMBER_SEPARATOR:
        return previous_class == DIGIT and next_class == DIGIT
    return character_class in (HYPHEN, APOSTROPHE, CONNECTOR)


@inline_kernel
def _is_abbreviation_dot(
    classes: UInt8Array, is_sentence_end: BoolArray, last_dot: int, i: int
) -> bool:
    """Return whether the dot at `i` follows a short word and ends no sentence or paragraph."""
    word_length = i - last_dot - 1
    if (
        is_sentence_end[i + 1]
        or classes[i + 1] == DOT
        or word_length > _MAX_ABBREVIATION_CHARACTERS
    ):
        return False
    for j in range(i + 1, i + MAX_TOKEN_CHARACTERS):
        if not SPACE <= classes[j] < PARAGRAPH_BREAK:
            return classes[j] < SPACE
    return False


@inline_kernel
def _find_clitic_start(code_points: CodePointArray, start: int, apostrophe: int, end: int) -> int:
    """Return the start of a word-final 's, 'd, 'm, 're, 've, 'll or n't, or `end` if none."""
    previous = code_points[apostrophe - 1] | _ASCII_LOWER_CASE_BIT
    first = code_points[apostrophe + 1] | _ASCII_LOWER_CASE_BIT
    last = code_points[end - 1] | _ASCII_LOWER_CASE_BIT
    if end - apostrophe == 2:
        if first == _T and previous == _N and apostrophe - 1 > start:
            return apostrophe - 1
        if first in (_S, _D, _M):
            return apostrophe
    is_verb = first == last == _L or (last == _E and first in (_R, _V))
    return apostrophe if end - apostrophe == 3 and is_verb else end
