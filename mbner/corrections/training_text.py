"""What the original training text says about words, regardless of any correction."""

from functools import cached_property

import numpy as np

from mbner.corrections.concordance import Concordance
from mbner.corrections.contexts import BOUNDARY_KEY
from mbner.data.batch import Batch, Spans
from mbner.data.explanation import Example
from mbner.data.training_set import TrainingSet
from mbner.resources.gazetteers import Gazetteers
from mbner.text import words
from mbner.text.characters import to_code_points
from mbner.text.words import Column
from mbner.utils.arrays import (
    BoolArray,
    Int64Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)
from mbner.utils.hashing import HashIndex, factorize_keys, hash_slices

_FUNCTION_WORD_RATE, _RARE_WORD_RATE = 1 / 500, 1 / 4000
_RATE_SMOOTHING_TOKENS = 2000
_MAX_SUFFIX_CHARACTERS = 4
_MIN_STEM_CHARACTERS = 3
_MIN_SUFFIX_PRODUCTIVITY = 0.05  # As a fraction of the stem count of the most productive suffix.


class _KeyCounter:
    """Sums `counts` by key. An absent key has the sum 0."""

    def __init__(self, keys: Int64Array, counts: np.ndarray | None = None) -> None:
        self._index = HashIndex(keys)
        self._sums = np.bincount(self._index.find_keys(keys), counts, len(self._index) + 1)

    def __getitem__(self, keys: Int64Array) -> np.ndarray:
        return self._sums[self._index.find_keys(keys)]


class TrainingText(Concordance):
    """The first `document_count` documents of `training`, which exclude merged corrections.

    Attributes
    ----------
    labels : list of str
        The labels that occur in those documents.
    """

    def __init__(
        self, training: TrainingSet, document_count: int, gazetteers: Gazetteers | None
    ) -> None:
        self._training, self._gazetteers = training, gazetteers
        document_bounds = training.token_bounds[: document_count + 1]
        token_count = document_bounds[-1]
        starts, ends = (offsets[:token_count] for offsets in training.offsets)
        column = Column.from_slices(to_code_points(training.texts.text), starts, ends)
        sentence_bounds = np.flatnonzero(np.append(training.is_sentence_start[:token_count], True))
        batch = Batch(*column, sentence_bounds, document_bounds, document_bounds)

        document_ids = get_segment_ids(training.labels.bounds[: document_count + 1])
        starts, ends = training.spans[: document_ids.size].T + document_bounds[document_ids]
        used_ids, label_ids = np.unique(
            training.labels.indices[: document_ids.size], return_inverse=True
        )
        labels = [training.labels.distinct[label_id] for label_id in used_ids]
        spans = Spans(starts, ends, label_ids, np.ones(starts.size, np.float32))

        # A source counts as annotated for the labels that occur in it.
        source_ids = training.source_names.indices[:document_count]
        has_label = np.zeros((source_ids.max(initial=0) + 1, len(labels)), np.bool_)
        has_label[source_ids[document_ids], label_ids] = True
        rows, set_ids = np.unique(has_label, axis=0, return_inverse=True)
        label_sets = [frozenset(labels[i] for i in np.flatnonzero(row)) for row in rows]
        token_set_ids = set_ids.ravel()[source_ids].repeat(np.diff(document_bounds))
        super().__init__(batch, spans, labels, label_sets, token_set_ids)

    @cached_property
    def _key_counts(self) -> _KeyCounter:
        counts = np.bincount(self.batch.word_ids, minlength=self.word_keys.size)
        return _KeyCounter(self.word_keys, counts)

    def compute_rates(self, counts: np.ndarray) -> np.ndarray:
        """Return `counts` per token of the text, shrunk towards 0 if the text is short."""
        return counts / (len(self.batch) + _RATE_SMOOTHING_TOKENS)

    def compute_specificities(self, keys: Int64Array) -> np.ndarray:
        """Return a weight for each context key, from 0 for a function word to 1 for a rare one."""
        rates = self.compute_rates(self._key_counts[keys]).clip(
            _RARE_WORD_RATE, _FUNCTION_WORD_RATE
        )
        specificities = np.log(_FUNCTION_WORD_RATE / rates) / np.log(
            _FUNCTION_WORD_RATE / _RARE_WORD_RATE
        )
        return specificities * (keys != BOUNDARY_KEY)

    @cached_property
    def capitalises_nouns(self) -> bool:
        """Whether most capitalised words inside sentences are no names, as in German."""
        is_capitalised = (self.cases == words.TITLE) & ~self.is_capital_forced
        return bool(2 * (self.span_ids[is_capitalised] < 0).sum() > is_capitalised.sum())

    @cached_property
    def _entity_margins(self) -> _KeyCounter:
        """Per spelling, its tokens inside entities minus its tokens outside them."""
        signs = np.where(self.span_ids >= 0, 1, -1)
        vocabulary = self.batch.words
        return _KeyCounter(
            vocabulary.hashes, np.bincount(self.batch.word_ids, signs, len(vocabulary))
        )

    def is_name_word(self, hashes: Int64Array) -> BoolArray:
        """Return whether each spelling is unseen, or at least as often in an entity as outside."""
        return self._entity_margins[hashes] >= 0

    @cached_property
    def inflection_counts(self) -> _KeyCounter:
        """Per folded hash, the number of lower-case words that add a productive suffix to it.

        A suffix is productive if it turns many of the text's words into other words of the text.
        """
        vocabulary = self.batch.words
        is_lower = vocabulary.cases == words.LOWER
        starts = np.tile(vocabulary.bounds[:-1][is_lower], _MAX_SUFFIX_CHARACTERS)
        ends = np.tile(vocabulary.bounds[1:][is_lower], _MAX_SUFFIX_CHARACTERS)
        splits = ends - np.arange(1, _MAX_SUFFIX_CHARACTERS + 1).repeat(is_lower.sum())
        starts, splits, ends = np.stack([starts, splits, ends])[
            :, splits - starts >= _MIN_STEM_CHARACTERS
        ]
        stems = hash_slices(vocabulary.folded_characters, starts.copy(), splits.copy())
        suffix_ids, _ = factorize_keys(
            hash_slices(vocabulary.folded_characters, splits.copy(), ends.copy())
        )
        is_word = HashIndex(vocabulary.folded_hashes[is_lower]).find_keys(stems) >= 0
        stem_counts = np.bincount(suffix_ids, is_word)
        is_productive = stem_counts > _MIN_SUFFIX_PRODUCTIVITY * stem_counts.max(initial=0)
        return _KeyCounter(stems[is_productive[suffix_ids]])

    def find_listed_labels(self, batch: Batch, starts: Int64Array, ends: Int64Array) -> BoolArray:
        """Return, per token range and element of `labels`, whether a gazetteer has that name."""
        is_listed = np.zeros((starts.size, len(self.labels)), np.bool_)
        if self._gazetteers is None:
            return is_listed
        bounds = compute_bounds(ends - starts)
        word_ids = batch.word_ids[concatenate_ranges(starts, ends)]
        names = Batch(word_ids, batch.words, bounds, bounds, bounds)
        matches = self._gazetteers.find_matches(names)
        is_whole = names.tokens_before[matches.starts] + names.tokens_after[matches.ends - 1] == 0
        matches = matches.select(is_whole)
        membership = self._gazetteers.get_list_membership(names, matches)
        has_label = np.array(self._gazetteers.labels, str)[:, None] == np.array(self.labels, str)
        has_label[self._gazetteers.is_part_list] = False
        is_listed[names.sentence_ids[matches.starts]] = membership @ has_label
        return is_listed

    def cite_entity(self, row: int) -> Example:
        """Return a row of `spans` as an example."""
        start, end = int(self.spans.starts[row]), int(self.spans.ends[row])
        index, token = self._training.locate_token(start)
        label = self.labels[self.spans.labels[row]]
        return Example.from_document(self._training[index], token, token + end - start, label)
