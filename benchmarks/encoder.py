"""Accuracy with pretrained vectors and with an encoder. Needs the `encoder` extra.

The first run encodes a million tokens. With MBNER_ENCODER_CACHE_MB=8000, later runs reuse them.
"""

from collections.abc import Iterator, Sequence
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from accuracy import SEEDS, compute_calibration_error
from common import (
    CROSSNER_DOMAINS,
    format_table,
    get_data_path,
    read_corpus,
    read_crossner,
    read_english_tenth,
    run_mbner,
    write_report,
)

from mbner import Document, Tagger, evaluate
from mbner.pipeline.model import Model
from mbner.pipeline.training import read_resources
from mbner.systems.registry import resolve_settings

Documents = Sequence[Document]

OPTIONS = {"none": {}, "--vectors": {"vectors": "auto"}, "--encoder": {"encoder": "auto"}}


def train_taggers(
    documents: Documents, seeds: Sequence[int], language: str = "en", **options: Any
) -> Iterator[Tagger]:
    """Yield one tagger per seed. They cache the vectors of the text that they tag."""
    resources = read_resources([resolve_settings(language=language)], **options)
    for seed in seeds:
        settings = resolve_settings(language=language, seed=seed)
        yield Tagger(Model.fit(documents, settings, resources.with_encoder_caching()))


def measure_scores(
    splits: Sequence[Documents], seeds: Sequence[int], **options: Any
) -> list[float]:
    """Return the mean development F1, test F1 and calibration error on the development set."""
    train, dev, test = splits
    rows = [
        (
            evaluate(dev, tagger).f1,
            evaluate(test, tagger).f1,
            compute_calibration_error(dev, tagger),
        )
        for tagger in train_taggers(train, seeds, **options)
    ]
    return list(map(mean, zip(*rows, strict=True)))


def format_scores(scores: Sequence[float]) -> list[str]:
    return [f"{scores[0]:.1f}", f"{scores[1]:.1f}", f"{scores[2]:.3f}"]


def iterate_rows() -> Iterator[list[str]]:
    """Yield the training data, the option and the scores of each experiment."""
    for title, options in OPTIONS.items():
        scores = [measure_scores(read_crossner(d), SEEDS, **options) for d in CROSSNER_DOMAINS]
        for domain, domain_scores in zip(CROSSNER_DOMAINS, scores, strict=True):
            yield [f"CrossNER {domain}", title, *format_scores(domain_scores)]
        yield ["CrossNER, mean", title, *format_scores(list(map(mean, zip(*scores, strict=True))))]
    for title, prefix, language, seeds in [
        ("A tenth of English", "eng", "en", SEEDS),
        ("English", "eng", "en", SEEDS),
        ("German", "deu", "de", SEEDS[:1]),
        ("Dutch", "ned", "nl", SEEDS[:1]),
    ]:
        splits = [read_corpus(f"{prefix}.{split}") for split in ("train", "testa", "testb")]
        if "tenth" in title:
            splits[0] = read_english_tenth()
        scores = measure_scores(splits, seeds, language=language, encoder="auto")
        yield [title, "--encoder", *format_scores(scores)]
    starter = list(Tagger.starter().training)
    (tagger,) = train_taggers(starter, SEEDS[:1], encoder="auto")
    wikigold_f1 = evaluate(get_data_path("wikigold/wikigold.conll.txt"), tagger).f1
    yield ["The starter corpus, on WikiGold", "--encoder", "", f"{wikigold_f1:.1f}", ""]


def measure_peak_memory() -> str:
    """Return the peak memory of training on eng.train with the encoder."""
    with TemporaryDirectory() as directory:
        corpus_path, model_path = get_data_path("eng.train"), f"{directory}/model.mbner"
        measurement = run_mbner("train", corpus_path, "--encoder", "auto", "-o", model_path)
    return f"`mbner train eng.train --encoder auto` peaks at {measurement.peak_megabytes:,.0f} MB."


if __name__ == "__main__":
    header = ["Training data", "Option", "Development F1", "Test F1", "Calibration error"]
    write_report("encoder", format_table(header, iterate_rows(), 2), measure_peak_memory())
