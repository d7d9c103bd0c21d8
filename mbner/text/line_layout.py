"""Kernels that distinguish hard-wrapped prose from lists, headings and tables.

A *wrap* is a line break that exists only because the next word did not fit. Any other line break,
and any gap between table cells, is a boundary. Markup counts towards the length of its line.
"""

import numpy as np

from mbner.text.character_classes import (
    BOUNDARY,
    CASELESS,
    DIGIT,
    DOT,
    HYPHENATED_BREAK,
    LINE_BREAK,
    LOWER,
    PARAGRAPH_BREAK,
    SPACE,
    TAB,
    UNSPACED,
    UPPER,
)
from mbner.utils.arrays import BoolArray, CodePointArray, UInt8Array
from mbner.utils.kernels import inline_kernel, kernel

_LINE_DTYPE = np.dtype(
    [
        ("start", "i8"),  # `start` and `length` exclude indentation and trailing space.
        ("length", "i8"),
        ("line_break", "i8"),
        ("first_word_length", "i8"),
        ("lower_count", "i8"),  # Of the words without a capital.
        ("min_gap", "i8"),  # Between words. A tab counts as the widest gap.
        ("max_gap", "i8"),
        ("last_character", "u4"),
        ("first_class", "u1"),
        ("second_class", "u1"),  # Of the second word's first character.
        ("has_title_word", "?"),
        ("has_sentence_end", "?"),
        ("ends_sentence", "?"),
        ("is_name", "?"),  # It has capitalised words, with only particles such as "of" between.
        ("is_list_item", "?"),
        ("is_table_row", "?"),
        ("is_unfinished", "?"),  # It is full, and within a sentence that is evidently prose.
    ],
    align=True,
)
_FIRST_ROW = 2  # Blank rows precede it, so that looking back needs no bounds check.

_MAX_WRAP_WIDTH = 200
_MIN_WIDE_LINE_CHARACTERS = 40
_MIN_PROSE_WORDS = 3
_MAX_UPPER_CASE_NAME_CHARACTERS = 25
_MIN_UNALIGNED_CELL_GAP = 4  # One less in a line without lower-case words.

# The lower-case words that occur within names, each packed into an integer.
_PARTICLE_LIST = """
al and bin da de del della den der des di do dos du e en et for für la le of ter the und van von y
"""
_PARTICLES = np.array([int.from_bytes(word.encode("latin-1")) for word in _PARTICLE_LIST.split()])
_MAX_PARTICLE_CHARACTERS = 5

# A line is short if, with the next word, it has less than this fraction of the width and falls
# short by more than this many characters. Proportional fonts need the tolerance.
_MIN_FILL_FRACTION = 0.7
_MAX_SHORTFALL_CHARACTERS = 12
_MAX_DATELINE_CHARACTERS = 30

_COLON, _CLOSING_PARENTHESIS, _DOT, _HYPHEN = map(ord, ":).-")
_ASTERISK, _PLUS, _HASH, _MIDDLE_DOT = map(ord, "*+#·")


@kernel
def mark_boundaries(
    code_points: CodePointArray, classes: UInt8Array, is_sentence_end: BoolArray
) -> None:
    """Change the class of each cell gap, and of each line break that is no wrap, to BOUNDARY.

    A line break next to a blank line becomes a PARAGRAPH_BREAK. `classes` must end with three.
    """
    row_count = _FIRST_ROW
    for i in range(classes.size):
        row_count += (classes[i] >= LINE_BREAK) | (classes[i] == HYPHENATED_BREAK)
    lines = np.zeros(row_count, _LINE_DTYPE)
    lines[_FIRST_ROW - 1].line_break = -1
    for row in range(_FIRST_ROW, row_count):
        start = lines[row - 1].line_break + 1
        _measure_line(code_points, classes, is_sentence_end, start, lines[row])
    for row in range(_FIRST_ROW, row_count - 1):
        if lines[row].max_gap > 1:
            _mark_cell_gaps(classes, is_sentence_end, lines, row)
        lines[row].is_unfinished = _is_unfinished(lines[row - 1], lines[row], lines[row + 1])
    _mark_line_breaks(classes, lines)


@inline_kernel
def _measure_line(
    code_points: CodePointArray,
    classes: UInt8Array,
    is_sentence_end: BoolArray,
    i: int,
    line: np.record,
) -> None:
    """Fill the record `line`, which is all zeros, for the line that starts at `i`."""
    while SPACE <= classes[i] <= TAB:
        i += 1
    start = end = i
    line.min_gap, has_common_word = _MAX_WRAP_WIDTH, False
    while classes[i] < SPACE and classes[i] != HYPHENATED_BREAK:
        word_start, word_class, gap = i, classes[i], i - end
        while classes[i] < SPACE and classes[i] != HYPHENATED_BREAK:
            i += 1
            if is_sentence_end[i] and classes[i - 1] > UNSPACED:
                line.has_sentence_end = True
        end = i
        if word_start == start:
            line.first_word_length = 1 if word_class == UNSPACED else end - start
        else:
            line.min_gap = gap if gap < line.min_gap else line.min_gap
            line.max_gap = gap if gap > line.max_gap else line.max_gap
            line.second_class = line.second_class or word_class
        line.is_name = word_class != LOWER and word_class != CASELESS
        if not line.is_name:
            line.lower_count += 1
            has_common_word = has_common_word or not _is_particle(code_points, word_start, end)
        line.has_title_word |= word_class == UPPER and classes[word_start + 1] == LOWER
        while SPACE <= classes[i] <= TAB:
            line.max_gap = _MAX_WRAP_WIDTH if classes[i] == TAB else line.max_gap
            i += 1
    line.start, line.length, line.line_break = start, end - start, i
    if end > start:
        line.first_class, line.last_character = classes[start], code_points[end - 1]
        line.ends_sentence = is_sentence_end[end]
        is_capitalised = line.has_title_word or line.length <= _MAX_UPPER_CASE_NAME_CHARACTERS
        line.is_name &= line.first_class == UPPER and is_capitalised and not has_common_word
        line.is_list_item = line.second_class > 0 and _has_list_marker(code_points, classes, line)


@inline_kernel
def _is_particle(code_points: CodePointArray, start: int, end: int) -> bool:
    if end - start > _MAX_PARTICLE_CHARACTERS:
        return False
    packed_word, is_found = 0, False
    for i in range(start, end):
        packed_word = 256 * packed_word + code_points[i]
    for i in range(_PARTICLES.size):
        is_found |= _PARTICLES[i] == packed_word
    return is_found


@inline_kernel
def _has_list_marker(code_points: CodePointArray, classes: UInt8Array, line: np.record) -> bool:
    """Return whether the first word of `line` is a bullet, or a number such as "2." or "b)"."""
    code, last = code_points[line.start], line.start + line.first_word_length - 1
    if line.first_word_length == 1:
        is_dash_or_shape = 0x2013 <= code <= 0x2014 or 0x2190 <= code < 0x27C0
        return is_dash_or_shape or code in (_HYPHEN, _ASTERISK, _PLUS, _HASH, _MIDDLE_DOT)
    if line.first_word_length > 3:
        return False
    if code_points[last] == _CLOSING_PARENTHESIS:
        return classes[last - 1] == DIGIT or classes[last - 1] == LOWER
    return classes[last] == DOT and line.first_class == DIGIT


@inline_kernel
def _mark_cell_gaps(
    classes: UInt8Array, is_sentence_end: BoolArray, lines: np.ndarray, row: int
) -> None:
    """Mark a line's tabs, its wide gaps, and those that end in the same column as a neighbour's."""
    line = lines[row]
    word_end = line.start + 1
    for i in range(word_end, line.line_break):
        if classes[i] == TAB:
            classes[i], line.is_table_row = BOUNDARY, True
        elif classes[i] < SPACE:
            gap = i - word_end
            # Justification widens all gaps of a line equally.
            is_justified = line.lower_count > 0 and gap <= line.min_gap + 1
            if gap > 1 and not is_justified and not is_sentence_end[word_end]:
                is_cell_gap = gap >= _MIN_UNALIGNED_CELL_GAP - (line.lower_count == 0)
                for other_row in range(row - 1, row + 2, 2):
                    j = i - lines[row - 1].line_break + lines[other_row - 1].line_break
                    if 2 < j - lines[other_row].start < lines[other_row].length:
                        is_aligned = classes[j] < SPACE <= classes[j - 1]
                        is_cell_gap |= is_aligned and classes[j - 2] >= SPACE
                if is_cell_gap:
                    classes[i - 1], line.is_table_row = BOUNDARY, True
            word_end = i + 1


@inline_kernel
def _is_unfinished(previous: np.record, line: np.record, following: np.record) -> bool:
    """Return the field `is_unfinished` of `line`, given that of `previous`."""
    if line.length == 0 or line.ends_sentence or line.last_character == _COLON:
        return False
    if line.is_table_row or _is_short(line, following, previous.length):
        return False
    if line.has_sentence_end and line.lower_count > 0 and not line.is_list_item:
        return True
    return previous.is_unfinished or _is_continuation(previous, line)


@inline_kernel
def _mark_line_breaks(classes: UInt8Array, lines: np.ndarray) -> None:
    """Classify the line breaks, last first, because a sentence end is evidence of prose."""
    # These describe the lines below the current line break, up to the next boundary.
    is_terminated = has_clear_wrap = False
    is_last_line, width = True, 0
    for row in range(lines.size - 3, _FIRST_ROW - 1, -1):
        previous, line, following = lines[row - 1], lines[row], lines[row + 1]
        is_terminated |= following.has_sentence_end or (is_last_line and _ends_clause(following))
        width = following.length if following.length > width else width
        break_class = classes[line.line_break]
        is_structural = line.is_table_row or following.is_table_row or following.is_list_item
        if break_class == HYPHENATED_BREAK:
            is_wrap = has_clear_wrap = True
        elif line.length == 0 or following.length == 0 or break_class == PARAGRAPH_BREAK:
            is_wrap, classes[line.line_break] = False, PARAGRAPH_BREAK
        elif is_structural or line.ends_sentence:
            is_wrap = False
        elif _is_continuation(line, following) or (
            following.first_class == LOWER and (is_terminated or has_clear_wrap)
        ):
            is_wrap = has_clear_wrap = True
        elif line.length > _MAX_WRAP_WIDTH:
            is_wrap = False
        elif _is_short(line, following, width):
            is_wrap = (is_terminated or has_clear_wrap) and _follows_dateline(lines, row, width)
        elif has_clear_wrap or line.is_unfinished:
            is_wrap = True
        elif is_terminated:
            is_wrap = not _is_listed_name(previous, line, following)
        else:  # Without punctuation, only a wide line before a paragraph's short last one is prose.
            is_wide = _MIN_WIDE_LINE_CHARACTERS <= line.length >= 2 * following.length
            is_prose = line.lower_count >= _MIN_PROSE_WORDS
            is_wrap = is_wide and is_prose and lines[row + 2].length == 0
        is_last_line, width = not is_wrap, following.length * is_wrap
        if not is_wrap:
            is_terminated = has_clear_wrap = False
            if classes[line.line_break] == LINE_BREAK:
                classes[line.line_break] = BOUNDARY


@inline_kernel
def _ends_clause(line: np.record) -> bool:
    """Return whether `line` ends with an abbreviation's dot, or is prose before a colon."""
    if line.last_character == _COLON:
        return line.lower_count >= _MIN_PROSE_WORDS
    return line.last_character == _DOT


@inline_kernel
def _is_continuation(previous: np.record, line: np.record) -> bool:
    """Return whether `line` starts in mid-sentence, unlike "van der Berg" in a list."""
    if line.first_class == LOWER and previous.length > 0:
        return line.lower_count >= _MIN_PROSE_WORDS or previous.lower_count >= _MIN_PROSE_WORDS
    is_caseless = line.first_class == CASELESS or line.first_class == UNSPACED
    return is_caseless and _MIN_WIDE_LINE_CHARACTERS <= previous.length <= _MAX_WRAP_WIDTH


@inline_kernel
def _is_short(line: np.record, following: np.record, width: int) -> bool:
    """Return whether `line` has ample room, within `width`, for the first word of `following`."""
    filled = line.length + 1 + following.first_word_length
    return filled < _MIN_FILL_FRACTION * width and filled < width - _MAX_SHORTFALL_CHARACTERS


@inline_kernel
def _follows_dateline(lines: np.ndarray, row: int, width: int) -> bool:
    """Return whether a paragraph's first line may be short because it had a dateline before it."""
    line, following = lines[row], lines[row + 1]
    if lines[row - 1].length > 0 or not (line.has_title_word or line.lower_count > 0):
        return False
    if lines[row - 2].last_character == _HYPHEN and lines[row - 2].lower_count <= 1:
        return lines[row - 2].first_class == UPPER  # "ORRIN, March 2 -"
    # A full name below is more probably the start of a sentence after a heading.
    filled = line.length + 1 + following.first_word_length
    is_near_full = 2 * filled >= width and filled + _MAX_DATELINE_CHARACTERS >= width
    return is_near_full and following.second_class != UPPER


@inline_kernel
def _is_listed_name(previous: np.record, line: np.record, following: np.record) -> bool:
    """Return whether `line` is a name in a list or a heading, although a sentence follows."""
    if not line.is_name or line.length >= _MIN_WIDE_LINE_CHARACTERS:
        return False
    if previous.length > 0 and not previous.ends_sentence:
        return previous.is_name or previous.last_character == _COLON
    if not following.has_sentence_end or following.is_name:
        return following.is_name
    return line.length + following.first_word_length < following.length
