"""Time every command and its Python counterpart, on a small and a large input.

A command is timed from start to exit. Its counterpart runs in a separate process, and is timed
after one call on the small input has loaded the kernels. release.py and exact.py time the peers.
"""

import argparse
import json
import shlex
import sys
import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from common import (
    count_tokens,
    format_table,
    get_data_path,
    read_corpus,
    run_command,
    run_mbner,
    write_report,
)

from mbner import Document, Tagger, read, write

SIZES = ("small", "large")
SENTENCE = "Ilse Varnok flew from Nairobi to Lisbon for Kestrel Works."


class Job(NamedTuple):
    """A command line and equivalent Python code. Both may use the variables of `write_inputs`."""

    name: str
    command_line: str
    python_code: str
    sizes: tuple[str, ...] = SIZES


def make_training_job(system: str, *sizes: str) -> Job:
    command_line = f"train {{train}} --system {system} -o {{out}}/{system}"
    python_code = f"Tagger.train(train, {system!r}).save(out + '/{system}')"
    return Job(f"train, {system}", command_line, python_code, sizes or SIZES)


def make_evaluation_job(system: str, *sizes: str) -> Job:
    command_line, python_code = (
        f"eval {{dev}} -m {{out}}/{system}",
        f"evaluate(dev, out + '/{system}')",
    )
    return Job(f"eval, {system}", command_line, python_code, sizes or SIZES)


JOBS = [
    *map(make_training_job, ("standard", "classic", "lookup")),
    make_training_job("ensemble", "small"),
    *map(make_evaluation_job, ("standard", "classic", "lookup")),
    make_evaluation_job("ensemble", "small"),
    Job("eval --predicted", "eval {train} --predicted {train}", "evaluate(train, predicted=train)"),
    Job("eval --folds 3", "eval {dev} --folds 3", "evaluate(dev, folds=3)"),
    Job("tag --text", "tag -m {model} --text {sentence}", "tagger.tag(sentence)"),
    Job(
        "tag, raw text",
        "tag {raw} -m {model} -o {out}/tagged.jsonl",
        "write(tagger.pipe(read(raw)), out + '/tagged.jsonl')",
    ),
    *(
        Job(
            f"tag --to {to}",
            f"tag {{train}} -m {{model}} -o {{out}}/tagged.{to}",
            f"write(tagger.pipe(read(train, annotations=False)), out + '/tagged.{to}')",
        )
        for to in ("conll", "csv", "html")
    ),
    Job("explain", "explain -m {model} --text {sentence}", "tagger.explain(sentence)"),
    Job("learn", "learn {correction} -m {model} -o {out}/learnt", "tagger.learn(correction)"),
    Job(
        "forget",
        "forget {correction} -m {corrected} -o {out}/forgot",
        "Tagger.load(corrected).forget(correction)",
    ),
    Job("check", "check {train}", "check(train)"),
    Job("convert", "convert {train} -o {out}/c.jsonl", "convert(train, out + '/c.jsonl')"),
    Job("mine", "mine {raw} -o {out}/mined", "mine(raw, out + '/mined')"),
    Job(
        "truecase",
        "truecase {lowercase} -m {model}",
        "list(map(Truecaser.from_model(tagger).truecase, read(lowercase)))",
    ),
    Job(
        "sweep",
        "sweep {train} --dev {dev} --system classic -k 1,3,5 --metric mvdm -o {out}/sweep",
        "sweep(train, dev=dev, system='classic', k=[1, 3, 5], metric='mvdm')",
    ),
    Job(
        "features",
        "features {train}",
        "from mbner.systems.instances import build_instances\n"
        "settings = resolve_settings(system='classic')\n"
        "list(build_instances(list(read(train)), settings, Resources.read())[1])",
    ),
    Job("info", "info {model}", "Tagger.load(model).info()"),
]

# Runs a job's Python code once per set of variables, and prints the time of the last run.
_PYTHON_JOB_SCRIPT = """
import json, sys, time
import mbner
from mbner import Tagger, read, write
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.systems.registry import resolve_settings
code = compile(sys.argv[1], "<job>", "exec")
globals().update({name: getattr(mbner, name) for name in code.co_names if name in mbner.__all__})
for variables in map(json.loads, sys.argv[2:]):
    globals().update(variables)
    tagger = Tagger.load(model) if "tagger" in code.co_names else None
    start = time.perf_counter()
    exec(code)
print(time.perf_counter() - start)
"""


def write_inputs(directory: Path, max_documents: int | None) -> tuple[dict[str, str], str]:
    """Write input files of at most `max_documents` each.

    Returns the variables that a `Job` may use, and a description of the input sizes.
    """
    file_names = {
        "train": "train.conll",
        "dev": "dev.conll",
        "correction": "correction.conll",
        "raw": "raw.jsonl",
        "lowercase": "lowercase.jsonl",
        "model": "model",
        "corrected": "corrected",
        "out": ".",
    }
    paths = {variable: str(directory / name) for variable, name in file_names.items()}
    train, dev = read_corpus("eng.train")[:max_documents], read_corpus("eng.testa")[:max_documents]
    raw = list(islice(read(get_data_path("raw/reuters-c50.jsonl.gz")), max_documents))
    lowercase = [Document(document.text.lower()) for document in train]
    corpora = {"train": train, "dev": dev, "raw": raw, "lowercase": lowercase}
    for variable, documents in corpora.items():
        write((replace(document, rows=None) for document in documents), paths[variable])
    correction = Document.from_tokens(
        [["They", "boarded", "the", "Grey", "Petrel"]], [(3, 5, "SHIP")]
    )
    write([correction], paths["correction"])
    tagger = Tagger.train(paths["train"])
    tagger.save(paths["model"])
    tagger.learn(paths["correction"]).save(paths["corrected"])
    description = (
        f"{count_tokens(train):,} training tokens, {count_tokens(dev):,} development tokens, "
        f"{sum(len(document.text.split()) for document in raw):,} words of raw text"
    )
    return paths | {"sentence": SENTENCE}, description


def measure_job(job: Job, size: str, variables_by_size: dict[str, dict[str, str]]) -> list[str]:
    """Return the job's table row. The Python code runs first, and so compiles the kernels."""
    warm_up_variables, variables = variables_by_size["small"], variables_by_size[size]
    python_process, python_seconds = run_command(
        sys.executable,
        "-c",
        _PYTHON_JOB_SCRIPT,
        job.python_code,
        # A command replaces only its own output, so Python writes to another directory.
        *(json.dumps(v | {"out": f"{v['out']}/python"}) for v in (warm_up_variables, variables)),
    )
    arguments = [argument.format(**variables) for argument in shlex.split(job.command_line)]
    row = [job.name, size, *run_mbner(*arguments).format_cells(2)]
    row += [f"{float(python_seconds):.4f}", f"{python_process.peak_megabytes:.0f}"]
    print(*row, sep="\t", file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="time the jobs whose name contains this")
    parser.add_argument("--size", choices=SIZES, help="time one size only")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        variables_by_size, notes = {}, []
        for size, max_documents in (("small", 20), ("large", None)):
            variables_by_size[size], description = write_inputs(
                Path(directory, size), max_documents
            )
            notes.append(f"{size.title()}: {description}.")
        rows = [["--help", "", *run_mbner("--help").format_cells(2), "", ""]]
        for job in JOBS:
            for size in job.sizes:
                if arguments.only in job.name and arguments.size in (None, size):
                    rows.append(measure_job(job, size, variables_by_size))
    header = ["Job", "Input", "Command, s", "CPU, s", "Peak MB", "Python call, s", "Peak MB"]
    write_report("commands", format_table(header, rows, left_column_count=2), " ".join(notes))


if __name__ == "__main__":
    main()
