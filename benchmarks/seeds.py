"""Training from seed names: time and memory. With --accuracy, also CrossNER and commodities.

The encoder's row needs the `encoder` extra and about 15 minutes without cached vectors.
"""

import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from common import format_table, get_data_path, run_mbner, time_function, write_report

from mbner import Document, InputWarning, Tagger, evaluate, read, train_from_seeds

DOMAINS = ("ai", "music", "science")
SEEDS_PER_LABEL = 10
COMMODITY_SEEDS = {
    "COMMODITY": [
        "wheat", "corn", "sugar", "coffee", "cocoa", "gold", "copper", "crude oil", "soybeans",
        "cotton",
    ]
}  # fmt: skip
OTHER_COMMODITIES = ("barley", "silver", "zinc", "rice", "rubber")
VARIANTS: dict[str, dict[str, Any]] = {
    "Seeds alone (`lookup`)": {"system": "lookup", "gazetteers": "none", "raw": None},
    "Expanded lists (`lookup`)": {"system": "lookup", "gazetteers": "none"},
    "Default": {},
    "`--encoder auto`": {"encoder": "auto"},
}


def read_domain(domain: str) -> tuple[dict[str, list[str]], list[Document], list[Document]]:
    """Return the seeds of a CrossNER domain, its archive, and its development set."""
    train, dev = (list(read(get_data_path(f"crossner/{domain}/{s}.txt"))) for s in ("train", "dev"))
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for document in train:
        for entity in document.entities:
            counts[entity.label][entity.text] += 1
    seeds = {
        label: [name for name, _ in names.most_common(SEEDS_PER_LABEL)]
        for label, names in counts.items()
    }
    return seeds, train + dev, dev


def count_tagged_phrases(
    tagger: Tagger, documents: Sequence[Document], phrases: Sequence[str]
) -> tuple[int, int]:
    """Count the occurrences of `phrases` whose first word is in a COMMODITY, and all of them."""
    outcomes, word_lists = [], [phrase.split() for phrase in phrases]
    selected = (d for d in documents if any(phrase in d.text for phrase in phrases))
    for document in tagger.pipe(selected):
        tokens, entities = document.tokens, [e for e in document.entities if e.label == "COMMODITY"]
        outcomes += [
            any(entity.start_token <= index < entity.end_token for entity in entities)
            for index, token in enumerate(tokens)
            for words in word_lists
            if token == words[0] and tokens[index : index + len(words)] == words
        ]
    return sum(outcomes), len(outcomes)


def measure_accuracy() -> str:
    """Score each variant on CrossNER's development sets, and the default on commodities."""
    warnings.simplefilter("ignore", InputWarning)
    domains, rows = list(map(read_domain, DOMAINS)), []
    for title, options in VARIANTS.items():
        scores = [
            evaluate(dev, train_from_seeds(seeds, **{"raw": archive, **options})).f1
            for seeds, archive, dev in domains
        ]
        rows.append([title, *(f"{score:.1f}" for score in (*scores, mean(scores)))])
    lines = [format_table(("", *DOMAINS, "Mean"), rows)]
    stories = list(read(get_data_path("reuters21578")))
    tagger = train_from_seeds(COMMODITY_SEEDS, stories)
    for phrases in (OTHER_COMMODITIES, ["lead manager"]):
        tagged_count, total_count = count_tagged_phrases(tagger, stories, phrases)
        lines.append(f"{', '.join(phrases)}: {tagged_count} of {total_count} are COMMODITY.")
    return "\n\n".join(lines)


def measure_training(directory: Path) -> str:
    """Time the command and the function on one file of Reuters-21578, and on all of it."""
    seed_path = directory / "COMMODITY.txt"
    seed_path.write_text("\n".join(COMMODITY_SEEDS["COMMODITY"]), encoding="utf-8")
    large = get_data_path("reuters21578")
    rows = []
    for title, raw in (("1,000 stories", min(large.glob("*.sgm"))), ("21,578 stories", large)):
        function = time_function(lambda raw=raw: train_from_seeds(COMMODITY_SEEDS, raw))
        command = run_mbner("train", "--seeds", seed_path, "--raw", raw, "-o", directory / "model")
        rows.append([title, *command.format_cells(1), f"{function.wall_seconds:.1f}"])
    return format_table(("Archive", "Seconds", "CPU seconds", "Peak MB", "Seconds in Python"), rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        sections = [measure_training(Path(directory))]
    if "--accuracy" in sys.argv:
        sections.append(measure_accuracy())
    write_report("seeds", *sections)


if __name__ == "__main__":
    main()
