"""PubTator, as in BC5CDR and NCBI Disease: a title, an abstract, and one row for each mention."""

import re
from collections.abc import Iterator

from mbner.formats.notices import quote_value
from mbner.formats.spans.annotator import SpanAnnotator
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_PASSAGE_LINE = re.compile(r"([^\s|]{1,100})\|([ta])\|(.*)")
_MENTION_LINE = re.compile(r"(\S+)\t(\d{1,18})\t(\d{1,18})\t([^\t]*)\t([^\t]*)(?:\t.*)?")
_RELATION_LINE = re.compile(r"\S+\t[^\W\d][^\t]*\t[^\t]+\t.*")


def read_pubtator(stream: InputStream) -> Iterator[Document]:
    """Yield each article, with a line break after its title. Any mention labels the file."""
    annotator = SpanAnnotator(stream)
    is_labelled = any(map(_MENTION_LINE.fullmatch, stream.sample_lines))
    for document, spans in _iter_articles(stream):
        is_labelled = is_labelled or bool(spans)
        if is_labelled and stream.options.annotations:
            annotator.annotate_document(document, spans)
        yield document


def _iter_articles(stream: InputStream) -> Iterator[tuple[Document, list[CharacterSpan]]]:
    document: Document | None = None
    spans: list[CharacterSpan] = []
    has_abstract = False
    for line, row in stream.iter_lines():
        passage = _PASSAGE_LINE.fullmatch(row)
        if passage and passage[2] == "t":
            if document:
                yield document, spans
            document = Document(
                passage[3], passage[1], source=stream.name, line=line, multiline=True
            )
            spans, has_abstract = [], False
        elif passage and document and passage[1] == document.id and not has_abstract:
            document.text, has_abstract = f"{document.text}\n{passage[3]}", True
        elif passage:
            raise stream.make_error(line, "this abstract does not follow the title with its id.")
        elif not stream.options.annotations or not row.strip() or _RELATION_LINE.fullmatch(row):
            continue
        elif document and (mention := _MENTION_LINE.fullmatch(row)) and mention[1] == document.id:
            start, end, name = int(mention[2]), int(mention[3]), mention[4]
            # Some corpora replace the quotation marks in a mention with spaces.
            is_exact = _strip_punctuation(document.text[start:end]) == _strip_punctuation(name)
            spans.append(
                CharacterSpan(start, end, mention[5].strip(), line, None if is_exact else name)
            )
        else:
            message = (
                f"{quote_value(row)} is not a mention of the preceding article. Expected its id, a "
                "start, an end, a text and a label, separated by tabs."
            )
            stream.report_malformed("malformed-span", line, message)
    if document:
        yield document, spans


def _strip_punctuation(text: str) -> str:
    return "".join(filter(str.isalnum, text))
