"""Reading and writing the text format of word2vec and GloVe, with quantisation to int8."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mbner.errors import InputError
from mbner.utils.arrays import Float32Array

QUANTISATION_SCALE = 127
"""The Euclidean norm of a quantised vector, before rounding."""

_MAX_WORDS = 400_000  # Later rows are ignored. Vector files list the most frequent words first.
_MAX_ABSOLUTE_VALUE = 1e30
_BLOCK_LINES = 10_000
_UNDECODABLE_BYTE = re.compile("[\udc80-\udcff]")
_NUMBERS = re.compile(r"(?:\s+[-+.\deE]+)+\s*")


def quantise_vectors(vectors: np.ndarray) -> NDArray[np.int8]:
    """Scale each row of `vectors` to the norm QUANTISATION_SCALE, and round it."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.rint(vectors * (QUANTISATION_SCALE / np.maximum(norms, 1e-30))).astype(np.int8)


def write_vectors(path: Path, words: Sequence[str], vectors: Float32Array) -> None:
    """Write `words` and their quantised `vectors` in word2vec's text format."""
    possible_values = range(-QUANTISATION_SCALE, QUANTISATION_SCALE + 1)
    value_strings = np.array([str(value) for value in possible_values], object)
    string_indices = quantise_vectors(vectors).astype(np.int64) + QUANTISATION_SCALE
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(f"{len(words)} {vectors.shape[1]}\n")
        for word, row in zip(words, string_indices, strict=True):
            file.write(f"{word} {' '.join(value_strings[row].tolist())}\n")


def read_vectors(path: Path) -> tuple[list[str], NDArray[np.int8]]:
    """Return the words of the vector file at `path`, and their quantised vectors."""
    lines = _read_lines(path)
    first_line = next(lines, None)
    if first_line is None:
        raise InputError(f"{path} contains no vectors. Each line must be a word and its numbers.")
    line_number, line = first_line
    fields = line.split()
    is_header = len(fields) == 2 and all(field.isdecimal() and len(field) < 12 for field in fields)
    if is_header:
        dimensions = int(fields[1])
    else:
        dimensions = len(fields) - 1
        lines = chain([first_line], lines)
    if dimensions < 1:
        raise InputError(
            f"{path}:{line_number}: expected a word and its numbers, separated by spaces, "
            f"got {line[:40]!r}."
        )
    words: list[str] = []
    vector_blocks = [np.zeros((0, dimensions), np.int8)]
    lines = islice(lines, _MAX_WORDS)
    while block := list(islice(lines, _BLOCK_LINES)):
        block_words, vectors = _parse_block(path, block, dimensions)
        words += block_words
        vector_blocks.append(quantise_vectors(vectors))
    return words, np.concatenate(vector_blocks)


def _read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each non-blank line, with tabs replaced by spaces."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Specify a word2vec or GloVe text file.")
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            for line_number, line in enumerate(file, 1):
                if not line.isascii() and (byte := _UNDECODABLE_BYTE.search(line)):
                    raise _make_decode_error(path, line_number, line, ord(byte[0]) - 0xDC00)
                if line := line.strip(" \t\n"):
                    yield line_number, line.replace("\t", " ")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file cannot be read: {error}.") from None


def _make_decode_error(path: Path, line_number: int, line: str, byte: int) -> InputError:
    """Return the error for a `line` that is not UTF-8, which is binary if it has no numbers."""
    word = re.split("[ \t]", line, maxsplit=1)[0]
    if _NUMBERS.fullmatch(line, len(word)):
        return InputError(
            f"{path}:{line_number}: the word {word[:40].encode(errors='surrogateescape')!r} is not "
            f"UTF-8 (byte 0x{byte:02X}). Delete the line, or convert the file to UTF-8."
        )
    return InputError(
        f"{path}:{line_number}: this is not UTF-8 text. Save the vectors in word2vec's text "
        "format, not its binary format."
    )


def _parse_block(
    path: Path, block: list[tuple[int, str]], dimensions: int
) -> tuple[list[str], np.ndarray]:
    """Parse the numbered lines of `block` in bulk or, if that fails, one by one."""
    partitions = [line.partition(" ") for _, line in block]
    try:
        # loadtxt skips an empty line, whereas "-" makes it raise.
        value_lines = [values or "-" for _, _, values in partitions]
        vectors = np.loadtxt(value_lines, comments=None, ndmin=2)
        has_expected_shape = vectors.shape == (len(block), dimensions)
        if has_expected_shape and (np.abs(vectors) < _MAX_ABSOLUTE_VALUE).all():
            return [word for word, _, _ in partitions], vectors
    except ValueError:
        pass
    parsed_lines = (_parse_line(path, line_number, line, dimensions) for line_number, line in block)
    words, rows = zip(*parsed_lines, strict=True)
    return list(words), np.array(rows)


def _parse_line(
    path: Path, line_number: int, line: str, dimensions: int
) -> tuple[str, list[float]]:
    """Parse one `line`. Its word may contain spaces, as in some GloVe files."""
    word, *fields = line.rsplit(None, dimensions)
    try:
        row = [float(field) for field in fields]
    except ValueError:
        row = []
    if len(row) != dimensions or not all(abs(value) < _MAX_ABSOLUTE_VALUE for value in row):
        raise InputError(
            f"{path}:{line_number}: expected a word and {dimensions} finite numbers, as the first "
            f"line implies, got {line[:40]!r}. Correct or delete the line."
        )
    return word, row
