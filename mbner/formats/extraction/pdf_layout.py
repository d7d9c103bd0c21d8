"""Recovery of paragraphs, table cells and footnote marks from the positions of a page's words.

A PDF stores none of them. Every threshold is relative to the text's height or line spacing.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import inf
from statistics import median_low
from typing import NamedTuple

from mbner.formats.extraction.text_builder import BLOCK, CELL, LINE, SPACE

# In text heights. A space is about 0.25, and 0.55 in a monospaced font.
_MAX_SPACE_WIDTH = 0.7
_MAX_STRETCHED_SPACE_WIDTH = 1.6
_MAX_MARGIN_DIFFERENCE = 0.2
_MAX_COLUMN_DIFFERENCE = 0.05
_MAX_LINE_STEP = 2.4
# Relative to the line's narrowest gap, the page's usual line spacing, and the adjacent line.
_MAX_JUSTIFIED_SPACE_RATIO = 1.15
_MAX_LINE_STEP_RATIO = 1.25
_MAX_HEIGHT_RATIO = 1.15


class PositionedWord(NamedTuple):
    """A word and its bounding box, with x along its line and y towards the previous line."""

    text: str
    left: float
    right: float
    bottom: float
    height: float


class _TextLine(NamedTuple):
    text: str
    bottom: float
    height: float


def lay_out_words(words: Sequence[PositionedWord]) -> str:
    """Join `words`, which are in reading order, with the separators that their positions imply."""
    word_lines = _split_lines(words)
    lines = [
        _join_line(line_words, _is_justified(word_lines, index))
        for index, line_words in enumerate(word_lines)
    ]
    steps = sorted(
        step
        for upper, lower in pairwise(lines)
        if (step := (upper.bottom - lower.bottom) / lower.height) > 0.7
    )
    # The lower quartile, because half the steps on a page of short paragraphs are wide.
    usual_step = steps[len(steps) // 4] if steps else 1.0
    max_step = min(_MAX_LINE_STEP_RATIO * usual_step, _MAX_LINE_STEP)
    pieces = [line.text for line in lines[:1]]
    for upper, lower in pairwise(lines):
        pieces += [BLOCK if _is_block_boundary(upper, lower, max_step) else LINE, lower.text]
    return "".join(pieces)


def _split_lines(words: Sequence[PositionedWord]) -> list[list[PositionedWord]]:
    lines = [[word] for word in words[:1]]
    for previous, word in pairwise(words):
        if abs(word.bottom - previous.bottom) > 0.6 * max(word.height, previous.height):
            lines.append([])
        lines[-1].append(word)
    return lines


def _measure_gaps(words: Sequence[PositionedWord]) -> list[float]:
    # The second term is for right-to-left text.
    return [
        max(word.left - previous.right, previous.left - word.right)
        for previous, word in pairwise(words)
    ]


def _get_line_end(words: Sequence[PositionedWord]) -> float:
    return words[-1].right if words[-1].left >= words[0].left else words[-1].left


def _has_equal_gaps(words: Sequence[PositionedWord]) -> bool:
    gaps = _measure_gaps(words)
    return len(gaps) > 1 and max(gaps) <= _MAX_JUSTIFIED_SPACE_RATIO * min(gaps)


def _is_justified(lines: Sequence[Sequence[PositionedWord]], index: int) -> bool:
    """Whether the gaps of line `index`, however wide, are stretched spaces.

    They are if they are equal, and the line ends at the same margin as another such line nearby.
    A line whose second word is aligned with this one's does not count: both may be table rows.
    """
    words = lines[index]
    if len(words) != 2 and not _has_equal_gaps(words):
        return False
    line_end, margin_tolerance = _get_line_end(words), _MAX_MARGIN_DIFFERENCE * words[0].height
    column_tolerance = _MAX_COLUMN_DIFFERENCE * words[0].height
    return any(
        abs(_get_line_end(other) - line_end) < margin_tolerance and _has_equal_gaps(other)
        for other in lines[max(index - 3, 0) : index + 4]
        if len(other) > 1 and abs(other[1].left - words[1].left) > column_tolerance
    )


def _join_line(words: Sequence[PositionedWord], is_justified: bool) -> _TextLine:
    height = median_low(word.height for word in words)
    gaps = _measure_gaps(words)
    max_space, max_stretched_space = _MAX_SPACE_WIDTH * height, _MAX_STRETCHED_SPACE_WIDTH * height
    if is_justified:
        max_space = max_stretched_space = inf
    elif len(gaps) > 1:  # TeX stretches the spaces after punctuation more than the others.
        max_space = min(max(max_space, _MAX_JUSTIFIED_SPACE_RATIO * min(gaps)), max_stretched_space)
    pieces = [words[0].text]
    for gap, word in zip(gaps, words[1:], strict=True):
        max_gap = max_stretched_space if pieces[-1][-1] in ".,:;!?" else max_space
        pieces += [CELL if gap > max_gap else SPACE, word.text]
    return _TextLine("".join(pieces), median_low(word.bottom for word in words), height)


def _is_block_boundary(upper: _TextLine, lower: _TextLine, max_step: float) -> bool:
    """Whether a name cannot continue from `upper` to `lower`. It can at the top of a column."""
    smaller_height, larger_height = sorted((upper.height, lower.height))
    return (
        upper.bottom - lower.bottom > max_step * larger_height
        or larger_height > _MAX_HEIGHT_RATIO * smaller_height
        or (CELL in upper.text and CELL in lower.text)
    )
