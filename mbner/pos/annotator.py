"""Prediction of POS and chunk tags for input that lacks them, with the exact learner.

The method follows MBT (Daelemans, Zavrel, Berck and Gillis, 1996). A lexicon maps each word to its
*ambiguity class*, the set of tags that it had in training. An unambiguous word gets its only tag.
One memory classifies ambiguous words, and another, trained on rare words, classifies unknown ones.
Both use overlap with k = 1: MVDM is half a point more accurate and ten times as slow.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mbner.data.batch import Batch
from mbner.features.spelling import get_character_column
from mbner.learners.exact.memory import ExactMemory
from mbner.storage.state import State, StateReader
from mbner.text.words import Column, Words
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import HashIndex, combine_hashes, factorize_keys

_MAX_TAGS = 250  # If a column has more distinct values, the rarer ones are never predicted.
_MIN_TAG_FRACTION = 0.05  # Of a word's occurrences, for a tag to be in its ambiguity class.
_MAX_RARE_WORD_COUNT = 2
_AMBIGUOUS = -1
_FEATURE_COUNT = 10


@dataclass(frozen=True, eq=False)
class _Lexicon:
    """For each key of `index`: a hash of its ambiguity class, and its only tag or `_AMBIGUOUS`."""

    index: HashIndex
    ambiguity_classes: Int64Array
    unique_tags: Int64Array

    @classmethod
    def fit(cls, keys: Int64Array, tags: Int64Array) -> Self:
        index = HashIndex(keys)
        token_entries = index.find_keys(keys)
        pairs, pair_counts = np.unique(token_entries * _MAX_TAGS + tags, return_counts=True)
        entries, tags = divmod(pairs, _MAX_TAGS)
        is_frequent = pair_counts >= _MIN_TAG_FRACTION * np.bincount(token_entries)[entries]
        entries, tags = entries[is_frequent], tags[is_frequent]
        ambiguity_classes = np.zeros(len(index), np.int64)
        np.add.at(ambiguity_classes, entries, combine_hashes(tags, tags))
        is_unique = np.bincount(entries)[entries] == 1
        unique_tags = np.full(len(index), _AMBIGUOUS)
        unique_tags[entries[is_unique]] = tags[is_unique]
        return cls(index, ambiguity_classes, unique_tags)

    def get_ambiguity_classes(self, entries: Int64Array) -> Int64Array:
        """Return the ambiguity class of each of `entries`, or 0 for -1, an unknown key."""
        return np.where(entries >= 0, self.ambiguity_classes[entries], 0)

    def to_state(self) -> State:
        return {
            "keys": self.index.keys,
            "ambiguities": self.ambiguity_classes,
            "answers": self.unique_tags + 1,
        }

    @classmethod
    def from_state(cls, stored: StateReader, tag_count: int) -> Self:
        index = HashIndex(stored.get_array("keys", np.int64))
        stored.check_entry(len(index) > 0, "keys")
        unique_tags = stored.get_array("answers", np.int64, (len(index),), below=tag_count + 1) - 1
        return cls(index, stored.get_array("ambiguities", np.int64, (len(index),)), unique_tags)


def _compute_lexicon_keys(batch: Batch, pos: Column | None) -> Int64Array:
    """Return each token's word hash or, given `pos`, the hash of the POS trigram around it."""
    if pos is None:
        return batch.words.hashes[batch.word_ids]
    hashes = pos.hashes
    left_bigrams = combine_hashes(batch.shift_values(hashes, -1), hashes)
    return combine_hashes(left_bigrams, batch.shift_values(hashes, 1))


def _extract_features(
    batch: Batch,
    pos: Column | None,
    ambiguity_classes: Int64Array,
    is_known: bool,
    mask: BoolArray,
) -> Int64Array:
    """Return the features of the tokens in `mask`, with shape (tokens, _FEATURE_COUNT).

    With `pos`, they are for chunking. Otherwise `is_known` selects the features for POS tagging of
    words in the lexicon or of unknown words.
    """
    words, word_ids, shift = batch.words, batch.word_ids, batch.shift_values
    folded = words.folded_hashes[word_ids]
    if pos is not None:
        hashes = pos.hashes
        columns = [shift(hashes, offset) for offset in range(-3, 3)]
        columns += [shift(folded, offset) for offset in range(-2, 2)]
        return np.column_stack([column[mask] for column in columns])
    shapes = 2 * words.cases[word_ids] + (batch.tokens_before == 0)
    # In the context, an unknown word is represented by its case.
    context = np.where(ambiguity_classes == 0, words.cases[word_ids] + 1, ambiguity_classes)
    columns = [shapes, shift(context, -1), shift(context, 1), shift(folded, -1)]
    if is_known:
        columns += [ambiguity_classes, folded, shift(folded, 1), shift(folded, -2)]
        columns += [shift(context, -2), shift(context, 2)]
    else:
        columns += [get_character_column(words, i).hashes[word_ids] for i in (0, -1, -2, -3, -4)]
        hyphens_before = np.append(0, np.cumsum(words.folded_characters == ord("-")))[words.bounds]
        columns += [(np.diff(hyphens_before) > 0)[word_ids]]
    return np.column_stack([column[mask] for column in columns])


@dataclass(frozen=True, eq=False)
class _ColumnTagger:
    """Predicts one column from the words and, if `uses_pos`, from their POS tags."""

    tags: Words
    uses_pos: bool
    lexicon: _Lexicon
    ambiguous_memory: ExactMemory
    unknown_memory: ExactMemory

    @classmethod
    def train(cls, batch: Batch, column: Column, pos: Column | None) -> Self:
        frequent_ids = np.argsort(-np.bincount(column.ids), kind="stable")[:_MAX_TAGS]
        tags = HashIndex(frequent_ids).find_keys(column.ids)
        keys, has_tag = _compute_lexicon_keys(batch, pos), tags >= 0
        lexicon = _Lexicon.fit(keys[has_tag], tags[has_tag])
        entries = lexicon.index.find_keys(keys)
        ambiguity_classes = lexicon.get_ambiguity_classes(entries)
        key_ids, _ = factorize_keys(keys)

        def fit_memory(is_known: bool, is_example: BoolArray) -> ExactMemory:
            # A memory cannot be empty, so without examples it is trained on all tokens.
            mask = is_example & has_tag if (is_example & has_tag).any() else has_tag
            features = _extract_features(batch, pos, ambiguity_classes, is_known, mask)
            return ExactMemory.fit(features, tags[mask], class_count=len(frequent_ids))

        return cls(
            Words.from_strings([column.words.strings[i] for i in frequent_ids]),
            pos is not None,
            lexicon,
            fit_memory(True, lexicon.unique_tags[entries] == _AMBIGUOUS),
            fit_memory(False, np.bincount(key_ids)[key_ids] <= _MAX_RARE_WORD_COUNT),
        )

    def predict(self, batch: Batch) -> Column:
        pos = batch.columns["pos"] if self.uses_pos else None
        entries = self.lexicon.index.find_keys(_compute_lexicon_keys(batch, pos))
        ambiguity_classes = self.lexicon.get_ambiguity_classes(entries)
        tags = self.lexicon.unique_tags[entries]
        is_ambiguous, is_unknown = (entries >= 0) & (tags == _AMBIGUOUS), entries < 0
        for is_known, mask in ((True, is_ambiguous), (False, is_unknown)):
            if mask.any():
                memory: ExactMemory = self.ambiguous_memory if is_known else self.unknown_memory
                features = _extract_features(batch, pos, ambiguity_classes, is_known, mask)
                tags[mask] = memory.classify_queries(features, 1).classes
        return Column(tags, self.tags)

    def to_state(self) -> State:
        return {
            "tags": self.tags.strings,
            "from_pos": self.uses_pos,
            "lexicon": self.lexicon.to_state(),
            "ambiguous": self.ambiguous_memory.to_state(),
            "unknown": self.unknown_memory.to_state(),
        }

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        tags = stored.get_strings("tags")
        stored.check_entry(0 < len(tags) <= _MAX_TAGS, "tags")
        return cls(
            Words.from_strings(tags),
            stored.get_value("from_pos", bool),
            _Lexicon.from_state(stored.get_child("lexicon"), len(tags)),
            ExactMemory.from_state(stored.get_child("ambiguous"), _FEATURE_COUNT, len(tags)),
            ExactMemory.from_state(stored.get_child("unknown"), _FEATURE_COUNT, len(tags)),
        )


@dataclass(frozen=True, eq=False)
class PosAnnotator:
    """Adds the POS and chunk columns that a batch lacks. Sentences are tagged independently."""

    taggers: Mapping[str, _ColumnTagger]

    @classmethod
    def train(cls, batch: Batch, columns: Collection[str], jobs: int | None = None) -> Self:
        """Train a tagger for each of "pos" and "chunk" that is in `columns`."""
        taggers: dict[str, _ColumnTagger] = {}
        for name in ("pos", "chunk"):
            if name in columns:
                pos = batch.columns["pos"] if taggers else None
                taggers[name] = _ColumnTagger.train(batch, batch.columns[name], pos)
        return cls(taggers)

    def add_missing_columns(self, batch: Batch) -> Batch:
        """Return `batch` with a predicted column for each of `taggers` that it lacks."""
        for name, tagger in self.taggers.items():
            if name not in batch.columns:
                batch = replace(batch, columns={**batch.columns, name: tagger.predict(batch)})
        return batch

    def to_state(self) -> State:
        """Return the state of each tagger, by column name."""
        return {name: tagger.to_state() for name, tagger in self.taggers.items()}

    @classmethod
    def from_state(cls, stored: StateReader, columns: Collection[str] = ()) -> Self:
        """Build the annotator from its state, validating that it can predict `columns`."""
        taggers: dict[str, _ColumnTagger] = {}
        for name in ("pos", "chunk"):
            if name in stored or name in columns:
                tagger = _ColumnTagger.from_state(stored.get_child(name))
                stored.check_entry(tagger.uses_pos == bool(taggers), name)
                taggers[name] = tagger
        return cls(taggers)
