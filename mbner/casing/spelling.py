"""Conversion of words and tokens to a given case."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mbner.data.batch import Batch, compact_column
from mbner.text.characters import to_text
from mbner.text.words import LOWER, MIXED, TITLE, UNCASED, UPPER, Words
from mbner.utils.arrays import Int64Array
from mbner.utils.hashing import factorize_keys

_LETTER_SEQUENCE = re.compile(r"[^\W\d_]+")


def recase_word(word: str, case: int, spelling: str | None = None) -> str:
    """Return `word` in `case`: LOWER, TITLE, UPPER or MIXED. The length does not change.

    MIXED copies the capitals of `spelling` or, without one, capitalises each sequence of letters.
    A letter that has no single-character capital, such as ß, is unchanged.

    >>> [recase_word("anglo-DUTCH", case) for case in range(4)]
    ['anglo-dutch', 'Anglo-dutch', 'ANGLO-DUTCH', 'Anglo-Dutch']
    """
    lower = word.replace("İ", "i").lower()
    if case == LOWER:
        return lower
    if case == UPPER:
        return _to_upper(word)
    if spelling is not None and len(spelling) == len(lower):
        return "".join(
            _to_upper(original) if reference.isupper() else lowered
            for original, lowered, reference in zip(word, lower, spelling, strict=True)
        )
    return _LETTER_SEQUENCE.sub(
        lambda match: _to_upper(word[match.start()]) + match[0][1:],
        lower,
        count=1 if case == TITLE else 0,
    )


def _to_upper(word: str) -> str:
    """Return `word` in upper case, except for characters that would expand to several."""
    upper = word.upper()
    if len(upper) == len(word):
        return upper
    return "".join(char.upper() if len(char.upper()) == 1 else char for char in word)


def recase_tokens(
    batch: Batch,
    tokens: Int64Array,
    cases: Int64Array,
    get_mixed_spelling: Callable[[int], str | None] = lambda _: None,
) -> Batch:
    """Return `batch` with ``tokens[i]`` converted to ``cases[i]``.

    `get_mixed_spelling` maps a folded hash to the word's spelling in MIXED case, or to None.
    """
    words = batch.words
    old_cases = words.cases[batch.word_ids[tokens]]
    is_changed = (old_cases != cases) & (old_cases != UNCASED)
    if not is_changed.any():
        return batch
    tokens, cases = tokens[is_changed], cases[is_changed]

    # Convert each distinct pair of word and case once.
    pair_ids, first_indices = factorize_keys(4 * batch.word_ids[tokens] + cases)
    old_ids, text = batch.word_ids[tokens[first_indices]], to_text(words.characters)
    starts, ends = words.bounds[old_ids], words.bounds[old_ids + 1]
    pairs = np.stack([starts, ends, words.folded_hashes[old_ids], cases[first_indices]], axis=1)
    new_words = Words.from_strings(
        [
            recase_word(text[start:end], case, get_mixed_spelling(key) if case == MIXED else None)
            for start, end, key, case in pairs.tolist()
        ]
    )

    word_ids = batch.word_ids.copy()
    word_ids[tokens] = len(words) + pair_ids
    characters = np.concatenate([words.characters, new_words.characters])
    bounds = np.concatenate([words.bounds, words.bounds[-1] + new_words.bounds[1:]])
    word_ids, words = compact_column(characters, bounds, word_ids)
    return replace(batch, word_ids=word_ids, words=words)


def convert_to_case(batch: Batch, case: int) -> Batch:
    """Return `batch` with every token in LOWER or UPPER case."""
    return recase_tokens(batch, np.arange(len(batch)), np.full(len(batch), case))
