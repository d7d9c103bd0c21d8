"""Atoms that describe a token's run, sentence and window.

A *run* is a maximal sequence of tokens in one sentence that are likely to be part of a name.
"""

import numpy as np

from mbner.text.words import LOWER, UNCASED
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import mix_hash
from mbner.utils.kernels import kernel

RUN_ATOMS = (
    *("run", "place", "first", "last", "before", "before2", "after", "after2"),
    *("longer_first", "longer_last"),
)
WINDOW_ATOMS = ("start", "pattern", "usage", "opener")

_BOUNDARY_HASH = 1  # Stands for a word outside the sentence.
_MAX_PATTERN_TOKENS = 8


def has_capitals(cases: Int64Array) -> BoolArray:
    """Return whether each of the word `cases` includes a capital letter."""
    return (cases != LOWER) & (cases != UNCASED)


@kernel
def fill_window_atoms(
    type_ids: Int64Array,
    lower_hashes: Int64Array,
    shape_hashes: Int64Array,
    cases: Int64Array,
    sentence_bounds: Int64Array,
    window_bounds: Int64Array,
    atoms: Int64Array,
) -> None:
    """Write WINDOW_ATOMS to the rows of `atoms`. `type_ids` are the factorised `lower_hashes`.

    start
        Whether the token starts its sentence (1), and whether that has a lower-case word (2).
    pattern
        The shapes of the sentence's first tokens, and the token's index among them.
    usage
        Whether the window has the word in lower case (1), and capitalised mid-sentence (2).
    opener
        The window's first word.
    """
    for sentence in range(sentence_bounds.size - 1):
        start, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        pattern, has_lower = 0, False
        for i in range(start, end):
            has_lower |= cases[i] == LOWER
            if i < start + _MAX_PATTERN_TOKENS:
                pattern = mix_hash(pattern, shape_hashes[i])
        for i in range(start, end):
            atoms[0, i] = (i == start) + 2 * has_lower
            atoms[1, i] = pattern + min(i - start, _MAX_PATTERN_TOKENS)
    usage = np.zeros(type_ids.size, np.int64)
    for window in range(window_bounds.size - 1):
        start, end = window_bounds[window], window_bounds[window + 1]
        for i in range(start, end):
            is_mid_sentence = atoms[0, i] == 2 and cases[i - 1] != UNCASED and cases[i] != UNCASED
            usage[type_ids[i]] |= 1 if cases[i] == LOWER else 2 * is_mid_sentence
        for i in range(start, end):
            atoms[2, i], atoms[3, i] = usage[type_ids[i]], lower_hashes[start]
        for i in range(start, end):
            usage[type_ids[i]] = 0


@kernel
def fill_run_atoms(
    is_in_run: BoolArray,
    type_ids: Int64Array,
    lower_hashes: Int64Array,
    tokens_before: Int64Array,
    window_bounds: Int64Array,
    atoms: Int64Array,
) -> None:
    """Write RUN_ATOMS to the rows of `atoms`. A token outside `is_in_run` is a run by itself.

    run
        The run's words, and the token's index in it.
    place
        0 outside `is_in_run`; otherwise 1 in the middle, 2 first, 3 last and 4 for the only token.
    first, last
        The run's first and last word.
    before, before2, after, after2
        The words 1 and 2 tokens before and after the run.
    longer_first, longer_last
        The first and last word of the window's longest run that contains the same word, combined
        with its "place" there; 0 unless that run is longer than this one.
    """
    size = type_ids.size
    run_lengths = np.empty(size, np.int64)
    longest_by_type = np.zeros(size, np.int64)  # 1 + the index of a token in that run, or 0.
    for window in range(window_bounds.size - 1):
        start, window_end = window_bounds[window], window_bounds[window + 1]
        while start < window_end:
            end, run_hash = start + 1, lower_hashes[start]
            while (
                is_in_run[start] and end < window_end and is_in_run[end] and tokens_before[end] > 0
            ):
                end, run_hash = end + 1, mix_hash(run_hash, lower_hashes[end])
            before = before2 = after = after2 = _BOUNDARY_HASH
            if tokens_before[start] > 0:
                before = lower_hashes[start - 1]
            if tokens_before[start] > 1:
                before2 = lower_hashes[start - 2]
            if end < size and tokens_before[end] > 0:
                after = lower_hashes[end]
            if end + 1 < size and tokens_before[end + 1] > 1:
                after2 = lower_hashes[end + 1]
            for i in range(start, end):
                atoms[0, i] = run_hash + i - start
                atoms[1, i] = (1 + (i == start) + 2 * (i == end - 1)) * is_in_run[i]
                atoms[2, i], atoms[3, i] = lower_hashes[start], lower_hashes[end - 1]
                atoms[4, i], atoms[5, i], atoms[6, i], atoms[7, i] = before, before2, after, after2
                run_lengths[i] = end - start
                longest = longest_by_type[type_ids[i]]
                if longest == 0 or run_lengths[i] > run_lengths[longest - 1]:
                    longest_by_type[type_ids[i]] = i + 1
            start = end
        for i in range(window_bounds[window], window_end):
            other = longest_by_type[type_ids[i]] - 1
            is_longer = run_lengths[other] > run_lengths[i]
            atoms[8, i] = mix_hash(atoms[2, other], atoms[1, other]) if is_longer else 0
            atoms[9, i] = mix_hash(atoms[3, other], atoms[1, other]) if is_longer else 0
        for i in range(window_bounds[window], window_end):
            longest_by_type[type_ids[i]] = 0
