"""Adjusting the tokens and sentences of plain text, so that a span processor's entities fit."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from mbner.text.document import Segmentation

# A possible sentence end: a stop, capturing the character before it and the first letters after it.
_JUNCTION = re.compile(r"[.!?…。！？।؟۔](?:(?<=(\S).)|(?<=(\S)\s.))(?=\W*(\w{1,3}))")
_MAX_NAME_TOKENS = 12  # On each side of a sentence boundary.
_BLANK_LINE = re.compile(r"\n\s*\n")


class PunctuatedNames:
    """Those of `names` inside which the tokeniser might end a sentence, such as "Yahoo! Two"."""

    def __init__(self, names: Iterable[str]) -> None:
        self._junctions: set[str] = set()
        # The possible rests of a name after each of its beginnings, both without white space.
        self._continuations: dict[str, set[str]] = {}
        for name in filter(_JUNCTION.search, names):
            for match in _JUNCTION.finditer(name):
                self._junctions.add(_make_junction_key(match))
                for offset in range(match.end(), match.start(3) + 1):
                    left, right = ("".join(part.split()) for part in (name[:offset], name[offset:]))
                    self._continuations.setdefault(left, set()).update((right, f"{right}."))

    def join_sentences(self, text: str, segmentation: Segmentation) -> Segmentation:
        """Remove the sentence boundaries inside the names. One in lower case matches any case."""
        starts, ends, sentence_bounds = segmentation
        if not self._junctions or sentence_bounds.size < 3:
            return segmentation
        tokens = sentence_bounds[1:-1]
        ranges = [
            (end - 1, starts[token] + 1)
            for token, end in zip(tokens.tolist(), ends[tokens - 1].tolist(), strict=True)
            # A quotation mark or a bracket may follow the stop.
            if (match := _JUNCTION.match(text, end - 1) or _JUNCTION.match(text, end - 2))
            and _make_junction_key(match) in self._junctions
            and self._is_inside_name(text, segmentation, token)
        ]
        return adjust_segmentation(text, segmentation, (), ranges)

    def _is_inside_name(self, text: str, segmentation: Segmentation, token: int) -> bool:
        starts, ends, _ = segmentation
        split = int(starts[token])
        for start in starts[max(token - _MAX_NAME_TOKENS, 0) : token].tolist():
            for convert in (str, str.lower):
                rests = self._continuations.get(convert("".join(text[start:split].split())))
                if rests and any(
                    convert("".join(text[split:end].split())) in rests
                    for end in ends[token : token + _MAX_NAME_TOKENS].tolist()
                ):
                    return True
        return False


def _make_junction_key(match: re.Match[str]) -> str:
    return "".join(match.groups("")).lower()


def adjust_segmentation(
    text: str,
    segmentation: Segmentation,
    split_offsets: Collection[int],
    unsplit_ranges: Collection[tuple[int, int]],
    *,
    joins_paragraphs: bool = False,
) -> Segmentation:
    """Split tokens at `split_offsets`, and end no sentence inside one of `unsplit_ranges`.

    Both count code points. An offset that is not inside a token is ignored, and so is a range with
    a blank line unless `joins_paragraphs`.
    """
    starts, ends, sentence_bounds = segmentation
    if not starts.size or not (split_offsets or unsplit_ranges):
        return segmentation
    is_sentence_start = np.zeros(starts.size + 1, np.bool_)
    is_sentence_start[sentence_bounds] = True
    for start, end in unsplit_ranges:
        if joins_paragraphs or not _BLANK_LINE.search(text, start, end):
            is_sentence_start[starts.searchsorted(start, "right") : starts.searchsorted(end)] = (
                False
            )
    offsets = np.array(sorted(set(split_offsets)), np.int64)
    tokens = starts.searchsorted(offsets)
    is_inside = (tokens > 0) & (offsets < ends[tokens - 1])
    if is_inside.any():
        offsets, tokens = offsets[is_inside], tokens[is_inside]
        starts, ends = np.insert(starts, tokens, offsets), np.insert(ends, tokens - 1, offsets)
        is_sentence_start = np.insert(is_sentence_start, tokens, False)
    return Segmentation(starts, ends, np.flatnonzero(is_sentence_start))
