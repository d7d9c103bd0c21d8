"""Distillation: the student's speed beside CRFsuite, the cost apart from the teacher, and accuracy.

With no argument it measures speed, with a fast teacher. `accuracy` needs the encoder extra, and
runs the teachers over about 450,000 tokens; a second run reuses their labels.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import (
    count_tokens,
    format_table,
    get_data_path,
    read_corpus,
    run_mbner,
    time_function,
    write_report,
)
from peer_crf import CrfTagger

from mbner import Document, Tagger, distill, evaluate, read, write

HUB_TEACHER = "dslim/bert-base-NER"
ARCHIVE = "raw/reuters-c50.jsonl.gz"


def split_english() -> tuple[list[Document], list[Document]]:
    """Return a tenth of eng.train, and the rest without labels. Neither has POS or chunk tags."""
    documents = [replace(document, columns={}) for document in read_corpus("eng.train")]
    rest = [document for index, document in enumerate(documents) if index % 10]
    return documents[::10], [replace(document, entities=[], labelled=False) for document in rest]


def report_accuracy() -> None:
    gold, rest = split_english()
    teacher, archive = Tagger.train(gold, encoder="auto"), list(read(get_data_path(ARCHIVE)))
    development_sets = read_corpus("eng.testa"), read_corpus("wikigold/wikigold.conll.txt")

    def score_tagger(tagger: Tagger) -> list[str]:
        return [f"{evaluate(documents, tagger).f1:.1f}" for documents in development_sets]

    rows = [
        ("A tenth alone", "", "", *score_tagger(Tagger.train(gold))),
        ("The starter model", "", "", *score_tagger(Tagger.starter())),
    ]
    for title, run in {
        f"{HUB_TEACHER}; reuters-c50": partial(distill, archive, HUB_TEACHER, max_tokens=150_000),
        "A tenth; the other nine": partial(distill, rest, teacher),
        "A tenth; 50,000 of the other nine": partial(distill, rest, teacher, max_tokens=50_000),
        "A tenth; 50,000 of reuters-c50": partial(distill, archive, teacher, max_tokens=50_000),
    }.items():
        student, silver_tokens, _, _, agreement = run()
        rows.append((title, f"{silver_tokens:,}", f"{agreement:.1f}", *score_tagger(student)))
        print(*rows[-1], sep="\t", file=sys.stderr)
    header = ("Model", "Silver tokens", "Agreement", "eng.testa", "WikiGold")
    write_report("distillation-accuracy", format_table(header, rows))


def report_speed() -> None:
    gold, rest = split_english()
    teacher, rows = Tagger.train(gold), []
    with tempfile.TemporaryDirectory() as name:
        teacher.save(teacher_path := Path(name, "teacher"))
        for documents, max_tokens in (rest[:20], 300_000), (rest, 50_000):
            write(documents, raw_path := Path(name, "raw.jsonl"))
            options = "--teacher", teacher_path, "--max-tokens", max_tokens, "-j", 1
            command = run_mbner("distill", raw_path, *options, "-o", Path(name, "student"))
            run = partial(distill, documents, teacher, max_tokens=max_tokens, jobs=1)
            title = f"{min(max_tokens, count_tokens(documents)):,} of {count_tokens(documents):,}"
            rows.append((title, *command.format_cells(1), f"{time_function(run).cpu_seconds:.1f}"))
    header = ("Labelled tokens", "Command (s)", "CPU (s)", "Peak (MB)", "Python CPU (s)")
    student, peer = distill(rest, teacher).student, CrfTagger(gold, "ap")
    documents = read_corpus("eng.testa")
    seconds = time_function(lambda: list(student.pipe(documents, jobs=1)), 5).cpu_seconds
    peer_seconds = time_function(lambda: list(map(peer.tag_document, documents)), 3).cpu_seconds
    summary = (
        f"A student of {count_tokens(student.training):,} tokens tags "
        f"{count_tokens(documents) / seconds:,.0f} tokens per CPU second: "
        f"{peer_seconds / seconds:.1f} times as fast as CRFsuite."
    )
    write_report("distillation", format_table(header, rows), summary)


if __name__ == "__main__":
    report_accuracy() if sys.argv[1:] == ["accuracy"] else report_speed()
