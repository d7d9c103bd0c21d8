"""Tokenisation and sentence splitting of plain text, with exact offsets.

Each block of text passes through four stages. The first classifies its characters, the second
finds the punctuation that ends a sentence, the third finds the boundaries that the layout implies,
and the fourth produces tokens and sentences.
"""

from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from mbner.text import character_classes, markup, scanner
from mbner.text.characters import to_code_points
from mbner.text.document import Segmentation
from mbner.text.hyphenation import find_hyphenations
from mbner.text.languages import resolve_language_code
from mbner.text.line_layout import mark_boundaries
from mbner.text.normalization import VisibleText
from mbner.text.sentence_ends import find_sentence_ends
from mbner.utils.arrays import CodePointArray, Int64Array, UInt8Array

_BLOCK_CHARACTERS = 32_000
_MARGIN_CHARACTERS = 1000  # Several lines, so that layout analysis has its context.

_APOSTROPHE_RULES = {
    "en": scanner.SPLIT_CLITIC,
    **dict.fromkeys(("tr", "az"), scanner.SPLIT_SUFFIX),
    **dict.fromkeys(("fr", "it", "ca", "oc"), scanner.SPLIT_ELISION),
}


def tokenize(text: str, language: str = "en") -> Segmentation:
    """Split `text` into tokens, following the CoNLL conventions, and into sentences.

    Abbreviations, numbers, addresses, markup tags and hyphenated words are single tokens, and
    English "'s" and "n't" are split off. Scripts without spaces give one token per character with
    its combining marks. A blank line, a table cell, a list item and a short line end a sentence; a
    line break in wrapped prose does not. White space, invisible characters between tokens and most
    inline tags belong to no token. Time and memory are linear.

    Parameters
    ----------
    text : str
        Offsets count its code points.
    language : str
        A code or name that `mbner.text.languages.resolve_language_code` accepts.

    Examples
    --------
    >>> text = "Dr. Varnok's U.S.-built ship isn't here. Bram left."
    >>> starts, ends, sentence_bounds = tokenize(text)
    >>> " ".join(text[start:end] for start, end in zip(starts, ends))
    "Dr. Varnok 's U.S.-built ship is n't here . Bram left ."
    >>> sentence_bounds.tolist()
    [0, 9, 12]
    """
    return tokenize_texts([text], language)[0]


def tokenize_texts(texts: Sequence[str], language: str = "en") -> list[Segmentation]:
    """Return what `tokenize` returns for each of `texts`, faster and with less use of the GIL."""
    language_code = resolve_language_code(language)
    visible_texts = list(map(VisibleText.from_text, texts))
    texts = [
        visible.text if visible else text
        for visible, text in zip(visible_texts, texts, strict=True)
    ]
    short_texts = [text for text in texts if len(text) <= _BLOCK_CHARACTERS]
    short_results = _tokenize_short_texts(short_texts, language_code)
    segmentations = []
    for text, visible in zip(texts, visible_texts, strict=True):
        is_short = len(text) <= _BLOCK_CHARACTERS
        segmentation = next(short_results) if is_short else _tokenize_long_text(text, language_code)
        if visible is not None:
            visible.restore_offsets(segmentation.starts, segmentation.ends)
        segmentations.append(segmentation)
    return segmentations


def _tokenize_short_texts(texts: Sequence[str], language_code: str) -> Iterator[Segmentation]:
    """Tokenise `texts` as one block, in which their padding isolates them from each other."""
    offsets = _compute_padded_offsets(texts)
    state = np.zeros(scanner.STATE_SIZE, np.int64)
    starts, ends, sentence_bounds = _tokenize_block(texts, language_code, 0, offsets[-1], state)
    if len(texts) == 1:
        yield Segmentation(starts.copy(), ends.copy(), sentence_bounds.copy())
        return
    token_bounds = starts.searchsorted(offsets)
    sentence_ranges = pairwise(sentence_bounds.searchsorted(token_bounds).tolist())
    for offset, (start, end), (first, last) in zip(
        offsets[:-1], pairwise(token_bounds.tolist()), sentence_ranges, strict=True
    ):
        yield Segmentation(
            starts[start:end] - offset,
            ends[start:end] - offset,
            sentence_bounds[first : last + 1] - start,
        )


def _compute_padded_offsets(texts: Sequence[str]) -> list[int]:
    """Return the start of each of `texts` in their block, followed by the length of the block."""
    return [0, *accumulate(len(text) + len(scanner.PADDING) for text in texts)]


def _tokenize_long_text(text: str, language_code: str) -> Segmentation:
    """Tokenise `text` block by block, each with a margin of context on both sides."""
    state = np.zeros(scanner.STATE_SIZE, np.int64)
    # These arrays grow in place; concatenating a list of blocks would need twice the memory.
    starts, ends, sentence_bounds = array("q"), array("q"), array("q")
    while (position := int(state[scanner.POSITION])) < len(text):
        offset = max(position - _MARGIN_CHARACTERS, 0)
        block = text[offset : position + _BLOCK_CHARACTERS + _MARGIN_CHARACTERS]
        limit = min(len(block), position + _BLOCK_CHARACTERS - offset)
        block_starts, block_ends, block_bounds = _tokenize_block(
            [block], language_code, offset, limit, state
        )
        sentence_bounds.frombytes((block_bounds[:-1] + len(starts)).tobytes())
        starts.frombytes(block_starts.tobytes())
        ends.frombytes(block_ends.tobytes())
    sentence_bounds.append(len(starts))
    buffers = (starts, ends, sentence_bounds)
    return Segmentation(*(np.frombuffer(buffer, np.int64) for buffer in buffers))


def _tokenize_block(
    texts: Sequence[str], language_code: str, offset: int, limit: int, state: Int64Array
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Tokenise `texts`, padded and concatenated. `scanner.scan_tokens` has the other parameters."""
    block = scanner.PADDING.join([*texts, ""])
    apostrophe_rule = _APOSTROPHE_RULES.get(language_code, scanner.NO_SPLIT)
    if apostrophe_rule != scanner.NO_SPLIT:
        block = block.replace("ʼ", "'")  # In other languages, U+02BC can be a letter.
    if "\r" in block:  # CRLF is one line break, as is the CR CR LF of a repeated conversion.
        block = block.replace("\r\r\n", "  \n").replace("\r\n", " \n").replace("\r", "\n")
    code_points = to_code_points(block)
    classes = _classify_block(block, code_points, language_code)
    text_ranges = list(pairwise(_compute_padded_offsets(texts)))
    if "<" in block:
        for start, end in text_ranges:
            _mark_tags(block[start:end], classes[start:end])
    is_sentence_end = find_sentence_ends(block, code_points, classes, text_ranges, language_code)
    mark_boundaries(code_points, classes, is_sentence_end)
    output = np.empty((3, len(block)), np.int64)
    token_count, sentence_count = scanner.scan_tokens(
        code_points, classes, is_sentence_end, offset, limit, apostrophe_rule, state, output
    )
    return output[0, :token_count], output[1, :token_count], output[2, : sentence_count + 1]


def _classify_block(block: str, code_points: CodePointArray, language_code: str) -> UInt8Array:
    """Return the class of each character, with hyphenation and addresses marked."""
    classes = character_classes.CHARACTER_CLASSES.get_values(code_points)
    address_end = 0
    for start, end in sorted(markup.find_addresses(block)):
        classes[max(start, address_end) : end] = character_classes.CONTINUATION
        if start >= address_end:
            classes[start] = character_classes.ADDRESS
        address_end = max(address_end, end)
    if "\n" in block:
        for match in find_hyphenations(block, language_code):
            start, end = match.span()
            last_letter = start - 1 - (block[start - 1] == ".")  # As in "U.S.-built".
            if max(classes[last_letter], classes[end]) <= character_classes.MARK:
                classes[start:end] = character_classes.JOINER
                classes[match.start("line_break")] = character_classes.HYPHENATED_BREAK
    return classes


def _mark_tags(text: str, classes: UInt8Array) -> None:
    for tag in markup.find_tags(text):
        start, end = tag.span()
        classes[start:end] = character_classes.CONTINUATION
        if not markup.is_inline_tag(tag):
            classes[start] = character_classes.DIVIDER
        elif markup.separates_capitalised_words(tag):
            classes[start] = character_classes.INLINE_TAG
        else:  # As a token, it would hide a name's context from the model.
            classes[start:end] = character_classes.SKIPPED
