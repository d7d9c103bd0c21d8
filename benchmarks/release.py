"""This version compared with release 0.1.0, in the same run: throughput, start-up and exact search.

    python benchmarks/release.py                  # every table: about 4 minutes
    python benchmarks/release.py startup search   # only those tables

The release is exported from the git history. Each version runs in its own processes, with its own
empty caches, so the first command of each is a first run after installing.
"""

import argparse
import compileall
import json
import random
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import exact
import numpy as np
from common import (
    MBNER_COMMAND,
    REPOSITORY_ROOT,
    Measurement,
    format_table,
    get_data_path,
    get_english_raw_paths,
    get_token_spans,
    read_corpus,
    run_command,
    time_function,
    write_report,
)
from peer_crf import CrfTagger, compute_shape

from mbner import read
from mbner.pipeline.inputs import ensure_tokenized
from mbner.schemes import to_tags

RELEASE_COMMIT = "f602bef"
SENTENCE = "Ilse Varnok, who leads Kestrel Works, flew from Nairobi to Lisbon on Monday."
ROUND_COUNT = 3
STORIES_PER_ROUND = 2500
CRF_STORIES_PER_ROUND = 400
STARTUP_REPEAT_COUNT = 7
QUERY_COUNT = 2000
TIMBL_QUERY_COUNT = 200
WORKER_PATH = Path(__file__).with_name("peer_release.py")


class Installation(NamedTuple):
    """A copy of one version of mbner, in `directory`, which also has its caches and its model."""

    name: str
    directory: Path

    def run_command(self, *command: object) -> tuple[Measurement, str]:
        env = {"PYTHONPATH": str(self.directory), "PYTHONSAFEPATH": "1"}
        env |= dict.fromkeys(("MBNER_CACHE", "NUMBA_CACHE_DIR"), str(self.directory / "cache"))
        return run_command(*command, env=env)

    def time_tag_command(self, *arguments: object) -> Measurement:
        return self.run_command(*MBNER_COMMAND, "tag", "--text", SENTENCE, *arguments)[0]

    def run_worker(self, *arguments: object) -> dict[str, float]:
        return json.loads(self.run_command(sys.executable, WORKER_PATH, *arguments)[1])

    @property
    def model_path(self) -> Path:
        return self.directory / "eng.mbner"


def install_versions(directory: Path) -> list[Installation]:
    """Copy the release and the working tree into `directory`, and byte-compile them as pip does."""
    release, current = (Installation(name, directory / name) for name in ("0.1.0", "This version"))
    names, archive_path = ("mbner", "corpora", "gazetteers"), directory / "release.zip"
    run_command("git", "-C", REPOSITORY_ROOT, "archive", "-o", archive_path, RELEASE_COMMIT, *names)
    shutil.unpack_archive(archive_path, release.directory)
    for name in names:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(REPOSITORY_ROOT / name, current.directory / name, ignore=ignore)
    compileall.compile_dir(directory, quiet=1)
    return [release, current]


def measure_startup(versions: Sequence[Installation], first_runs: Sequence[Measurement]) -> str:
    """Time `mbner tag --text` from start to exit, as the fastest of interleaved runs."""
    measurements = {"First run after installing": first_runs}
    for title, has_model in (("Starter model", False), ("Model of eng.train", True)):
        rounds = [
            [v.time_tag_command(*["-m", v.model_path] * has_model) for v in versions]
            for _ in range(STARTUP_REPEAT_COUNT)
        ]
        measurements[title] = list(map(min, zip(*rounds, strict=True)))
    rows = [
        [
            title,
            *old.format_cells(2),
            *new.format_cells(2),
            f"{new.wall_seconds / old.wall_seconds:.0%}",
        ]
        for title, (old, new) in measurements.items()
    ]
    header = [f"{v.name}, {unit}" for v in versions for unit in ("s", "CPU s", "peak MB")]
    return format_table(["`mbner tag --text`", *header, "Time ratio"], rows)


def measure_training(seconds_by_version: dict[str, float]) -> tuple[str, CrfTagger]:
    """Time CRFsuite from documents in memory to a model. Return the table and the L-BFGS CRF."""
    train, models, seconds = read_corpus("eng.train"), [], {}
    for name, algorithm in (("L-BFGS", "lbfgs"), ("averaged perceptron", "ap")):
        measurement = time_function(lambda a=algorithm: models.append(CrfTagger(train, a)))
        seconds[f"CRFsuite, {name}"] = measurement.wall_seconds
    rows = [
        [name, f"{value:.1f}", f"{seconds['CRFsuite, L-BFGS'] / value:.1f}"]
        for name, value in (seconds | seconds_by_version).items()
    ]
    return format_table(["Training on eng.train", "Seconds", "Speed-up"], rows), models[0]


def measure_tagging(versions: Sequence[Installation], crf: CrfTagger, directory: Path) -> str:
    """Time each tagger in interleaved rounds, on news stories that its process has not seen."""
    stories = list(read(get_english_raw_paths(), annotations=False))
    stories = random.Random(0).sample(stories, 5 * STORIES_PER_ROUND)
    documents = [ensure_tokenized(story, "en") for story in stories]
    token_lists = [document.sentences for document in documents]
    path = directory / "stories.json"
    path.write_text(json.dumps([[document.text for document in documents], token_lists]))
    crf_rates: list[float] = []
    rounds: dict[str, list[dict[str, float]]] = {version.name: [] for version in versions}
    for start in range(0, ROUND_COUNT * CRF_STORIES_PER_ROUND, CRF_STORIES_PER_ROUND):
        sample = [s for story in token_lists[start : start + CRF_STORIES_PER_ROUND] for s in story]
        seconds = time_function(lambda sample=sample: crf.predict_tags(sample)).wall_seconds
        crf_rates.append(sum(map(len, sample)) / seconds)
        for version in versions:
            rounds[version.name].append(version.run_worker("tag", version.model_path, path))
    crf_rate = statistics.median(crf_rates)
    rows = [["CRFsuite", "tokens", f"{round(crf_rate, -3):,.0f}", "1.0", ""]]
    for name, results in rounds.items():
        for source in ("tokens", "text"):
            rate, two_thread_rate = (
                statistics.median(result[f"{source} {jobs}"] for result in results)
                for jobs in (1, 2)
            )
            ratios = f"{rate / crf_rate:.1f}", f"{two_thread_rate / rate:.2f}"
            rows.append([name, source, f"{round(rate, -3):,.0f}", *ratios])
    header = ["Tagging", "From", "Tokens a second", "Times CRFsuite's", "Two threads gain"]
    return format_table(header, rows, left_column_count=2)


def build_instances(name: str) -> np.ndarray:
    """Return a row per token: words and capitalisation over ±3, six letters, and the tag."""
    rows = []
    for document in read_corpus(name):
        tags = iter(to_tags(get_token_spans(document), document.segments.starts.size))
        for sentence in document.sentences:
            words = ["_"] * 3 + sentence + ["_"] * 3
            capitals = [compute_shape(word[0]) if word[0].isalpha() else "_" for word in words]
            for i, word in enumerate(sentence):
                letters = [*word[:3].ljust(3, "_"), *word[-3:].rjust(3, "_")]
                rows.append([*words[i : i + 7], *capitals[i : i + 7], *letters, next(tags)])
    return np.array(rows, object)


def measure_search(versions: Sequence[Installation], directory: Path) -> str:
    """Time `MemoryClassifier.predict` on one thread, and TiMBL on a sample of the same queries."""
    queries = exact.sample_evenly(build_instances("eng.testa"), QUERY_COUNT)
    paths = directory / "eng.train", directory / "eng.testa"
    for path, instances in zip(paths, (build_instances("eng.train"), queries), strict=True):
        exact.write_instances(instances, path)
    rows = []
    for config in exact.LEARNER_CONFIGS[:2]:
        sample = exact.sample_evenly(queries, TIMBL_QUERY_COUNT)
        timbl_rate = exact.run_timbl(directory, sample, config).instances_per_second
        rows.append([config.name, f"{timbl_rate:.0f}"])
        for version in versions:
            rate = version.run_worker("search", *paths, json.dumps(config.options))["rate"]
            rows[-1] += [f"{rate:,.0f}", f"{rate / timbl_rate:.0f}"]
    header = [title for version in versions for title in (version.name, "Times TiMBL's")]
    return format_table(["Exact search, queries a second", "TiMBL", *header], rows)


def main() -> None:
    names = ["startup", "throughput", "search"]
    parser = argparse.ArgumentParser(description="Compare this version with release 0.1.0.")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(names)}")
    selected = parser.parse_args().tables or names
    if not set(selected) <= set(names):
        parser.error(f"TABLE must be one of {', '.join(names)}.")
    tables = []
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        versions = install_versions(directory)
        if selected != ["search"]:
            first_runs = [version.time_tag_command() for version in versions]
            seconds = {
                v.name: v.run_worker("train", get_data_path("eng.train"), v.model_path)["seconds"]
                for v in versions
            }
        if "startup" in selected:
            tables.append(measure_startup(versions, first_runs))
        if "throughput" in selected:
            table, crf = measure_training(seconds)
            tables += [table, measure_tagging(versions, crf, directory)]
        if "search" in selected and shutil.which("timbl"):
            tables.append(measure_search(versions, directory))
        elif "search" in selected:
            tables.append("Exact search was not timed: timbl is not installed.")
    write_report("release", *tables)


if __name__ == "__main__":
    main()
