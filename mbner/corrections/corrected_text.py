"""The current corrected sentences as one indexed text, and the names that they label."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import numpy as np

from mbner.corrections.concordance import (
    NO_LABEL,
    UNKNOWN,
    Concordance,
    Occurrences,
    Phrases,
)
from mbner.corrections.sentences import NO_ENTITY, CorrectedSentence, CorrectedSpan
from mbner.data.batch import Batch, Spans
from mbner.data.explanation import Example
from mbner.data.normalized_text import NormalizedText
from mbner.data.phrase_table import PhraseTable
from mbner.text.words import Column
from mbner.utils.arrays import Int64Array, compute_bounds
from mbner.utils.hashing import HashIndex


class CorrectedText(Concordance):
    """Corrected `sentences`, from oldest to newest. `mentions` is parallel to `spans`."""

    def __init__(self, sentences: Iterable[CorrectedSentence]) -> None:
        self._sentences = sentences = [sentence for sentence in sentences if sentence.tokens]
        tokens = list(chain.from_iterable(sentence.tokens for sentence in sentences))
        bounds = compute_bounds([len(sentence.tokens) for sentence in sentences])
        batch = Batch(*Column.from_strings(tokens), bounds, bounds, bounds)
        character_bounds = NormalizedText.from_tokens(tokens).bounds
        offsets = character_bounds[bounds].tolist()

        def locate_spans(groups: list[tuple[CorrectedSpan, ...]]) -> tuple[Int64Array, Int64Array]:
            ranges = [
                (o + s.start, o + s.end) for o, g in zip(offsets, groups, strict=False) for s in g
            ]
            starts, ends = np.array(ranges, np.int64).reshape(-1, 2).T
            return character_bounds.searchsorted(
                starts, "right"
            ) - 1, character_bounds.searchsorted(ends)

        self.mentions = [mention for sentence in sentences for mention in sentence.mentions]
        labels = {label: i for i, label in enumerate(dict.fromkeys(m.label for m in self.mentions))}
        starts, ends = locate_spans([sentence.mentions for sentence in sentences])
        label_ids = np.array([labels[mention.label] for mention in self.mentions], np.int64)
        spans = Spans(starts, ends, label_ids, np.ones(starts.size, np.float32))

        label_sets: dict[frozenset[str] | None, int] = {None: 0}
        set_ids = [label_sets.setdefault(s.annotated_labels, len(label_sets)) for s in sentences]
        token_set_ids = np.array(set_ids, np.int64).repeat(np.diff(bounds))
        self._rejected_labels: set[tuple[int, int, str]] = set()
        rejected = [sentence.rejected for sentence in sentences]
        for span, start, end in zip(chain(*rejected), *locate_spans(rejected), strict=True):
            if span.label == NO_ENTITY:
                token_set_ids[start:end] = label_sets[None]
            else:
                self._rejected_labels.add((int(start), int(end), span.label))
        super().__init__(batch, spans, list(labels), list(label_sets), token_set_ids)

    def find_occurrences(self, phrases: Phrases) -> Occurrences:
        """As in `Concordance`, counting a span that was rejected for the label as NO_LABEL."""
        occurrences = super().find_occurrences(phrases)
        phrase_ids, starts, ends, relations, _ = occurrences
        for row in np.flatnonzero(relations == UNKNOWN) if self._rejected_labels else ():
            label = phrases.labels[phrases.label_ids[phrase_ids[row]]]
            if (starts[row], ends[row], label) in self._rejected_labels:
                relations[row] = NO_LABEL
        return occurrences

    @cached_property
    def unlabelled_words(self) -> HashIndex:
        """The folded hashes of the words that occur outside the mentions."""
        return HashIndex(self.batch.words.folded_hashes[self.batch.word_ids[self.span_ids < 0]])

    @cached_property
    def names(self) -> list[str]:
        """The tokens of each mention, joined by spaces."""
        strings = self.batch.words.strings
        tokens = [strings[word_id] for word_id in self.batch.word_ids.tolist()]
        ranges = zip(self.spans.starts.tolist(), self.spans.ends.tolist(), strict=True)
        return [" ".join(tokens[start:end]) for start, end in ranges]

    @cached_property
    def name_table(self) -> PhraseTable:
        """Finds `names` in any letter case, as the latest row of `spans` with each label."""
        return PhraseTable(self.names, self.spans.labels, ignores_case=True)

    def cite_occurrence(self, start: int, end: int, span_id: int) -> Example:
        """Return a token range as an example: the mention `span_id`, or no entity if that is -1."""
        if span_id >= 0:
            return self.mentions[span_id].to_example(self.mentions[span_id].label)
        sentence = self._sentences[self.batch.sentence_ids[start]]
        first_token = sentence.start_token + int(self.batch.tokens_before[start])
        return Example.from_document(
            sentence.document, first_token, first_token + end - start, NO_ENTITY
        )
