"""How much of a gold text a model was trained on."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from mbner.errors import InputWarning
from mbner.text.document import Document

_WARNING_PERCENTAGE = 25  # Distinct parts of one corpus share a few formulaic sentences.


class TrainingOverlap(NamedTuple):
    """The gold `sentences` that are also in the training text, and their gold `entities`."""

    sentences: int
    total_sentences: int
    entities: int
    total_entities: int

    def to_dict(self) -> dict[str, Any]:
        """Return the counts."""
        return self._asdict()

    def __str__(self) -> str:
        return (
            f"{self.sentences:,} of {self.total_sentences:,} sentences, with {self.entities:,} of "
            f"{self.total_entities:,} entities"
        )


def measure_overlap(gold: Sequence[Document], training: Iterable[Document]) -> TrainingOverlap:
    """Compare the sentences of tokenised documents, ignoring white space and letter case.

    Emits an `InputWarning` if the shared sentences have at least a quarter of the gold entities.
    """
    training_keys = {key for document in training for key in _iterate_sentence_keys(document)}
    sentence_count = total_sentence_count = entity_count = total_entity_count = 0
    for document in gold:
        is_shared = [key in training_keys for key in _iterate_sentence_keys(document)]
        start_tokens = [entity.start_token for entity in document.entities]
        sentence_ids = document.segments.sentences.searchsorted(start_tokens, "right") - 1
        sentence_count += sum(is_shared)
        total_sentence_count += len(is_shared)
        entity_count += sum(is_shared[index] for index in sentence_ids.tolist())
        total_entity_count += len(start_tokens)
    overlap = TrainingOverlap(
        sentence_count, total_sentence_count, entity_count, total_entity_count
    )
    if entity_count and 100 * entity_count >= _WARNING_PERCENTAGE * total_entity_count:
        warnings.warn(
            f"The scored text overlaps the training text in {overlap}, so the scores overstate "
            "the accuracy on new text. Score other text, or cross-validate with `folds`.",
            InputWarning,
            stacklevel=3,
        )
    return overlap


def _iterate_sentence_keys(document: Document) -> Iterator[str]:
    starts, ends, bounds = (array.tolist() for array in document.segments)
    for start, end in pairwise(bounds):
        yield "".join(document.text[starts[start] : ends[end - 1]].split()).casefold()
