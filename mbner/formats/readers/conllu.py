"""CoNLL-U, with entity tags in the MISC column."""

import re
from collections.abc import Iterator

from mbner.formats.notices import quote_value
from mbner.formats.readers.conllu_tags import MiscTagParser
from mbner.formats.rows.documents import restore_spacing
from mbner.formats.rows.grouping import RowBuffer, group_rows
from mbner.formats.rows.tags import TagAnnotator
from mbner.formats.stream import InputStream
from mbner.schemes import parse_tag
from mbner.text.document import Document

_COLUMN_COUNT = 10
_ID, _FORM, _LEMMA, _UPOS, _XPOS, _MISC = 0, 1, 2, 3, 4, 9
_MAX_MULTIWORD_TOKEN_WORDS = 10
# A word is "1", a multiword token "1-2", and an empty node "1.1".
_ROW_ID = re.compile(r"\d{1,9}(?:(?P<separator>[-.])\d{1,9})?")


def is_conllu_file(stream: InputStream) -> bool:
    """Whether the first row has ten fields, starts with an id and does not end with a tag."""
    first_row = next((line for line in stream.sample_lines if line.strip() and line[0] != "#"), "")
    fields = first_row.split("\t")
    return (
        len(fields) == _COLUMN_COUNT
        and not stream.options.columns
        and bool(_ROW_ID.fullmatch(fields[_ID]))
        and ("=" in fields[_MISC] or not parse_tag(fields[_MISC]))
    )


def read_conllu(stream: InputStream) -> Iterator[Document]:
    """Yield documents with the original spacing, and one token for each syntactic word."""
    annotator = TagAnnotator(stream)
    tag_parser = MiscTagParser(stream)
    for ordinal, buffer in enumerate(group_rows(stream, lambda line: line[0] in "<;$"), 1):
        multiword_tokens = _select_word_rows(stream, buffer)
        if not buffer.rows:
            continue
        fields = "\t".join(buffer.rows).split("\t")
        words, lemmas, upos, xpos, misc = (
            fields[index::_COLUMN_COUNT] for index in (_FORM, _LEMMA, _UPOS, _XPOS, _MISC)
        )
        features = {"lemma": lemmas, "pos": upos if set(upos) != {"_"} else xpos}
        features = {name: values for name, values in features.items() if set(values) != {"_"}}
        document = buffer.build_document(stream, ordinal, {"word": words})
        # The text has only the surface form of a multiword token, so its words are a column.
        document.columns = {**features, "word": words}
        word_ranges = _find_word_ranges(multiword_tokens, len(words))
        _restore_spacing(document, words, misc, word_ranges)
        if stream.options.annotations:
            misc_by_range = {bounds: fields[_MISC] for bounds, fields in word_ranges.items()}
            if levels := tag_parser.parse_tag_columns(document, misc, misc_by_range):
                annotator.annotate_document(document, levels[0], levels[1:])
        yield document


def _select_word_rows(stream: InputStream, buffer: RowBuffer) -> dict[int, list[str]]:
    """Remove multiword tokens and empty nodes from `buffer`, and make its rows tab-separated.

    Returns the fields of each multiword token, by the index of its first word.
    """
    rows, lines = buffer.rows, buffer.get_line_numbers()
    word_indices, multiword_tokens = [], {}
    for index, row in enumerate(rows):
        if row.count("\t") == _COLUMN_COUNT - 1 and row[: row.index("\t")].isdecimal():
            word_indices.append(index)
            continue
        fields = row.strip().split("\t", _COLUMN_COUNT)
        if len(fields) != _COLUMN_COUNT:
            fields = row.split(None, _COLUMN_COUNT)
        if len(fields) != _COLUMN_COUNT or not (row_id := _ROW_ID.fullmatch(fields[_ID])):
            raise stream.make_error(
                lines[index],
                f"a CoNLL-U row must have an id and nine more columns, got {quote_value(row)}. "
                'Complete it, or read another layout with `format="conll"` and `columns`.',
            )
        if not row_id["separator"]:
            word_indices.append(index)
            rows[index] = "\t".join(fields)
        elif row_id["separator"] == "-":
            multiword_tokens[len(word_indices)] = fields
    if len(word_indices) < len(rows):
        buffer.select_rows(word_indices)
    return multiword_tokens


def _find_word_ranges(
    multiword_tokens: dict[int, list[str]], total_word_count: int
) -> dict[tuple[int, int], list[str]]:
    """Return the fields of each valid multiword token, by the half-open range of its words."""
    word_ranges = {}
    for start, fields in multiword_tokens.items():
        first_id, last_id = map(int, fields[_ID].split("-"))
        word_count = last_id - first_id + 1
        if 0 < word_count <= min(total_word_count - start, _MAX_MULTIWORD_TOKEN_WORDS):
            word_ranges[start, start + word_count] = fields
    return word_ranges


def _restore_spacing(
    document: Document,
    words: list[str],
    misc: list[str],
    word_ranges: dict[tuple[int, int], list[str]],
) -> None:
    """Rebuild the text and token offsets of `document` from SpaceAfter and multiword tokens."""
    forms = list(words)
    separators = ["" if "SpaceAfter=No" in value else " " for value in misc]
    for (start, end), fields in word_ranges.items():
        if end - start <= len(fields[_FORM]):
            forms[start:end] = _split_surface_form(fields[_FORM], words[start:end])
            separators[start:end] = [""] * (end - start)
            separators[end - 1] = "" if "SpaceAfter=No" in fields[_MISC] else " "
    restore_spacing(document, forms, separators)


def _split_surface_form(form: str, words: list[str]) -> list[str]:
    """Split `form` greedily by the lengths of `words`, leaving a character for each later word.

    >>> _split_surface_form("del", ["de", "el"])
    ['de', 'l']
    """
    pieces = []
    for index, word in enumerate(words[:-1]):
        length = min(len(word), len(form) - (len(words) - 1 - index))
        pieces.append(form[:length])
        form = form[length:]
    return [*pieces, form]
