"""Case preprocessing: the first step of a tagger, whatever its system."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mbner.casing import sentence_styles
from mbner.casing.model import LARGE_BUDGET, SMALL_BUDGET
from mbner.casing.restorer import CaseRestorer
from mbner.casing.spelling import convert_to_case
from mbner.data.batch import Batch
from mbner.data.corpus import Corpus
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.storage.state import State, StateReader
from mbner.text.words import LOWER, UPPER

_MIN_UNIFORM_CASE_FRACTION = 0.9
# A system trained on this many upper-case headlines tags them better unchanged than restored.
_MIN_TRAINING_HEADLINES = 500
_MIN_CHANGED_FRACTION = 0.002


@dataclass(frozen=True, eq=False)
class CasePreprocessor:
    """Converts text to the letter case that a system was trained on. Offsets do not change.

    Attributes
    ----------
    restorer : CaseRestorer or None
        None if `restore_case` and `normalise_case` are both off, or the corpus has no mixed case.
    uniform_case : int or None
        LOWER or UPPER if the corpus is written entirely in that case. Input is converted to it.
    max_headline_words : int
        Upper-case headlines of at most this many words are not restored, because the corpus has
        many of them.
    """

    settings: Settings
    restorer: CaseRestorer | None = None
    uniform_case: int | None = None
    max_headline_words: int = 0

    @classmethod
    def train(cls, corpus: Corpus, settings: Settings, resources: Resources, jobs: int) -> Self:
        """Train on `corpus` and the mined case counts in `resources`."""
        if not (settings.restore_case or settings.normalise_case) or not len(corpus.batch):
            return cls(settings)
        batch = corpus.batch if settings.pos else replace(corpus.batch, columns={})
        styles = sentence_styles.classify_sentences(batch)
        tokens_by_style = np.bincount(styles, np.diff(batch.sentence_bounds), minlength=5)
        cased_token_count = len(batch) - tokens_by_style[sentence_styles.NEUTRAL]
        if 2 * cased_token_count < len(batch):
            return cls(settings)
        for style, case in (
            (sentence_styles.LOWER_CASE, LOWER),
            (sentence_styles.UPPER_CASE, UPPER),
        ):
            if tokens_by_style[style] >= _MIN_UNIFORM_CASE_FRACTION * cased_token_count:
                return cls(settings, uniform_case=case)
        budget = SMALL_BUDGET if resources.mined is None else LARGE_BUDGET
        restorer = CaseRestorer.train(batch, corpus.groups, resources, budget, settings.seed)
        is_headline = styles == sentence_styles.UPPER_CASE
        headline_lengths = sentence_styles.count_cased_tokens(batch)[is_headline]
        if settings.normalise_case or headline_lengths.size < _MIN_TRAINING_HEADLINES:
            return cls(settings, restorer)
        max_headline_words = int(np.percentile(headline_lengths, 99.5))
        return cls(settings, restorer, max_headline_words=max_headline_words)

    def preprocess_corpus(self, corpus: Corpus) -> Corpus:
        """Return `corpus` in the case on which the system is to be trained.

        If almost no token would change, `corpus` is returned as it is, so that it trains the same
        system with and without case restoration.
        """
        if self.restorer is None and self.uniform_case is None:
            return corpus
        old, new = corpus.batch, self.preprocess_batch(corpus.batch)
        is_changed = old.words.hashes[old.word_ids] != new.words.hashes[new.word_ids]
        if self.uniform_case is None and is_changed.mean() < _MIN_CHANGED_FRACTION:
            return corpus
        return replace(corpus, batch=new)

    def preprocess_batch(self, batch: Batch) -> Batch:
        """Return `batch` in the case that the system expects, with new `word_ids` and `words`."""
        if self.uniform_case is not None:
            return convert_to_case(batch, self.uniform_case)
        if self.restorer is None:
            return batch
        return self.restorer.restore_case(
            batch,
            normalise=self.settings.normalise_case,
            restore_lowercase=self.settings.restore_case,
            max_headline_words=self.max_headline_words,
        )

    def to_state(self) -> State:
        """Return the trained state. The settings and resources are stored separately."""
        return {
            "restorer": None if self.restorer is None else self.restorer.to_state(),
            "only_case": self.uniform_case,
            "familiar": self.max_headline_words,
        }

    @classmethod
    def from_state(cls, stored: StateReader, settings: Settings, resources: Resources) -> Self:
        """Build the preprocessor from its state, validating shapes and value ranges."""
        if "only_case" in stored:
            case = stored.get_value("only_case", int)
            stored.check_entry(case in (LOWER, UPPER), "only_case")
            return cls(settings, uniform_case=case)
        if "restorer" not in stored:
            return cls(settings)
        max_headline_words = stored.get_value("familiar", int)
        stored.check_entry(0 <= max_headline_words < 2**31, "familiar")
        restorer = CaseRestorer.from_state(stored.get_child("restorer"), resources)
        return cls(settings, restorer, max_headline_words=max_headline_words)
