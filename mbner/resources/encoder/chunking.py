"""Splitting a batch's subword pieces into the sequences that a transformer reads."""

from itertools import pairwise
from typing import NamedTuple

from mbner.utils.arrays import Int64Array


class Chunk(NamedTuple):
    """A transformer reads the pieces from `context_start` to `context_end`.

    Its output is used from `start` to `end`. Those ranges of all chunks cover each piece once.
    """

    context_start: int
    start: int
    end: int
    context_end: int


def split_into_chunks(
    sentence_bounds: Int64Array, window_bounds: Int64Array, target_size: int, max_size: int
) -> list[Chunk]:
    """Group whole sentences of one window into chunks of up to `target_size` pieces.

    The bounds count pieces. A sentence of more than `max_size` pieces is split into overlapping
    chunks, so that nothing is truncated.
    """
    groups: list[list[int]] = []
    window_starts = set(window_bounds.tolist())
    for start, end in pairwise(sentence_bounds.tolist()):
        if start in window_starts or end - groups[-1][0] > min(target_size, max_size):
            groups.append([start, end])
        groups[-1][1] = end
    chunks = []
    overlap = max_size // 8
    for start, end in groups:
        step = max_size if end - start <= max_size else max_size - 2 * overlap
        for part_start in range(start, end, step):
            part_end = min(part_start + step, end)
            context_start, context_end = (
                max(part_start - overlap, start),
                min(part_end + overlap, end),
            )
            chunks.append(Chunk(context_start, part_start, part_end, context_end))
    return chunks
