"""The labels of a phrase according to the seed lists, the grammar and a labelled corpus."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mbner.data.corpus import Corpus
from mbner.mining.capitalised_runs import Phrase
from mbner.mining.grammar import Grammar, normalise_word
from mbner.resources.gazetteers import Gazetteers

NameSources = Mapping[str, Mapping[str, frozenset[int]]]
"""By name key and label, the fingerprints of the labelled documents that support that label."""


class LabelCandidates(NamedTuple):
    """The possible labels of a phrase. If `is_certain`, its one label propagates to others."""

    labels: frozenset[str] = frozenset()
    is_certain: bool = False


def make_name_key(tokens: Iterable[str]) -> str:
    """Return a key that the spellings of a name share, such as "Acme Corp." and "ACME CORP"."""
    return "".join("".join(tokens).split()).casefold().removesuffix(".")


class SeedLabeller:
    """Labels phrases with gazetteers and a grammar.

    Lists of the kinds "given" and "family" contain parts of personal names. Companies and towns
    are named after people, so such a word alone has no certain label, unless a list of the kind
    "regions" contains it.
    """

    def __init__(self, gazetteers: Gazetteers, grammar: Grammar) -> None:
        self.grammar = grammar
        self._name_labels: defaultdict[str, set[str]] = defaultdict(set)
        self._acronym_labels: defaultdict[str, set[str]] = defaultdict(set)
        self._part_labels: defaultdict[str, set[str]] = defaultdict(set)
        entries_by_kind: defaultdict[str, set[str]] = defaultdict(set)
        for list_name, entries in gazetteers.lists.items():
            label, _, kind = list_name.partition(".")
            kind = kind.lower()
            entries_by_kind[kind].update(map(normalise_word, entries))
            if kind == "parts":
                for entry in entries:
                    self._part_labels[normalise_word(entry)].add(label)
            elif kind not in ("given", "family"):
                for entry in entries:
                    table = self._acronym_labels if entry.isupper() else self._name_labels
                    table[make_name_key([entry])].add(label)
        self._given_names = entries_by_kind["given"]
        self._personal_names = self._given_names | entries_by_kind["family"]
        self._personal_names -= entries_by_kind["regions"]

    def get_gazetteer_labels(self, tokens: Sequence[str]) -> frozenset[str]:
        """Return the labels of the lists that contain `tokens` as a whole entry."""
        key = make_name_key(tokens)
        acronym_labels = self._acronym_labels.get(key, ()) if "".join(tokens).isupper() else ()
        return frozenset((*self._name_labels.get(key, ()), *acronym_labels))

    def get_candidates(self, phrase: Phrase, follows_title: bool = False) -> LabelCandidates:
        """Return the possible labels of `phrase`. If it `follows_title`, it is a person."""
        person_label = self.grammar.person_label
        if follows_title:
            return LabelCandidates(frozenset([person_label]), is_certain=True)
        labels = self.get_gazetteer_labels(phrase)
        words = [normalise_word(token) for token in phrase]
        if labels and len(words) == 1 and words[0] in self._personal_names:
            return LabelCandidates(labels | {person_label})
        if labels or len(words) < 2:
            return LabelCandidates(labels, is_certain=len(labels) == 1)
        if label := self._get_grammar_label(words):
            return LabelCandidates(frozenset([label]), is_certain=True)
        labels = frozenset(self._part_labels.get(words[-1], ()))
        if labels and words[0] in self._given_names:
            labels |= {person_label}
        return LabelCandidates(labels)

    def _get_grammar_label(self, words: list[str]) -> str | None:
        """Return the label that the grammar assigns to two or more normalised `words`, if any."""
        grammar = self.grammar
        # The head word precedes the first preposition: "bank" in "Bank of Orrin".
        heads = (words[i - 1] for i in range(1, len(words)) if words[i] in grammar.prepositions)
        head = next(heads, None)
        if head is not None and head in grammar.head_word_labels:
            return grammar.head_word_labels[head]
        label = grammar.last_word_labels.get(words[-1]) or grammar.first_word_labels.get(words[0])
        if label:
            return label
        is_person = (
            words[0] in self._given_names
            and all(len(word) == 1 or word in grammar.particles for word in words[1:-1])
            and "&" not in words
            and words[-1] not in self._part_labels
        )
        return grammar.person_label if is_person else None


def collect_name_sources(corpus: Corpus) -> NameSources:
    """Return the names annotated in `corpus`, with the documents that annotate each label."""
    batch, spans = corpus.batch, corpus.spans
    assert batch.fingerprints is not None
    document_ids = batch.document_bounds.searchsorted(spans.starts, "right") - 1
    fingerprints = batch.fingerprints[document_ids].tolist()
    mentions = zip(spans.starts, spans.ends, spans.labels, fingerprints, strict=True)
    sources: defaultdict[str, defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for start, end, label_id, fingerprint in mentions:
        key = make_name_key(batch.words.strings[word_id] for word_id in batch.word_ids[start:end])
        sources[key][corpus.labels[label_id]].add(fingerprint)
    return {
        key: {label: frozenset(documents) for label, documents in sources_by_label.items()}
        for key, sources_by_label in sources.items()
    }
