"""Construction of a document from the tokens of a file."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mbner import limits
from mbner.errors import InputError
from mbner.formats.stream import InputStream
from mbner.text.document import Document, Segmentation
from mbner.utils.arrays import Int64Array


def build_token_document(
    stream: InputStream,
    document_id: str | int,
    words: Sequence[str],
    sentence_bounds: Sequence[int],
    lines: Int64Array | int,
) -> Document:
    """Build an unlabelled document, rejecting a word longer than `MAX_TOKEN_CHARACTERS`.

    `lines` is the line number of each word, or one line number for the whole document.
    """
    sentences = [words[start:end] for start, end in pairwise(sentence_bounds)]
    document = Document.from_tokens(sentences, id=document_id, source=stream.name)
    if isinstance(lines, int):
        document.line = lines
    else:
        document.lines = lines
        document.line = int(lines[0])
    if len(document.text) > limits.MAX_TOKEN_CHARACTERS:
        starts, ends, _ = document.segments
        longest_token = int((ends - starts).argmax())
        if len(words[longest_token]) > limits.MAX_TOKEN_CHARACTERS:
            raise make_token_length_error(stream, document.get_line(longest_token))
    return document


def restore_spacing(document: Document, forms: Sequence[str], separators: list[str]) -> None:
    """Rebuild the text and offsets of `document` from each token's form and the separator after it.

    A newline replaces the last separator of each sentence.
    """
    sentence_bounds = document.segments.sentences
    for end in sentence_bounds[1:].tolist():
        separators[end - 1] = "\n"
    lengths = np.fromiter(map(len, forms), np.int64)
    strides = lengths + np.fromiter(map(len, separators), np.int64)
    starts = strides.cumsum() - strides
    document.text = "".join(map(str.__add__, forms, separators))[:-1]
    document.segmentation = Segmentation(starts, starts + lengths, sentence_bounds)


def make_token_length_error(stream: InputStream, line: int) -> InputError:
    """Return the error for a token longer than `MAX_TOKEN_CHARACTERS`."""
    return stream.make_error(
        line,
        f"a token is longer than {limits.MAX_TOKEN_CHARACTERS:,} characters, which is the limit. "
        'If this is plain text, read it with `format="text"`.',
    )
