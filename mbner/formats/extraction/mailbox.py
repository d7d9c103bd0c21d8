"""Splitting of an mbox file into messages.

The standard library's `mailbox` needs a file on disk, so it cannot read a pipe, .gz or .zip file.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

from mbner import limits

# Some programs leave "From " in a body unescaped, so a separator must also have a time of day, or
# be Thunderbird's "From - ". The pattern starts with a literal, which makes the search fast.
_SEPARATOR = re.compile(rb"\nFrom (?:- ?|\S{0,300} .{0,300}?\d\d:\d\d.{0,100})\r?\n(?=[!-9;-~]+:)")
_MAX_SEPARATOR_BYTES = 1000
_LONE_CR = re.compile(rb"\r(?=[^\n])")  # The line ending of classic Mac OS, as in Eudora's files.
_ESCAPED_FROM = re.compile(rb"\n>(?=>*From )")


def is_mailbox(head: bytes) -> bool:
    """Whether the file that starts with `head` has a separator as its first non-blank line."""
    start = head[:_MAX_SEPARATOR_BYTES].removeprefix(BOM_UTF8).lstrip()
    return _SEPARATOR.match(b"\n" + _LONE_CR.sub(b"\n", start)) is not None


def iter_messages(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes | None]]:
    """Yield the first line number and the content of each message in the mailbox `chunks`.

    The content is None if it exceeds `limits.MAX_DOCUMENT_BYTES`; it is then not buffered.
    """
    message, byte_count, first_line, line = bytearray(), 0, 1, 1
    for data, is_message_end in _split_at_separators(chunks):
        byte_count += len(data)
        line += data.count(b"\n")
        if byte_count <= limits.MAX_DOCUMENT_BYTES:
            message += data
        if is_message_end:
            is_within_limit = byte_count <= limits.MAX_DOCUMENT_BYTES
            if not is_within_limit or message.removeprefix(BOM_UTF8).strip():
                yield first_line, _ESCAPED_FROM.sub(b"\n", message) if is_within_limit else None
            message, byte_count, first_line = bytearray(), 0, line


def _split_at_separators(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Yield the content in pieces, each with whether a message ends after it."""
    buffer = b""
    for chunk in chunks:
        buffer = _LONE_CR.sub(b"\n", buffer + chunk)
        start = 0
        for separator in _SEPARATOR.finditer(buffer):
            yield buffer[start : separator.start() + 1], True
            start = separator.start() + 1
        end = max(start, len(buffer) - _MAX_SEPARATOR_BYTES)  # The rest may begin a separator.
        yield buffer[start:end], False
        buffer = buffer[end:]
    yield buffer, True
