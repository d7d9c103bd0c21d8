"""brat's standoff format: a `.txt` file, and its annotations in an `.ann` file."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise

from mbner.formats.notices import quote_value
from mbner.formats.spans.annotator import SpanAnnotator
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_ENTITY_LINE = re.compile(
    r"(T\S{0,30})[\t ]+(\S+) +(\d{1,18} +\d{1,18}(?: *; *\d{1,18} +\d{1,18})*+)(?:[\t ](.*))?"
)
# Relations, events, attributes, normalisations, equivalences, notes and blank lines.
_IGNORED_LINE = re.compile(r"[REAMN#*]\S*[\t ].*|\s*")
_MAX_FRAGMENT_GAP_CHARACTERS = 20


def read_brat(stream: InputStream) -> Iterator[Document]:
    """Yield the one document of a pair of files. `stream` may be either of them."""
    stem, _, extension = stream.name.rpartition(".")
    if extension.lower() not in ("txt", "ann"):
        raise stream.make_error(
            1, "a brat document is a .txt and an .ann file with the same stem. Specify either."
        )
    is_text_file = extension.lower() == "txt"
    with stream.open_sibling(f"{stem}.ann" if is_text_file else f"{stem}.txt") as sibling:
        text_stream, annotation_stream = (stream, sibling) if is_text_file else (sibling, stream)
        text = text_stream.read_text("text")
        document = Document(text, text_stream.name, source=text_stream.name, multiline=True)
        if stream.options.annotations:
            text_has_bom = text_stream.head.startswith(codecs.BOM_UTF8)
            annotator = SpanAnnotator(annotation_stream, text_has_bom=text_has_bom)
            annotator.annotate_document(document, list(_parse_spans(annotation_stream, text)))
    yield document


def _parse_spans(stream: InputStream, text: str) -> Iterator[CharacterSpan]:
    """Yield the span of each entity line, dropping discontinuous entities with a notice."""
    text_variants = text, text.replace("\r\n", "\n")  # The offsets may count CRLF as one character.
    for line, row in stream.iter_lines():
        match = _ENTITY_LINE.fullmatch(row)
        if match is None:
            if not _IGNORED_LINE.fullmatch(row):
                message = f"{quote_value(row)} is not an annotation such as 'T1\\tPER 0 4\\tBram'."
                stream.report_malformed("malformed-span", line, message)
            continue
        annotation_id, label, offsets, expected_text = match.groups()
        fragments = sorted(tuple(map(int, pair.split())) for pair in offsets.split(";"))
        if any(_are_fragments_adjacent(variant, fragments) for variant in text_variants):
            start, end = fragments[0][0], fragments[-1][1]
            yield CharacterSpan(start, end, label, line, expected_text or None, annotation_id)
        else:
            entity = f"{annotation_id} {quote_value(expected_text or '')} ({label})"
            message = f"{entity} is discontinuous and is dropped."
            stream.report_notice("discontinuous", line, message)


def _are_fragments_adjacent(text: str, fragments: list[tuple[int, ...]]) -> bool:
    """Whether only short runs of whitespace separate the sorted (start, end) `fragments`."""
    return all(
        gap_end - gap_start <= _MAX_FRAGMENT_GAP_CHARACTERS and not text[gap_start:gap_end].strip()
        for (_, gap_start), (gap_end, _) in pairwise(fragments)
    )
