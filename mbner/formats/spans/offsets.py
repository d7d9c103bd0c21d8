"""Conversion to code points of offsets that count bytes, UTF-16 units or other line endings."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from mbner.formats.spans.boundaries import is_word_internal
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream

_MAX_TEXT_CHARACTERS = 2_000_000  # The offsets of a longer text are never converted.
_MIN_SCORE_GAIN = 4  # For a convention that does not align every span.


class OffsetConvention(NamedTuple):
    """A way to count offsets that differs from code points at each match of `pattern`.

    `description` completes the phrase "the offsets ...". `shift` is added to every offset.
    """

    description: str
    pattern: re.Pattern[str]
    counts_bytes: bool = False
    shift: int = 0

    def convert_spans(
        self, text: str, spans: Sequence[CharacterSpan]
    ) -> list[CharacterSpan] | None:
        """Return `spans` with offsets in code points, or None if the convention has no effect."""
        # One unit of any convention covers at most two code points (CRLF).
        search_end = min(len(text), 2 * max(0, *(span.end for span in spans)) + 2)
        matches = list(self.pattern.finditer(text, 0, search_end))
        if not matches and not self.shift:
            return None
        # extra_units[i] is the number of units minus the number of code points after i matches.
        extra_units = [0, *accumulate(self._count_extra_units(match[0]) for match in matches)]
        match_ends_in_units = [
            match.end() + extra for match, extra in zip(matches, extra_units[1:], strict=True)
        ]

        def convert_offset(offset: int) -> int:
            offset -= self.shift
            return offset - extra_units[bisect_right(match_ends_in_units, offset)]

        return [
            span._replace(start=convert_offset(span.start), end=convert_offset(span.end))
            for span in spans
        ]

    def _count_extra_units(self, matched_text: str) -> int:
        if self.counts_bytes:
            return len(matched_text.encode("utf-8", "surrogatepass")) - 1
        return -1 if matched_text == "\r\n" else 1


_ASTRAL_CHARACTER = "[\U00010000-\U0010ffff]"
_CONVENTIONS = (
    OffsetConvention("count UTF-16 units", re.compile(_ASTRAL_CHARACTER)),
    OffsetConvention("count CRLF line endings as one character", re.compile("\r\n")),
    OffsetConvention(
        "count UTF-16 units, and CRLF line endings as one", re.compile(f"\r\n|{_ASTRAL_CHARACTER}")
    ),
    OffsetConvention("count LF line endings as two characters", re.compile("(?<!\r)\n")),
    OffsetConvention("count UTF-8 bytes", re.compile("[^\0-\x7f]"), counts_bytes=True),
)
_BOM_CONVENTIONS = (
    OffsetConvention("count the byte-order mark", re.compile("(?!)"), shift=1),
    OffsetConvention(
        "count the byte-order mark, and CRLF line endings as one", re.compile("\r\n"), shift=1
    ),
)


class OffsetConverter:
    """Detects the offset convention of one file, and converts its spans to code points."""

    def __init__(self, stream: InputStream, text_has_bom: bool = False) -> None:
        self._stream = stream
        self._conventions = (*_CONVENTIONS, *_BOM_CONVENTIONS) if text_has_bom else _CONVENTIONS
        self._detected_convention: OffsetConvention | None = None

    def convert_spans(self, text: str, spans: Sequence[CharacterSpan]) -> Sequence[CharacterSpan]:
        """Return `spans`, converted with a notice if a convention aligns them better to `text`."""
        detected = self._detected_convention
        best_score, max_score = _score_alignment(text, spans), 2 * len(spans)
        if not spans or (best_score == max_score and not detected):
            return spans
        if len(text) > _MAX_TEXT_CHARACTERS:
            return spans
        best_spans, best_convention = spans, None
        for convention in (detected, *self._conventions) if detected else self._conventions:
            converted = convention.convert_spans(text, spans)
            if converted is None or converted == list(spans):
                continue
            # A new convention must score clearly higher. One detected earlier also wins ties.
            score = _score_alignment(text, converted)
            is_clearly_higher = best_score < score == max_score or (
                score >= best_score + _MIN_SCORE_GAIN
            )
            if is_clearly_higher or (convention is detected and score >= best_score):
                best_spans, best_convention, best_score = converted, convention, score
        if best_convention:
            self._detected_convention = best_convention
            changed = [old for old, new in zip(spans, best_spans, strict=True) if old != new]
            self._stream.report_notice(
                "converted",
                changed[0].line,
                f"the offsets {best_convention.description}. {len(changed)} converted, from "
                f"{changed[0].describe_offsets()} on.",
            )
        return best_spans


def _score_alignment(text: str, spans: Sequence[CharacterSpan]) -> int:
    """Count the span starts and ends that are at word boundaries.

    A span with `expected_text` scores 2 if it covers that text, and otherwise 0.
    """
    score = 0
    for span in spans:
        start, end = span.start, span.end
        if not 0 <= start < end <= len(text):
            continue
        if span.expected_text is not None:
            has_exact_start = len(span.expected_text) == end - start or not text[start].isspace()
            if has_exact_start and span.covers_expected_text(text):
                score += 2
            continue
        if not (text[start].isspace() or (start and is_word_internal(text[start - 1 : start + 1]))):
            score += 1
        if not (text[end - 1].isspace() or is_word_internal(text[end - 1 : end + 1])):
            score += 1
    return score
