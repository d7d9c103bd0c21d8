"""The CoNLL-2012 layout of OntoNotes, with entities in brackets in the eleventh column."""

import re
from collections.abc import Iterator

from mbner.formats.notices import quote_value
from mbner.formats.rows.grouping import RowBuffer, group_rows
from mbner.formats.rows.tags import TagAnnotator
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_WORD, _POS, _ENTITY = 3, 4, 10
_ROW = re.compile(r"\s*\S+\s+\d+\s+\d+\s+(?:\S+\s+){7}(?:\*|\([^\s*()]+[*)]\)?)\s")
_BRACKET = re.compile(r"(?:\((?P<label>[^*()]+)\*?|\*)(?P<end>\))?")
_UNESCAPED_WORDS = {"/.": ".", "/?": "?", "/-": "-"}


def is_ontonotes_file(stream: InputStream) -> bool:
    """Whether one of the first lines is a row with a bracket or an asterisk in column 11."""
    return b"*" in stream.head[:5000] and any(
        _ROW.match(line[:1000]) for line in stream.sample_lines[:10]
    )


def read_ontonotes(stream: InputStream) -> Iterator[Document]:
    """Yield each document part, with its POS tags."""
    annotator = TagAnnotator(stream)
    for ordinal, buffer in enumerate(group_rows(stream, lambda line: line[0] in "<;$"), 1):
        lines = buffer.get_line_numbers().tolist()
        words, pos, brackets = [], [], []
        for line, row in zip(lines, buffer.rows, strict=True):
            fields = row.split(None, _ENTITY + 1)
            if len(fields) <= _ENTITY:
                message = f"a CoNLL-2012 row must have at least 11 columns, got {quote_value(row)}."
                raise stream.make_error(line, message)
            words.append(_UNESCAPED_WORDS.get(fields[_WORD], fields[_WORD]))
            pos.append(fields[_POS])
            brackets.append(fields[_ENTITY])
        tags = _convert_brackets(stream, buffer, brackets, lines)
        buffer.rows[:] = map("\t".join, zip(words, pos, tags, strict=True))
        document = buffer.build_document(stream, ordinal, {"word": words, "pos": pos})
        # The original markers would make the `conll` output look like this format.
        buffer.rows.preceding_lines = {0: [f"# newdoc id = {document.id}"]}
        if stream.options.annotations:
            annotator.annotate_document(document, tags)
        yield document


def _convert_brackets(
    stream: InputStream, buffer: RowBuffer, values: list[str], lines: list[int]
) -> list[str]:
    """Return the IOB2 tags of `values` such as "(PER*", "*", "*)" and "(LOC)"."""
    tags, open_label, sentence_ends = [], "", set(buffer.sentence_bounds)
    for end, value in enumerate(values, 1):
        if value == "*" and not open_label:
            tags.append("O")
            continue
        match = _BRACKET.fullmatch(value)
        is_valid = match and bool(match["label"]) != bool(open_label)
        if match and is_valid and (match["end"] or end not in sentence_ends):
            tags.append(f"I-{open_label}" if open_label else f"B-{match['label']}")
            open_label = "" if match["end"] else open_label or match["label"]
            continue
        if stream.options.annotations:
            message = (
                f"the entity column has {quote_value(value)}, which is not a balanced bracket. "
                "Expected * or (PER), or (PER* and then *) within the sentence."
            )
            stream.report_malformed("malformed-tag", lines[end - 1], message)
        tags.append("O")
        open_label = ""
    return tags
