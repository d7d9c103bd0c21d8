"""How many injected label errors `mbner.check` ranks among its first 100 suspects."""

import random
import sys
import time

from common import format_table, read_corpus, write_report

from mbner import Document, check

ERROR_FRACTION = 0.02


def inject_label_errors(documents: list[Document], seed: int) -> tuple[list[Document], set[int]]:
    """Return copies with `ERROR_FRACTION` of the entities relabelled, and those entities' lines."""
    rng = random.Random(seed)
    labels = sorted({entity.label for document in documents for entity in document.entities})
    copies = [document.with_entities(list(document.entities)) for document in documents]
    locations = [
        (document, index) for document in copies for index in range(len(document.entities))
    ]
    error_lines = set()
    for document, index in rng.sample(locations, round(ERROR_FRACTION * len(locations))):
        entity = document.entities[index]
        wrong_label = rng.choice([label for label in labels if label != entity.label])
        document.entities[index] = entity._replace(label=wrong_label)
        error_lines.add(document.get_line(entity.start_token))
    return copies, error_lines


def main(seed_count: int = 3) -> None:
    documents, rows = read_corpus("eng.train"), []
    for seed in range(seed_count):
        copies, error_lines = inject_label_errors(documents, seed)
        start_time = time.perf_counter()
        findings = check(copies, suspects=len(error_lines))
        seconds = time.perf_counter() - start_time
        hits = [finding.line in error_lines for finding in findings if finding.kind == "suspect"]
        rows.append((seed, len(error_lines), sum(hits[:100]), sum(hits), f"{seconds:.1f}"))
    header = ("Seed", "Changed", "In the first 100", "In as many as were changed", "Seconds")
    write_report("checks", format_table(header, rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
