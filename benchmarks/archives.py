"""Show that `tag` and `mine` stream: 6M tokens against 60M, and a 200 MB file on one line.

The archives repeat the English raw text. One repeats its words too; in the other, each copy
respells the rare words, so that the vocabulary grows with the text.
"""

import argparse
import json
import re
import string
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

from common import (
    Measurement,
    format_table,
    get_english_raw_paths,
    read_corpus,
    run_mbner,
    write_report,
)

from mbner import Tagger, read
from mbner.text.tokenizer import tokenize

_WORD = re.compile(r"([A-Za-z]+)")
_MAX_RARE_WORD_COUNT = 2


def read_stories(token_count: int) -> list[str]:
    """Return raw stories with `token_count` tokens in total, repeating the corpus if necessary."""
    texts: list[str] = []
    while token_count > 0:
        for document in read(get_english_raw_paths(), annotations=False):
            texts.append(document.text)
            token_count -= tokenize(document.text).starts.size
            if token_count <= 0:
                break
    return texts


def repeat_with_new_words(texts: Sequence[str], copy_count: int) -> Iterator[str]:
    """Yield `copy_count` copies of `texts`, each with a different suffix on the rare words."""
    word_counts = Counter(word for text in texts for word in _WORD.findall(text))
    rare_words = [word for word, count in word_counts.items() if count <= _MAX_RARE_WORD_COUNT]
    yield from texts
    for suffix in string.ascii_lowercase[: copy_count - 1]:
        replacements = {word: word + suffix for word in rare_words}
        for text in texts:
            yield "".join([replacements.get(part, part) for part in _WORD.split(text)])


def write_archive(path: Path, texts: Iterable[str]) -> int:
    """Write `texts` as JSON Lines, and return the number of distinct words."""
    vocabulary: set[str] = set()
    with path.open("w", encoding="utf-8") as file:
        for index, text in enumerate(texts):
            vocabulary.update(_WORD.findall(text))
            print(json.dumps({"id": index, "text": text}), file=file)
    return len(vocabulary)


def write_single_line(path: Path, texts: Sequence[str], character_count: int) -> None:
    """Write `character_count` characters of `texts` without a line break."""
    with path.open("w", encoding="utf-8") as file:
        for text in cycle(texts):
            character_count -= file.write(" ".join(text.split())[: character_count - 1] + " ")
            if character_count <= 0:
                return


def format_ratios(measurement: Measurement, baseline: Measurement) -> list[str]:
    """Return the time and the peak memory of `measurement`, relative to `baseline`."""
    if measurement is baseline:
        return ["", ""]
    return [
        f"{measurement.wall_seconds / baseline.wall_seconds:.1f}",
        f"{measurement.peak_megabytes / baseline.peak_megabytes:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiply all sizes by this")
    scale = parser.parse_args().scale
    texts = read_stories(int(6e6 * scale))
    rows = []
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        Tagger.train(read_corpus("eng.train")).save(directory / "model")
        options_by_command = {
            "tag": ("-m", directory / "model", "-o", directory / "tagged.jsonl"),
            "mine": ("-o", directory / "mined"),
        }
        archives = {
            f"{6 * scale:g}M tokens": texts,
            f"{60 * scale:g}M tokens, same words": texts * 10,
            f"{60 * scale:g}M tokens, new words": repeat_with_new_words(texts, 10),
        }
        paths = [directory / f"{index}.jsonl" for index in range(len(archives))]
        vocabulary_sizes = list(map(write_archive, paths, archives.values()))
        write_archive(directory / "warm-up.jsonl", texts[:200])
        write_single_line(directory / "single-line.txt", texts, int(200e6 * scale))
        for command, options in options_by_command.items():
            run_mbner(command, directory / "warm-up.jsonl", *options)  # Compiles the kernels.
            measurements = [run_mbner(command, path, *options) for path in paths]
            for title, size, measurement in zip(
                archives, vocabulary_sizes, measurements, strict=True
            ):
                ratios = format_ratios(measurement, measurements[0])
                rows.append([command, title, f"{size:,}", *measurement.format_cells(1), *ratios])
            measurement = run_mbner(command, directory / "single-line.txt", *options)
            title = f"{200 * scale:g} MB on one line"
            rows.append([command, title, "", *measurement.format_cells(1), "", ""])
    header = ["Command", "Input", "Distinct words", "Seconds", "CPU, s", "Peak MB"]
    header += ["Time ratio", "Memory ratio"]
    write_report("archives", format_table(header, rows, left_column_count=2))


if __name__ == "__main__":
    main()
