"""Inference of a token file's column names from the number of columns and their values."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from mbner.formats.options import ReadOptions
from mbner.formats.rows.tag_columns import (
    has_entity_annotation,
    is_chunk_column,
    is_tag_column,
    name_tag_columns,
)

# The names of the columns between the word and the tags, by their number.
_FEATURE_NAMES_BY_COUNT = {1: ["pos"], 2: ["pos", "chunk"], 3: ["lemma", "pos", "chunk"]}
_NOUN_TAGS = {"NN", "NNS", "NNP", "NOUN", "PROPN", "NE", "N", "NC"}
_NUMBER = re.compile(r"\d{1,9}(\.\d{1,9})?(E\+\d\d)?")
_COMPOUND_ID = re.compile(r"\d+[-_]\d+")  # The sentence number and the token number.
_MIN_ROWS_WITH_OUTSIDE_TAG = 20
_PLACEHOLDERS = {"_", "-", "-X-", ""}


def infer_column_count(rows: Sequence[Sequence[str]]) -> int:
    """Return the most frequent field count of `rows`; on a tie, the larger."""
    frequencies = Counter(len(row) for row in rows if row)
    return max(frequencies, key=lambda count: (frequencies[count], count), default=1)


def infer_column_names(rows: Sequence[Sequence[str]], options: ReadOptions) -> list[str]:
    """Return a name for each column of `rows`: one of `COLUMN_NAMES` or of `name_tag_columns`."""
    column_count = infer_column_count(rows)
    complete_rows = [row for row in rows if len(row) == column_count]
    columns = list(zip(*complete_rows, strict=True)) or [()]
    is_numbered = column_count > 1 and (
        is_counter_column(columns[0])
        or (column_count > 2 and len(_parse_numbers(columns[0])) > 2)
        or (column_count > 2 and all(map(_COMPOUND_ID.fullmatch, columns[0])))
    )
    word_index = 1 if is_numbered else 0
    tag_indices = _find_tag_columns(columns, word_index, options)
    if column_count == 2 and not tag_indices and is_tag_column(columns[0]) and "O" in columns[0]:
        return ["tag", "word"]

    names = ["_"] * column_count
    names[word_index] = "word"
    if tag_indices:
        tag_names = name_tag_columns([columns[index] for index in tag_indices], options.predicted)
        for index, name in zip(tag_indices, tag_names, strict=True):
            names[index] = name
        features_end = tag_indices[0]
    elif is_chunk_column(columns[-1]) or _has_noun_tag(columns[-1]):
        features_end = column_count
    else:
        # An unrecognised last column may be malformed tags, which must not be used as features.
        features_end = column_count - 1
    features_start = word_index + 1
    feature_names = _infer_feature_names(columns[features_start:features_end])
    for index, name in enumerate(feature_names, features_start):
        if not _PLACEHOLDERS.issuperset(columns[index]):
            names[index] = name
    return names


def is_pos_column(values: Sequence[str]) -> bool:
    """Whether more than two, and more than a tenth, of `values` are common POS tags for nouns."""
    return sum(value in _NOUN_TAGS for value in values) > max(2, len(values) // 10)


def is_counter_column(values: Sequence[str]) -> bool:
    """Whether `values` number the tokens of each sentence, or of the whole file."""
    increment_count = sum(
        current == previous + 1 for previous, current in pairwise(_parse_numbers(values))
    )
    return increment_count > 0 and 3 * increment_count >= len(values)


def _find_tag_columns(
    columns: Sequence[Sequence[str]], word_index: int, options: ReadOptions
) -> list[int]:
    """Return the indices of the entity tag columns after `word_index`."""
    candidates = range(word_index + 1, len(columns))
    last_index = len(columns) - 1
    if options.predicted and len(candidates) > 1 and all(map(is_chunk_column, columns[-2:])):
        return [last_index - 1, last_index]  # The output of a chunker.
    tag_indices = [
        index
        for index in candidates
        if is_tag_column(columns[index]) and not (index > 1 and is_chunk_column(columns[index]))
    ]
    if len(tag_indices) > 1 and not options.predicted:
        # Chunks, word segmentation and prefixed POS tags are not levels of entities.
        tag_indices = [
            index
            for index in tag_indices
            if not is_chunk_column(columns[index])
            and ("O" in columns[index] or len(columns[index]) < _MIN_ROWS_WITH_OUTSIDE_TAG)
        ] or tag_indices[-1:]
    has_integer_column = (
        candidates and last_index not in tag_indices and all(map(str.isdecimal, columns[-1]))
    )
    if has_integer_column and options.label_names:
        return [*tag_indices[-1:], last_index] if options.predicted else [last_index]
    # A column that is annotated in another notation is selected, so that its values are errors.
    return (
        tag_indices
        or [index for index in candidates if has_entity_annotation(columns[index])][-1:]
        or ([last_index] if has_integer_column else [])
    )


def _infer_feature_names(columns: Sequence[Sequence[str]]) -> list[str]:
    """Name the columns between the word and the tags, up to and including a chunk column."""
    for index in range(1, len(columns)):
        if is_chunk_column(columns[index]):
            columns = columns[: index + 1]
            break
    if len(columns) == 2 and _has_noun_tag(columns[1]) and not _has_noun_tag(columns[0]):
        return ["lemma", "pos"]
    return _FEATURE_NAMES_BY_COUNT.get(len(columns), [])


def _has_noun_tag(values: Sequence[str]) -> bool:
    return not _NOUN_TAGS.isdisjoint(values)


def _parse_numbers(values: Sequence[str]) -> list[float]:
    """Return the numeric items of `values` if at least 90% are numeric, or else an empty list."""
    numbers = [float(value) for value in values if _NUMBER.fullmatch(value)]
    return numbers if 10 * len(numbers) >= 9 * len(values) else []
