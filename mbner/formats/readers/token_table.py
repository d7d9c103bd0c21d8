"""Tables with one token a row: spreadsheet exports, and the files of the HIPE shared tasks."""

from collections.abc import Iterator, Sequence
from unicodedata import normalize

from mbner.formats.notices import quote_value
from mbner.formats.readers.token_headers import OTHER_TAG_COLUMN, is_hipe_layout, match_comment
from mbner.formats.rows.cells import TableLayout, split_cells
from mbner.formats.rows.documents import restore_spacing
from mbner.formats.rows.grouping import RowBuffer
from mbner.formats.rows.non_tokens import DOCSTART, DOCUMENT_MARKER, SECTION_MARKER
from mbner.formats.rows.tag_columns import NESTED_COLUMN, get_nested_columns
from mbner.formats.rows.tags import TagAnnotator
from mbner.formats.rows.token_rows import FEATURE_COLUMNS
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_ROW_COLUMNS = ("word", *FEATURE_COLUMNS, "tag")  # The fields of `Document.rows`.
_METADATA_KEYS = ("date", "language", "dataset", "document_type", "publication_title", "newspaper")


def read_token_table(
    stream: InputStream, layout: TableLayout, column_names: Sequence[str]
) -> Iterator[Document]:
    """Yield the documents of a table whose columns are `column_names`."""
    annotator = TagAnnotator(stream)
    row_columns = [name for name in _ROW_COLUMNS if name in column_names]
    extra_columns = [name for name in column_names if name.startswith((NESTED_COLUMN, "misc"))]
    names = extra_columns + row_columns
    if stream.options.annotations and OTHER_TAG_COLUMN in column_names:
        _report_other_columns(stream, layout, column_names)
    for ordinal, buffer in enumerate(_RowGrouper(stream, layout, column_names, names), 1):
        buffer.end_sentence()
        cells = "\t".join(buffer.rows).split("\t")
        columns = {name: cells[index :: len(names)] for index, name in enumerate(names)}
        rows = map("\t".join, zip(*(columns[name] for name in row_columns), strict=True))
        buffer.rows[:] = [row + "_" if row[-1] == "\t" else row for row in rows]
        document = buffer.build_document(stream, ordinal, columns)
        if "misc" in columns:
            separators = ["" if "NoSpaceAfter" in value else " " for value in columns["misc"]]
            restore_spacing(document, columns["word"], separators)
        if stream.options.annotations and "tag" in columns:
            is_masked = set(columns["tag"]) == {"_"} and is_hipe_layout(layout)
            if not is_masked:
                annotator.annotate_document(document, columns["tag"], get_nested_columns(columns))
        yield document


def _report_other_columns(
    stream: InputStream, layout: TableLayout, column_names: Sequence[str]
) -> None:
    pairs = list(zip(layout.header, column_names, strict=True))
    others = ", ".join(quote_value(heading) for heading, name in pairs if name == OTHER_TAG_COLUMN)
    selected = quote_value(layout.header[column_names.index("tag")])
    message = f"the tags under {selected} are read, not those under {others}. See `columns`."
    stream.report_notice("other-annotation", layout.header_line, message)


class _RowGrouper:
    """An iterable of each document's rows, as the tab-separated cells of `selected_names`.

    A sentence ends where its id changes or, without a sentence column, at an empty row. HIPE's
    EndOfSentence flag also ends it, except within an entity.
    """

    def __init__(
        self,
        stream: InputStream,
        layout: TableLayout,
        column_names: Sequence[str],
        selected_names: Sequence[str],
    ) -> None:
        self._stream = stream
        self._layout = layout
        self._column_names = column_names
        self._indices = [column_names.index(name) for name in selected_names]
        self._comment_values: dict[str, str] = {}  # Of the comments above the current row.

    def __iter__(self) -> Iterator[RowBuffer]:
        stream, indices, comment_values = self._stream, self._indices, self._comment_values
        word_index, tag_index, misc_index, sentence_index, document_index = map(
            self._get_column_index, ("word", "tag", "misc", "sentence", "document")
        )
        use_tags = stream.options.annotations
        buffer, sentence_id, document_id, misc = RowBuffer(), "", "", ""
        for line, cells in self._iter_cells():
            word = cells[word_index]
            if not cells[sentence_index].isascii():
                cells[sentence_index] = normalize("NFKC", cells[sentence_index])
            row_document_id = cells[document_index] or (word and comment_values.get("id", ""))
            is_empty = not word and not any(cells[index] for index in indices)
            starts_document = word == DOCSTART or row_document_id not in ("", document_id)
            if word[:1] == "<" and not cells[tag_index] and SECTION_MARKER.fullmatch(word):
                starts_document, word, is_empty = bool(DOCUMENT_MARKER.fullmatch(word)), "", True
            if (
                starts_document
                or (is_empty and sentence_index < 0)
                or cells[sentence_index] not in ("", sentence_id)
                or ("EndOfSentence" in misc and not (use_tags and cells[tag_index][:2] == "I-"))
            ):
                buffer.end_sentence()
                if buffer.rows and (starts_document or buffer.is_full()):
                    yield buffer
                    buffer = RowBuffer()
            elif line % 16 == 0 and buffer.is_full(2):
                remainder = buffer.split_last_sentence(use_tags=use_tags)
                yield buffer
                buffer = remainder
            sentence_id, misc = cells[sentence_index] or sentence_id, cells[misc_index]
            document_id = row_document_id or document_id
            if word and word != DOCSTART:
                if not buffer.rows:
                    self._start_document(buffer, document_id)
                comment_values.clear()
                buffer.add_row(line, "\t".join([cells[index] for index in indices]))
            elif not word and not is_empty:
                _report_missing_token(stream, line, tag=cells[tag_index])
        if buffer.rows:
            yield buffer

    def _get_column_index(self, name: str) -> int:
        """Return the index of a column, or else -1, which selects each row's final empty cell."""
        return self._column_names.index(name) if name in self._column_names else -1

    def _start_document(self, buffer: RowBuffer, document_id: str) -> None:
        if document_id:
            buffer.document_id = document_id
            buffer.add_preceding_line(f"# newdoc id = {document_id}")
        values = self._comment_values
        buffer.metadata = {key: values[key] for key in _METADATA_KEYS if values.get(key)}

    def _iter_cells(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and cells, followed by one empty cell. Record comments."""
        delimiter, header, header_line = self._layout
        column_count, is_numbered = len(self._column_names), self._column_names[0] != "word"
        for line, text in self._stream.iter_lines():
            if line <= header_line:
                continue
            if "#" in text and (comment := match_comment(text, delimiter)):
                key = "id" if comment["key"] in ("document_id", "newdoc id") else comment["key"]
                if key == "id" or key in _METADATA_KEYS:
                    self._comment_values[key] = (comment["value"] or "").strip()
                continue
            cells = split_cells(text, delimiter, column_count)
            if cells == header or (is_numbered and not header and cells[:1] == ["#"]):
                continue  # A repeated header, or GermEval's comment with the source and date.
            if len(cells) != column_count:
                if any(cells[column_count:]):
                    raise self._stream.make_error(
                        line,
                        f"this row has {len(cells)} cells, not {column_count}: {quote_value(text)}."
                        f" Put a token that contains {delimiter!r} in double quotes.",
                    )
                cells = (cells + [""] * column_count)[:column_count]
            if "\t" in text and (delimiter != "\t" or '"' in text):
                cells = [cell.replace("\t", " ") for cell in cells]
            cells.append("")
            yield line, cells


def _report_missing_token(stream: InputStream, line: int, tag: str) -> None:
    if stream.options.annotations and tag not in ("", "O"):
        message = "this row has a tag but no token. Add the token, or delete the row."
        stream.report_malformed("malformed-tag", line, message)
    else:
        stream.report_notice("skipped", line, "this row has no token.")
