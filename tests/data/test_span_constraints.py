import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner import Tagger
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.data.span_constraints import SpanConstraints
from mbner.errors import ModelError
from mbner.storage.state import StateReader
from mbner.text.document import Document
from mbner.text.tokenizer import tokenize


def constrain_entities(sentences, constraints=None, label=0):
    """Treat each sentence as one predicted entity, and return the text of those that remain."""
    document = Document.from_tokens(sentences)
    batch, count = Batch.from_documents([document]), len(sentences)
    bounds, labels = batch.sentence_bounds, np.full(count, label)
    spans = Spans(bounds[:-1], bounds[1:], labels, np.arange(count, dtype=np.float32))
    result = (constraints or SpanConstraints()).apply(batch, spans)
    assert result.scores.tolist() == batch.sentence_ids[result.starts].tolist()
    return [document.make_entity(*pair, "").text for pair in zip(*result[:2], strict=True)]


@pytest.mark.parametrize(
    ("entity", "expected"),
    [
        ("Orrin ( Port ) Trust", ["Orrin ( Port ) Trust"]),
        ("Kestrel.com / AT&T", ["Kestrel.com / AT&T"]),
        ("Orrin )", ["Orrin"]),
        ("Orrin Harbour Trust ( OHT", ["Orrin Harbour Trust", "OHT"]),
        ("Orrin ( 1990", ["Orrin"]),
        ("Orrin ) , Tessel", ["Orrin", "Tessel"]),
        ("青 隼 （ 盐", ["青 隼", "盐"]),
        ("Kestrel Inc < KSW >", ["Kestrel Inc"]),
        ("< Kestrel Inc >", ["Kestrel Inc"]),
        ("Peter Varnok < / b", ["Peter Varnok"]),
        ("<b> Peter Varnok </b> said", ["Peter Varnok"]),
        ("Maria Tolvey , maria@example.org", ["Maria Tolvey"]),
        ("Maria ( WWW.EXAMPLE.ORG )", ["Maria"]),
        ("https://example.org/Maria", []),
    ],
)
def test_apply_splits_entity_at_offending_tokens(entity, expected):
    actual = constrain_entities([["Ilse"], entity.split(), ["Bram", "]"]])
    assert actual == ["Ilse", *expected, "Bram"]


def test_apply_removes_every_part_of_an_oversized_url():
    text = "Maria https://example.org/" + "Tolvey" * 80
    assert constrain_entities(Document(text, segmentation=tokenize(text)).sentences) == ["Maria"]


@given(st.lists(st.lists(st.sampled_from([*"A()[]<,b", "a@b.org"]), min_size=1), min_size=1))
def test_remaining_entities_are_balanced(sentences):
    for entity in constrain_entities(sentences):
        remainder = re.sub(r"[Ab, ]", "", entity)
        while re.search(r"\(\)|\[\]", remainder):
            remainder = re.sub(r"\(\)|\[\]", "", remainder)
        assert remainder == ""


def build_documents(person_count, address_count, address_label):
    person = Document.from_tokens([["Ask", "Ilse", "now"]], [(1, 2, "PER")])
    address = Document.from_tokens([["Mail", "ilse@example.org", "now"]], [(1, 2, address_label)])
    return [person] * person_count + [address] * address_count


@pytest.mark.parametrize(
    ("person_count", "address_count", "is_exempt"), [(10, 1, True), (500, 1, False), (500, 5, True)]
)
def test_fit_ignores_stray_annotations(person_count, address_count, is_exempt):
    corpus = Corpus.from_documents(build_documents(person_count, address_count, "PER"))
    actual = constrain_entities([["a@b.org"], ["Ilse", ")"]], SpanConstraints.fit(corpus))
    assert actual == ["a@b.org"] * is_exempt + ["Ilse"]


def test_fit_exempts_only_the_label_that_has_such_entities():
    corpus = Corpus.from_documents(build_documents(500, 1, "EMAIL"))
    assert SpanConstraints.fit(corpus, ["LOC", "EMAIL"]).exemptions == {("address", 1)}
    constraints = SpanConstraints.fit(corpus)
    assert constrain_entities([["a@b.org"]], constraints, label=0) == ["a@b.org"]
    assert constrain_entities([["a@b.org"]], constraints, label=1) == []


def test_saved_model_keeps_its_exemptions(tmp_path):
    (tmp_path / "EMAIL.txt").write_text("ilse@example.org")
    Tagger.train(build_documents(5, 5, "EMAIL"), "lookup", gazetteers=tmp_path).save(tmp_path / "m")
    entities = Tagger.load(tmp_path / "m").tag("Mail ilse@example.org now").entities
    assert [(entity.text, entity.label) for entity in entities] == [("ilse@example.org", "EMAIL")]


def test_from_state_rejects_negative_label_id():
    with pytest.raises(ModelError, match="address"):
        SpanConstraints.from_state(
            StateReader(SpanConstraints().to_state() | {"address": np.array([-1])})
        )
