"""Mining's time and memory. With --accuracy, also what each source of knowledge adds."""

import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

from common import (
    format_table,
    get_data_path,
    get_english_raw_paths,
    ignore_features,
    read_corpus,
    read_english_tenth,
    run_mbner,
    time_function,
    write_report,
)

from mbner import Document, InputWarning, Tagger, evaluate, mine, read
from mbner.mining.seed_lists import SeedLists
from mbner.pipeline.model import Model
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import Gazetteers
from mbner.supervision.seeds.training import build_training_data
from mbner.systems.registry import resolve_settings
from seeds import COMMODITY_SEEDS, DOMAINS, OTHER_COMMODITIES, count_tagged_phrases, read_domain

COMMODITY_SAMPLE_TOKENS = 50_000
FEATURE_PATTERNS_BY_SOURCE = {
    "capitalisation ratios": "ratio*",
    "name lists": "mined*",
    "word vectors": "vector*",
    "document vector": "topic*",
    "context label counts": "clue*",
}
ROW_TITLES = [
    "Gazetteers and all mined data",
    "without gazetteers",
    "without any mined data",
    *(f"without mined {source}" for source in FEATURE_PATTERNS_BY_SOURCE),
]


def measure_mining(mined_directory: Path) -> str:
    """Mine one file, and the English raw text, whose result is written last."""
    small, large = [min(get_data_path("reuters21578").glob("*.sgm"))], get_english_raw_paths()
    mine(small, mined_directory)  # Compiles the kernels.
    rows = []
    for title, paths, jobs in (("1,000 stories", small, 1), ("All", large, 1), ("All", large, 2)):
        function = time_function(lambda p=paths, j=jobs: mine(p, mined_directory, jobs=j))
        command = run_mbner("mine", *paths, "-o", mined_directory, "--jobs", jobs)
        rows.append((title, jobs, *command.format_cells(1), f"{function.wall_seconds:.1f}"))
    header = ("Text", "Jobs", "Seconds", "CPU seconds", "Peak MB", "Seconds in Python")
    return format_table(header, rows)


def score_ablations(
    documents: Sequence[Document],
    resources: Resources,
    compute_score: Callable[[Tagger], float],
) -> list[float]:
    """Return the score of a model trained on `documents`, for each of ROW_TITLES."""
    variants: list[tuple[Resources, list[str]]] = [
        (resources, []),
        (replace(resources, gazetteers=Gazetteers({})), []),
        (replace(resources, mined=None), []),
        *((resources, [pattern]) for pattern in FEATURE_PATTERNS_BY_SOURCE.values()),
    ]
    scores = []
    for variant, patterns in variants:
        ignored = ignore_features(*patterns)
        settings = resolve_settings(restore_case=False, **ignored)
        scores.append(compute_score(Tagger(Model.fit(documents, settings, variant, 1))))
    return scores


def score_conll(mined_directory: Path) -> list[float]:
    """Train on a tenth of English, and return the F1 on eng.testa."""
    tenth, dev = read_english_tenth(), read_corpus("eng.testa")
    resources = Resources.read(mined=mined_directory)
    return score_ablations(tenth, resources, lambda tagger: evaluate(dev, tagger).f1)


def score_crossner() -> list[float]:
    """Train on each domain's silver data, and return the mean F1 on the development sets."""
    runs = []
    for seeds, archive, dev in map(read_domain, DOMAINS):
        documents, resources, _ = build_training_data(
            SeedLists.read(seeds), archive, [], resolve_settings(), Resources.read()
        )
        runs.append(score_ablations(documents, resources, lambda t, d=dev: evaluate(d, t).f1))
    return list(map(mean, zip(*runs, strict=True)))


def score_commodities(mined_directory: Path) -> list[float]:
    """Return the recall of OTHER_COMMODITIES, trained on the stories that mention none of them."""
    stories = list(read(get_data_path("reuters21578")))
    mine(stories, mined_directory, seeds=COMMODITY_SEEDS | {"O": OTHER_COMMODITIES})
    pattern = re.compile(rf"\b({'|'.join(OTHER_COMMODITIES)})\b", re.IGNORECASE)
    test = {document for document in stories if pattern.search(document.text)}
    documents, resources, _ = build_training_data(
        SeedLists.read(COMMODITY_SEEDS),
        [document for document in stories if document not in test],
        [],
        resolve_settings(),
        Resources.read(mined=mined_directory),
        max_tokens=COMMODITY_SAMPLE_TOKENS,
    )

    def compute_recall(tagger: Tagger) -> float:
        tagged_count, total_count = count_tagged_phrases(tagger, list(test), OTHER_COMMODITIES)
        return 100 * tagged_count / total_count

    archive = [document for document in documents if not document.source.startswith("corpora/")]
    return score_ablations(archive, resources, compute_recall)


def run_ablations(mined_directory: Path) -> str:
    """Return the table of docs/mining.md: one row of scores, and the change without each source."""
    warnings.simplefilter("ignore", InputWarning)
    columns = score_conll(mined_directory), score_crossner(), score_commodities(mined_directory)
    cells = [[f"{s[0]:.1f}", *(f"{score - s[0]:+.1f}" for score in s[1:])] for s in columns]
    return format_table(
        ("", "CoNLL", "CrossNER", "Commodities"), zip(ROW_TITLES, *cells, strict=True)
    )


def measure_tagging_overhead(mined_directory: Path) -> str:
    """Compare the CPU time of tagging with and without mined data."""
    train, dev = read_english_tenth(), read_corpus("eng.testa")
    taggers = [Tagger.train(train, mined=mined) for mined in (None, mined_directory)]
    baseline_seconds, mined_seconds = (
        time_function(lambda tagger=tagger: list(tagger.pipe(dev, jobs=1)), 7).cpu_seconds
        for tagger in taggers
    )
    ratio = mined_seconds / baseline_seconds
    return f"Tagging with mined data takes {ratio:.2f} times as long as without."


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        mined_directory = Path(directory, "mined")
        sections = [measure_mining(mined_directory), measure_tagging_overhead(mined_directory)]
        if "--accuracy" in sys.argv:
            sections.append(run_ablations(mined_directory))
    write_report("mining", *sections)


if __name__ == "__main__":
    main()
