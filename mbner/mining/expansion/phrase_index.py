"""The candidate phrases of an archive, prepared once for any number of similarity queries."""

import tempfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from mbner.data.phrase_matcher import PhraseMatches
from mbner.mining.chunking import group_into_chunks
from mbner.mining.corpus_statistics import CorpusStatistics, compute_chunk_statistics
from mbner.mining.expansion.candidates import find_candidates, mark_extensible
from mbner.mining.expansion.enumerations import Enumerations
from mbner.mining.expansion.evidence import compute_log_odds
from mbner.mining.expansion.profiles import PhraseProfiler, PhraseProfiles
from mbner.mining.expansion.token_sample import TokenSample
from mbner.mining.expansion.word_classes import WordClasses
from mbner.mining.grammar import Grammar
from mbner.mining.seeds import make_name_key
from mbner.text.document import Document
from mbner.text.languages import resolve_language_code
from mbner.text.words import Words

MIN_SCORE = 0.5

_MAX_SEEDS_PER_LABEL = 200  # The most frequent ones describe the label.


class SimilarName(NamedTuple):
    """A phrase of the archive, with the estimated probability that it has a label.

    `count` is the number of its occurrences in the sample, and `example` shows one of them.
    """

    text: str
    score: float
    count: int  # type: ignore[assignment]
    example: str


@dataclass(frozen=True, eq=False)
class PhraseIndex:
    """Finds the names that resemble given ones, in any letter case and language.

    It holds a sample of at most four million tokens, and never changes, so threads can share it.

    Examples
    --------
    >>> crops = ["wheat and rye", "rye and oats", "oats and wheat", "rye, wheat and oats"]
    >>> index = PhraseIndex.from_documents(Document(f"They sell {crop}.") for crop in crops)
    >>> index.find_similar_names({"CROP": ["wheat", "rye"]}, min_score=0.1)["CROP"][0].text
    'oats'
    """

    profiler: PhraseProfiler
    candidates: PhraseProfiles

    @classmethod
    def from_documents(
        cls, documents: Iterable[Document], language: str = "en", names: Collection[str] = ()
    ) -> Self:
        """Index plain or tokenised `documents`. A sample of them prefers the text with `names`."""
        language = resolve_language_code(language)
        grammar = Grammar.from_language(language)
        with tempfile.TemporaryFile() as spool_file:
            statistics = CorpusStatistics(spool_file)
            # The empty document ensures that there is a chunk.
            for texts in group_into_chunks(chain(documents, [Document("")])):
                statistics.add_chunk(compute_chunk_statistics((language, grammar), texts))
            return cls.from_statistics(statistics, grammar, names)

    @classmethod
    def from_statistics(
        cls,
        statistics: CorpusStatistics,
        grammar: Grammar,
        names: Collection[str] = (),
        seed: int = 0,
    ) -> Self:
        """Index the text of mining's first pass."""
        sample = TokenSample.from_statistics(statistics, list(names))
        classes = WordClasses.from_sample(sample, grammar)
        enumerations = Enumerations.from_sample(sample, classes)
        matches = find_candidates(sample, classes, enumerations)
        return cls(*PhraseProfiler.fit(sample, classes, enumerations, matches, seed))

    def describe_names(self, names: Collection[str]) -> list[SimilarName]:
        """Return those of `names` that occur, as the text spells them, most frequent first."""
        seeds = self.profiler.compute_profiles(self._find_occurrences(names))
        order = np.argsort(-seeds.counts, kind="stable")
        return self._build_names(seeds, order, np.ones(len(seeds)))

    def find_similar_names(
        self,
        names_by_label: Mapping[str, Collection[str]],
        rejected: Collection[str] = (),
        *,
        min_score: float = MIN_SCORE,
        max_names: int | None = None,
    ) -> dict[str, list[SimilarName]]:
        """Return up to `max_names` new names for each label, best first.

        No result is among `rejected` or the given names, in any letter case. The labels compete:
        a phrase goes to its most probable label, and the others lower its score. A label gets an
        empty list if none of its names occurs.
        """
        log_odds = np.full((len(names_by_label), len(self.candidates)), -np.inf)
        for row, names in zip(log_odds, names_by_label.values(), strict=True):
            matches = self._find_occurrences(names, _MAX_SEEDS_PER_LABEL)
            if matches.starts.size and row.size:
                seeds = self.profiler.compute_profiles(matches)
                row[:] = compute_log_odds(self.candidates, seeds, self.profiler.enumerations)
        odds = np.exp(log_odds)
        scores = odds.max(axis=0, initial=0) / (1 + odds.sum(axis=0))
        labels = list(names_by_label)
        used_keys = {
            make_name_key([name])
            for names in (rejected, *names_by_label.values())
            for name in names
        }
        selected: dict[str, list[int]] = {label: [] for label in labels}
        indices = np.flatnonzero((scores >= min_score) & (scores > 0))
        for index in indices[np.argsort(-scores[indices], kind="stable")].tolist():
            key = make_name_key([self.candidates.keys[index]])
            if key not in used_keys:
                used_keys.add(key)
                selected[labels[odds[:, index].argmax()]].append(index)
        return {
            label: self._build_names(self.candidates, np.array(rows[:max_names], np.int64), scores)
            for label, rows in selected.items()
        }

    def _find_occurrences(
        self, names: Collection[str], max_names: int | None = None
    ) -> PhraseMatches:
        """Return the best occurrences of the most frequent `names`, with entries numbered anew.

        An occurrence within a longer capitalised run, or else with another initial case than the
        name's, is used only if the name has no better one.
        """
        sample, classes, names = self.profiler.sample, self.profiler.classes, list(names)
        (starts, ends, entries), name_entries = matches, _ = sample.find_names(names)
        has_capital = np.zeros(len(names), np.bool_)
        has_capital[name_entries] = Words.from_strings(names).starts_with_capital
        is_capitalised = classes.is_capitalised[sample.spelling_ids[starts]]
        is_partial = is_capitalised & mark_extensible(sample, classes, starts, ends).any(axis=0)
        qualities = 2 * ~is_partial + (is_capitalised == has_capital[entries])
        best_qualities = np.zeros(len(names), np.int64)
        np.maximum.at(best_qualities, entries, qualities)
        matches = matches.select(qualities == best_qualities[entries])
        counts = np.bincount(matches.entries)
        matches = matches.select(
            np.isin(matches.entries, np.argsort(-counts, kind="stable")[:max_names])
        )
        return matches._replace(entries=np.unique(matches.entries, return_inverse=True)[1])

    def _build_names(
        self, profiles: PhraseProfiles, rows: np.ndarray, scores: np.ndarray
    ) -> list[SimilarName]:
        sample, starts, ends = self.profiler.sample, profiles.starts[rows], profiles.ends[rows]
        fields = (
            sample.format_ranges(starts, ends),
            scores[rows].tolist(),
            profiles.counts[rows].tolist(),
            sample.format_contexts(starts, ends),
        )
        return list(map(SimilarName, *fields))
