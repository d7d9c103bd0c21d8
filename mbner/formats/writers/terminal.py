"""ANSI styles and single-line formatting for terminal output."""

import os
from typing import TextIO

from mbner.formats.writers.formatting import compute_context_bounds
from mbner.utils.escaping import escape_control_characters

# ANSI Select Graphic Rendition parameters.
BOLD = "1"
DIM = "2"
_BOLD_CYAN = "1;36"

_CONTEXT_CHARACTERS = 36  # On each side of a span.


def should_use_colour(output: TextIO) -> bool:
    """Whether `output` is a terminal, and neither NO_COLOR nor TERM=dumb disables colour."""
    return output.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def apply_style(text: str, style: str, use_colour: bool) -> str:
    """Wrap `text` in the ANSI escape sequence for `style` if `use_colour` is set."""
    return f"\x1b[{style}m{text}\x1b[0m" if use_colour else text


def format_single_line(text: str) -> str:
    """Collapse each run of whitespace to one space, and escape control characters."""
    return escape_control_characters(" ".join(text.split()))


def format_in_context(text: str, start: int, end: int, use_colour: bool) -> str:
    """Return `text[start:end]` in brackets, with its context, on one line."""
    left, right = compute_context_bounds(text, start, end, _CONTEXT_CHARACTERS)
    span = apply_style(f"[{format_single_line(text[start:end])}]", _BOLD_CYAN, use_colour)
    # The temporary brackets keep the whitespace next to the span from being stripped.
    before = format_single_line(text[left:start] + "[")[:-1]
    after = format_single_line("]" + text[end:right])[1:]
    prefix = "… " if left > 0 else ""
    suffix = " …" if right < len(text) else ""
    return prefix + before + span + after + suffix
