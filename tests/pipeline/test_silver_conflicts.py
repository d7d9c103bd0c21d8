from dataclasses import replace

import pytest

from mbner import Document, Tagger
from mbner.data.passages import extract_passage
from mbner.pipeline.silver_conflicts import remove_silver_conflicts
from mbner.text.tokenizer import tokenize
from support import CASES


def make_document(*labels):
    """Return one sentence about Petrel per label, untagged for None, and one about Ulma."""
    spans = [(2 * i, 2 * i + 1, label) for i, label in enumerate((*labels, "PER")) if label]
    return Document.from_tokens([["Petrel", "left"]] * len(labels) + [["Ulma", "left"]], spans)


@pytest.mark.parametrize(
    ("gold_labels", "silver_labels", "expected"),
    [
        (["SHIP"], ["ORG", "ORG"], []),
        (["SHIP"], ["ORG", "SHIP", "ORG"], ["SHIP"]),
        (["SHIP"], ["ORG", "SHIP"], ["ORG", "SHIP"]),
        (["SHIP", "ORG"], ["ORG", "ORG"], ["ORG", "ORG"]),
        ([None], ["PER"], []),
        (["PER"], [None], []),
        ([None], ["ORG"], ["ORG"]),  # The gold text is not annotated for ORG.
        (["SHIP"], [None], [None]),  # The tagger has no label SHIP.
    ],
)
def test_contradicting_sentences_are_removed(gold_labels, silver_labels, expected):
    (kept,) = remove_silver_conflicts(
        [make_document(*silver_labels)], [make_document(*gold_labels)]
    )
    assert kept.sentences == make_document(*expected).sentences
    assert kept.entities == make_document(*expected).entities


def test_partial_annotation_loses_only_the_entity():
    silver = replace(make_document("ORG"), partial=True)
    (kept,) = remove_silver_conflicts([silver], [make_document("SHIP")])
    assert (kept.text, [entity.text for entity in kept.entities]) == (silver.text, ["Ulma"])


def test_one_gold_example_outweighs_many_silver_ones():
    text = "Bram Tolvey sailed to Dunmarrow."
    silver = [Document(f"{text} Day {day}.", entities=[(22, 31, "ORG")]) for day in range(50)]
    tagger = Tagger.train(CASES / "train-small.conll", silver=silver, gazetteers="none")
    assert [entity.label for entity in tagger.tag(text).entities] == ["PER", "LOC"]


def test_passage_keeps_tokens_entities_and_source_lines():
    text = "Ulma is here.\n\nSo is\nFenn. Three.\n\nFour."
    entities = [(0, 4, "PER"), (21, 25, "PER")]
    document = Document(text, "", tokenize(text, "en"), entities, line=5, multiline=True)
    passage = extract_passage(document, [1, 3])
    assert passage.sentences == [["So", "is", "Fenn", "."], ["Four", "."]]
    assert [(entity.text, entity.start_token) for entity in passage.entities] == [("Fenn", 2)]
    assert list(map(passage.get_line, range(6))) == [7, 7, 8, 8, 10, 10]
