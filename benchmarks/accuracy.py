"""The standard system's accuracy compared with CRFsuite's, and ablations of its settings."""

from collections.abc import Iterator, Sequence
from statistics import mean
from typing import Any

import numpy as np
from common import (
    format_table,
    get_token_spans,
    ignore_features,
    read_corpus,
    read_english_tenth,
    write_report,
)
from peer_crf import CrfTagger

from mbner import Document, Tagger, evaluate

Documents = Sequence[Document]

SEEDS = (0, 1, 2)
CALIBRATION_BIN_COUNT = 10
ABLATIONS = {
    "Nothing": {},
    "Runs": ignore_features("*run*", "*place*", "*longer*"),
    "Affixes and character n-grams": ignore_features("*fix*", "*grams*"),
    "31 of the 32 neighbours": {"k": 1},
}


def lowercase_documents(documents: Documents) -> list[Document]:
    """Return copies of `documents` in lower case."""
    return [
        Document.from_tokens(
            [[word.lower() for word in sentence] for sentence in document.sentences],
            get_token_spans(document),
        )
        for document in documents
    ]


def iterate_tasks() -> Iterator[tuple[str, Sequence[Documents]]]:
    """Yield each task's title with its training, development and test set."""
    splits = {
        language: [read_corpus(f"{language}.{split}") for split in ("train", "testa", "testb")]
        for language in ("eng", "deu", "ned")
    }
    yield "English", splits["eng"]
    yield "A tenth of English", [read_english_tenth(), *splits["eng"][1:]]
    yield "German", splits["deu"]
    yield "Dutch", splits["ned"]
    yield "English, lower-cased", [lowercase_documents(split) for split in splits["eng"]]


def train_taggers(documents: Documents, gazetteers: str | None, **settings: Any) -> list[Tagger]:
    """Train one tagger per seed."""
    return [Tagger.train(documents, gazetteers=gazetteers, seed=seed, **settings) for seed in SEEDS]


def compute_mean_f1(gold: Documents, taggers: Sequence[Tagger]) -> float:
    return mean(evaluate(gold, tagger).f1 for tagger in taggers)


def compute_calibration_error(gold: Documents, tagger: Tagger) -> float:
    """Return the expected calibration error of the entities' scores, over bins of equal width."""
    predictions = [
        (entity.score, entity._replace(score=1.0) in gold_document.entities)
        for gold_document, tagged in zip(gold, tagger.pipe(gold), strict=True)
        for entity in tagged.entities
    ]
    scores, is_correct = np.array(predictions).T
    bins = (CALIBRATION_BIN_COUNT * scores).astype(int).clip(max=CALIBRATION_BIN_COUNT - 1)
    return np.abs(np.bincount(bins, scores - is_correct)).sum() / scores.size


def compare_with_crf() -> str:
    """Return a table of development and test F1 on each task."""
    rows = []
    for title, (train, dev, test) in iterate_tasks():
        crf = CrfTagger(train)
        without_gazetteers, default = train_taggers(train, "none"), train_taggers(train, None)
        scores = [
            [
                evaluate(gold, predicted=list(map(crf.tag_document, gold))).f1
                for gold in (dev, test)
            ],
            [compute_mean_f1(gold, without_gazetteers) for gold in (dev, test)],
            [compute_mean_f1(gold, default) for gold in (dev, test)],
        ]
        error = mean(compute_calibration_error(dev, tagger) for tagger in without_gazetteers)
        cells = [f"{dev_f1:.2f} / {test_f1:.2f}" for dev_f1, test_f1 in scores]
        rows.append((title, *cells, f"{error:.3f}"))
    header = ["Training data", "CRFsuite", "mbner, no gazetteers", "mbner, default"]
    return format_table([*header, "Calibration error"], rows)


def run_ablations() -> str:
    """Return a table of F1 on eng.testa, without gazetteers, under each of `ABLATIONS`."""
    training_sets, gold = (read_corpus("eng.train"), read_english_tenth()), read_corpus("eng.testa")
    rows = []
    for title, settings in ABLATIONS.items():
        scores = [
            compute_mean_f1(gold, train_taggers(train, "none", **settings))
            for train in training_sets
        ]
        rows.append((title, *(f"{score:.2f}" for score in scores)))
    return format_table(["Left out", "English", "A tenth"], rows)


if __name__ == "__main__":
    write_report("accuracy", compare_with_crf(), run_ablations())
