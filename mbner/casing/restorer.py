"""Case restoration for a batch: which sentences to restore, and each token's new case."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mbner.casing import sentence_styles
from mbner.casing.inputs import CASE_COUNT
from mbner.casing.model import CaseModel, TrainingBudget
from mbner.casing.spelling import recase_tokens
from mbner.data.batch import Batch
from mbner.resources.collection import Resources
from mbner.storage.state import State, StateReader, pack_text
from mbner.text.words import LOWER, MIXED, TITLE, Words
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array, concatenate_ranges
from mbner.utils.hashing import HashIndex, combine_hashes

# A lower-case sentence is restored if its window has little mixed-case text, or if it is long
# enough. A shorter one within mixed-case text is a fragment or a table row.
_MAX_MIXED_CASE_FRACTION = 0.2
_MIN_LOWERCASE_WORDS = 5
_MIN_TITLE_COMMON_WORDS = 3
# Each reliable occurrence of a word in its window adds this to the factor on that case's odds.
_WINDOW_COUNT_WEIGHT = 300


@dataclass(frozen=True, eq=False)
class CaseRestorer:
    """Restores letter case with a `CaseModel`.

    `spellings` has the training text's words in MIXED case, one per line, by ascending frequency.
    """

    model: CaseModel
    spellings: str

    @classmethod
    def train(
        cls,
        batch: Batch,
        groups: Int64Array,
        resources: Resources,
        budget: TrainingBudget,
        seed: int,
    ) -> Self:
        """Train on `batch`. `groups` has each token's group, for held-out counts."""
        words = batch.words
        word_ids = np.flatnonzero(words.cases == MIXED)
        frequencies = np.bincount(batch.word_ids, minlength=len(words))[word_ids]
        sorted_ids = word_ids[np.argsort(frequencies, kind="stable")].tolist()
        spellings = "\n".join(words.strings[word_id] for word_id in sorted_ids)
        return cls(CaseModel.train(batch, groups, resources, budget, seed), spellings)

    def restore_case(
        self,
        batch: Batch,
        *,
        normalise: bool = False,
        restore_lowercase: bool = True,
        max_headline_words: int = 0,
    ) -> Batch:
        """Restore case in the sentences that lack it. The batch gains `is_caseless`.

        Parameters
        ----------
        normalise : bool
            Also lower-case the words that are capitalised only because of their position.
        restore_lowercase : bool
            If False, sentences entirely in lower case are not restored.
        max_headline_words : int
            Within mixed-case text, upper-case sentences of at most this many words are not
            restored.
        """
        styles = sentence_styles.classify_sentences(batch)
        if not normalise and (styles <= sentence_styles.PROSE).all():
            return batch
        needs_case = self._find_sentences_to_restore(batch, styles, max_headline_words)
        needs_case &= restore_lowercase | (styles != sentence_styles.LOWER_CASE)
        sentences = np.flatnonzero(needs_case | (normalise & (styles != sentence_styles.NEUTRAL)))
        if not sentences.size:
            return batch
        sub_batch, tokens = batch.select_sentences(sentences)
        weights, forced = self.model.predict(sub_batch)
        weights *= 1 + _WINDOW_COUNT_WEIGHT * _count_window_cases(batch, styles, sub_batch, tokens)
        sentence_ids = sentences[sub_batch.sentence_ids]
        written = sub_batch.words.cases[sub_batch.word_ids]
        cases = _select_cases(weights, forced * (not normalise))
        # In a title-case sentence, a word is either lower-cased or left as written.
        is_in_title = styles[sentence_ids] == sentence_styles.TITLE_CASE
        cases = np.where(is_in_title & (cases != LOWER), written, cases)
        if normalise:
            is_forced = forced * weights[:, LOWER] > weights[:, 1:].sum(axis=1)
            normalised = np.where(is_forced & (written == TITLE), LOWER, written)
            cases = np.where(needs_case[sentence_ids], cases, normalised)
        restored = recase_tokens(batch, tokens, cases, self._get_mixed_spelling)
        is_caseless = sentence_styles.mark_caseless_windows(batch, styles) & restore_lowercase
        return replace(restored, is_caseless=is_caseless if is_caseless.any() else None)

    def _find_sentences_to_restore(
        self, batch: Batch, styles: Int64Array, max_headline_words: int
    ) -> BoolArray:
        """Return whether each sentence has lost its case, or is a headline."""
        word_counts = sentence_styles.count_cased_tokens(batch)
        mixed_fractions = sentence_styles.compute_mixed_case_fraction(batch, styles)
        needs_case = (styles == sentence_styles.LOWER_CASE) & (
            (mixed_fractions < _MAX_MIXED_CASE_FRACTION) | (word_counts >= _MIN_LOWERCASE_WORDS)
        )
        # A single upper-case word within mixed-case text is a dateline or an acronym.
        needs_case |= (styles == sentence_styles.UPPER_CASE) & (
            (mixed_fractions == 0) | (word_counts > max(max_headline_words, 1))
        )
        # A list of names is in title case too, but does not capitalise common words.
        titles = np.flatnonzero(styles == sentence_styles.TITLE_CASE)
        if titles.size:
            common_counts = self._count_capitalised_common_words(batch, titles)
            is_frequent = 4 * common_counts >= word_counts[titles]
            needs_case[titles] = (common_counts >= _MIN_TITLE_COMMON_WORDS) & is_frequent
        return needs_case

    def _count_capitalised_common_words(self, batch: Batch, sentences: Int64Array) -> np.ndarray:
        """Count, in each of `sentences`, the TITLE words that are normally in lower case."""
        starts, ends = batch.sentence_bounds[sentences], batch.sentence_bounds[sentences + 1]
        word_ids, words = batch.word_ids[concatenate_ranges(starts, ends)], batch.words
        counts = self.model.get_word_counts(words.folded_hashes[word_ids])
        is_counted = counts[:, LOWER] > 4 * counts[:, 1:].sum(axis=1)
        is_counted &= words.cases[word_ids] == TITLE
        # A single letter is an initial, or part of "N / A".
        is_counted &= words.bounds[word_ids + 1] - words.bounds[word_ids] > 1
        segment_ids = np.arange(sentences.size).repeat(ends - starts)
        return np.bincount(segment_ids, is_counted, sentences.size)

    @cached_property
    def _spelling_by_hash(self) -> dict[int, str]:
        """The most frequent spelling for each folded hash: later lines replace earlier ones."""
        spellings = self.spellings.split("\n")
        folded_hashes = Words.from_strings(spellings).folded_hashes.tolist()
        return dict(zip(folded_hashes, spellings, strict=True))

    def _get_mixed_spelling(self, folded_hash: int) -> str | None:
        """Return the word's MIXED spelling in the training text or else in the mined data."""
        spelling, mined = self._spelling_by_hash.get(folded_hash), self.model.resources.mined
        if not spelling and mined is not None:
            spelling = mined.case_counts.mixed_case_spellings.get(folded_hash)
        return spelling or None

    def to_state(self) -> State:
        """Return the model's state and the spellings. The resources are stored separately."""
        return {**self.model.to_state(), "spellings": pack_text(self.spellings)}

    @classmethod
    def from_state(cls, stored: StateReader, resources: Resources) -> Self:
        """Build the restorer from its stored arrays, validating their shapes."""
        return cls(CaseModel.from_state(stored, resources), stored.get_text("spellings"))


def _count_window_cases(
    batch: Batch, styles: Int64Array, sub_batch: Batch, tokens: Int64Array
) -> Float32Array:
    """Return, for each token of `sub_batch`, its word's reliable case counts in its window.

    `tokens` has the index in `batch` of each token of `sub_batch`.
    """
    next_windows = batch.window_bounds.searchsorted(tokens[sub_batch.window_bounds[:-1]], "right")
    window_tokens = concatenate_ranges(
        batch.window_bounds[next_windows - 1], batch.window_bounds[next_windows]
    )
    reliable = window_tokens[sentence_styles.is_case_reliable(batch, styles, window_tokens)]
    reliable_word_ids = batch.word_ids[reliable]
    keys = combine_hashes(
        batch.window_ids[tokens], sub_batch.words.folded_hashes[sub_batch.word_ids]
    )
    index = HashIndex(keys)
    rows = index.find_keys(
        combine_hashes(batch.window_ids[reliable], batch.words.folded_hashes[reliable_word_ids])
    )
    flat_indices = (CASE_COUNT * rows + batch.words.cases[reliable_word_ids])[rows >= 0]
    counts = np.bincount(flat_indices, minlength=CASE_COUNT * len(index)).reshape(-1, CASE_COUNT)
    return counts[index.find_keys(keys)].astype(np.float32)


def _select_cases(weights: Float32Array, forced_probabilities: Float32Array) -> Int64Array:
    """Return each token's most probable case, after moving the forced part of LOWER to TITLE."""
    adjusted = weights.copy()
    adjusted[:, TITLE] += forced_probabilities * weights[:, LOWER]
    adjusted[:, LOWER] *= 1 - forced_probabilities
    return adjusted.argmax(axis=1)
