"""The experiments of Munro, Ler and Patrick (2003): the ensemble, and case restoration.

Writes out/benchmarks/ensemble.md and case.md, the source of docs/ensemble.md and docs/case.md.
"""

import argparse
import re
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import (
    count_tokens,
    format_table,
    get_data_path,
    get_english_raw_paths,
    read_corpus,
    read_english_tenth,
    run_mbner,
    time_function,
    write_report,
)

from mbner import InputWarning, Tagger, Truecaser, evaluate, mine
from mbner.casing import sentence_styles
from mbner.casing.spelling import recase_word
from mbner.data.batch import Batch
from mbner.text import words

# The paper's table 1: F1 for LOC, MISC, ORG, PER and overall.
PAPER_F1 = {
    "eng.testa": (91.37, 83.46, 79.97, 90.86, 87.44),
    "eng.testb": (86.46, 75.09, 77.42, 86.57, 82.50),
    "deu.testa": (71.60, 66.96, 66.92, 76.87, 71.11),
    "deu.testb": (68.73, 60.73, 57.63, 77.09, 67.75),
}
PAPER_STACKING_GAIN = {"eng.testb": "+0.40", "deu.testb": "+9.06"}
OPTIONS_BY_LANGUAGE = {"eng": (), "deu": ("--encoding", "latin-1", "--language", "de")}


def compute_f1(gold, tagger):
    return evaluate(gold, tagger).f1


def format_scores(*values):
    return [f"{value:.2f}" for value in values]


def drop_columns(documents, names=("lemma", "pos", "chunk")):
    return [
        replace(
            document,
            columns={
                name: document.columns[name] for name in document.columns if name not in names
            },
        )
        for document in documents
    ]


def recase_documents(documents, case):
    """Return `documents` in one letter case, without the POS tags that would leak the original."""

    def recase_match(match):
        return recase_word(match[0], case)

    return [
        replace(document, text=re.sub(r"\S+", recase_match, document.text))
        for document in drop_columns(documents)
    ]


def train_ensemble(language, directory, *options):
    """Train in a separate process; return the tagger, the measurement and the model size in MB."""
    model = directory / "ensemble.mbner"
    command = ("train", get_data_path(f"{language}.train"), "-o", model, "--system", "ensemble")
    measurement = run_mbner(*command, *OPTIONS_BY_LANGUAGE[language], *options)
    return Tagger.load(model), measurement, model.stat().st_size / 2**20


def score_labels(name, tagger):
    result = evaluate(read_corpus(name), tagger)
    scores = {**result.labels, "Overall": result.overall}
    return [
        [name, label, *format_scores(counts.precision, counts.recall, counts.f1, paper_f1)]
        for (label, counts), paper_f1 in zip(scores.items(), PAPER_F1[name], strict=True)
    ]


def score_stacking(name, tagger):
    voting_tagger = Tagger(replace(tagger.model, system=replace(tagger.model.system, stacker=None)))
    gold = read_corpus(name)
    stacking_f1, voting_f1 = compute_f1(gold, tagger), compute_f1(gold, voting_tagger)
    return [
        name,
        *format_scores(voting_f1, stacking_f1),
        f"{stacking_f1 - voting_f1:+.2f}",
        PAPER_STACKING_GAIN.get(name, ""),
    ]


def measure_speed(language, tagger, measurement, model_megabytes):
    documents = read_corpus(f"{language}.testa")
    seconds = time_function(
        lambda: list(tagger.pipe(documents, jobs=1)), repeat_count=2
    ).wall_seconds
    tokens_per_second = count_tokens(documents) / seconds
    return [
        f"{language}.train",
        *(f"{value:,.0f}" for value in (*measurement, model_megabytes, tokens_per_second)),
    ]


def score_english_variants(tagger, directory):
    normalised, *_ = train_ensemble("eng", directory, "--normalise-case")
    test_sets = [read_corpus("eng.testa"), read_corpus("eng.testb")]
    return [
        ["As above", *format_scores(*(compute_f1(gold, tagger) for gold in test_sets))],
        [
            "POS and chunks predicted",
            *format_scores(*(compute_f1(drop_columns(gold), tagger) for gold in test_sets)),
        ],
        ["Case normalised", *format_scores(*(compute_f1(gold, normalised) for gold in test_sets))],
    ]


def score_lemma_variants():
    training, test = read_corpus("deu.testa"), read_corpus("deu.testb")
    training_without_lemmas, test_without_lemmas = (
        drop_columns(documents, ["lemma"]) for documents in (training, test)
    )
    tagger_with_lemmas, tagger_without_lemmas = (
        Tagger.train(documents, "ensemble", language="de")
        for documents in (training, training_without_lemmas)
    )
    return [
        ["Training and tagging", *format_scores(compute_f1(test, tagger_with_lemmas))],
        ["Training only", *format_scores(compute_f1(test_without_lemmas, tagger_with_lemmas))],
        ["Neither", *format_scores(compute_f1(test_without_lemmas, tagger_without_lemmas))],
    ]


def run_ensemble_experiments(directory):
    label_rows, stacking_rows, speed_rows, variant_rows = [], [], [], []
    for language in OPTIONS_BY_LANGUAGE:
        tagger, measurement, model_megabytes = train_ensemble(language, directory)
        speed_rows.append(measure_speed(language, tagger, measurement, model_megabytes))
        for name in (f"{language}.testa", f"{language}.testb"):
            label_rows += score_labels(name, tagger)
            stacking_rows.append(score_stacking(name, tagger))
        if language == "eng":
            variant_rows = score_english_variants(tagger, directory)
    speed_header = ["Corpus", "Seconds", "CPU seconds", "Peak MB", "Model MB", "Tokens/s, 1 thread"]
    write_report(
        "ensemble",
        "# The ensemble",
        format_table(
            ["Set", "Label", "Precision", "Recall", "F1", "Paper's F1"],
            label_rows,
            left_column_count=2,
        ),
        "## Stacking against voting",
        format_table(["Set", "Vote", "Stack", "Gain", "Paper's gain"], stacking_rows),
        "## English variants (the paper gains 1.56 on eng.testa by normalising case)",
        format_table(["Variant", "eng.testa", "eng.testb"], variant_rows),
        "## The lemma attribute, trained on deu.testa",
        format_table(["Lemmas given in", "deu.testb"], score_lemma_variants()),
        "## Training and tagging",
        format_table(speed_header, speed_rows),
    )


def score_truecaser(title, truecaser, gold, with_tags=False):
    """Score exact spellings on lower-cased text, excluding headlines, which have no true case."""
    lowercase_documents = recase_documents(gold, words.LOWER)
    if with_tags:
        lowercase_documents = [
            replace(lowercase, columns=document.columns)
            for lowercase, document in zip(lowercase_documents, gold, strict=True)
        ]
    gold_batch = Batch.from_documents(gold)
    predicted_batch = Batch.from_documents(
        [replace(document, text=truecaser.truecase(document)) for document in lowercase_documents]
    )
    is_correct = (
        gold_batch.words.hashes[gold_batch.word_ids]
        == predicted_batch.words.hashes[predicted_batch.word_ids]
    )
    styles = sentence_styles.classify_sentences(gold_batch)
    is_scored = styles[gold_batch.sentence_ids] != sentence_styles.UPPER_CASE
    is_first = gold_batch.tokens_before == 0
    is_cased = gold_batch.words.cases[gold_batch.word_ids] != words.UNCASED
    accuracies = (
        is_correct[is_scored & subset].mean()
        for subset in (np.True_, is_first, ~is_first, is_cased)
    )
    return [title, *format_scores(*(100 * accuracy for accuracy in accuracies))]


def score_truecasers(mined):
    training, gold = read_corpus("eng.train"), read_corpus("eng.testa")
    mined_truecaser = Truecaser.train(training, mined=mined)
    german_truecaser = Truecaser.train(read_corpus("deu.train"), language="de")
    return [
        score_truecaser("eng.train", Truecaser.train(training), gold),
        score_truecaser("eng.train and raw text", mined_truecaser, gold),
        score_truecaser("The same, given POS and chunks", mined_truecaser, gold, with_tags=True),
        score_truecaser("deu.train, on deu.testa", german_truecaser, read_corpus("deu.testa")),
    ]


def score_case_settings(title, training, gold, **options):
    versions = [gold, recase_documents(gold, words.LOWER), recase_documents(gold, words.UPPER)]
    settings_by_name = {
        "off": {"restore_case": False},
        "default": {},
        "normalised": {"normalise_case": True},
    }
    taggers = {
        name: Tagger.train(training, **options, **case_settings)
        for name, case_settings in settings_by_name.items()
    }
    return [
        [title, name, *format_scores(*(compute_f1(version, tagger) for version in versions))]
        for name, tagger in taggers.items()
    ]


def run_case_experiments(mined):
    english, gold = read_corpus("eng.train"), read_corpus("eng.testa")
    tagging_rows = [
        *score_case_settings("eng.train", english, gold),
        *score_case_settings("A tenth of it", read_english_tenth(), gold),
        *score_case_settings(
            "deu.train", read_corpus("deu.train"), read_corpus("deu.testa"), language="de"
        ),
    ]
    header = ["Learnt from", "All tokens", "First in sentence", "Others", "Tokens with letters"]
    write_report(
        "case",
        "# Case restoration",
        "Percentage of correct spellings on the lower-cased eng.testa (the paper: 97.8).",
        format_table(header, score_truecasers(mined)),
        "## F1 of the standard system on the development set",
        format_table(
            ["Trained on", "Case", "As written", "Lower case", "Capitals"],
            tagging_rows,
            left_column_count=2,
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["ensemble", "case"])
    parser.add_argument("--mined", help="a mined directory (default: mine the English raw text)")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)  # deu.train opens some entities with I-.
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        if arguments.only != "ensemble":
            if arguments.mined is None:
                mine(get_english_raw_paths(), directory / "mined")
            run_case_experiments(arguments.mined or directory / "mined")
        if arguments.only != "case":
            run_ensemble_experiments(directory)


if __name__ == "__main__":
    main()
