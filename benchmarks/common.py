"""Shared benchmark code: the public corpora, time and memory measurement, and result tables.

Run a benchmark from the repository's root, as ``python benchmarks/NAME.py``, with $MBNER_DATA
set to the directory of public corpora.
"""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from mbner import Document, read
from mbner.utils.parallel import resolve_job_count

REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
OUTPUT_DIRECTORY = REPOSITORY_ROOT / "out" / "benchmarks"
MBNER_COMMAND = (sys.executable, "-m", "mbner")
CROSSNER_DOMAINS = ("ai", "music", "science")

_CONLL_DIRECTORIES = {"eng": "conll2003-en", "deu": "conll2003-de", "ned": "conll2002-nl"}


def get_data_path(name: str) -> Path:
    """Return a path under $MBNER_DATA. A CoNLL file, such as "eng.train", needs no directory."""
    root = os.environ.get("MBNER_DATA")
    if not root:
        sys.exit("Set MBNER_DATA to the directory of public corpora.")
    path = Path(root, _CONLL_DIRECTORIES.get(name.partition(".")[0], ""), name)
    if not path.exists():
        sys.exit(f"{path} is missing.")
    return path


def read_corpus(name: str) -> list[Document]:
    """Read a labelled corpus, such as "eng.train" or "deu.testa"."""
    return list(read(get_data_path(name), encoding="latin-1" if name.startswith("deu.") else None))


def read_crossner(domain: str) -> list[list[Document]]:
    """Return the training, development and test set of a CrossNER domain."""
    return [read_corpus(f"crossner/{domain}/{split}.txt") for split in ("train", "dev", "test")]


def read_english_tenth() -> list[Document]:
    """Return every tenth document of eng.train, starting with the first."""
    return read_corpus("eng.train")[::10]


def get_english_raw_paths() -> list[Path]:
    """Return the paths of the English raw text: Reuters-21578 and Reuter_50_50."""
    return [get_data_path("reuters21578"), get_data_path("raw/reuters-c50.jsonl.gz")]


def count_tokens(documents: Iterable[Document]) -> int:
    """Return the number of tokens in tokenised documents."""
    return sum(document.segments.starts.size for document in documents)


def get_token_spans(document: Document) -> list[tuple[int, int, str]]:
    """Return the entities of `document` in the form that `Document.from_tokens` takes."""
    return [(entity.start_token, entity.end_token, entity.label) for entity in document.entities]


def ignore_features(*patterns: str) -> dict[str, Any]:
    """Return the settings that exclude the features matching any of `patterns`."""
    return {"feature_metrics": dict.fromkeys(patterns, "ignore")}


class Measurement(NamedTuple):
    """Wall-clock time, CPU time of all threads, and peak resident memory if it is known."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float | None = None

    def format_cells(self, decimal_places: int) -> list[str]:
        """Return the three fields as table cells, with `decimal_places` for the times."""
        times = [
            f"{seconds:.{decimal_places}f}" for seconds in (self.wall_seconds, self.cpu_seconds)
        ]
        return [*times, f"{self.peak_megabytes:.0f}"]


def time_function(function: Callable[[], object], repeat_count: int = 1) -> Measurement:
    """Call `function` in this process `repeat_count` times, and return the fastest call."""
    measurements = []
    for _ in range(repeat_count):
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        function()
        measurements.append(
            Measurement(time.perf_counter() - wall_start, time.process_time() - cpu_start)
        )
    return min(measurements)


# Linux includes the memory of the forking process in its child's peak, so the measured command is
# started by this small intermediate process instead of by the benchmark.
_MEASURING_SCRIPT = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
seconds = time.perf_counter() - start
megabytes = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
with open(sys.argv[1], "w") as file:
    print(seconds, usage.ru_utime + usage.ru_stime, megabytes, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run_command(*command: object, env: Mapping[str, str] | None = None) -> tuple[Measurement, str]:
    """Run `command`, and return its measurement and standard output. Exit if it fails.

    The peak memory is that of the command's largest process.
    """
    arguments = list(map(str, command))
    with tempfile.NamedTemporaryFile("r") as measurement_file:
        process = subprocess.run(
            [sys.executable, "-c", _MEASURING_SCRIPT, measurement_file.name, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
        )
        if process.returncode:
            sys.exit(
                f"{' '.join(arguments)} failed with status {process.returncode}:\n{process.stderr}"
            )
        return Measurement(*map(float, measurement_file.read().split())), process.stdout


def run_mbner(*arguments: object, env: Mapping[str, str] | None = None) -> Measurement:
    """Run the `mbner` command with `arguments`, and return its measurement."""
    return run_command(*MBNER_COMMAND, *arguments, env=env)[0]


def describe_machine() -> str:
    """Return one line with the CPU model, the core count and the software versions."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return (
        f"{models[0] if models else platform.machine()}, {resolve_job_count(None)} cores; "
        f"Python {platform.python_version()}, numba {version('numba')}."
    )


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], left_column_count: int = 1
) -> str:
    """Return a Markdown table whose first `left_column_count` columns are left-aligned."""
    alignments = ["---" if index < left_column_count else "--:" for index in range(len(header))]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, alignments, *rows])


def write_report(name: str, *sections: str) -> None:
    """Print `sections` and the machine's description, and save them in `OUTPUT_DIRECTORY`."""
    text = "\n\n".join([*sections, describe_machine()]) + "\n"
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    (OUTPUT_DIRECTORY / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
