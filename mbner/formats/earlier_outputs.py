"""Recognition of mbner's own output among the files of an input directory."""

import io
import os
import re
import stat
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from mbner.errors import InputError
from mbner.formats.files import open_input

CSV_HEADER = ("document", "start", "end", "text", "label", "score", "context")
HTML_TITLE = "Names found by mbner"

_HEAD_BYTES = 600
_SAMPLE_BYTES = 1 << 16
_CSV_START = re.compile(rb"(?:\xef\xbb\xbf)?" + "[,;\t]".join(CSV_HEADER).encode())
# Within a JSON string, the quotes of these would be escaped.
_JSONL_SPAN = re.compile(rb'"label": "[^"]*", "score": [\d.e-]+[,}]')
_JSONL_EMPTY_SPANS = re.compile(rb'", "spans": \[\](?:\}$|, "metadata")', re.MULTILINE)


def detect_output_format(path: str) -> str | None:
    """Return "csv", "html" or "jsonl" if the file at `path` is tagged output of mbner."""
    if not _may_be_output(path):
        return None
    with suppress(InputError, OSError, EOFError, zlib.error), open_input(path) as file:
        head = file.read(_HEAD_BYTES)
        if _CSV_START.match(head):
            return "csv"
        if head.startswith(b"<!DOCTYPE html>") and f"<title>{HTML_TITLE}<".encode() in head:
            return "html"
        if head.startswith(b'{"id": '):
            sample = head + file.read(_SAMPLE_BYTES)
            if isinstance(file, io.BufferedReader):  # The spans of a long text follow it.
                file.seek(max(file.seek(0, os.SEEK_END) - _SAMPLE_BYTES, 0))
                sample += file.read(_SAMPLE_BYTES)
            if _JSONL_SPAN.search(sample) or _JSONL_EMPTY_SPANS.search(sample):
                return "jsonl"
    return None


def _may_be_output(path: str) -> bool:
    """Whether the file starts like an output or a gzip file. Most files need only this check."""
    try:
        with io.FileIO(path) as file:
            return file.read(8).startswith(
                (b"{", b"<", b"document", b"\xef\xbb\xbfdoc", b"\x1f\x8b")
            )
    except OSError:
        return False


def stat_redirected_streams() -> list[os.stat_result]:
    """Return the status of each regular file that standard output or error is redirected to."""
    results = []
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # It is closed, or is not a file.
            results.append(os.fstat(stream.fileno()))
    return [result for result in results if stat.S_ISREG(result.st_mode)]


def is_redirection_target(path: str, stream_stats: list[os.stat_result]) -> bool:
    """Whether `path` is among `stream_stats`, from `stat_redirected_streams`."""
    with suppress(OSError):
        return any(os.path.samestat(Path(path).stat(), other) for other in stream_stats)
    return False
