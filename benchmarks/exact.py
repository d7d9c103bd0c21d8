"""The exact learner compared with TiMBL, on all of eng.train with classic's 37 features.

    python benchmarks/exact.py                # speed and memory: about 2 minutes
    python benchmarks/exact.py --agreement    # 3,000 predictions of each: about 10 minutes

Both read the same instance files. mbner is timed on all of eng.testa, through MemoryClassifier
and from strings; TiMBL on an evenly spaced sample, by its own timer, which excludes training.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import format_table, get_data_path, run_command, run_mbner, time_function, write_report

from mbner import MemoryClassifier

TIMING_SAMPLE_SIZE = 400
AGREEMENT_SAMPLE_SIZE = 3000


class LearnerConfig(NamedTuple):
    """Equivalent command-line flags of TiMBL and keyword arguments of `MemoryClassifier`."""

    name: str
    flags: str
    options: dict[str, Any]


LEARNER_CONFIGS = [
    LearnerConfig("overlap, k = 1", "-mO -k1", {}),
    LearnerConfig("MVDM, k = 3", "-mM -k3", {"metric": "mvdm", "k": 3}),
    LearnerConfig(
        "MVDM, k = 7, inverse distance",
        "-mM -k7 -dID",
        {"metric": "mvdm", "k": 7, "votes": "inverse_distance"},
    ),
    LearnerConfig(
        "mixed, k = 3",
        "-mM:O8-14,22-27:N18:I1,7 -k3 -L2",
        {
            "metric": "mvdm",
            "k": 3,
            "mvdm_threshold": 2,
            "feature_metrics": dict.fromkeys([*range(7, 14), *range(21, 27)], "overlap")
            | {17: "numeric", 0: "ignore", 6: "ignore"},
        },
    ),
]


def read_instances(path: Path) -> np.ndarray:
    """Return an instance file as an array of strings, with the class in the last column."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return np.array([list(map(sys.intern, line.split(" "))) for line in lines], object)


def write_instances(instances: np.ndarray, path: Path) -> None:
    path.write_text("".join(" ".join(row) + "\n" for row in instances), encoding="utf-8")


class TimblResult(NamedTuple):
    classes: np.ndarray
    instances_per_second: float
    training_seconds: float


def run_timbl(directory: Path, queries: np.ndarray, config: LearnerConfig) -> TimblResult:
    query_path, output_path = directory / "queries", directory / "predictions"
    write_instances(queries, query_path)
    file_options = ["-f", directory / "eng.train", "-t", query_path, "-o", output_path]
    _, log = run_command("timbl", *file_options, "-FColumns", *config.flags.split())
    (seconds,) = re.findall(r"Seconds taken: ([\d.]+)", log)
    phases = re.findall(r"(?:Preparation|Learning) took (\d+) seconds, (\d+) milli", log)
    training_seconds = sum(
        int(whole_seconds) + int(milliseconds) / 1000 for whole_seconds, milliseconds in phases
    )
    return TimblResult(
        read_instances(output_path)[:, -1], len(queries) / float(seconds), training_seconds
    )


def sample_evenly(rows: np.ndarray, size: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, size).astype(int)]


def measure_speed(
    directory: Path, train: np.ndarray, test: np.ndarray, config: LearnerConfig
) -> list[str]:
    sample = sample_evenly(test, TIMING_SAMPLE_SIZE)
    timbl_result = run_timbl(directory, sample, config)
    model = MemoryClassifier(**config.options, n_jobs=1)
    training_seconds = time_function(lambda: model.fit(train[:, :-1], train[:, -1]), 2).wall_seconds
    equal_count = (model.predict(sample[:, :-1]) == timbl_result.classes).sum()
    one_thread_rate = len(test) / time_function(lambda: model.predict(test[:, :-1]), 2).wall_seconds
    model.set_params(n_jobs=2)
    two_thread_rate = len(test) / time_function(lambda: model.predict(test[:, :-1]), 2).wall_seconds
    return [
        f"{timbl_result.instances_per_second:.0f}",
        f"{one_thread_rate:,.0f}",
        f"{one_thread_rate / timbl_result.instances_per_second:.0f}",
        f"{two_thread_rate / one_thread_rate:.2f}",
        f"{timbl_result.training_seconds:.1f}",
        f"{training_seconds:.1f}",
        f"{equal_count} of {len(sample)}",
    ]


def measure_commands(directory: Path) -> str:
    model = directory / "classic.mbner"
    commands = {
        "train": ["train", get_data_path("eng.train"), "--system", "classic", "-o", model],
        "eval": ["eval", get_data_path("eng.testb"), "-m", model],
    }
    rows = []
    for name, arguments in commands.items():
        seconds, _, megabytes = run_mbner(*arguments)
        rows.append((name, f"{seconds:.1f}", f"{megabytes:.0f}"))
    return format_table(["Command, with classic's defaults", "Seconds", "Peak MB"], rows)


def measure_agreement(
    directory: Path, train: np.ndarray, test: np.ndarray, config: LearnerConfig
) -> list[str]:
    sample = sample_evenly(test, AGREEMENT_SAMPLE_SIZE)
    model = MemoryClassifier(**config.options).fit(train[:, :-1], train[:, -1])
    actual = model.predict(sample[:, :-1])
    expected = run_timbl(directory, sample, config).classes
    for i in np.flatnonzero(actual != expected):
        print(
            f"{config.name}: mbner {actual[i]}, TiMBL {expected[i]}:", *sample[i], file=sys.stderr
        )
    return [f"`{config.flags}`", f"{(actual == expected).sum():,} of {len(sample):,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the exact learner with TiMBL.")
    parser.add_argument("--agreement", action="store_true", help="compare 3,000 predictions")
    arguments = parser.parse_args()
    if shutil.which("timbl") is None:
        sys.exit("timbl is not installed. On Debian and Ubuntu: apt install timbl")
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        for split in ("eng.train", "eng.testa"):
            run_mbner("features", get_data_path(split), "-o", directory / split)
        train, test = (
            read_instances(directory / "eng.train"),
            read_instances(directory / "eng.testa"),
        )
        if arguments.agreement:
            rows = [
                [config.name, *measure_agreement(directory, train, test, config)]
                for config in LEARNER_CONFIGS
            ]
            write_report(
                "agreement", format_table(["Setting", "TiMBL's flags", "Equal classes"], rows, 2)
            )
            return
        header = ["Setting", "TiMBL, instances/s", "mbner, one thread", "Ratio", "Two threads gain"]
        header += ["TiMBL's training, s", "mbner's training, s", "Equal classes"]
        rows = [
            [config.name, *measure_speed(directory, train, test, config)]
            for config in LEARNER_CONFIGS[:2]
        ]
        write_report("exact", format_table(header, rows), measure_commands(directory))


if __name__ == "__main__":
    main()
