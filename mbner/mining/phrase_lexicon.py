"""Lookups about a phrase, from the seeds and from its usage in the whole text."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from mbner.mining.capitalised_runs import Phrase
from mbner.mining.corpus_statistics import CorpusStatistics
from mbner.mining.grammar import normalise_word
from mbner.mining.seeds import SeedLabeller, make_name_key

_MIN_FULL_NAME_RATIO = 1 / 8  # Occurrences of the full names, per occurrence of their short form.
_MIN_NOUN_ARTICLE_RATIO = 1 / 4  # Occurrences with an article, per occurrence without (exclusive).


class PhraseLexicon:
    """The seeds, and the statistics of the text that decide whether a phrase is a name.

    Attributes
    ----------
    corpus_name_keys : collection of str
        The keys of the names in the labelled corpus, if one is used.
    lower_case_words : set of str
        Every spelling of the words that are mostly in lower case.
    pair_counts : Counter
        How often two phrases are adjacent members of a conjunction.
    short_form_labels : dict of str to frozenset of str
        By word, the labels of the longer names that it often abbreviates.
    """

    def __init__(
        self,
        statistics: CorpusStatistics,
        seeds: SeedLabeller,
        corpus_name_keys: Collection[str] = (),
    ) -> None:
        self.seeds = seeds
        self.grammar = seeds.grammar
        self.corpus_name_keys = corpus_name_keys
        self.pair_counts: Counter[tuple[Phrase, Phrase]] = Counter()
        for conjunction, count in statistics.conjunction_counts.items():
            for pair in pairwise(conjunction.members):
                self.pair_counts[pair] += count
        vocabulary = statistics.vocabulary
        lower_case_ids = np.flatnonzero(vocabulary.is_mostly_lower).tolist()
        self.lower_case_words = {vocabulary.strings[i] for i in lower_case_ids}
        run_hashes, run_counts = (array.tolist() for array in statistics.run_counts)
        phrases = map(statistics.run_phrases.__getitem__, run_hashes)
        self._run_counts = dict(zip(phrases, run_counts, strict=True))
        self.short_form_labels = self._find_short_form_labels()

    def is_known_name(self, phrase: Phrase) -> bool:
        """Return whether a gazetteer or the labelled corpus contains `phrase`."""
        if self.seeds.get_gazetteer_labels(phrase):
            return True
        return make_name_key(phrase) in self.corpus_name_keys

    def is_common_noun(self, word: str) -> bool:
        """Return whether `word` often follows an article, in a language that capitalises nouns."""
        without_article, with_article = self._run_counts.get((word,), (0, 0))
        often_has_article = with_article > _MIN_NOUN_ARTICLE_RATIO * without_article
        return self.grammar.has_capitalised_nouns and often_has_article

    def count_occurrences(self, phrase: Phrase) -> int:
        """Return how often `phrase` is a whole capitalised run whose case is not forced."""
        return sum(self._run_counts.get(phrase, ()))

    def find_title_end(self, phrase: Phrase) -> int:
        """Return the index after the last personal title in `phrase`, or 0 if there is none."""
        if normalise_word(phrase[-1]) in self.grammar.last_word_labels:
            return 0
        titles = self.grammar.titles
        title_ends = (end for end, word in enumerate(phrase, 1) if normalise_word(word) in titles)
        return max(title_ends, default=0)

    def _find_short_form_labels(self) -> dict[str, frozenset[str]]:
        """Shorten each person's name to its last word, and each other name to its first."""
        full_name_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for phrase, counts in self._run_counts.items():
            name_start = self.find_title_end(phrase)
            if len(phrase) > 1 and name_start < len(phrase):
                candidates = self.seeds.get_candidates(phrase[name_start:], name_start > 0)
                if candidates.is_certain:
                    (label,) = candidates.labels
                    short_form = phrase[-1 if label == self.grammar.person_label else 0]
                    full_name_counts[short_form][label] += sum(counts)
        short_form_labels = {}
        for word, label_counts in full_name_counts.items():
            min_count = _MIN_FULL_NAME_RATIO * self.count_occurrences((word,))
            labels = (label for label, count in label_counts.items() if count >= min_count)
            short_form_labels[word] = frozenset(labels)
        return short_form_labels
