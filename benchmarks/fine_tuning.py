"""mbner with its encoder against fine-tuned RoBERTa, on CrossNER. Needs the `encoder` extra.

Both run on one thread, and times are CPU seconds. Training includes loading the weights, and mbner
starts with an empty vector cache. The run takes about 40 minutes.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import TypeVar

from common import (
    CROSSNER_DOMAINS,
    OUTPUT_DIRECTORY,
    count_tokens,
    format_table,
    read_crossner,
    write_report,
)
from peer_roberta import RobertaTagger
from threadpoolctl import threadpool_limits

from mbner import Document, Tagger, evaluate
from mbner.resources.encoder.token_encoder import _load_transformer

T = TypeVar("T")

WARM_UP_DOCUMENT = Document.from_tokens([["Ilse", "left"]], [(0, 1, "PER")])


def get_peer_directory(domain: str) -> Path:
    """Return where the fine-tuned model of `domain` is kept for other benchmarks."""
    return OUTPUT_DIRECTORY / "roberta" / domain


def time_call(function: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def measure_domain(domain: str) -> list[float]:
    """Return the peer's and mbner's F1, training seconds and tokens a second, in pairs."""
    train, dev, _ = read_crossner(domain)
    Tagger.train([WARM_UP_DOCUMENT], encoder="auto", jobs=1).tag(
        "Bram came."
    )  # Imports and kernels.
    _load_transformer.cache_clear()
    tagger, own_training = time_call(lambda: Tagger.train(train, encoder="auto", jobs=1))
    own_output, own_tagging = time_call(lambda: list(tagger.pipe(dev, jobs=1)))
    peer, peer_training = time_call(lambda: RobertaTagger.train(train))
    peer_output, peer_tagging = time_call(lambda: peer.tag_documents(dev))
    peer.model.save_pretrained(get_peer_directory(domain))
    scores = [evaluate(dev, predicted=output).f1 for output in (peer_output, own_output)]
    rates = [count_tokens(dev) / seconds for seconds in (peer_tagging, own_tagging)]
    return [*scores, peer_training, own_training, *rates]


def format_row(title: str, values: list[float]) -> list[str]:
    peer_f1, own_f1, peer_training, own_training, peer_rate, own_rate = values
    return [
        title,
        f"{peer_f1:.1f} / {own_f1:.1f}",
        f"{peer_training:,.0f} / {own_training:.1f}",
        f"{peer_training / own_training:.0f}",
        f"{peer_rate:,.0f} / {own_rate:,.0f}",
        f"{own_rate / peer_rate:.1f}",
    ]


def iterate_rows() -> Iterator[list[str]]:
    results = []
    for domain in CROSSNER_DOMAINS:
        results.append(measure_domain(domain))
        print(*format_row(domain, results[-1]), flush=True)
        yield format_row(domain, results[-1])
    yield format_row("Mean", list(map(mean, zip(*results, strict=True))))


if __name__ == "__main__":
    header = ["RoBERTa / mbner", "Development F1", "Training, s", "Ratio", "Tokens a second"]
    with TemporaryDirectory() as cache_directory, threadpool_limits(1):
        os.environ["MBNER_CACHE"] = cache_directory
        write_report("fine_tuning", format_table([*header, "Ratio"], iterate_rows()))
