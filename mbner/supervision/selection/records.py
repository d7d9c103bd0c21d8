"""A selected sentence with its location in the input, and its JSON Lines record."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mbner.formats.parts import get_file_offset
from mbner.formats.writing import Target, open_target
from mbner.text.document import Document, Segmentation


class SelectedSentence(NamedTuple):
    """A sentence of the input.

    Attributes
    ----------
    sentence : Document
        The tokenised sentence, with the model's entities. Without a model, it is unlabelled.
    document : str or int
        The id of the input document.
    start, end : int
        The sentence's half-open range of code points in that document.
    document_index, sentence_index : int
        The index of the document in the input, and that of the sentence in the document.
    gain : float
        The uncertainty per token that the sentence adds to those ranked before it.
    """

    sentence: Document
    document: str | int
    start: int
    end: int
    document_index: int
    sentence_index: int
    gain: float = 0.0

    @classmethod
    def from_document(
        cls,
        document: Document,
        document_index: int,
        sentence_index: int,
        spans: Sequence[tuple[int, int, str, float]] | None,
    ) -> "SelectedSentence":
        """Copy a sentence. Its `spans` are (start_token, end_token, label, score) within it."""
        starts, ends, bounds = document.segments
        tokens = slice(*bounds[sentence_index : sentence_index + 2].tolist())
        start, end = int(starts[tokens.start]), int(ends[tokens.stop - 1])
        offset = get_file_offset(document)
        sentence = Document(
            document.text[start:end],
            f"{document.id}:{offset + start}-{offset + end}",
            Segmentation(
                starts[tokens] - start,
                ends[tokens] - start,
                np.array([0, tokens.stop - tokens.start]),
            ),
            labelled=spans is not None,
            columns={name: values[tokens] for name, values in document.columns.items()},
            source=document.source,
            line=document.get_line(tokens.start),
            lines=None if document.lines is None else document.lines[tokens].copy(),
            multiline=document.multiline,
        )
        sentence.entities = [sentence.make_entity(*span) for span in spans or ()]
        return cls(
            sentence, document.id, offset + start, offset + end, document_index, sentence_index
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `mbner select` writes."""
        record: dict[str, Any] = {"id": self.sentence.id, "text": self.sentence.text}
        if self.sentence.labelled:
            record["spans"] = [
                {"start": start, "end": end, "text": text, "label": label, "score": score}
                for start, end, text, label, score, _, _ in self.sentence.entities
            ]
        return record | {"document": self.document, "start": self.start, "end": self.end}


def write_selection(sentences: Iterable[SelectedSentence], target: Target = None) -> None:
    """Write one JSON record a line to `target`, which is interpreted as in `mbner.write`."""
    with open_target(target) as output:
        output.writelines(json.dumps(s.to_dict(), default=str) + "\n" for s in sentences)
