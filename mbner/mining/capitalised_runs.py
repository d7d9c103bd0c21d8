"""Runs of consecutive capitalised words, which are the candidate names."""

from itertools import pairwise

import numpy as np

from mbner.mining.layout import TokenizedChunk
from mbner.mining.roles import ARTICLE, CAPITALISED
from mbner.mining.sparse_counts import SparseCounts
from mbner.utils.arrays import (
    BoolArray,
    Int64Array,
    UInt8Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)
from mbner.utils.hashing import combine_hashes, factorize_keys

MAX_NAME_TOKENS = 8

Phrase = tuple[str, ...]
"""The tokens of a candidate name."""


def find_runs(roles: UInt8Array, is_segment_start: BoolArray) -> tuple[Int64Array, Int64Array]:
    """Return the start and end of each run of at most MAX_NAME_TOKENS capitalised words."""
    is_capitalised = roles == CAPITALISED
    continues_run = is_capitalised & np.roll(is_capitalised, 1) & ~is_segment_start
    starts = np.flatnonzero(is_capitalised & ~continues_run)
    ends = np.flatnonzero(is_capitalised & ~np.roll(continues_run, -1)) + 1
    is_within_limit = ends - starts <= MAX_NAME_TOKENS
    return starts[is_within_limit], ends[is_within_limit]


def hash_runs(token_hashes: Int64Array, starts: Int64Array, ends: Int64Array) -> Int64Array:
    """Return an order-sensitive hash of each range ``token_hashes[starts[i]:ends[i]]``."""
    token_indices = concatenate_ranges(starts, ends)
    run_ids = get_segment_ids(compute_bounds(ends - starts))
    positions_in_run = token_indices - starts[run_ids]
    run_hashes = np.zeros(starts.size, np.int64)
    np.add.at(run_hashes, run_ids, combine_hashes(positions_in_run, token_hashes[token_indices]))
    return run_hashes


def count_runs(chunk: TokenizedChunk, roles: UInt8Array) -> tuple[SparseCounts, dict[int, Phrase]]:
    """Return the counts and the tokens of the runs in `chunk`, both keyed by run hash.

    The counts cover only runs whose case is not forced, and have two columns: without and with a
    preceding article. The tokens cover all runs.
    """
    words, word_ids = chunk.batch.words, chunk.batch.word_ids
    starts, ends = find_runs(roles, chunk.is_segment_start)
    run_hashes = hash_runs(words.hashes[word_ids], starts, ends)
    is_unforced = ~chunk.is_case_forced[starts]
    follows_article = (roles[starts[is_unforced] - 1] == ARTICLE).astype(np.int64)
    counts = SparseCounts.from_occurrences(run_hashes[is_unforced], follows_article, 2)

    first_indices = factorize_keys(run_hashes)[1]
    starts, ends = starts[first_indices], ends[first_indices]
    tokens = [words.strings[i] for i in word_ids[concatenate_ranges(starts, ends)].tolist()]
    ranges = pairwise(compute_bounds(ends - starts).tolist())
    phrases = (tuple(tokens[start:end]) for start, end in ranges)
    return counts, dict(zip(run_hashes[first_indices].tolist(), phrases, strict=True))
