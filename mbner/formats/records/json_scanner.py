"""Incremental parsing of JSON Lines and JSON arrays, with limits on size and nesting."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from mbner import limits
from mbner.errors import InputError
from mbner.formats.stream import InputStream, count_line_endings

_TOP_LEVEL_SEPARATOR = re.compile(r"[\s\ufeff]*")
_ARRAY_SEPARATOR = re.compile(r"[\s,]*")
# spaCy's ["text", {"entities": ...}] is one record, not an array of records.
_SPACY_PAIR_START = re.compile(r'\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*\{')
# A syntax error this close to the end of the buffer may be caused by a truncated literal.
_MAX_LITERAL_CHARACTERS = 16
_MAX_PYTHON_LITERAL_CHARACTERS = 1_000_000  # Its syntax tree takes far more memory than its text.
_DECODER = json.JSONDecoder(strict=False)


def iter_json_records(stream: InputStream) -> Iterator[tuple[int, Any]]:
    """Yield the first line number and the value of each top-level value or array element."""
    scanner = _JsonScanner(stream)
    scanner.skip_separator(_TOP_LEVEL_SEPARATOR)
    has_spacy_pairs = _SPACY_PAIR_START.match(scanner.buffer, scanner.position)
    while next_character := scanner.skip_separator(_TOP_LEVEL_SEPARATOR):
        if next_character != "[" or has_spacy_pairs:
            yield scanner.line, scanner.parse_value()
            continue
        scanner.advance_to(scanner.position + 1)
        while (next_character := scanner.skip_separator(_ARRAY_SEPARATOR)) != "]":
            if not next_character:
                message = "the array of records has no closing ]. The file may be truncated."
                raise stream.make_error(scanner.line, message)
            yield scanner.line, scanner.parse_value()
        scanner.advance_to(scanner.position + 1)


def parse_literal(text: str) -> Any:
    """Parse JSON, or a Python literal of JSON values and tuples. Raise ValueError if it is not."""
    if text.count("[") + text.count("{") > limits.MAX_RECORD_BRACKETS:
        raise ValueError("The value has too many brackets.")
    try:
        try:
            value = json.loads(text)
        except json.JSONDecodeError:
            if len(text) > _MAX_PYTHON_LITERAL_CHARACTERS:
                raise
            with warnings.catch_warnings(action="ignore"):  # Of invalid escape sequences.
                value = json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError(str(error)) from None
    if _compute_depth(value) > limits.MAX_NESTING_DEPTH:
        raise ValueError("The value is nested too deeply.")
    return value


class _JsonScanner:
    """A sliding buffer over a stream's text. `line` is the line number at `position`."""

    def __init__(self, stream: InputStream) -> None:
        self._stream = stream
        self._chunks = stream.iter_chunks()
        self.buffer = ""
        self.position = 0
        self.line = 1

    def advance_to(self, position: int) -> None:
        """Consume the buffer up to `position`."""
        self.line += count_line_endings(self.buffer[self.position : position])
        self.position = position

    def skip_separator(self, separator: re.Pattern[str]) -> str:
        """Consume a match of `separator`. Return the next character, or "" at the end of input."""
        while True:
            match = separator.match(self.buffer, self.position)
            self.advance_to(match.end())  # type: ignore[union-attr]
            if self.position < len(self.buffer) or not self._extend_buffer():
                return self.buffer[self.position : self.position + 1]

    def parse_value(self) -> Any:
        """Consume and return the JSON value at `position`."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.position)
                break
            except json.JSONDecodeError as error:
                line_offset = count_line_endings(self.buffer[self.position : error.pos])
                is_near_end = error.pos > len(self.buffer) - _MAX_LITERAL_CHARACTERS
                may_be_truncated = is_near_end or error.msg.startswith("Unterminated")
                if not may_be_truncated or not self._extend_buffer():
                    location = f" on line {self.line + line_offset}" if line_offset else ""
                    raise self._make_syntax_error(
                        error.msg.removesuffix(" at") + location
                    ) from None
            except ValueError:
                raise self._make_syntax_error("A number is too long") from None
            except RecursionError:
                raise self._make_nesting_error() from None
        bracket_count = self._validate_record_size(end)
        if (
            bracket_count > limits.MAX_NESTING_DEPTH
            and _compute_depth(value) > limits.MAX_NESTING_DEPTH
        ):
            raise self._make_nesting_error()
        self.advance_to(end)
        return value

    def _extend_buffer(self) -> bool:
        """Read more text, and return False if there is none.

        The unconsumed text is doubled, so that parsing a long value takes linear time.
        """
        self._validate_record_size(len(self.buffer))
        unconsumed = self.buffer[self.position :]
        characters_to_read = min(len(unconsumed), limits.MAX_RECORD_CHARACTERS - len(unconsumed))
        chunks = [unconsumed]
        for chunk in self._chunks:
            chunks.append(chunk)
            characters_to_read -= len(chunk)
            if characters_to_read < 0:
                break
        self.buffer, self.position = "".join(chunks), 0
        return len(self.buffer) > len(unconsumed)

    def _validate_record_size(self, end: int) -> int:
        """Check the limits for `buffer[position:end]`, and return its count of opening brackets."""
        buffer, start = self.buffer, self.position
        if end - start > limits.MAX_RECORD_CHARACTERS:
            raise self._stream.make_length_error(self.line, "record")
        bracket_count = buffer.count("[", start, end) + buffer.count("{", start, end)
        if bracket_count > limits.MAX_RECORD_BRACKETS:
            raise self._stream.make_error(
                self.line,
                f"this record opens more than {limits.MAX_RECORD_BRACKETS:,} brackets, which is "
                "the limit. Split it into shorter ones.",
            )
        return bracket_count

    def _make_syntax_error(self, reason: str) -> InputError:
        return self._stream.make_error(
            self.line,
            f"this record is not valid JSON ({reason}). Correct it, or specify another `format`.",
        )

    def _make_nesting_error(self) -> InputError:
        return self._stream.make_error(
            self.line,
            f"this record is nested more than {limits.MAX_NESTING_DEPTH} deep, which is the limit.",
        )


def _compute_depth(value: Any) -> int:
    """Return the nesting depth of the lists and dicts in `value`, without recursion."""
    depth, level = 0, [value]
    while containers := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return depth
