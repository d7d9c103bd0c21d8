"""What training makes of unannotated documents, and of files that lack some labels."""

import random
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from common import (
    format_table,
    get_data_path,
    read_corpus,
    read_english_tenth,
    write_report,
)

from mbner import Document, InputWarning, Tagger, evaluate, read
from mbner.evaluation.folds import slice_sentences
from mbner.pipeline.inputs import ensure_tokenized

Documents = Sequence[Document]

COMMODITIES = {"wheat", "corn", "sugar", "coffee", "cocoa", "gold", "copper", "soybeans", "cotton"}
COMMODITY_EXAMPLE_COUNT = 51
STORY_COUNT = 6000


def compute_f1(training: Documents, gold: Documents, **settings: Any) -> str:
    return f"{evaluate(gold, Tagger.train(training, **settings)).f1:.1f}"


def split_sentences(documents: Documents) -> Iterator[Document]:
    """Yield each sentence as a document."""
    for document in documents:
        for index in range(document.segments.sentences.size - 1):
            yield slice_sentences(document, index, index + 1)


def remove_label(document: Document, label: str) -> Document:
    entities = [entity for entity in document.entities if entity.label != label]
    return replace(document, entities=entities, source="incomplete.conll")


def iterate_rows() -> Iterator[list[str]]:
    """Yield each case with the F1 of a reference, of the default, and of unmarked tokens as O."""
    testa, wikigold = read_corpus("eng.testa"), read_corpus("wikigold/wikigold.conll.txt")
    starter = [replace(document, source="export.jsonl") for document in Tagger.starter().training]
    finished, rest = starter[::4], [d for index, d in enumerate(starter) if index % 4]
    export = finished + [replace(document, entities=[]) for document in rest]
    cases = [
        ("A quarter of the starter corpus annotated", finished, export, wikigold),
        ("The same, shuffled", finished, random.Random(0).sample(export, len(export)), wikigold),
    ]
    tenth = read_english_tenth()
    sentences = list(split_sentences(tenth))
    cases.append(("A tenth of English, a sentence a document", None, sentences, testa))
    for title, corpus, gold in [
        ("a tenth of English", tenth, testa),
        ("English", read_corpus("eng.train"), testa),
        ("Dutch", read_corpus("ned.train"), read_corpus("ned.testa")),
    ]:
        incomplete = [remove_label(d, "MISC") if i % 4 else d for i, d in enumerate(corpus)]
        cases.append((f"No MISC in three quarters of {title}", corpus, incomplete, gold))
    for title, reference, corpus, gold in cases:
        yield [
            title,
            "" if reference is None else compute_f1(reference, gold),
            compute_f1(corpus, gold),
            compute_f1(corpus, gold, empty_documents="negative", missing_labels="negative"),
        ]


def label_commodities(document: Document) -> Document:
    """Return a tokenised document with only the words of `COMMODITIES` as its entities."""
    words = [word.lower() for sentence in document.sentences for word in sentence]
    spans = [(i, i + 1, "COMMODITY") for i, word in enumerate(words) if word in COMMODITIES]
    return Document.from_tokens(document.sentences, spans, source="commodities.ner")


def measure_commodities() -> str:
    """Train on the starter corpus and a small file of commodities, and count what it finds."""
    stories = [ensure_tokenized(story, "en") for story in read(get_data_path("reuters21578"))]
    candidates = map(label_commodities, split_sentences(stories[STORY_COUNT::7]))
    examples = list(
        islice((d for d in candidates if len(d.entities) == 1), COMMODITY_EXAMPLE_COUNT)
    )
    tagger = Tagger.train([*Tagger.starter().training, *examples])
    gold = list(map(label_commodities, stories[:STORY_COUNT]))
    own, other = (evaluate(text, tagger).labels["COMMODITY"] for text in (examples, gold))
    return (
        f"The starter corpus and {len(examples)} examples of {len(COMMODITIES)} commodities: the "
        f"model finds {own.correct} of those, and {other.correct:,} of the {other.gold:,} "
        f"occurrences in {STORY_COUNT:,} other stories, among {other.predicted:,} commodities."
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)
    header = ["Corpus", "Complete part or corpus", "Default", "Unmarked is O"]
    write_report("partial_annotation", format_table(header, iterate_rows()), measure_commodities())
