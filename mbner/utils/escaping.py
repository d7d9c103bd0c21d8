"""Escaping of user text, so that it cannot control a terminal or reorder a line."""

import re

# C0 and C1 controls, line and paragraph separators, bidirectional overrides, and surrogates.
_CONTROL_RANGES = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_CONTROL_CHARACTER = re.compile(f"[\t\n\r{_CONTROL_RANGES}]")
_CONTROL_CHARACTER_EXCEPT_LAYOUT = re.compile(f"\r(?!\n)|[{_CONTROL_RANGES}]")


def escape_control_characters(text: object, *, keep_layout: bool = False) -> str:
    r"""Return `text` with each control character replaced by its Python escape sequence.

    With `keep_layout`, tabs and line ends (LF and CRLF) are kept.

    >>> print(escape_control_characters("Orrin\x1b[2J\n"))
    Orrin\x1b[2J\n
    """
    pattern = _CONTROL_CHARACTER_EXCEPT_LAYOUT if keep_layout else _CONTROL_CHARACTER
    return pattern.sub(lambda match: ascii(match[0])[1:-1], str(text))
