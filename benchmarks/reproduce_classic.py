"""The experiments of De Meulder and Daelemans (2003), with mbner's lists and raw text.

    python benchmarks/reproduce_classic.py [--trials N] [--mined DIR]

Settings are tuned on the development sets alone. The sweeps are saved under out/reproduce, and
resume if the script is interrupted. The paper's systems do not restore case, so neither do these.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

from common import REPOSITORY_ROOT, format_table, get_english_raw_paths, read_corpus, write_report

import mbner
from mbner.evaluation.scoring import EntityCounts
from mbner.settings import VOTES
from mbner.tuning.sweep import SweepResult

SWEEP_DIRECTORY = REPOSITORY_ROOT / "out" / "reproduce"
K_VALUES = (1, 3, 5, 7, 11, 15)
UNMINED_FEATURES = "[!m]*"  # Only the names of the mined features start with m.
TIMBL_DEFAULTS = {"system": "classic", "metric": "overlap", "k": 1}
NO_GAZETTEERS = {"gazetteers": "none"}
GERMAN_STEMMING = {"stemmer": "german", "language": "de"}

read_cached_corpus = cache(read_corpus)
ScoreRow = tuple[str, EntityCounts]


def train_and_score(corpus_prefix: str, split: str = "testa", **options: Any) -> EntityCounts:
    tagger = mbner.Tagger.train(
        read_cached_corpus(f"{corpus_prefix}.train"), restore_case=False, **options
    )
    return mbner.evaluate(read_cached_corpus(f"{corpus_prefix}.{split}"), tagger).overall


def tune_settings(name: str, corpus_prefix: str, **options: Any) -> SweepResult:
    return mbner.sweep(
        read_cached_corpus(f"{corpus_prefix}.train"),
        SWEEP_DIRECTORY / name,
        dev=read_cached_corpus(f"{corpus_prefix}.testa"),
        system="classic",
        k=K_VALUES,
        votes=VOTES,
        restore_case=False,
        **options,
    )


def describe_best_settings(sweep: SweepResult) -> str:
    best = sweep.best
    values = [best.metric, f"k = {best.k}", best.votes, best.weighting]
    return ", ".join(str(value).replace("_", " ") for value in values)


def format_section(title: str, rows: list[ScoreRow]) -> str:
    cells = [
        (name, f"{counts.precision:.2f}", f"{counts.recall:.2f}", f"{counts.f1:.2f}")
        for name, counts in rows
    ]
    return f"### {title}\n\n" + format_table(["", "Precision", "Recall", "F1"], cells)


def run_gazetteer_experiments(name: str, corpus_prefix: str, **options: Any) -> list[ScoreRow]:
    """Sections 5.1 and 5.3: the lists alone, and the learner without and with them."""
    rows = [("Gazetteers alone", train_and_score(corpus_prefix, system="lookup"))]
    for variant, gazetteer_options in (("Without", NO_GAZETTEERS), ("With", {})):
        tuned = tune_settings(
            f"{name}-{variant.lower()}-gazetteers", corpus_prefix, **gazetteer_options, **options
        )
        default_counts = train_and_score(
            corpus_prefix, **TIMBL_DEFAULTS, **gazetteer_options, **options
        )
        rows.append((f"{variant} gazetteers, defaults", default_counts))
        rows.append((f"{variant} gazetteers, tuned: {describe_best_settings(tuned)}", tuned.counts))
    return rows


def run_feature_experiments(mined: Path, **gazetteer_options: Any) -> list[ScoreRow]:
    """Sections 5.2, 6.1 and 6.2: one change at a time, under TiMBL's defaults."""
    changes: dict[str, dict[str, Any]] = {
        "Nothing added": {},
        "With generalisation": {"generalise": True},
        "With conjunction lists": {"mined": mined, "features": [UNMINED_FEATURES, "mined.*"]},
        "With capitalisation": {"mined": mined, "features": [UNMINED_FEATURES, "mined_cap"]},
        "With both": {"mined": mined},
    }
    options = TIMBL_DEFAULTS | gazetteer_options
    return [(name, train_and_score("eng", **options, **change)) for name, change in changes.items()]


def run_final_experiment(mined: Path, trial_count: int) -> list[ScoreRow]:
    """Section 6.3: all features, tuned on the development set and scored once on the test set."""
    tuned = tune_settings("english-mined", "eng", mined=mined, metric="mvdm", search=trial_count)
    best_grid_row = tuned.table[: len(K_VALUES) * len(VOTES)].nlargest(1, "f1").iloc[0]
    config = SWEEP_DIRECTORY / "english-mined" / "best.toml"
    return [
        (
            "Development set, best of the grid",
            EntityCounts(*best_grid_row[list(EntityCounts._fields)]),
        ),
        (
            f"Development set, after {trial_count} trials: {describe_best_settings(tuned)}",
            tuned.counts,
        ),
        (
            "Test set, with those settings",
            train_and_score("eng", "testb", config=config, mined=mined),
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Reproduce De Meulder and Daelemans (2003).")
    parser.add_argument("--trials", type=int, default=24, help="trials of the joint search")
    parser.add_argument(
        "--mined", type=Path, help="a mined directory (default: mine the English raw text)"
    )
    arguments = parser.parse_args()
    mined = arguments.mined or SWEEP_DIRECTORY / "mined"
    if arguments.mined is None:
        mbner.mine(get_english_raw_paths(), mined)
    write_report(
        "reproduce-classic",
        format_section(
            "English: gazetteers and tuning", run_gazetteer_experiments("english", "eng")
        ),
        format_section(
            "English: additions, without gazetteers",
            run_feature_experiments(mined, **NO_GAZETTEERS),
        ),
        format_section("English: additions, with gazetteers", run_feature_experiments(mined)),
        format_section("English: everything, tuned", run_final_experiment(mined, arguments.trials)),
        format_section(
            "German, with stems", run_gazetteer_experiments("german", "deu", **GERMAN_STEMMING)
        ),
    )


if __name__ == "__main__":
    main()
