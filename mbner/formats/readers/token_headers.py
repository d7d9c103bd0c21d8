"""Recognition of the header of a table with one token a row."""

import re
from collections.abc import Sequence
from itertools import pairwise

from mbner.formats.rows.cells import (
    MAX_HEADER_LINE,
    TableLayout,
    has_tag_cell,
    is_prose_cell,
    iter_header_candidates,
    normalize_heading,
    split_cells,
)
from mbner.formats.rows.columns import is_counter_column
from mbner.formats.rows.non_tokens import METADATA_COMMENT
from mbner.formats.rows.tag_columns import NESTED_COLUMN, has_entity_annotation, is_tag_column
from mbner.formats.stream import InputStream

OTHER_TAG_COLUMN = "other"
"""The name of a column of entity tags that is not read."""

_HIPE_TAG_HEADING = "necoarselit"
# The normalised headings that identify each column.
_HEADINGS_BY_COLUMN = {
    "word": "word words token tokens form wort tokentext",
    "tag": "tag tags label labels ner nertag nertags ne netag entity entitytag bio iob biotag "
    f"iobtag iob2 nerlabel outer outertag {_HIPE_TAG_HEADING}",
    NESTED_COLUMN: "nested nestedtag inner innertag nenested neemb",
    "pos": "pos postag postags upos xpos",
    "lemma": "lemma",
    "chunk": "chunk chunktag chunktags",
    "misc": "misc",
    "sentence": "sentence sentenceid sentenceno sentencenumber sentenceidx sentenceindex sent "
    "sentid sentno satz",
    "document": "document documentid doc docid article articleid",
}
_COLUMN_BY_HEADING = {
    heading: name for name, headings in _HEADINGS_BY_COLUMN.items() for heading in headings.split()
}
_WORD_HEADING = re.compile(r"word|token|form|wort|text", re.IGNORECASE)
_MAX_COLUMNS = 100


def is_tagged_token_table(stream: InputStream) -> bool:
    """Whether the file has HIPE's header, or a token header and tags in a third of its rows."""
    if (token_header := find_token_header(stream)) is None:
        return False
    layout, _ = token_header
    rows = [row for row in _get_sample_rows(stream, layout) if any(row)]
    return is_hipe_layout(layout) or 3 * sum(map(has_tag_cell, rows)) > len(rows)


def is_hipe_layout(layout: TableLayout) -> bool:
    """Whether the header is that of the HIPE shared tasks."""
    return _HIPE_TAG_HEADING in map(normalize_heading, layout.header)


def find_token_header(stream: InputStream) -> tuple[TableLayout, list[str]] | None:
    """Return the layout and the column names if a header precedes rows of tokens, or else None."""
    if not any(_WORD_HEADING.search(line[:1000]) for line in stream.sample_lines[:MAX_HEADER_LINE]):
        return None
    for layout in iter_header_candidates(stream):
        if has_tag_cell(layout.header[1:]):
            break
        keys = list(map(normalize_heading, layout.header[:_MAX_COLUMNS]))
        has_word_heading = any(
            key == "text" or _COLUMN_BY_HEADING.get(key) == "word" for key in keys
        )
        if len(keys) > 1 and has_word_heading:
            rows = _get_sample_rows(stream, layout)
            if column_names := _resolve_headings(layout.header, [row for row in rows if any(row)]):
                return layout, detect_sentence_column(column_names, rows)
    return None


def match_comment(line: str, delimiter: str) -> re.Match[str] | None:
    """Match `METADATA_COMMENT` on a row, which a spreadsheet may have quoted and padded."""
    if not line.startswith(("#", '"#')):
        return None
    return METADATA_COMMENT.match(line.rstrip(f'"{delimiter} ').lstrip('"'))


def detect_sentence_column(column_names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return `column_names`, with an unnamed first column as "sentence" if it has sentence ids.

    It has them if its value changes in fewer than half of `rows`, and no empty row separates them.
    """
    values = [row[0] for row in rows if any(row)]
    has_empty_rows = any(any(row) and not any(previous) for previous, row in pairwise(rows))
    change_count = sum(value not in ("", previous) for previous, value in pairwise(values))
    if (
        column_names[0] == "_"
        and "sentence" not in column_names
        and not has_empty_rows
        and not is_counter_column(values)
        and 0 < 2 * change_count < len(values)
    ):
        return ["sentence", *column_names[1:]]
    return list(column_names)


def _get_sample_rows(stream: InputStream, layout: TableLayout) -> list[list[str]]:
    """Return the cells of the first rows below the header, without comments."""
    return [
        split_cells(line, layout.delimiter, len(layout.header))
        for line in stream.sample_lines[layout.header_line :][:500]
        if not match_comment(line, layout.delimiter)
    ]


def _resolve_headings(header: list[str], rows: list[list[str]]) -> list[str] | None:
    """Return the column names for `header`, or None if `rows` are not rows of tokens."""
    keys, column_count = list(map(normalize_heading, header)), len(header)
    declared_names = [_COLUMN_BY_HEADING.get(key, "_") for key in keys]
    regular_row_count = sum(1 < len(row) <= column_count for row in rows)
    if column_count > _MAX_COLUMNS or 2 * regular_row_count < len(rows):
        return None
    indices = range(column_count)
    columns = [[row[index] if index < len(row) else "" for row in rows] for index in indices]
    has_word_heading = "word" in declared_names
    word_index = declared_names.index("word") if has_word_heading else keys.index("text")
    if 2 * sum(map(is_prose_cell, columns[word_index])) > len(rows):
        return None

    # The first column with each name is used, except that the tag column is chosen by content.
    names = [
        "_" if name == "tag" or name in declared_names[:index] else name
        for index, name in enumerate(declared_names)
    ]
    names[word_index] = "word"
    tags_by_content = [i for i in indices if names[i] == "_" and is_tag_column(columns[i])]
    tags_by_heading = [i for i in indices if declared_names[i] == "tag"]
    tag_indices = [i for i in tags_by_heading if i in tags_by_content]
    if _HIPE_TAG_HEADING in keys:  # Its values are all _ in a masked test file.
        tag_indices = [keys.index(_HIPE_TAG_HEADING)]
    annotated_indices = [
        i for i in indices if names[i] == "_" and has_entity_annotation(columns[i])
    ]
    if has_word_heading and not tag_indices:
        # An unknown heading that is upper-case, or recurs in its column, may be a token's label.
        tag_indices = (
            [i for i in tags_by_content if not header[i].isupper() and header[i] not in columns[i]]
            or tags_by_heading
            or annotated_indices
        )
    if tag_indices:
        for index in annotated_indices:
            names[index] = OTHER_TAG_COLUMN
        names[tag_indices[0]] = "tag"
    elif not has_word_heading or {"pos", "sentence"}.isdisjoint(names):
        return None
    return names
