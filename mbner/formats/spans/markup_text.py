"""Assembly of a text and its spans from markup in which elements enclose the entities."""

import re

import numpy as np

from mbner.formats.extraction.text_builder import TextBuilder
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream
from mbner.text.characters import to_code_points

_WHITESPACE_RUN = re.compile(r"[^\S ]\s*| \s+")


class SpanTextBuilder(TextBuilder):
    """A `TextBuilder` that collapses whitespace, and records the text between calls as spans."""

    def __init__(self) -> None:
        super().__init__()
        # Positions count non-space characters, which separators and trimming do not change.
        self._position = 0
        self._open_spans: list[tuple[int, str, int]] = []
        self._spans: list[CharacterSpan] = []

    @property
    def open_span_count(self) -> int:
        """The number of spans that have been started and not ended."""
        return len(self._open_spans)

    def add_text(self, text: str) -> None:
        """Append `text`, with one space for each run of whitespace."""
        text = _WHITESPACE_RUN.sub(" ", text)
        self._position += len(text) - text.count(" ")
        super().add_text(text)

    def start_span(self, label: str, line: int) -> None:
        """Start a span at the end of the text so far."""
        self._open_spans.append((self._position, label, line))

    def end_span(self) -> None:
        """End the innermost open span."""
        start, label, line = self._open_spans.pop()
        self._spans.append(CharacterSpan(start, self._position, label, line))

    def build_spans(self, stream: InputStream, text: str) -> list[CharacterSpan]:
        """Return the spans with offsets into `text`, from `build_text`, outermost first."""
        offsets = np.flatnonzero(~np.isin(to_code_points(text), (9, 10, 32)))
        spans = []
        for start, end, label, line, *_ in reversed(self._spans):
            if start < end:
                spans.append(
                    CharacterSpan(offsets.item(start), offsets.item(end - 1) + 1, label, line)
                )
            else:
                stream.report_notice("malformed-span", line, "an entity without text is dropped.")
        return spans
