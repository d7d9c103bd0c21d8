"""Documents that are built in Python from character spans."""

import io
import json

import pandas as pd
import pytest

import mbner
from mbner import Document, InputError, InputWarning, Tagger, UsageError

EXAMPLES = [
    ("Ilse Varnok sailed to Orrin.", [(22, 27, "LOC"), (0, 11, "PER")]),
    ("The Orrin-based firm hired Bram. He left.", [(4, 9, "LOC"), [27, 31, "PER"]]),
    ("Nothing happened.", []),
]


def make_documents():
    return [Document(text, entities=spans) for text, spans in EXAMPLES]


def train_classic(documents):
    return Tagger.train(documents, "classic", gazetteers="none")


def describe_documents(documents):
    return [(document.sentences, document.entities) for document in documents]


@pytest.fixture
def corpus_path(tmp_path):
    records = [json.dumps({"text": text, "label": spans}) for text, spans in EXAMPLES]
    (tmp_path / "corpus.jsonl").write_text("\n".join(records))
    return tmp_path / "corpus.jsonl"


def test_train_learn_and_evaluate_align_spans_as_in_a_file(corpus_path):
    expected = describe_documents(mbner.read(corpus_path))
    tagger = train_classic(make_documents())
    assert describe_documents(tagger.training) == expected
    assert mbner.evaluate(make_documents(), predicted=corpus_path).overall == (4, 4, 4)
    assert mbner.evaluate(corpus_path, predicted=make_documents()).overall == (4, 4, 4)
    tagger.learn(Document("The Grey Petrel sank.", entities=[(4, 15, "SHIP")]))
    assert tagger.tag("The Grey Petrel sank.").entities[0][:4] == (4, 15, "Grey Petrel", "SHIP")


def test_evaluation_does_not_reveal_span_boundaries_to_the_tagger():
    tagger = train_classic(make_documents())
    gold = Document("An Orrin-based crew hired Bram.", entities=[(3, 8, "LOC")])
    assert mbner.evaluate(gold, tagger).predictions == [tagger.tag(gold.text).entities]


@pytest.mark.parametrize("output_format", ["jsonl", "conll", "csv", "text", "html"])
def test_write_gives_the_output_of_the_tokenised_document(output_format):
    text, spans = EXAMPLES[0]
    (tokenized,) = train_classic(Document(text, entities=spans)).training
    outputs = io.StringIO(), io.StringIO()
    for document, output in zip([Document(text, entities=spans), tokenized], outputs, strict=True):
        mbner.write([document], output, output_format)
    assert outputs[0].getvalue() == outputs[1].getvalue()
    assert "LOC" in outputs[0].getvalue()


def test_spans_can_be_assigned_after_construction_and_adjustments_are_reported():
    document = Document("Ilse Varnok left.")
    document.entities.append((0, 8, "PER"))
    with pytest.warns(InputWarning, match="widened to 'Ilse Varnok'"):
        assert train_classic([document]).training[0].entities[0].text == "Ilse Varnok"


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 4, "")], "label must be a non-empty string"),
        ([(0, 4, " ")], "label must be a non-empty string"),
        ([(0, 4, 3)], "label must be a non-empty string"),
        ([(0, 40, "PER")], "out of range"),
        ([(4, 5, "PER")], "is empty"),
        ([(0, 4)], r"must be \(start, end, label\)"),
        ([{"start": 0, "end": 4, "label": "PER"}], r"must be \(start, end, label\)"),
        ([(0, 4, "PER"), (2, 9, "ORG")], "overlap"),
    ],
)
def test_invalid_span_is_refused(spans, message):
    with pytest.raises(InputError, match=f"document 'note': .*{message}"):
        Document("Bram left.", "note", entities=spans)


def test_empty_label_is_refused_in_tokenised_documents():
    with pytest.raises(InputError, match="label must be a non-empty string"):
        Document.from_tokens([["Bram"]], [(0, 1, "")])
    document = Document.from_tokens([["Bram"]], [])
    document.entities = [document.make_entity(0, 1, "")]
    with pytest.raises(InputError, match="label must be a non-empty string"):
        train_classic([document])


def test_no_function_reads_the_column_names_of_a_table(tmp_path):
    table = pd.DataFrame({"text": ["Bram left."]})
    for function in (Tagger.train, mbner.Truecaser.train, mbner.check):
        with pytest.raises(UsageError, match="got DataFrame"):
            function(table)
    with pytest.raises(UsageError, match="got DataFrame"):
        mbner.mine(table, tmp_path / "mined", gazetteers="none")
