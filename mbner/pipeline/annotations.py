"""Validation and tokenisation of the labelled documents that are built in Python."""

import io
from dataclasses import replace

from mbner.text.document import Document


def prepare_annotation(document: Document, language: str) -> Document:
    """Return `document` with valid labels and, if it is labelled, with tokens.

    Character spans are aligned as those of a file are, with an `InputWarning` for each adjustment.
    """
    if document.has_character_spans:  # They may have been assigned after construction.
        document = replace(document)
    for label in {entity.label for entity in document.entities}:
        document.check_label(label)
    if document.segmentation is not None or not document.labelled:
        return document
    return _align_character_spans(document, language)


def _align_character_spans(document: Document, language: str) -> Document:
    from mbner.formats.notices import NoticeSummary
    from mbner.formats.options import ReadOptions
    from mbner.formats.spans.annotator import SpanAnnotator
    from mbner.formats.spans.character_span import CharacterSpan
    from mbner.formats.stream import InputStream

    spans = [
        CharacterSpan(entity.start, entity.end, entity.label, document.line, score=entity.score)
        for entity in document.entities
    ]
    name, summary = str(document.source) or document.format_location(), NoticeSummary()
    stream = InputStream(name, io.BytesIO(), ReadOptions(language=language), summary.add_notice)
    aligned = replace(document, entities=[])
    SpanAnnotator(stream).annotate_document(aligned, spans)
    summary.emit_warnings()
    return aligned
