"""A labelled character span as a file states it, before validation."""

import re
from typing import NamedTuple

from mbner.formats.notices import quote_value

_MAX_MESSAGE_CHARACTERS = 100
_INVALID_LABEL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|\A[\s\u200b-\u200f\ufeff]*\Z")


def is_valid_label(label: object) -> bool:
    """Whether `label` is a string with a visible character and no control character."""
    return isinstance(label, str) and not _INVALID_LABEL.search(label)


class CharacterSpan(NamedTuple):
    """A half-open span of a text.

    Attributes
    ----------
    line : int
        The line of the file that defines the span.
    expected_text : str or None
        The text that the span covers according to the file.
    annotation_id : str
        The span's id in the file, such as brat's "T1".
    """

    start: int
    end: int
    label: str
    line: int
    expected_text: str | None = None
    annotation_id: str = ""
    score: float = 1.0

    def covers_expected_text(self, text: str) -> bool:
        """Whether the span of `text` equals any `expected_text`, up to whitespace."""
        expected = self.expected_text
        if expected is None:
            return True
        if self.end - self.start > 20 * len(expected) + 200:  # Bounds the cost of the comparison.
            return False
        actual = text[self.start : self.end]
        if actual == expected:
            return True
        # Label Studio writes a line break as a backslash and an n.
        return actual.split() in (expected.split(), expected.replace("\\n", " ").split())

    def describe_offsets(self) -> str:
        """Return the span's id and offsets, which may be invalid, for a message."""
        prefix = f"{self.annotation_id}, " if self.annotation_id else ""
        return f"span {prefix}{quote_value(self.start)} to {quote_value(self.end)}"

    def describe_annotation(self, text: str) -> str:
        """Return the span's id, its part of `text`, its offsets and its label, for a message."""
        prefix = f"{self.annotation_id} " if self.annotation_id else ""
        label = self.label[:_MAX_MESSAGE_CHARACTERS]
        return f"{prefix}{self.quote_text(text)} ({self.start}, {self.end}, {label})"

    def quote_text(self, text: str) -> str:
        """Return the span's part of `text`, quoted and truncated for a message."""
        return quote_value(text[self.start : min(self.end, self.start + _MAX_MESSAGE_CHARACTERS)])
