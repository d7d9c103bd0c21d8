"""Selection: learning curves against random sentences, and speed as a ratio to tagging.

With no argument it measures speed. `curves` simulates annotation in three languages, and draws
docs/images/selection.svg.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
from common import (
    REPOSITORY_ROOT,
    count_tokens,
    format_table,
    get_data_path,
    read_corpus,
    read_english_tenth,
    run_mbner,
    time_function,
    write_report,
)

from mbner import Document, Tagger, evaluate, read, select, write
from mbner.evaluation.folds import slice_sentences

LANGUAGES = {"English": "eng", "Dutch": "ned", "German": "deu"}
ROUND_TOTALS = (1000, 2000, 3500, 5000, 6500, 8000, 10_000, 15_000, 20_000, 30_000)
SCORED_TOTALS = (2000, 5000, 10_000, 20_000, 30_000)
METHODS = {"Selected": "#0b6bcb", "Random": "#777777"}
PLOT_PATH = REPOSITORY_ROOT / "docs" / "images" / "selection.svg"

Curves = dict[tuple[str, str], list[float]]


def read_splits(language: str) -> list[list[Document]]:
    """Return the pool and the development set, without POS and chunk tags."""
    names = (f"{LANGUAGES[language]}.{split}" for split in ("train", "testa"))
    return [[replace(document, columns={}) for document in read_corpus(name)] for name in names]


def train_tagger(sentences: list[Document], language: str) -> Tagger:
    """Train on fully annotated `sentences`, including those without an entity."""
    return Tagger.train(sentences, language=language, empty_documents="negative")


def simulate_selection(language: str) -> list[float]:
    """Start with no model; in each round, select, reveal the gold labels and train again."""
    pool, development = read_splits(language)
    labelled, tagger, scores = [], None, []
    for total in ROUND_TOTALS:
        for item in select(pool, tagger, max_tokens=total - count_tokens(labelled), jobs=1):
            index = item.sentence_index
            labelled.append(slice_sentences(pool[item.document_index], index, index + 1))
        tagger = train_tagger(labelled, language)
        if total in SCORED_TOTALS:
            scores.append(evaluate(development, tagger, jobs=1).f1)
    return scores


def simulate_random_choice(language: str) -> list[float]:
    """Train on growing prefixes of one random order of the pool's sentences."""
    pool, development = read_splits(language)
    indices = [(d, i) for d in pool for i in range(d.segments.sentences.size - 1)]
    order = np.random.default_rng(0).permutation(len(indices))[:5000]
    sentences = [slice_sentences(d, i, i + 1) for d, i in map(indices.__getitem__, order)]
    totals = list(accumulate(count_tokens([sentence]) for sentence in sentences))
    counts = np.searchsorted(totals, SCORED_TOTALS, "right")
    taggers = (train_tagger(sentences[:count], language) for count in counts)
    return [evaluate(development, tagger, jobs=1).f1 for tagger in taggers]


def plot_curves(curves: Curves) -> None:
    """Draw one panel per language."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    thousands = [total // 1000 for total in SCORED_TOTALS]
    for axes, language in zip(figure.subplots(1, len(LANGUAGES)), LANGUAGES, strict=True):
        for method, colour in METHODS.items():
            style = "o-" if method == "Selected" else "s--"
            axes.plot(thousands, curves[language, method], style, color=colour, ms=4, label=method)
        axes.set(title=language, xlabel="Labelled tokens (thousands)", xticks=thousands)
        axes.grid(axis="y", color="#e5e5e5")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("F1 on testa")
    figure.axes[0].legend(frameon=False, loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mbner"}):
        figure.savefig(PLOT_PATH, metadata={"Date": None})


def report_curves() -> None:
    curves: Curves = {}
    for language in LANGUAGES:
        curves[language, "Selected"] = simulate_selection(language)
        curves[language, "Random"] = simulate_random_choice(language)
    plot_curves(curves)
    header = ("Language", "Sentences", *(f"{total:,}" for total in SCORED_TOTALS))
    rows = [(*key, *(f"{score:.1f}" for score in scores)) for key, scores in curves.items()]
    write_report("selection-curves", format_table(header, rows, 2))


def measure_speed(tagger: Tagger, documents: list[Document], directory: Path) -> list[list[str]]:
    """Return a row for the command line and one for Python, each on one thread."""
    write(documents, path := directory / "raw.jsonl")
    arguments = (path, "-m", directory / "model", "-j", 1, "-o")
    tag = run_mbner("tag", *arguments, directory / "tagged.jsonl")
    selection = run_mbner("select", *arguments, directory / "selected.jsonl")
    python_tag = time_function(lambda: sum(1 for _ in tagger.pipe(documents, jobs=1)), 2)
    python_selection = time_function(partial(select, documents, tagger, jobs=1), 2)
    return [
        [
            f"{name}, {len(documents):,} documents",
            f"{actual.cpu_seconds:.2f}",
            f"{peer.cpu_seconds / actual.cpu_seconds:.2f}",
            *(f"{m.peak_megabytes:.0f}" if m.peak_megabytes else "" for m in (actual, peer)),
        ]
        for name, actual, peer in [
            ("Command", selection, tag),
            ("Python", python_selection, python_tag),
        ]
    ]


def report_speed() -> None:
    tagger = Tagger.train(read_english_tenth())
    documents = list(read(get_data_path("raw/reuters-c50.jsonl.gz")))
    select(documents[:10], tagger)  # Compiles the kernels.
    with tempfile.TemporaryDirectory() as directory:
        tagger.save(Path(directory, "model"))
        sizes = (documents[:50], documents)
        rows = [row for size in sizes for row in measure_speed(tagger, size, Path(directory))]
    header = ("Input", "CPU (s)", "Speed over `tag`", "Peak (MB)", "Peak of `tag` (MB)")
    write_report("selection", format_table(header, rows))


if __name__ == "__main__":
    report_curves() if sys.argv[1:] == ["curves"] else report_speed()
