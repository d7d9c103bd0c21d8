"""Parsing the supported subset of spaCy's token patterns."""

import re
from typing import Any, NamedTuple

from mbner.errors import InputError
from mbner.formats.notices import quote_value

MAX_PATTERN_TOKENS = 100
"""Tokens in a token pattern, with counted repetitions written out, and in one of its matches."""

_ATTRIBUTES = ("TEXT", "ORTH", "LOWER")
_OPERATOR_COUNTS = {"1": (1, 1), "!": (1, 1), "?": (0, 1), "*": (0, None), "+": (1, None)}
_COUNTED_OPERATOR = re.compile(r"\{(\d{0,9})(,?)(\d{0,9})\}")


class Condition(NamedTuple):
    """A test of a token's text, or of its lower-case form.

    `operator` is IN or NOT_IN, with any number of `values`, or REGEX, with one.
    """

    is_lower: bool
    operator: str
    values: tuple[str, ...]


class TokenTest(NamedTuple):
    """Accepts a token that meets all `conditions` or, if `is_negated`, any other token."""

    conditions: tuple[Condition, ...]
    is_negated: bool


class PatternElement(NamedTuple):
    """A test for one token. Both flags together make it a test for any number of tokens."""

    test: TokenTest
    is_optional: bool = False
    is_repeated: bool = False


def parse_token_pattern(pattern: Any, location: str) -> list[PatternElement]:
    """Validate a JSON value as a token pattern. Errors start with `location`."""
    if not isinstance(pattern, list) or not pattern or any(type(t) is not dict for t in pattern):
        raise InputError(
            f'{location}: "pattern" must be a string or a list of tokens, as in '
            f'[{{"LOWER": "tin"}}], got {quote_value(pattern)}.'
        )
    elements: list[PatternElement] = []
    for token in pattern:
        operator, conditions = "1", []
        for key, value in token.items():
            if key.upper() == "OP":
                operator = value
            else:
                conditions += _parse_attribute(key, value, location)
        min_count, max_count = _parse_operator(operator, location)
        if len(elements) + (max_count or min_count + 1) > MAX_PATTERN_TOKENS:
            raise InputError(
                f"{location}: the pattern has more than {MAX_PATTERN_TOKENS} tokens, which is the "
                "limit. Shorten it."
            )
        test = TokenTest(tuple(conditions), operator == "!")
        elements += [PatternElement(test)] * min_count
        if max_count is None:
            elements.append(PatternElement(test, is_optional=True, is_repeated=True))
        else:
            elements += [PatternElement(test, is_optional=True)] * (max_count - min_count)
    return elements


def _parse_attribute(key: str, value: Any, location: str) -> list[Condition]:
    if key.upper() not in _ATTRIBUTES:
        raise InputError(
            f"{location}: the token attribute {quote_value(key)} is not supported. Use TEXT, ORTH "
            'or LOWER, with a string or as in {"TEXT": {"REGEX": "^[0-9]+$"}}.'
        )
    conditions = []
    for name, operand in value.items() if isinstance(value, dict) else [("IN", [value])]:
        operator = name.upper()
        if operator not in ("IN", "NOT_IN", "REGEX"):
            raise InputError(
                f"{location}: the operator {quote_value(name)} is not supported. Use IN, NOT_IN "
                "or REGEX."
            )
        values = [operand] if operator == "REGEX" else operand
        if not isinstance(values, list) or not all(type(v) is str and v.strip() for v in values):
            raise InputError(
                f"{location}: {key} and REGEX take a non-blank string, and IN and NOT_IN a list of "
                f"those, got {quote_value(value)}."
            )
        is_lower = key.upper() == "LOWER"
        if is_lower and operator != "REGEX" and any(v != v.lower() for v in values):
            raise InputError(
                f"{location}: no token's LOWER has a capital, as in {quote_value(value)}. Write it "
                "in lower case, or use TEXT."
            )
        conditions.append(Condition(is_lower, operator, tuple(values)))
    return conditions


def _parse_operator(operator: Any, location: str) -> tuple[int, int | None]:
    """Return the minimum and maximum token count. None is unbounded."""
    if isinstance(operator, str):
        if operator in _OPERATOR_COUNTS:
            return _OPERATOR_COUNTS[operator]
        if (match := _COUNTED_OPERATOR.fullmatch(operator)) and (match[1] or match[3]):
            low, high = int(match[1] or 0), match[3] if match[2] else match[1]
            if not high or int(high) >= max(low, 1):
                return low, int(high) if high else None
    raise InputError(
        f"{location}: OP must be one of ! ? * + {{n}} {{n,m}} {{n,}} {{,m}}, got "
        f"{quote_value(operator)}."
    )
