"""The CPU time of corrections and explanations on the English model, and the effect on F1."""

import random
import statistics
from copy import copy
from functools import partial

from common import (
    REPOSITORY_ROOT,
    count_tokens,
    format_table,
    read_corpus,
    time_function,
    write_report,
)

from mbner import Document, Tagger, evaluate, read
from mbner.evaluation.folds import slice_sentences

CORRECTION_COUNT = 20
SAMPLE_COUNT = 10


def find_mistagged_sentences(tagger: Tagger, documents: list[Document]) -> list[Document]:
    """Return the sentences in which `tagger` makes an error, with their gold labels."""
    sentences = [
        slice_sentences(document, index, index + 1)
        for document in documents
        for index in range(document.segments.sentences.size - 1)
    ]
    return [
        gold
        for gold, tagged in zip(sentences, tagger.pipe(sentences), strict=True)
        if [entity[:4] for entity in gold.entities] != [entity[:4] for entity in tagged.entities]
    ]


def measure_f1_change(
    tagger: Tagger, corrections: list[Document], gold: list[Document]
) -> list[str]:
    """Return the minimum, median and maximum change in F1 over random samples of `corrections`."""
    baseline_f1, changes = evaluate(gold, tagger).overall.f1, []
    for seed in range(SAMPLE_COUNT):
        corrected = copy(tagger).learn(random.Random(seed).sample(corrections, CORRECTION_COUNT))
        changes.append(evaluate(gold, corrected).overall.f1 - baseline_f1)
    return [f"{change:+.2f}" for change in (min(changes), statistics.median(changes), max(changes))]


def measure_cpu_time(
    tagger: Tagger, corrections: list[Document], gold: list[Document]
) -> list[tuple[str, str]]:
    """Return the CPU time of `learn`, of `explain`, and of tagging with corrections."""
    corrected = copy(tagger)
    rows = []
    for title, function, sentence_count in (
        (
            "`learn` a sentence and tag it",
            lambda sentence: corrected.learn(sentence).tag(sentence.text),
            CORRECTION_COUNT,
        ),
        ("`explain`", lambda sentence: tagger.explain(sentence.text), 200),
    ):
        milliseconds = [
            1000 * time_function(partial(function, sentence)).cpu_seconds
            for sentence in corrections[:sentence_count]
        ]
        median = statistics.median(milliseconds)
        rows.append((title, f"{median:.1f} ms; at most {max(milliseconds):.1f} ms"))
    for correction_count in (0, CORRECTION_COUNT, min(1000, len(corrections))):
        model = copy(tagger).learn(corrections[:correction_count]) if correction_count else tagger
        seconds = time_function(lambda model=model: list(model.pipe(gold, jobs=1)), 3).cpu_seconds
        title = f"Tagging with {correction_count:,} corrections"
        rows.append((title, f"{count_tokens(gold) / seconds:,.0f} tokens a second"))
    return rows


def main() -> None:
    tagger, gold = Tagger.train(read_corpus("eng.train")), read_corpus("eng.testa")
    starter_corpus = list(read(REPOSITORY_ROOT / "corpora" / "starter"))
    out_of_domain = find_mistagged_sentences(tagger, starter_corpus)
    in_domain = find_mistagged_sentences(tagger, gold[::2])
    # Timed first, before the tagger has built any of its lazy indexes.
    time_rows = measure_cpu_time(tagger, out_of_domain, gold)
    f1_rows = [
        ("The starter corpus", "eng.testa", *measure_f1_change(tagger, out_of_domain, gold)),
        ("Half of eng.testa", "Its other half", *measure_f1_change(tagger, in_domain, gold[1::2])),
    ]
    header = (f"{CORRECTION_COUNT} errors from", "Change of F1 on", "Minimum", "Median", "Maximum")
    write_report(
        "corrections",
        format_table(header, f1_rows, left_column_count=2),
        format_table(("Task", "CPU time"), time_rows),
    )


if __name__ == "__main__":
    main()
