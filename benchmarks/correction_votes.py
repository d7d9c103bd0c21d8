"""Fit the weights of the votes that spread corrections, and check the calibration of the scores.

A simulated user corrects random sentences that a model gets wrong. The samples are the
occurrences of the corrected and removed names in the other documents. Only development sets are
used. In the "homonyms" scenarios, some names get a new label and the spelling of a more frequent
word, as a ship is named after a state.
"""

import random
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from common import format_table, read_corpus, write_report
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from mbner import Document, InputWarning, Tagger
from mbner.corrections.additions import AdditionVote
from mbner.corrections.concordance import OTHER_LABEL, find_exact_spans
from mbner.corrections.contexts import ContextText
from mbner.corrections.corrected_text import CorrectedText
from mbner.corrections.removals import RemovalVote, select_removal_candidates
from mbner.corrections.sentences import extract_sentences
from mbner.corrections.training_text import TrainingText
from mbner.corrections.weights import ADDITION_WEIGHTS, REMOVAL_WEIGHTS
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import collect_spans
from mbner.evaluation.folds import slice_sentences

CORRECTION_COUNTS = {3: 30, 20: 10, 100: 2}
"""The number of trials for each number of corrected sentences."""

HOMONYM_PREFIX = "NEW-"
HOMONYM_SEED_COUNT = 3
HOMONYM_WEIGHT = 0.4  # The homonyms then make up about a quarter of the samples' weight.
HELD_OUT_LABELS = {"eng": "ORG", "deu": "MISC", "ned": "MISC"}
STARTER_LABELS = {
    **dict.fromkeys(("person", "researcher", "scientist", "musicalartist"), "PER"),
    **dict.fromkeys(("organisation", "university", "band"), "ORG"),
    **dict.fromkeys(("location", "country"), "LOC"),
    "misc": "MISC",
}

ADDITION_BOUNDS = {
    "corrections": (0.5, None),
    "trained_other_label": (None, -0.3),
    "inflections": (None, -1.8),
    "known_name": (None, -2.8),
    "adjacent_words": (3.0, None),
    "adjacent_shapes": (0, 0.25),
    "nearby_words": (0, 0.6),
}
"""Bounds that are set by hand. Every other weight only keeps its sign.

These corpora have few names that are also ordinary words, and many new labels that merely refine
an old one. The bounds make an ambiguous name need a shared content word or a conjunction.
"""

REMOVAL_BOUNDS = {"system_opposes": (-2.5, 0)}
"""Three removals of an unknown name outweigh any score."""


class Scenario(NamedTuple):
    group: str
    tagger: Tagger
    gold: list[Document]


class Samples(NamedTuple):
    """Feature rows, whether the change is right, sample weights, and the scenario groups."""

    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    groups: np.ndarray


def rename_labels(documents: list[Document], labels: Mapping[str, str | None]) -> list[Document]:
    """Replace the keys of `labels` by their values. None removes a label's entities."""
    return [
        replace(
            document,
            entities=[
                entity._replace(label=label)
                for entity in document.entities
                if (label := labels.get(entity.label, entity.label))
            ],
        )
        for document in documents
    ]


def create_homonyms(documents: list[Document], generator: random.Random) -> list[Document]:
    """Give a quarter of the recurring one-token names a new label and another word's spelling."""
    word_counts = Counter(token for d in documents for token in d.tokens if token.isalpha())
    names = Counter((e.text, e.label) for d in documents for e in d.entities)
    recurring = [name for name, count in names.items() if count >= 3 and name[0] in word_counts]
    spellings: dict[tuple[str, str], str] = {}
    for name, label in generator.sample(recurring, len(recurring) // 4):
        words = [
            word
            for word, count in word_counts.items()
            if count > word_counts[name]
            and (word.islower(), word.isupper()) == (name.islower(), name.isupper())
            and word not in spellings.values()
        ]
        if words:
            spellings[name, label] = generator.choice(words)
    changed = []
    for document in documents:
        tokens, spans = document.tokens, []
        for *_, text, label, _, start, end in document.entities:
            tokens[start] = spellings.get((text, label), tokens[start])
            spans.append((start, end, HOMONYM_PREFIX * ((text, label) in spellings) + label))
        sentences = [tokens[start:end] for start, end in pairwise(document.segments.sentences)]
        changed.append(Document.from_tokens(sentences, spans))
    return changed


def build_scenarios() -> list[Scenario]:
    """Train the models, and pair each with a development set."""
    starter = Tagger.starter()
    scenarios = [Scenario("Starter model", starter, read_corpus("eng.testa"))]
    for domain in ("ai", "music", "science"):
        train, dev = (read_corpus(f"crossner/{domain}/{name}.txt") for name in ("train", "dev"))
        gold = rename_labels(train + dev, STARTER_LABELS)
        scenarios += [
            Scenario("Starter model", starter, gold),
            Scenario("CrossNER", Tagger.train(train), dev),
        ]
    for language, label in HELD_OUT_LABELS.items():
        train, dev = read_corpus(f"{language}.train")[::4], read_corpus(f"{language}.testa")
        scenarios += [
            Scenario("A quarter of CoNLL", Tagger.train(train), dev),
            Scenario("One label held out", Tagger.train(rename_labels(train, {label: None})), dev),
        ]
    return scenarios + [
        Scenario("Homonyms", tagger, create_homonyms(gold, random.Random(seed)))
        for group, tagger, gold in scenarios
        if group in ("Starter model", "A quarter of CoNLL")
        for seed in range(HOMONYM_SEED_COUNT)
    ]


class Simulation:
    """Draws corrections in one scenario, and collects the samples of both votes."""

    def __init__(self, scenario: Scenario) -> None:
        self.group, tagger, gold = scenario
        model, self.has_homonyms = tagger.model, self.group == "Homonyms"
        self.labels = list(
            dict.fromkeys([*model.labels, *(e.label for d in gold for e in d.entities)])
        )
        self.text = ContextText(batch := Batch.from_documents(gold))
        self.training = TrainingText(
            model.training, len(model.training), model.resources.gazetteers
        )
        self.gold, self.predicted = collect_spans(gold, batch, self.labels), model.predict(gold)
        self.gold_ids = self.gold.get_span_ids(len(batch))
        self.token_labels = np.append(self.gold.labels, -1)[self.gold_ids]
        self.is_homonym = np.char.startswith(self.labels, HOMONYM_PREFIX)
        self.sentences = [(d, i) for d in gold for i in range(d.segments.sentences.size - 1)]
        # A CrossNER file is one document of unrelated sentences.
        self.story_ids = batch.window_ids if len(gold) > 2 else batch.sentence_ids

    def draw_corrections(self) -> Iterator[tuple[CorrectedText, np.ndarray]]:
        """Yield corrections of mistagged sentences, and whether each token is in another story."""
        batch, generator = self.text.batch, random.Random(0)
        gold, predicted = (set(zip(*s[:3], strict=True)) for s in (self.gold, self.predicted))
        errors = [
            s for s, _, label in gold ^ predicted if self.is_homonym[label] == self.has_homonyms
        ]
        mistagged = np.unique(batch.sentence_ids[errors]).tolist()
        for count, trial_count in CORRECTION_COUNTS.items():
            for _ in range(trial_count // (HOMONYM_SEED_COUNT if self.has_homonyms else 1)):
                chosen = generator.sample(mistagged, min(count, len(mistagged) // 2))
                documents = [
                    slice_sentences(d, i, i + 1) for d, i in map(self.sentences.__getitem__, chosen)
                ]
                yield (
                    CorrectedText(s for document in documents for s in extract_sentences(document)),
                    ~np.isin(self.story_ids, self.story_ids[batch.sentence_bounds[chosen]]),
                )

    def sample_additions(self, corrected: CorrectedText, is_held_out: np.ndarray) -> Samples | None:
        """Return the occurrences of corrected names that have only one corrected label."""
        matches = corrected.name_table.find_matches(self.text.batch)
        matches = matches.select(is_held_out[matches.starts])
        if not matches.starts.size:
            return None
        vote = AdditionVote(
            self.text, self.predicted, self.labels, matches, corrected, self.training
        )
        has_label = self.token_labels[matches.starts] == vote.label_ids
        is_exact = find_exact_spans(self.gold, self.gold_ids, matches.starts, matches.ends) >= 0
        is_sample = vote.is_eligible & (vote.evidence.corrected_counts[OTHER_LABEL] == 0)
        is_sample &= self.is_homonym[vote.label_ids] == self.has_homonyms
        # "rock" in an untagged "punk rock" has the right meaning, and only the wrong boundary.
        is_sample &= is_exact | ~has_label | (vote.predicted.starts >= 0)
        # A respelled name keeps its letter case even at the start of a sentence.
        is_sample &= ~(vote.features["other_case"] & self.has_homonyms)
        # What the system already tags stays tagged.
        is_sample &= ~vote.is_confirmed
        return self._make_samples(vote.features, has_label & is_exact, matches.entries, is_sample)

    def sample_removals(self, corrected: CorrectedText, is_held_out: np.ndarray) -> Samples | None:
        """Return the removable entities that are either right or outside all gold entities."""
        spans: Spans = self.predicted.select(is_held_out[self.predicted.starts])
        spans = select_removal_candidates(self.text.batch, spans, corrected)
        if not spans.starts.size or self.has_homonyms:
            return None
        vote = RemovalVote(self.text, spans, self.labels, corrected, self.training)
        is_right = find_exact_spans(self.gold, self.gold_ids, spans.starts, spans.ends) >= 0
        is_right &= self.token_labels[spans.starts] == spans.labels
        is_false = np.maximum(self.gold_ids[spans.starts], self.gold_ids[spans.ends - 1]) < 0
        names = self.text.batch.word_ids[spans.starts]
        return self._make_samples(
            vote.features, is_false, names, vote.is_eligible & (is_right | is_false)
        )

    def _make_samples(
        self,
        features: Mapping[str, np.ndarray],
        targets: np.ndarray,
        names: np.ndarray,
        is_sample: np.ndarray,
    ) -> Samples:
        """Weigh each sample so that a name with n occurrences counts sqrt(n) times."""
        rows = np.rec.fromarrays(list(features.values()), [(name, float) for name in features])
        weights, groups = np.bincount(names)[names] ** -0.5, np.full(names.size, self.group)
        weights *= HOMONYM_WEIGHT if self.has_homonyms else 1
        return Samples(*(array[is_sample] for array in (rows, targets, weights, groups)))


def collect_samples(scenarios: list[Scenario]) -> tuple[Samples, Samples]:
    """Return the samples of the addition vote and of the removal vote."""
    trials = [
        (simulation.sample_additions(*drawn), simulation.sample_removals(*drawn))
        for simulation in map(Simulation, scenarios)
        for drawn in simulation.draw_corrections()
    ]
    additions, removals = (
        Samples(*map(np.concatenate, zip(*filter(None, samples), strict=True)))
        for samples in zip(*trials, strict=True)
    )
    return additions, removals


def fit_weights(
    samples: Samples,
    current: Mapping[str, float],
    bounds: Mapping[str, tuple[float | None, float | None]],
) -> dict[str, float]:
    """Fit a logistic regression with an L2 penalty, within `bounds` and the signs of `current`."""
    matrix = np.column_stack([samples.features[name] for name in current])
    matrix *= np.where(samples.targets, 1, -1)[:, None]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = matrix @ weights
        loss = weights @ weights / 2 - samples.weights @ log_expit(margins)
        return loss, weights - (samples.weights * expit(-margins)) @ matrix

    limits = [bounds.get(name, (0, None) if w > 0 else (None, 0)) for name, w in current.items()]
    result = minimize(compute_loss, np.zeros(len(current)), jac=True, bounds=limits)
    return dict(zip(current, result.x.round(2).tolist(), strict=True))


def format_calibration(samples: Samples, weights: Mapping[str, float]) -> str:
    """Return, per scenario group and score range, the share of right changes and their number."""
    scores = expit(sum(weight * samples.features[name] for name, weight in weights.items()))
    ranges = list(pairwise([0, 0.25, 0.5, 0.7, 0.85, 1]))
    rows = []
    for group in [*dict.fromkeys(samples.groups), "All"]:
        rows.append([group])
        for low, high in ranges:
            mask = (
                ((samples.groups == group) | (group == "All")) & (low < scores) & (scores <= high)
            )
            share = (
                np.average(samples.targets[mask], weights=samples.weights[mask])
                if mask.any()
                else None
            )
            rows[-1].append("" if share is None else f"{share:.0%} of {mask.sum():,}")
    return format_table(["Scenario", *(f"{low} to {high}" for low, high in ranges)], rows)


def main() -> None:
    warnings.simplefilter("ignore", InputWarning)
    additions, removals = collect_samples(build_scenarios())
    sections = []
    for title, samples, current, bounds in (
        ("Addition", additions, ADDITION_WEIGHTS, ADDITION_BOUNDS),
        ("Removal", removals, REMOVAL_WEIGHTS, REMOVAL_BOUNDS),
    ):
        fitted = fit_weights(samples, current, bounds)
        rows = [(name, current[name], weight) for name, weight in fitted.items()]
        sections += [
            format_table((f"{title} feature", "Weight in use", "Fitted"), rows),
            format_calibration(samples, current),
        ]
    write_report("correction_votes", *sections)


if __name__ == "__main__":
    main()
