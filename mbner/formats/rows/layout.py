"""Splitting of tab- or space-separated rows into named columns."""

import re
from collections.abc import Sequence

from mbner import limits
from mbner.formats.notices import quote_value
from mbner.formats.rows.columns import infer_column_count, infer_column_names
from mbner.formats.rows.documents import make_token_length_error
from mbner.formats.rows.grouping import RowBuffer
from mbner.formats.rows.non_tokens import (
    DOCSTART,
    METADATA_COMMENT,
    SECTION_MARKER,
    SENTENCE_BOUNDARY,
)
from mbner.formats.rows.spaced_fields import infer_spaced_column_count, join_label, join_token
from mbner.formats.rows.token_rows import FEATURE_COLUMNS
from mbner.formats.stream import InputStream
from mbner.schemes import parse_tag

_SENTENCE_ID_COMMENT = re.compile(r"# id [\w-]{8,}\s*(?:domain=\S+\s*)?")  # MultiCoNER
_FIELD = re.compile(r"[^ \t]+")
_TAG_START = re.compile(r"O$|[BIESLU]([-_]|$)")
_MAX_SAMPLE_ROWS = 1000
_MAX_CONSECUTIVE_JOINED_TOKENS = 2  # More indicate another column, not tokens with spaces.
_MAX_ROW_CHARACTERS = 2 * limits.MAX_TOKEN_CHARACTERS


class ColumnLayout:
    """The separator and the columns of a column file, inferred from its first rows.

    Attributes
    ----------
    separator : str
        A tab or a space.
    column_names : list of str
        From the `columns` option, or else inferred.
    regular_row_fraction : float
        The fraction of the sampled rows that have `column_count` fields.
    """

    def __init__(self, stream: InputStream) -> None:
        self._stream = stream
        options = stream.options
        lines = [
            line[:_MAX_ROW_CHARACTERS]
            for line in stream.sample_lines
            if line.strip()
            and DOCSTART not in line
            and not line.startswith(SENTENCE_BOUNDARY)
            and not SECTION_MARKER.fullmatch(line)
        ]
        lines = ([line for line in lines if line[0] != "#"] or lines)[:_MAX_SAMPLE_ROWS]
        self.separator = "\t" if 2 * sum("\t" in line for line in lines) >= len(lines) else " "
        if self.separator == "\t":
            lines = [line for line in lines if not _is_sentence_header(line)]
        # `_split_row` depends on the column count, so a first pass, with 0 for unknown, infers it.
        self.column_count = len(options.columns or ())
        if not self.column_count:
            rows = list(map(self._split_row, lines))
            spaced_count = infer_spaced_column_count(rows) if self.separator == " " else None
            self.column_count = spaced_count or infer_column_count(rows)
        rows = list(map(self._split_row, lines))
        self.column_names = list(options.columns or infer_column_names(rows, options))
        self.column_count = len(self.column_names)
        self._sample_rows = [row for row in rows if len(row) == self.column_count]
        self.regular_row_fraction = len(self._sample_rows) / max(len(rows), 1)

    def get_sample_values(self, column_name: str) -> list[str]:
        """Return the values of a column in the sampled rows."""
        index = self.column_names.index(column_name)
        return [row[index] for row in self._sample_rows]

    def is_token_row(self, line: str) -> bool:
        """Whether `line` is a token's row rather than a comment or a -DOCSTART- row."""
        if line[0] == "#":
            return not self._is_comment(line)
        if line[0] in ";$":
            return self.column_names[0] == "word" or not _is_sentence_header(line)
        return line[0] == "<"

    def has_valid_tags(self, line: str) -> bool:
        """Whether `line` has every column, with valid gold and predicted tags."""
        fields = self._split_row(line)
        return len(fields) == self.column_count and all(
            parse_tag(fields[self.column_names.index(name)]) for name in ("gold", "tag")
        )

    def _is_comment(self, line: str) -> bool:
        if METADATA_COMMENT.match(line) or _SENTENCE_ID_COMMENT.fullmatch(line):
            return True
        fields = self._split_row(line)
        starts_with_bare_hash = not _FIELD.findall(line[:100])[0].strip("#")
        if self.column_names[0] != "word":
            return starts_with_bare_hash or len(fields) != self.column_count
        if len(fields) != self.column_count:
            word_count = len(line[:_MAX_ROW_CHARACTERS].split())
            return starts_with_bare_hash or word_count > self.column_count
        if not starts_with_bare_hash or (self.separator == "\t" and "\t" in line):
            return False
        if "tag" not in self.column_names:
            return self.separator == "\t" and " " in line
        return not _is_possible_tag(fields[self.column_names.index("tag")])

    def split_columns(self, buffer: RowBuffer) -> dict[str, list[str]]:
        """Return the values of each column by name, and normalise the spacing of `buffer.rows`."""
        buffer.rows.separator, buffer.rows.column_names = self.separator, self.column_names
        if buffer.rows[0][-1] in " \t":  # Some corpora end every row with a separator.
            stripped_rows = [row.rstrip(" \t") for row in buffer.rows]
            if columns := self._split_uniform_rows(stripped_rows):
                buffer.rows[:] = stripped_rows
                return dict(zip(self.column_names, columns, strict=True))
        columns = self._split_uniform_rows(buffer.rows) or self._split_irregular_rows(buffer)
        return dict(zip(self.column_names, columns, strict=True))

    def _split_uniform_rows(self, rows: Sequence[str]) -> list[list[str]] | None:
        """Split all rows in one call, or return None if their spacing or field count varies."""
        separator, stride = self.separator, self.column_count + 1
        # A line feed is inserted as an extra field after each row, to verify the field counts.
        text = f"{separator}\n{separator}".join(rows)
        irregular_spacings = ("\t\t", " \t", "\t ") if separator == "\t" else ("  ", "\t")
        if text[0] in " \t" or text[-1] in " \t":
            return None
        if any(substring in text for substring in (*irregular_spacings, "\ufeff")):
            return None
        fields = text.split(separator, stride * len(rows))
        if len(fields) != stride * len(rows) - 1:
            return None
        if fields[self.column_count :: stride].count("\n") != len(rows) - 1:
            return None
        return [fields[index::stride] for index in range(self.column_count)]

    def _split_irregular_rows(self, buffer: RowBuffer) -> list[list[str]]:
        """Split the rows one by one, and rewrite them with a single separator between fields."""
        rows, word_index = buffer.rows, self.column_names.index("word")
        split_rows, joined_count = [], 0
        for line, row in zip(buffer.get_line_numbers().tolist(), rows, strict=True):
            if len(row) > _MAX_ROW_CHARACTERS:
                raise make_token_length_error(self._stream, line)
            fields = self._split_row(row)
            joined_count = joined_count + 1 if len(fields) > self.column_count else 0
            if 0 < joined_count <= _MAX_CONSECUTIVE_JOINED_TOKENS and "\t" not in row:
                fields = join_token(fields, self.column_names)
                if len(fields) == self.column_count:
                    message = f"{quote_value(fields[word_index])} is read as one token."
                    self._stream.report_notice("joined", line, message)
            if len(fields) != self.column_count:
                fields = self._repair_row(row, fields, line)
            if not fields[word_index]:
                message = "this row has no token. Add one, or delete the row."
                raise self._stream.make_error(line, message)
            split_rows.append(fields)
        if any(" " in value for fields in split_rows for value in fields):
            rows.separator = "\t"
        rows[:] = [rows.separator.join([value or "_" for value in fields]) for fields in split_rows]
        return [list(column) for column in zip(*split_rows, strict=True)]

    def _split_row(self, row: str) -> list[str]:
        """Split one row with any spacing. A field may contain spaces if the row has tabs."""
        row = row[: _MAX_ROW_CHARACTERS + 1].lstrip("\ufeff")
        if "\t" in row:
            fields = _split_at_tabs(row)
            if len(fields) == self.column_count and all(fields):
                return fields
            nonempty_fields = [value for value in fields if value]
            if len(nonempty_fields) == self.column_count:
                return nonempty_fields
            if not self.column_count and self.separator == "\t":
                return nonempty_fields
            if len(fields) == self.column_count:
                return fields
        fields = _FIELD.findall(row)
        if self.separator == "\t" and fields and not _is_possible_tag(fields[-1]):
            # A token with a space and no tag is more likely than a row with another separator.
            return _split_at_tabs(row.lstrip(" \t"))
        return join_label(fields, self.column_count) if len(fields) > self.column_count else fields

    def _repair_row(self, row: str, fields: list[str], line: int) -> list[str]:
        """Pad or truncate `fields` to `column_count` if only the tag columns are affected.

        Any other row is an error or, with `lenient`, a token with the tag O.
        """
        names, column_count = self.column_names, self.column_count
        use_tags = self._stream.options.annotations
        min_field_count = 1 + max(
            index for index, name in enumerate(names) if name in ("word", *FEATURE_COLUMNS)
        )
        if "\t" in row and self.separator == "\t":
            fields = _split_at_tabs(row)
        elif row[0] == " " and len(fields) == column_count - 1 and parse_tag(fields[-1]):
            return ["", *fields]
        if len(fields) > column_count:
            # The excess may be a malformed tag, but without tabs it may also be part of the token.
            tag_index = (
                column_count - 1 if names[-1] not in ("word", *FEATURE_COLUMNS) else column_count
            )
            is_repairable = not use_tags and ("\t" in row or _TAG_START.match(fields[tag_index]))
        else:
            is_repairable = not (use_tags and len(fields) > 1 and parse_tag(fields[-1]))
        lacks_only_skipped_columns = (
            "tag" in names and names[-1] == "_" and names.index("tag") < len(fields) < column_count
        )
        if (is_repairable and len(fields) >= min_field_count) or lacks_only_skipped_columns:
            return (fields + [""] * column_count)[:column_count]

        message = (
            f"this row has {len(fields)} columns, not {column_count} ({','.join(names)}): "
            f"{quote_value(row)}. Complete it, put tabs between the columns if a token contains a "
            "space, or specify `columns`."
        )
        word_index = names.index("word")
        if len(fields) <= word_index:
            raise self._stream.make_error(line, message)
        self._stream.report_malformed("malformed-tag", line, message)
        default_fields = ["_" if name in ("_", *FEATURE_COLUMNS) else "O" for name in names]
        default_fields[word_index] = fields[word_index]
        return default_fields


def _is_sentence_header(line: str) -> bool:
    """Whether `line` repeats a sentence above its numbered rows, as in the Korean KLP corpus."""
    return line[0] in ";$" and "\t" not in line


def _split_at_tabs(row: str) -> list[str]:
    return [value.strip(" ") for value in row.rstrip(" \t").split("\t")]


def _is_possible_tag(value: str) -> bool:
    """Whether `value` is a prefixed tag, an upper-case label or an integer."""
    return bool(parse_tag(value)) or value.isupper() or value.isdecimal()
