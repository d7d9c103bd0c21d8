"""The cost of rules: CPU time of tagging with them, as a ratio to the same model without them."""

import json
import random
import tempfile
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from common import format_table, read_corpus, time_function, write_report

from mbner import Document, Tagger
from mbner.resources.gazetteers import Gazetteers
from mbner.rules import Rules
from mbner.storage import container

PHRASE_COUNT = 100_000
REPEAT_COUNT = 15
EXPRESSIONS = (r"\d{4}-\d{2}-\d{2}", r"[A-Z]{2,5}-\d+", r"\$ ?\d[\d,.]* (?:m|b)illion")


def collect_names(documents: list[Document]) -> list[str]:
    """Return the entities of `documents`, the bundled names, and full names made of those."""
    lists, generator = Gazetteers.read().lists, random.Random(0)
    names = dict.fromkeys(entity.text for document in documents for entity in document.entities)
    names |= dict.fromkeys(chain(*(lists[key] for key in lists if not key.endswith(".parts"))))
    while len(names) < PHRASE_COUNT:
        names[" ".join(generator.choice(lists[key]) for key in ("PER.given", "PER.family"))] = None
    return list(names)[:PHRASE_COUNT]


def collect_word_pairs(documents: list[Document]) -> list[str]:
    """Return adjacent tokens of `documents`, which cover most of a similar text."""
    pairs = dict.fromkeys(pair for d in documents for s in d.sentences for pair in pairwise(s))
    return list(map(" ".join, pairs))[:PHRASE_COUNT]


def write_rule_files(documents: list[Document], directory: Path) -> dict[str, Path]:
    """Write one file for each row of the report."""

    def format_records(key: str, values: list) -> list[str]:
        return [json.dumps({"label": "RULE", key: value}) for value in values]

    phrases, pairs = collect_names(documents), collect_word_pairs(documents)
    lower_patterns = [[{"LOWER": word} for word in phrase.lower().split()] for phrase in phrases]
    optional_patterns = [
        [*pattern, {"TEXT": "Inc", "OP": "?"}] for pattern in lower_patterns[:1000]
    ]
    contents = {
        f"{PHRASE_COUNT:,} listed names": ("RULE.txt", phrases),
        f"{PHRASE_COUNT:,} phrases": ("phrases.jsonl", format_records("pattern", phrases)),
        f"{PHRASE_COUNT:,} `LOWER` patterns": (
            "lower.jsonl",
            format_records("pattern", lower_patterns),
        ),
        f"{len(pairs):,} word pairs": ("pairs.jsonl", format_records("pattern", pairs)),
        "1,000 patterns with `OP`": (
            "optional.jsonl",
            format_records("pattern", optional_patterns),
        ),
        "3 regular expressions": ("regex.jsonl", format_records("regex", list(EXPRESSIONS))),
    }
    for name, lines in contents.values():
        (directory / name).write_text("\n".join(lines), "utf-8")
    return {title: directory / name for title, (name, _) in contents.items()}


def measure_slowdown(baseline: Tagger, tagger: Tagger, texts: list) -> str:
    """Alternate between the two taggers, and compare their fastest runs."""
    runs = [
        [
            time_function(lambda t=t: list(t.pipe(texts, jobs=1))).cpu_seconds
            for t in (baseline, tagger)
        ]
        for _ in range(REPEAT_COUNT)
    ]
    baseline_seconds, seconds = map(min, zip(*runs, strict=True))
    return f"{seconds / baseline_seconds - 1:+.0%}"


def measure_rules(baseline: Tagger, path: Path, documents: list[Document]) -> list[str]:
    """Return the table cells for the rules in `path`."""
    stored_path = path.with_suffix(".mbner")
    container.save_state(Rules.read(path).to_state(), stored_path)
    load_rules = partial(container.load_state, stored_path, Rules.from_state)

    def create_tagger() -> Tagger:
        return Tagger(baseline.model.with_rules(load_rules()))

    tagger = create_tagger()
    entities = [entity for document in tagger.pipe(documents) for entity in document.entities]
    return [
        f"{sum(entity.label == 'RULE' for entity in entities):,}",
        measure_slowdown(baseline, tagger, documents),
        measure_slowdown(baseline, tagger, [document.text for document in documents]),
        f"{time_function(load_rules, 3).cpu_seconds:.2f}",
        f"{time_function(lambda: create_tagger().tag('A text.'), 3).cpu_seconds:.2f}",
    ]


def main() -> None:
    train, documents = read_corpus("eng.train"), read_corpus("eng.testa")
    baseline = Tagger.train(train)
    with tempfile.TemporaryDirectory() as directory:
        paths = write_rule_files(train, Path(directory))
        rows = [(title, *measure_rules(baseline, path, documents)) for title, path in paths.items()]
    header = ("Rules", "Entities", "Tokens", "Plain text", "Load (s)", "Load and tag (s)")
    write_report("rules", format_table(header, rows))


if __name__ == "__main__":
    main()
