"""How the standard system scales with tokens and labels. release.py compares it with CRFsuite."""

import random
import statistics
import string
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from common import (
    format_table,
    get_token_spans,
    read_corpus,
    run_mbner,
    time_function,
    write_report,
)

from mbner import Document, Tagger, write


def enlarge_corpus(train: Sequence[Document], copy_count: int) -> list[Document]:
    """Repeat a corpus with a different letter permutation per copy, so that its words are new."""
    letters, documents = string.ascii_lowercase, []
    for seed in range(copy_count):
        permutation = "".join(random.Random(seed).sample(letters, len(letters)))
        table = str.maketrans(letters + letters.upper(), permutation + permutation.upper())
        for document in train:
            sentences = [
                [word.translate(table) for word in sentence] for sentence in document.sentences
            ]
            documents.append(Document.from_tokens(sentences, get_token_spans(document)))
    return documents


def split_labels(document: Document) -> Document:
    """Split each of the four labels into 15, by the first letter of the entity."""
    return document.with_entities(
        [
            entity._replace(label=f"{entity.label}{ord(entity.text[0]) % 15}")
            for entity in document.entities
        ]
    )


def measure_commands(train: Sequence[Document], directory: Path) -> str:
    """Time whole commands, from start to exit, and one call of `Tagger.tag`."""
    corpora = {
        "eng.train": train,
        "ten times eng.train, with new words": enlarge_corpus(train, 10),
        "eng.train with 60 labels": list(map(split_labels, train)),
    }
    rows = []
    for index, (name, documents) in enumerate(corpora.items()):
        corpus_path, model_path = directory / f"{index}.conll", directory / f"{index}.mbner"
        write(documents, corpus_path)
        seconds, _, megabytes = run_mbner("train", corpus_path, "-o", model_path, "--jobs", 1)
        model_size = f"{model_path.stat().st_size / 1e6:.0f}"
        rows.append((f"`mbner train`, {name}", f"{seconds:.1f}", f"{megabytes:.0f}", model_size))
    tagger = Tagger.load(directory / "0.mbner")
    seconds = statistics.median(
        time_function(partial(tagger.tag, " ".join(sentence))).wall_seconds
        for document in read_corpus("eng.testa")[:50]
        for sentence in document.sentences
    )
    rows.append(("`Tagger.tag`, one sentence", f"{seconds:.5f}", "", ""))
    return format_table(["Job", "Seconds", "Peak MB", "Model MB"], rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        write_report("standard", measure_commands(read_corpus("eng.train"), Path(directory)))


if __name__ == "__main__":
    main()
