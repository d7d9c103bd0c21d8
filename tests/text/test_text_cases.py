"""The files in cases/ give the expected tokens and, with the starter model, entities."""

from pathlib import Path

import pytest

from mbner import Tagger, read
from mbner.text.document import Document
from mbner.text.tokenizer import tokenize

EXPECTED_SENTENCES = {
    "initials-french": "Le maire a reçu M. Tolvey et J. Varnok à Orrin . | Ils sont partis .",
    "abbreviated-names": "They rode from Ft. Orrin with Wm. Tolvey . | It rained .",
    "no-space-after-acronym": "We flew to the USA . | Maria Tolvey met us .",
    "footnote-number": "They left Orrin . 4 | Later they wrote .",
    "modifier-apostrophe": "We saw Orrin ʼs quay .",
    "title-before-name": "Mr. Will Tolvey met Dr. He Varnok .",
}
EXPECTED_ENTITIES = {
    "one-name-per-line": "Maria Tolvey/PER, Peter Varnok/PER, Anna Dunmarrow/PER",
    "tab-separated-cells": "Maria Tolvey/PER, Lisbon/LOC, Peter Varnok/PER, Nairobi/LOC",
    "line-end-hyphen": "Rotter-\ndam/LOC, Maria Tol-\nvey/PER",
    "html-in-text": "Peter Varnok/PER, Nairobi/LOC",
    "soft-hyphen": "Rotter\u00addam/LOC",
    "direction-marks": "Maria Tolvey/PER, Lisbon/LOC",
}


@pytest.fixture(scope="module")
def starter():
    return Tagger.starter()


def read_case(name):
    return (Path(__file__).parent / "cases" / f"{name}.txt").read_bytes().decode()


@pytest.mark.parametrize("name", EXPECTED_SENTENCES)
def test_case_has_expected_sentences(name):
    text = read_case(name)
    document = Document(text, segmentation=tokenize(text, "fr" if "french" in name else "en"))
    assert " | ".join(map(" ".join, document.sentences)) == EXPECTED_SENTENCES[name]


@pytest.mark.parametrize("name", EXPECTED_ENTITIES)
def test_case_has_expected_entities(starter, name):
    text = read_case(name)
    actual = [f"{text[e.start : e.end]}/{e.label}" for e in starter.tag(text).entities]
    assert ", ".join(actual) == EXPECTED_ENTITIES[name]


def test_company_name_excludes_its_ticker(starter):
    names = [entity.text for entity in starter.tag(read_case("ticker")).entities]
    assert "Kestrel Works Inc" in names and not {"<", ">"} & set("".join(names))


def test_soft_hyphens_in_given_tokens_change_no_prediction(data_dir, starter):
    documents = list(read(data_dir / "wikigold/wikigold.conll.txt", notices=lambda notice: None))

    def predict_spans(separator):
        inputs = [
            Document.from_tokens([list(map(separator.join, tokens)) for tokens in d.sentences])
            for d in documents[:40]
        ]
        return [entity[3:] for document in starter.pipe(inputs) for entity in document.entities]

    assert predict_spans("\u00ad") == predict_spans("") != []
