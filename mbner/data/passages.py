"""Copying some of a document's sentences into a new document."""

from collections.abc import Sequence

import numpy as np

from mbner.text.document import Document, Segmentation
from mbner.utils.arrays import Int64Array, compute_bounds, concatenate_ranges


def extract_passage(document: Document, sentence_indices: Sequence[int] | Int64Array) -> Document:
    """Return the sentences at the ascending `sentence_indices`, one a line, with their entities.

    Each token keeps its line number in the source. Metadata and rejected spans are not copied.
    """
    starts, ends, bounds = document.segments
    first_tokens, end_tokens = bounds[:-1][sentence_indices], bounds[1:][sentence_indices]
    text_starts, text_ends = starts[first_tokens], ends[end_tokens - 1]
    tokens, lengths = concatenate_ranges(first_tokens, end_tokens), end_tokens - first_tokens
    shifts = (compute_bounds(text_ends - text_starts + 1)[:-1] - text_starts).repeat(lengths)
    lines = _get_token_lines(document, tokens)
    passage = Document(
        "\n".join(document.text[a:b] for a, b in zip(text_starts, text_ends, strict=True)),
        document.id,
        Segmentation(starts[tokens] + shifts, ends[tokens] + shifts, compute_bounds(lengths)),
        labelled=document.labelled,
        columns={name: [row[i] for i in tokens] for name, row in document.columns.items()},
        source=document.source,
        line=document.line if lines is None else int(lines[0]),
        lines=lines,
        partial=document.partial,
        annotated_labels=document.annotated_labels,
        weight=document.weight,
        provenance=document.provenance,
    )
    for _, _, _, label, score, start_token, end_token in document.entities:
        start = int(tokens.searchsorted(start_token))
        if start < tokens.size and tokens[start] == start_token:
            end = start + end_token - start_token
            passage.entities.append(passage.make_entity(start, end, label, score))
    return passage


def _get_token_lines(document: Document, tokens: Int64Array) -> Int64Array | None:
    if document.lines is not None:
        return document.lines[tokens]
    if not document.multiline:
        return None
    offsets = document.segments.starts[tokens].tolist()
    breaks = [document.text.count("\n", a, b) for a, b in zip([0, *offsets], offsets, strict=False)]
    return document.line + np.cumsum(breaks)
