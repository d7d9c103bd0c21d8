"""The features of De Meulder and Daelemans (2003), sections 3.1 and 4."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mbner.data.batch import Batch
from mbner.errors import UsageError
from mbner.features.base import select_configured_features
from mbner.features.spelling import get_character_column
from mbner.resources.collection import Resources
from mbner.settings import Settings, resolve_choice
from mbner.text.words import Column, Words
from mbner.utils.arrays import Int64Array

_WINDOW_OFFSETS = range(-3, 4)
_CHARACTER_INDICES = {"first1": 0, "first2": 1, "first3": 2, "last3": -3, "last2": -2, "last1": -1}
_MINED_CAPITALISATION = "mined_cap"


class _FeatureSpec(NamedTuple):
    """A feature: the value of the column `source` at `offset` tokens from the current one."""

    source: str
    offset: int = 0


class ClassicFeatures:
    """The paper's features, by name.

    ==========================  ==============================================================
    word-3 .. word .. word+3    the words, in lower case
    pos-3 .. pos .. pos+3       their POS tags, if the corpus has them
    cap-3 .. cap .. cap+3       whether they start with a capital
    first1 .. 3, last3 .. 1     the word's first and last three characters
    list.NAME                   whether the word is part of a match of that gazetteer
    stem-3 .. stem .. stem+3    the words' stems, with a stemmer
    mined.LABEL                 whether the word is part of a mined name, with mined data
    mined_cap                   whether raw text mostly capitalises the word, with mined data
    ==========================  ==============================================================
    """

    def __init__(self, settings: Settings, resources: Resources, columns: Collection[str]) -> None:
        self._resources = resources
        self._stemmer_language = settings.stemmer and _resolve_stemmer(settings.stemmer)
        has_pos = settings.pos and "pos" in columns
        specs = _build_window_specs(["word", "pos", "cap"] if has_pos else ["word", "cap"])
        list_names = [f"list.{name}" for name in resources.gazetteers.names]
        specs |= {name: _FeatureSpec(name) for name in [*_CHARACTER_INDICES, *list_names]}
        if self._stemmer_language:
            specs |= _build_window_specs(["stem"])
        if resources.mined is not None:
            # A gazetteer's label has a feature even if no name was mined for it.
            labels = sorted({*resources.mined.labels, *resources.gazetteers.labels})
            mined_names = [*(f"mined.{label}" for label in labels), _MINED_CAPITALISATION]
            specs |= {name: _FeatureSpec(name) for name in mined_names}
        self.names = select_configured_features(list(specs), settings)
        if not self.names:
            raise UsageError("No feature is selected. Specify at least one, or omit `features`.")
        self._specs = [specs[name] for name in self.names]
        self.columns = ("pos",) if any(spec.source == "pos" for spec in self._specs) else ()

    def compute_symbols(self, batch: Batch) -> Int64Array:
        """Return one hash per token and feature, with shape (tokens, features)."""
        symbols = np.empty((len(self.names), len(batch)), np.int64)
        for row, (ids, words) in zip(symbols, self.iter_columns(batch), strict=True):
            np.append(words.hashes, 0).take(ids, out=row, mode="wrap")
        return symbols.T

    def iter_columns(self, batch: Batch) -> Iterator[Column]:
        """Yield each feature as a column of strings, with id -1 outside the sentence."""
        sources = self._compute_source_columns(batch)
        for source, offset in self._specs:
            ids, words = sources[source]
            yield Column(batch.shift_values(ids, offset, -1) if offset else ids, words)

    def _compute_source_columns(self, batch: Batch) -> dict[str, Column]:
        word_ids, words = batch.word_ids, batch.words
        gazetteers, mined = self._resources.gazetteers, self._resources.mined
        folded_words = Words(words.folded_characters, words.bounds)
        sources = {**batch.columns, "word": Column(word_ids, folded_words)}
        for name, index in _CHARACTER_INDICES.items():
            column = get_character_column(words, index)
            sources[name] = Column(column.ids[word_ids], column.words)
        if self._stemmer_language:
            stems = [_stem_word(self._stemmer_language, word) for word in folded_words.strings]
            sources["stem"] = Column(word_ids, Words.from_strings(stems))

        flags = {"cap": words.starts_with_capital[word_ids]}
        if any(spec.source.startswith("list.") for spec in self._specs):
            names = (f"list.{name}" for name in gazetteers.names)
            flags |= zip(names, gazetteers.get_token_flags(batch).T, strict=True)
        if mined is not None:
            flags |= {f"mined.{label}": np.zeros(len(batch), bool) for label in gazetteers.labels}
            names = (f"mined.{label}" for label in mined.labels)
            flags |= zip(names, mined.get_name_flags(batch).T, strict=True)
            flags[_MINED_CAPITALISATION] = mined.is_mostly_capitalised(words)[word_ids]
        bits = Words.from_strings(["0", "1"])
        return sources | {name: Column(flag.astype(np.int64), bits) for name, flag in flags.items()}


def _build_window_specs(sources: list[str]) -> dict[str, _FeatureSpec]:
    return {
        f"{source}{offset:+}" if offset else source: _FeatureSpec(source, offset)
        for source in sources
        for offset in _WINDOW_OFFSETS
    }


def _resolve_stemmer(name: str) -> str:
    import snowballstemmer

    return resolve_choice("stemmer", name, snowballstemmer.algorithms())


@lru_cache(1 << 17)
def _stem_word(language: str, word: str) -> str:
    import snowballstemmer

    # A stemmer object is stateful, so threads cannot share one.
    return snowballstemmer.stemmer(language).stemWord(word)
