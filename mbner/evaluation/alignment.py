"""Alignment of another tool's entities with the gold documents.

Both sides must contain the same visible characters. They may differ in whitespace, and in their
segmentation into tokens, sentences and documents.
"""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from mbner.errors import InputError
from mbner.text.characters import to_code_points
from mbner.text.document import Document, Entity
from mbner.utils.arrays import compute_bounds

_QUOTED_CHARACTERS = 20
_ADVICE = "Pass the tagger's output for the gold text as `predicted`."


class _VisibleText:
    """The printable, non-space characters of `documents`, concatenated.

    `offsets` maps each of `code_points` to its offset in the concatenation of the full texts,
    which `document_bounds` delimits.
    """

    def __init__(self, documents: Sequence[Document]) -> None:
        code_points = to_code_points("".join(document.text for document in documents))
        alphabet = np.flatnonzero(np.bincount(code_points)).tolist()
        invisible = [code for code in alphabet if code == ord(" ") or not chr(code).isprintable()]
        self.documents = documents
        self.document_bounds = compute_bounds([len(document.text) for document in documents])
        self.offsets = np.flatnonzero(~np.isin(code_points, invisible))
        self.code_points = code_points[self.offsets]

    def locate_character(self, index: int) -> tuple[int, int]:
        """Return the document index of visible character `index`, and its offset in that text."""
        offset = self.offsets[index]
        document_index = int(self.document_bounds.searchsorted(offset, side="right")) - 1
        return document_index, int(offset - self.document_bounds[document_index])

    def describe_character(self, index: int) -> str:
        """Return the location and the text at visible character `index`, for an error message."""
        if index == self.code_points.size:
            return f"{self.documents[-1].source or 'the other text'} has ended"
        document_index, offset = self.locate_character(index)
        document = self.documents[document_index]
        if document.segmentation is None:
            location = document.format_location()
        else:
            starts = document.segments.starts
            token_index = max(int(starts.searchsorted(offset, side="right")) - 1, 0)
            location, offset = document.format_location(token_index), int(starts[token_index])
        return f"{location} has {document.text[offset : offset + _QUOTED_CHARACTERS]!r}"


def align_entities(gold: Sequence[Document], predicted: Sequence[Document]) -> list[list[Entity]]:
    """Return the predicted entities of each gold document, with offsets into its text.

    Raises
    ------
    InputError
        If the texts differ. The message locates the first difference.
    """
    if not predicted:
        raise InputError(f"The prediction is empty. {_ADVICE}")
    if [document.text for document in gold] == [document.text for document in predicted]:
        return [document.entities for document in predicted]
    gold_text, predicted_text = _VisibleText(gold), _VisibleText(predicted)
    if np.array_equal(gold_text.code_points, predicted_text.code_points):
        return _project_entities(gold_text, predicted_text)
    paired = _pair_by_text(gold, predicted)
    if paired is not None:
        return paired
    length = min(gold_text.code_points.size, predicted_text.code_points.size)
    differs = gold_text.code_points[:length] != predicted_text.code_points[:length]
    index = int(np.append(differs, True).argmax())
    raise InputError(
        f"The gold and the predicted text differ: {gold_text.describe_character(index)} where "
        f"{predicted_text.describe_character(index)}. {_ADVICE}"
    )


def _project_entities(gold: _VisibleText, predicted: _VisibleText) -> list[list[Entity]]:
    """Convert the offsets of the predicted entities to offsets into the gold documents."""
    projected: list[list[Entity]] = [[] for _ in gold.documents]
    for base, document in zip(
        predicted.document_bounds.tolist(), predicted.documents, strict=False
    ):
        for entity in document.entities:
            first, stop = predicted.offsets.searchsorted([base + entity.start, base + entity.end])
            if first < stop:
                document_index, start = gold.locate_character(first)
                end = start + int(gold.offsets[stop - 1] - gold.offsets[first]) + 1
                projected[document_index].append(entity._replace(start=start, end=end))
    return projected


def _pair_by_text(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> list[list[Entity]] | None:
    """Match documents by equal text, in any order; return None if a gold one has no match."""
    unmatched: defaultdict[str, deque[list[Entity]]] = defaultdict(deque)
    for document in predicted:
        unmatched[document.text].append(document.entities)
    try:
        return [unmatched[document.text].popleft() for document in gold]
    except IndexError:
        return None
