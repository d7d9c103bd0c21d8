"""Carrying corrected names and removals over to other sentences."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import numpy as np

from mbner.corrections.additions import AdditionVote
from mbner.corrections.contexts import ContextText
from mbner.corrections.corrected_text import CorrectedText
from mbner.corrections.decisions import build_additions, build_removals, build_vetoes
from mbner.corrections.removals import RemovalVote, select_removal_candidates
from mbner.corrections.sentences import CorrectedSentence
from mbner.corrections.training_text import TrainingText
from mbner.data.batch import Batch, Spans
from mbner.data.resegmentation import PunctuatedNames
from mbner.data.span_processor import SpanOverride
from mbner.text.document import Document, Segmentation


class NameProcessor:
    """Applies what the corrected `sentences` say about names to those names elsewhere.

    `get_training_text` is called only once a name occurs, since it builds an index.
    """

    def __init__(
        self,
        sentences: Collection[CorrectedSentence],
        get_training_text: Callable[[], TrainingText],
    ) -> None:
        self._sentences, self._get_training_text = sentences, get_training_text

    def __len__(self) -> int:
        return len(self._sentences)

    @cached_property
    def _text(self) -> CorrectedText:
        return CorrectedText(self._sentences)

    @property
    def labels(self) -> Collection[str]:
        """The labels of the corrected entities."""
        return self._text.labels

    @cached_property
    def _punctuated_names(self) -> PunctuatedNames:
        return PunctuatedNames(self._text.names)

    def resegment_text(self, text: str, segmentation: Segmentation) -> Segmentation:
        """Join the sentences that the tokeniser split inside a corrected name."""
        return self._punctuated_names.join_sentences(text, segmentation)

    def find_overrides(
        self, documents: Sequence[Document], batch: Batch, spans: Spans, labels: Sequence[str]
    ) -> list[SpanOverride]:
        """Return the removals, and then the added, relabelled and rescored names."""
        corrected_text = self._text
        matches = corrected_text.name_table.find_matches(batch)
        candidates = select_removal_candidates(batch, spans, corrected_text)
        if not matches.starts.size and not candidates.starts.size:
            return []
        # `batch` may have restored letter case, which is no evidence.
        text, training = ContextText(Batch.from_documents(documents)), self._get_training_text()
        overrides, is_removed = [], np.zeros(len(batch), np.bool_)
        if candidates.starts.size:
            removal_vote = RemovalVote(text, candidates, labels, corrected_text, training)
            overrides.append(build_removals(removal_vote, corrected_text))
            is_removed[overrides[0].starts] = True
        if matches.starts.size:
            vote = AdditionVote(text, spans, labels, matches, corrected_text, training)
            additions = build_additions(vote, is_removed, corrected_text)
            overrides += [build_vetoes(vote, labels, corrected_text, training), additions]
        return [override for override in overrides if override.starts.size]
