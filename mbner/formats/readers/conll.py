"""Column files: one token a line, and a blank line after each sentence."""

from collections.abc import Callable, Iterator, Sequence

from mbner.formats.options import COLUMN_NAMES
from mbner.formats.rows.columns import is_pos_column
from mbner.formats.rows.grouping import group_rows
from mbner.formats.rows.layout import ColumnLayout
from mbner.formats.rows.non_tokens import DOCSTART
from mbner.formats.rows.tag_columns import AMBIGUOUS_COLUMN, get_nested_columns, is_tag_column
from mbner.formats.rows.tags import TagAnnotator
from mbner.formats.stream import InputStream
from mbner.schemes import parse_tag
from mbner.text.document import Document

_MAX_COLUMNS = 20  # Lines with more fields are probably prose.
_MAX_DOCSTART_FIELDS = 6
_MIN_REGULAR_ROW_FRACTION = 0.6


def is_column_file(stream: InputStream) -> bool:
    """Whether the first lines have a -DOCSTART- row, or a column of entity tags or POS tags."""
    if any(
        line.startswith(DOCSTART) and len(line.split()) <= _MAX_DOCSTART_FIELDS
        for line in stream.sample_lines
    ):
        return True
    lines = [line for line in stream.sample_lines[:200] if line.strip() and line[0] != "#"]
    prose_line_count = sum(line.count(" ") > _MAX_COLUMNS and "  " not in line for line in lines)
    if 2 * prose_line_count > len(lines):
        return False
    layout = ColumnLayout(stream)
    if layout.regular_row_fraction < _MIN_REGULAR_ROW_FRACTION:
        return False
    if AMBIGUOUS_COLUMN in layout.column_names:
        return True
    if "tag" not in layout.column_names:
        return "pos" in layout.column_names and is_pos_column(layout.get_sample_values("pos"))
    tags = layout.get_sample_values("tag")
    if stream.options.label_names and all(map(str.isdecimal, tags)):
        return True
    prefixed_count = sum(
        tag[1:2] == "-" and tag[0].isupper() and bool(parse_tag(tag)) for tag in tags
    )
    # A single line of prose can end in "O" or "U-Boot".
    min_tag_count = 1 if layout.separator == "\t" else 2
    return tags.count("O") + prefixed_count >= max(min_tag_count, len(tags) / 3)


def read_conll(stream: InputStream) -> Iterator[Document]:
    """Yield the documents of a column file."""
    layout = ColumnLayout(stream)
    annotator = None
    check_columns(stream, layout.column_names, layout.get_sample_values("word"))
    if stream.options.annotations and "tag" in layout.column_names:
        annotator = TagAnnotator(stream, layout.get_sample_values("tag"))
    for document, columns in _iter_documents(stream, layout, layout.is_token_row):
        if annotator:
            annotator.annotate_document(document, columns["tag"], get_nested_columns(columns))
        yield document


def check_columns(stream: InputStream, column_names: Sequence[str], words: Sequence[str]) -> None:
    """Reject inferred `column_names` that are doubtful, given the first `words` that they select.

    Report when a tag column is taken for a prediction.
    """
    options = stream.options
    if not options.annotations or options.columns or options.predicted:
        return
    if words.count("O") > 1 and is_tag_column(words) and len(set(words)) < len(words) - 1:
        raise stream.make_error(
            1,
            f"column {column_names.index('word') + 1} holds tags where the tokens were expected. "
            'Specify the layout, as in `columns="tag,_,word"`.',
        )
    if AMBIGUOUS_COLUMN in column_names:
        numbers = [i for i, name in enumerate(column_names, 1) if name == AMBIGUOUS_COLUMN]
        example = [name if name in COLUMN_NAMES else "_" for name in column_names]
        example[numbers[0] - 1] = "tag"
        raise stream.make_error(
            1,
            f"columns {' and '.join(map(str, numbers))} hold different tags, which are neither "
            "nested nor a prediction of each other. Specify the one to read, as in "
            f'`columns="{",".join(example)}"`.',
        )
    if "gold" in column_names:
        message = (
            f"column {column_names.index('tag') + 1} is read, as a tagger's output for the tags "
            "before it. To read another, specify `columns`."
        )
        stream.report_notice("other-annotation", 1, message)


def read_conll_pairs(
    stream: InputStream, include_docstart: bool = False
) -> Iterator[tuple[Document, Document]]:
    """Yield a (gold, predicted) pair for each document of a file in conlleval's layout."""
    layout = ColumnLayout(stream)
    if "gold" not in layout.column_names or "tag" not in layout.column_names:
        raise stream.make_error(
            1,
            "the file does not have two columns of tags, gold and then predicted. If it does, "
            'specify them, as in `columns="word,gold,tag"`.',
        )
    gold_annotator = TagAnnotator(stream, layout.get_sample_values("gold"))
    predicted_annotator = TagAnnotator(stream, layout.get_sample_values("tag"))
    if predicted_annotator.detected_scheme in ("IO", "IOB1") and (
        not predicted_annotator.required_scheme
    ):
        # Predicted spans that start with I are ill-formed if the gold scheme requires B.
        predicted_annotator.required_scheme = gold_annotator.detected_scheme

    def is_token_row(line: str) -> bool:
        return layout.is_token_row(line) or (
            include_docstart and line.startswith(DOCSTART) and layout.has_valid_tags(line)
        )

    for gold, columns in _iter_documents(stream, layout, is_token_row):
        predicted = gold.with_entities([])
        gold_annotator.annotate_document(gold, columns["gold"])
        predicted_annotator.annotate_document(predicted, columns["tag"])
        yield gold, predicted


def _iter_documents(
    stream: InputStream, layout: ColumnLayout, is_token_row: Callable[[str], bool]
) -> Iterator[tuple[Document, dict[str, list[str]]]]:
    """Yield each unlabelled document with the values of its columns by name."""
    if layout.column_count > _MAX_COLUMNS and {"tag", "pos", AMBIGUOUS_COLUMN}.isdisjoint(
        layout.column_names
    ):
        raise stream.make_error(
            1, 'this file does not have one token a line. Read plain text with `format="text"`.'
        )
    for ordinal, buffer in enumerate(group_rows(stream, is_token_row), 1):
        columns = layout.split_columns(buffer)
        yield buffer.build_document(stream, ordinal, columns), columns
