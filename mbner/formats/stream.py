"""An open input file: incremental decoding, and errors and notices located in that file."""

import codecs
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO
from unicodedata import normalize
from zipfile import BadZipFile, ZipFile

from mbner import limits
from mbner.errors import InputError
from mbner.formats.files import open_input
from mbner.formats.notices import Notice, NoticeHandler, quote_value
from mbner.formats.options import ReadOptions

_READ_ERRORS = (OSError, EOFError, zlib.error, BadZipFile)
_CHUNK_BYTES = 1 << 18
_MAX_SAMPLE_LINES = 5000


class InputStream:
    """An input that a reader consumes once, through `read_text` or one of the `iter_` methods.

    Attributes
    ----------
    name : str
        The file's path, for messages and document ids.
    head : bytes
        The first chunk, for detecting the format and layout without consuming the stream.
    encoding : str
        The encoding. A reader may change it before it decodes anything.
    labels : set of str
        The labels registered so far.
    """

    def __init__(
        self,
        name: str,
        file: IO[bytes],
        options: ReadOptions,
        on_notice: NoticeHandler,
        archive: ZipFile | None = None,
    ) -> None:
        self.name = name
        self.options = options
        self.encoding = options.encoding or "utf-8"
        self.labels: set[str] = set()
        self._file = file
        self._on_notice = on_notice
        self._archive = archive
        self._label_by_folded_form: dict[str, str] = {}
        self.head = self._read_chunk()

    @property
    def is_archive_member(self) -> bool:
        """Whether the file is in a zip file."""
        return self._archive is not None

    def make_text_stream(self, name: str, text: str) -> "InputStream":
        """Return a stream of `text`, which was extracted from this one, with the same options."""
        file = io.BytesIO(text.encode("utf-8", "replace"))
        return InputStream(name, file, replace(self.options, encoding=None), self._on_notice)

    def has_sibling(self, extension: str, sibling_extension: str) -> bool:
        """Whether `name` ends in `extension`, and the same stem with `sibling_extension` exists."""
        stem = self.name.removesuffix(extension)
        return stem != self.name and not self._archive and Path(stem + sibling_extension).is_file()

    @contextmanager
    def open_sibling(self, name: str) -> Iterator["InputStream"]:
        """Open another file of the same directory or zip file. `name` is its full path."""
        archive = self._archive
        path = name.removeprefix(f"{archive.filename}/") if archive else name
        with open_input(path, archive) as file:
            yield InputStream(name, file, self.options, self._on_notice, archive)

    def make_default_id(self, ordinal: int) -> str:
        """Return the id of a document that has none, from its 1-based position in the file."""
        return f"{self.name}#{ordinal}"

    def make_error(self, line: int, message: str) -> InputError:
        """Return an error whose message starts with the file and `line`."""
        return InputError(f"{self.name}:{line}: {message}")

    def make_length_error(self, line: int, unit: str) -> InputError:
        """Return the error for a `unit`, such as "row", longer than `MAX_RECORD_CHARACTERS`."""
        return self.make_error(
            line,
            f"this {unit} is longer than {limits.MAX_RECORD_CHARACTERS:,} characters, which is the "
            "limit. Split it into shorter ones.",
        )

    def report_notice(self, kind: str, line: int, message: str) -> None:
        """Report a repair or an omission. `kind` is a key of `NOTICE_KINDS`."""
        self._on_notice(Notice(kind, self.name, line, message))

    def report_malformed(self, kind: str, line: int, message: str) -> None:
        """Raise InputError for a malformed annotation or, with `lenient`, report a notice."""
        if not self.options.lenient:
            raise self.make_error(line, message)
        self.report_notice(kind, line, message)

    def register_label(self, label: str, line: int) -> None:
        """Add `label` to `labels`, reporting one that differs only in case or punctuation."""
        if label in self.labels or len(self.labels) > limits.MAX_LABELS:
            return
        self.labels.add(label)
        folded_form = "".join(filter(str.isalnum, normalize("NFKC", label).casefold()))
        first_label = self._label_by_folded_form.setdefault(folded_form, label)
        if first_label != label:
            labels = f"{quote_value(label)} and {quote_value(first_label)}"
            self.report_notice("similar-label", line, f"{labels} are read as two different labels.")

    @cached_property
    def sample_lines(self) -> list[str]:
        """The lines of `head`. Invalid bytes are replaced here, and reported by `iter_chunks`."""
        try:
            text = self.head.decode(self.encoding, "replace")
        except UnicodeError:
            return []
        text = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
        lines = text.split("\n", _MAX_SAMPLE_LINES)
        if len(self.head) < _CHUNK_BYTES and len(lines) <= _MAX_SAMPLE_LINES:
            return lines
        return lines[:-1] or lines  # The last item is not one complete line.

    def iter_bytes(self) -> Iterator[bytes]:
        """Yield the undecoded content in chunks."""
        yield self.head
        yield from iter(self._read_chunk, b"")

    def iter_chunks(self) -> Iterator[str]:
        """Yield the decoded text in chunks, without a byte-order mark. No chunk splits a CRLF."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        line, data, is_first, pending_cr = 1, self.head, True, ""
        while True:
            try:
                text = pending_cr + decoder.decode(data, final=not data)
            except UnicodeError as error:
                raise self._make_decode_error(line, error) from None
            if "\0" in text:
                raise self.make_error(
                    line + text.count("\n", 0, text.index("\0")),
                    f"this is not {self.encoding.upper()} text: it contains a NUL byte. If it is "
                    'text, specify its encoding, as in `encoding="utf-16-le"`.',
                )
            pending_cr = "\r" if data and text.endswith("\r") else ""
            text = text.removesuffix(pending_cr)
            yield text.removeprefix("\ufeff") if is_first else text
            if not data:
                return
            line += text.count("\n")
            data, is_first = self._read_chunk(), False

    def iter_line_blocks(self, translate_newlines: bool = True) -> Iterator[tuple[int, str]]:
        """Yield blocks of complete lines, each with the number of its first line.

        With `translate_newlines`, CRLF and CR become LF.
        """
        line, buffer_length = 1, 0
        buffer: list[str] = []
        for chunk in self.iter_chunks():
            if translate_newlines and "\r" in chunk:
                chunk = chunk.replace("\r\n", "\n").replace("\r", "\n")
            block_end = max(chunk.rfind("\n"), chunk.rfind("\r")) + 1
            first_line_length = max(chunk.find("\n"), 0) if block_end else len(chunk)
            if buffer_length + first_line_length > limits.MAX_RECORD_CHARACTERS:
                raise self.make_length_error(line, "line")
            if block_end:
                block = "".join([*buffer, chunk[:block_end]])
                buffer, buffer_length = [], 0
                yield line, block
                line += count_line_endings(block)
            buffer.append(chunk[block_end:])
            buffer_length += len(buffer[-1])
        if last_line := "".join(buffer):
            yield line, last_line + "\n"

    def iter_lines(self, keep_ends: bool = False) -> Iterator[tuple[int, str]]:
        """Yield each line's number and text. With `keep_ends`, the text has its original ending."""
        for first_line, block in self.iter_line_blocks(translate_newlines=not keep_ends):
            lines = io.StringIO(block, newline="") if keep_ends else block[:-1].split("\n")
            yield from enumerate(lines, first_line)

    def read_text(self, unit: str) -> str:
        """Return the whole decoded text. `unit` names it in the error if it is too long."""
        chunks, length = [], 0
        for chunk in self.iter_chunks():
            chunks.append(chunk)
            length += len(chunk)
            if length > limits.MAX_RECORD_CHARACTERS:
                raise self.make_length_error(1, unit)
        return "".join(chunks)

    def read_bytes(self, max_bytes: int | None = None) -> bytes:
        """Return the whole undecoded content. `max_bytes` defaults to the limit for a record."""
        data = bytearray()
        for chunk in self.iter_bytes():
            data += chunk
            if max_bytes is None and len(data) > limits.MAX_RECORD_CHARACTERS:
                raise self.make_length_error(1, "file")
            if max_bytes is not None and len(data) > max_bytes:
                message = f"this file has more than {max_bytes:,} bytes, which is the limit."
                raise self.make_error(1, f"{message} Split it into smaller ones.")
        return bytes(data)

    def _read_chunk(self) -> bytes:
        try:
            return self._file.read(_CHUNK_BYTES)
        except _READ_ERRORS as error:
            raise InputError(f"{self.name}: the file cannot be read: {error}.") from None

    def _make_decode_error(self, line: int, error: UnicodeError) -> InputError:
        detail = ""
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
            detail = f" (byte 0x{error.object[error.start : error.start + 1].hex().upper()})"
        return self.make_error(
            line,
            f"this line is not {self.encoding.upper()}{detail}. Specify the file's encoding, as in "
            '`encoding="cp1252"`, latin-1 or utf-16.',
        )


def count_line_endings(text: str) -> int:
    """Count the LF, CRLF and CR line endings in `text`."""
    count = text.count("\n")
    if "\r" in text:
        count += text.count("\r") - text.count("\r\n")
    return count
