"""Accuracy against speed on CrossNER, on one thread: the plot of the README.

Needs the `encoder` extra. It reuses the peer's weights from fine_tuning.py, or else trains them.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import harmonic_mean, mean
from tempfile import TemporaryDirectory

from common import (
    CROSSNER_DOMAINS,
    OUTPUT_DIRECTORY,
    count_tokens,
    format_table,
    read_crossner,
    time_function,
    write_report,
)
from fine_tuning import get_peer_directory, time_call
from matplotlib.figure import Figure
from peer_crf import CrfTagger
from peer_roberta import RobertaTagger
from threadpoolctl import threadpool_limits

from mbner import Document, Tagger, distill, evaluate

TagFunction = Callable[[Sequence[Document]], list[Document]]

ROUND_COUNT = 5
MAX_REPEATED_SECONDS = 2.0


def tag_with_mbner(tagger: Tagger, documents: Sequence[Document]) -> list[Document]:
    return list(tagger.pipe(documents, jobs=1))


def train_taggers(domain: str) -> dict[str, TagFunction]:
    """Train each tagger on `domain`. The student's raw text is the development set's."""
    train, dev, _ = read_crossner(domain)
    teacher, crf = Tagger.train(train, encoder="auto", jobs=1), CrfTagger(train)
    raw = [Document.from_tokens(document.sentences) for document in dev]
    models = {
        "mbner": Tagger.train(train),
        "mbner --vectors": Tagger.train(train, vectors="auto"),
        "mbner, student": distill(raw, teacher, jobs=1).student,
        "mbner --encoder": teacher,
    }
    directory = get_peer_directory(domain)
    peer = RobertaTagger.load(directory) if directory.exists() else RobertaTagger.train(train)
    return {name: partial(tag_with_mbner, model) for name, model in models.items()} | {
        "CRFsuite": lambda documents: list(map(crf.tag_document, documents)),
        "Fine-tuned RoBERTa": peer.tag_documents,
    }


def measure_tagger(tag_documents: TagFunction, test: Sequence[Document]) -> tuple[float, float]:
    """Return the F1 and the tokens per CPU second. A fast tagger is timed several times."""
    predicted, seconds = time_call(lambda: tag_documents(test))
    if seconds < MAX_REPEATED_SECONDS:
        seconds = time_function(lambda: tag_documents(test), ROUND_COUNT).cpu_seconds
    return evaluate(test, predicted=predicted).f1, count_tokens(test) / seconds


def plot_results(results: Sequence[tuple[str, float, float]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, f1, rate in results:
        colour = "#1b5fb4" if name.startswith("mbner") else "#666666"
        axes.scatter(rate, f1, color=colour, zorder=3)
        is_below = name in ("mbner", "Fine-tuned RoBERTa")
        placement = {"xytext": (0, -15 if is_below else 7), "ha": "center"}
        if name == "mbner --vectors":
            placement = {"xytext": (-8, -3), "ha": "right"}
        axes.annotate(name, (rate, f1), textcoords="offset points", color=colour, **placement)
    axes.set(xscale="log", xlim=(50, 5e6), ylabel="F1 on CrossNER's test sets")
    axes.margins(y=0.15)
    axes.set_xlabel("Tokens a second, one thread")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.savefig(path, dpi=110)


def main() -> None:
    measurements: dict[str, list[tuple[float, float]]] = {}
    for domain in CROSSNER_DOMAINS:
        test = read_crossner(domain)[2]
        for name, tag_documents in train_taggers(domain).items():
            measurements.setdefault(name, []).append(measure_tagger(tag_documents, test))
    results = [
        (name, mean(f1 for f1, _ in values), harmonic_mean([rate for _, rate in values]))
        for name, values in measurements.items()
    ]
    rows = [(name, f"{f1:.1f}", f"{rate:,.0f}") for name, f1, rate in results]
    write_report("overview", format_table(["Tagger", "F1", "Tokens a second"], rows))
    plot_results(results, OUTPUT_DIRECTORY / "overview.png")


if __name__ == "__main__":
    with TemporaryDirectory() as cache_directory, threadpool_limits(1):
        os.environ["MBNER_CACHE"] = cache_directory  # Cached vectors would not be timed.
        main()
