"""Tokens and labels that contain spaces, in a file whose columns are separated by spaces."""

import re
from collections import Counter
from collections.abc import Sequence

from mbner.formats.rows.tag_columns import PREFIXED_TAG
from mbner.schemes import parse_tag

_LABEL_STUDIO_FIELDS = ["-X-", "_"]  # All that follows them is the tag.
_LABEL_WORD = re.compile(r"[^\W\d_]+(?:[-/'][^\W\d_]+)*|[&/-]|\d")


def infer_spaced_column_count(rows: Sequence[list[str]]) -> int | None:
    """Return the column count of `rows` if labels with spaces explain the longer rows."""
    counts = Counter(len(row) for row in rows if row[-1:] == ["O"])
    if not counts:
        return 4 if rows and all(row[1:3] == _LABEL_STUDIO_FIELDS for row in rows) else None
    column_count = counts.most_common(1)[0][0]
    regular_count = sum(len(join_label(row, column_count)) == column_count for row in rows)
    return column_count if column_count > 1 and 10 * regular_count >= 9 * len(rows) else None


def join_label(fields: list[str], column_count: int) -> list[str]:
    """Join the fields past `column_count` to the tag, if they can continue its label."""
    tag, *excess = fields[column_count - 1 :] or [""]
    if not excess or column_count < 2 or not PREFIXED_TAG.fullmatch(tag):
        return fields
    is_label_studio_row = column_count == 4 and fields[1:3] == _LABEL_STUDIO_FIELDS
    if any(map(_is_explicit_tag, excess)) or not (
        is_label_studio_row or all(map(_LABEL_WORD.fullmatch, excess))
    ):
        return fields
    return [*fields[: column_count - 1], " ".join([tag, *excess])]


def join_token(fields: list[str], column_names: Sequence[str]) -> list[str]:
    """Join the excess fields to the token, if the row ends in a tag and the token has none."""
    start = column_names.index("word")
    end = start + len(fields) - len(column_names) + 1
    ends_in_tag = "tag" in column_names[start:] and parse_tag(fields[-1])
    if end <= start + 1 or not ends_in_tag or any(map(_is_explicit_tag, fields[start + 1 : end])):
        return fields
    return [*fields[:start], " ".join(fields[start:end]), *fields[end:]]


def _is_explicit_tag(value: str) -> bool:
    return value == "O" or bool(PREFIXED_TAG.fullmatch(value))
