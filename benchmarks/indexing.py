"""Variant merging, indexing beside tagging, the index's response times, and the API's throughput.

The archive is Reuters-21578, and the model is the starter model. With --copies 10 it also indexes
ten copies of the archive, nine of them with new names, which takes a few minutes.
"""

import argparse
import json
import re
import string
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from common import (
    MBNER_COMMAND,
    Measurement,
    format_table,
    get_data_path,
    run_command,
    run_mbner,
    time_function,
    write_report,
)

import mbner

_CAPITALISED_WORD = re.compile(r"\b([A-Z][A-Za-z]{3,})\b")
_MIN_SHARED_WORD_COUNT = 100  # A commoner word is the same in every copy, as "Japan" would be.
_CLIENT_COUNT = 8
_QUERIES = ("", "volcker", "bank", "united states", "a", "xyzzy")


def score_clusters(pairs: Sequence[tuple[Hashable, Hashable]]) -> list[str]:
    """Return B-cubed precision, recall and F1, from each mention's gold and predicted cluster."""
    overlaps = Counter(pairs)
    recall, precision = (
        100 * sum(overlaps[pair] / sizes[pair[side]] for pair in pairs) / len(pairs)
        for side, sizes in enumerate(map(Counter, zip(*pairs, strict=True)))
    )
    return [f"{x:.1f}" for x in (precision, recall, 2 * precision * recall / (precision + recall))]


def measure_merging(directory: Path) -> str:
    """Score the clusters of the linked PER and ORG mentions of AIDA."""
    path = get_data_path("aida/eng.testa.links.jsonl")
    mbner.index(path, directory / "aida.db")
    mentions = mbner.names(directory / "aida.db", mentions=True)
    entity_ids = mentions.set_index(["document", "start"]).entity_id.to_dict()
    rows = [
        (span["entity_id"], text, text.casefold(), entity_ids[record["id"], span["start"]])
        for record in map(json.loads, path.read_text("utf-8").splitlines())
        for span in record["spans"]
        if span.get("entity_id") and span["label"] in ("PER", "ORG")
        for text in [record["text"][span["start"] : span["end"]]]
    ]
    scores = [
        [method, *score_clusters([(row[0], row[column]) for row in rows])]
        for column, method in enumerate(("Equal strings", "Case folding", "`mbner index`"), 1)
    ]
    return format_table([f"{len(rows):,} mentions", "Precision", "Recall", "F1"], scores)


def write_archive(path: Path, documents: Sequence[mbner.Document], copy_count: int = 1) -> Path:
    """Write copies of `documents`. Each later copy has a suffix on the rarer capitalised words."""
    counts = Counter(w.lower() for d in documents for w in _CAPITALISED_WORD.findall(d.text))

    def add_suffix(suffix: str, match: re.Match[str]) -> str:
        if counts[match[0].lower()] >= _MIN_SHARED_WORD_COUNT:
            return match[0]
        return match[0] + (suffix.upper() if match[0].isupper() else suffix)

    with path.open("w", encoding="utf-8") as file:
        for suffix in ["", *(f"{letter}o" for letter in string.ascii_lowercase)][:copy_count]:
            for document in documents:
                text = _CAPITALISED_WORD.sub(partial(add_suffix, suffix), document.text)
                record = {"id": f"{document.id}{suffix}", "text": text}
                print(json.dumps(record | {"metadata": dict(document.metadata)}), file=file)
    return path


def format_row(title: str, measurement: Measurement, baseline: Measurement) -> list[str]:
    """Return the cells of `measurement`, with its times relative to `baseline`."""
    ratios = [f"{a / b:.2f}" for a, b in zip(measurement[:2], baseline[:2], strict=True)]
    return [title, *measurement.format_cells(1), *ratios]


def measure_indexing(archive: Path, title: str) -> tuple[list[list[str]], Measurement]:
    """Tag and index `archive`. Return the table's rows, and the measurement of `mbner index`."""
    tagging = run_mbner("tag", archive, "-o", archive.with_suffix(".tagged.jsonl"))
    indexing, repetition = (
        run_mbner("index", archive, "-o", archive.with_suffix(".db")) for _ in range(2)
    )
    script = "import sys, mbner; mbner.index(*sys.argv[1:])"
    python, _ = run_command(sys.executable, "-c", script, archive, archive.with_suffix(".py.db"))
    measurements = {
        "`mbner tag`": tagging,
        "`mbner index`": indexing,
        "`mbner.index` in Python": python,
        "`mbner index` again": repetition,
    }
    return [[title, *format_row(*item, tagging)] for item in measurements.items()], indexing


@contextmanager
def start_server(*arguments: object) -> Iterator[Callable[[], HTTPConnection]]:
    """Run `mbner serve` on 127.0.0.1, and yield a function that connects to it."""
    command = [*MBNER_COMMAND, "serve", "--port", "0", "--quiet", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield partial(HTTPConnection, urlsplit(process.stdout.readline()).netloc)
        finally:
            process.terminate()


def request_json(connection: HTTPConnection, path: str, body: object = None) -> Any:
    """GET `path`, or POST `body` to it, and return the parsed response."""
    method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
    connection.request(method, path, content, {"Content-Type": "application/json"})
    response = connection.getresponse()
    if response.status != 200:
        sys.exit(f"{path} failed with status {response.status}: {response.read()!r}")
    return json.load(response)


def measure_queries(index: Path) -> str:
    """Time the requests of the pages, each as the fastest of three."""
    with start_server("--index", index) as connect, ThreadPoolExecutor(3) as pool:

        def time_requests(*paths: str) -> str:
            """Send `paths` at once, as a page does."""
            send_request = lambda path: request_json(connect(), f"/api/{path}")  # noqa: E731
            seconds = time_function(lambda: list(pool.map(send_request, paths)), 3).wall_seconds
            return f"{1000 * seconds:.0f}"

        totals = request_json(connect(), "/api/summary")["index"]
        rows = [["Totals", time_requests("summary")]]
        for query in _QUERIES:
            rows.append([f'Search for "{query}"', time_requests(f"entities?query={quote(query)}")])
        for query in _QUERIES[:2]:
            entity = request_json(connect(), f"/api/entities?query={query}")["entities"][0]
            paths = [f"entities/{entity['id']}{p}" for p in ("", "/mentions", "/cooccurrences")]
            title = f"Page of {entity['name']}, {entity['mention_count']:,} mentions"
            rows.append([title, time_requests(*paths)])
        rows.append(["A document", time_requests("documents/1")])
    title = f"{totals['entities']:,} entities, {totals['mentions']:,} mentions"
    return format_table([f"{title}, {index.stat().st_size >> 20} MB", "ms"], rows)


def measure_api(texts: Sequence[str]) -> str:
    """Compare `Tagger.pipe` with concurrent clients, which share this process and the cores."""
    tagger = mbner.Tagger.starter()
    warm_up_texts = [*texts[:200], texts[0].lower()]  # The last trains the lower-case system.
    list(tagger.pipe(warm_up_texts))
    seconds = {"`Tagger.pipe`": time_function(lambda: list(tagger.pipe(texts))).wall_seconds}
    with start_server() as connect, ThreadPoolExecutor(_CLIENT_COUNT) as pool:

        def send_batches(batches: Sequence[Sequence[str]]) -> None:
            connection = connect()
            for batch in batches:
                request_json(connection, "/tag", {"texts": batch})

        send_batches([warm_up_texts])
        for size in (32, 1):
            batches = [texts[start : start + size] for start in range(0, len(texts), size)]
            shares = [batches[client::_CLIENT_COUNT] for client in range(_CLIENT_COUNT)]
            measurement = time_function(lambda shares=shares: list(pool.map(send_batches, shares)))
            seconds[f"{_CLIENT_COUNT} clients, {size} a request"] = measurement.wall_seconds
    rows = [
        [title, f"{len(texts) / value:,.0f}", f"{seconds['`Tagger.pipe`'] / value:.2f}"]
        for title, value in seconds.items()
    ]
    return format_table([f"{len(texts):,} documents", "Documents/s", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=1, help="also index this many copies")
    copy_count = parser.parse_args().copies
    documents = list(mbner.read(get_data_path("reuters21578"), annotations=False))
    api_table = measure_api([document.text for document in islice(documents, 4000)])
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        archive = write_archive(directory / "small.jsonl", documents[:100])
        rows, _ = measure_indexing(archive, "100 documents")
        archive = write_archive(directory / "reuters.jsonl", documents)
        reuters_rows, baseline = measure_indexing(archive, "Reuters-21578")
        rows += reuters_rows
        if copy_count > 1:
            archive = write_archive(directory / "copies.jsonl", documents, copy_count)
            measurement = run_mbner("index", archive, "-o", archive.with_suffix(".db"))
            title = "`mbner index`, relative to one copy"
            rows.append([f"{copy_count} copies", *format_row(title, measurement, baseline)])
        header = ["Input", "Run", "Seconds", "CPU, s", "Peak MB", "Time ratio", "CPU ratio"]
        write_report(
            "indexing",
            measure_merging(directory),
            format_table(header, rows, left_column_count=2),
            measure_queries(archive.with_suffix(".db")),
            api_table,
        )


if __name__ == "__main__":
    main()
