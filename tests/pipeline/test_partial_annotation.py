import random
import warnings
from dataclasses import replace

import pytest

from mbner import Document, InputWarning, Tagger, check, evaluate, read, sweep
from mbner.evaluation.folds import slice_sentences
from mbner.text.document import RejectedSpan
from support import STARTER


@pytest.fixture(scope="module")
def documents():
    return [replace(d, source="export.jsonl") for d in read(sorted(STARTER.glob("encyclopaedia*")))]


def train_tagger(documents, **settings):
    return Tagger.train(documents, gazetteers="none", **settings)


def parse_document(text, **fields):
    """Return a sentence in which a token such as "Orrin/LOC" is an entity."""
    tokens = [token.partition("/") for token in text.split()]
    spans = [(index, index + 1, label) for index, (_, _, label) in enumerate(tokens) if label]
    return replace(Document.from_tokens([[word for word, _, _ in tokens]], spans), **fields)


def get_entities(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.tag(text).entities]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_unfinished_export_scores_like_its_finished_part(documents, is_shuffled):
    finished, unfinished, test = documents[:20], documents[20:-20], documents[-20:]
    export = finished + [replace(document, entities=[]) for document in unfinished]
    if is_shuffled:
        random.Random(0).shuffle(export)
    with pytest.warns(InputWarning, match=r"Left out \d+ documents .* not annotated yet"):
        tagger = train_tagger(export)
    assert evaluate(test, tagger).f1 > evaluate(test, train_tagger(finished)).f1 - 2


def test_empty_documents_setting_overrules_the_detection(documents):
    export = documents[:10] + [replace(document, entities=[]) for document in documents[10:20]]
    assert len(train_tagger(export, empty_documents="negative").training) == 20
    assert len(train_tagger(export, empty_documents="skip").training) == 10


def test_sentences_without_names_stay_negative_examples(documents):
    sentences = [
        slice_sentences(document, index, index + 1)
        for document in documents[:40]
        for index in range(len(document.sentences))
    ]
    assert sum(not sentence.entities for sentence in sentences) > 10
    with warnings.catch_warnings(action="error", category=InputWarning):
        assert len(train_tagger(sentences).training) == len(sentences)


def test_few_negatives_that_resemble_names_are_kept(documents):
    text = "The Annual Report said that the new rules were in force for a year"
    negatives = [parse_document(f"{text} {year} .", source="export.jsonl") for year in range(12)]
    corpus = documents[:10] + negatives + documents[10:40]
    assert len(train_tagger(corpus).training) == len(corpus)


def test_source_without_a_label_gives_no_evidence_against_it(documents):
    goods = ["sugar", "wheat", "copper"]
    general = [
        parse_document(f"Prices of {good} rose in Orrin/LOC in {year} .", source="general.ner")
        for good in goods
        for year in range(1990, 2000)
    ]
    specific = [
        parse_document(f"{start} {good}/COMMODITY rose sharply .", source="commodities.ner")
        for good in goods
        for start in ("Prices of", "Exports of", "Demand for")
    ]
    text = "Prices of sugar rose in Orrin in 2001."
    with pytest.warns(InputWarning, match="general.ner: COMMODITY"):
        tagger = train_tagger(general + specific)
    assert get_entities(tagger, text) == [("sugar", "COMMODITY"), ("Orrin", "LOC")]
    tagger = train_tagger(general + specific, missing_labels="negative")
    assert get_entities(tagger, text) == [("Orrin", "LOC")]


def test_few_examples_of_a_new_label_are_not_outvoted(documents, tmp_path):
    example = parse_document("Asarco cut its copper/COMMODITY price .", source="metals.ner")
    with pytest.warns(InputWarning, match="export.jsonl: COMMODITY"):
        tagger = train_tagger([*documents[:20], example])
    tagger.save(tmp_path / "model")
    for model in (tagger, Tagger.load(tmp_path / "model")):
        assert ("copper", "COMMODITY") in get_entities(model, "The copper price fell.")
        assert not model.info()["corrections"]
    assert "COMMODITY" not in tagger.forget("metals.ner").labels


def test_missing_label_in_three_quarters_of_english_costs_little(data_dir):
    corpus = list(read(data_dir / "conll2003-en" / "eng.train"))[::10]
    test = list(read(data_dir / "conll2003-en" / "eng.testa"))
    incomplete = [
        replace(d, entities=[e for e in d.entities if e.label != "MISC"], source="b")
        if i % 4
        else d
        for i, d in enumerate(corpus)
    ]
    with pytest.warns(InputWarning, match="b: MISC"):
        tagger = Tagger.train(incomplete)
    assert evaluate(test, tagger).f1 > evaluate(test, Tagger.train(corpus)).f1 - 1.5
    examples = [e for d in test[:20] for item in tagger.explain(d) for e in item.examples]
    imputed = {e.provenance for e in examples if e.file == "b" and e.tag.endswith("MISC")}
    assert imputed == {"silver"}
    assert {e.provenance for e in examples if not e.tag.endswith("MISC")} == {"gold"}


def test_gold_label_outweighs_silver_labels_and_forget_removes_silver():
    gold = [parse_document(f"We saw Orrin/SHIP at {hour} .", source="gold") for hour in range(3)]
    texts = [f"We saw {name}/LOC at {hour} ." for name in ("Orrin", "Lund") for hour in range(9)]
    silver = [parse_document(text, source="silver") for text in texts]
    tagger = train_tagger(gold, silver=silver)
    assert get_entities(tagger, "We saw Orrin at 9.") == [("Orrin", "SHIP")]
    assert get_entities(tagger, "We saw Lund at 9.") == [("Lund", "LOC")]
    assert [document.provenance for document in tagger.forget("silver").training] == ["gold"] * 3


@pytest.mark.parametrize(
    ("fields", "expected_count"),
    [
        ({}, 3),
        ({"partial": True}, 1),
        ({"partial": True, "rejected": [RejectedSpan(9, 13)]}, 2),
        ({"partial": True, "rejected": [RejectedSpan(9, 13, "PER")]}, 2),
        ({"partial": True, "rejected": [RejectedSpan(9, 13, "ORG")]}, 1),
        ({"annotated_labels": ["PER"]}, 2),
    ],
)
def test_only_predictions_that_the_annotation_decides_are_scored(fields, expected_count):
    gold = parse_document("Ilse/PER met Bram in Orrin", **fields)
    predicted = parse_document("Ilse/ORG met Bram/PER in Orrin/LOC")
    assert evaluate([gold], predicted=[predicted]).overall == (1, expected_count, 0)


def test_sliced_sentences_keep_their_rejected_spans():
    document = Document.from_tokens([["Shr", "rose"], ["Net", "fell"]], [])
    document.rejected = [RejectedSpan(0, 3), RejectedSpan(9, 12, "ORG")]
    assert slice_sentences(document, 1, 2).rejected == [RejectedSpan(0, 3, "ORG")]


def test_cross_validation_neither_scores_nor_trains_on_silver(documents):
    gold, options = documents[:6], {"folds": 2, "system": "classic", "gazetteers": "none"}
    silver = [replace(d, provenance="silver", text=d.text + " ") for d in gold]
    with pytest.warns(InputWarning, match="leaves out 6 silver documents"):
        assert evaluate(gold + silver, **options).overall == evaluate(gold, **options).overall


def test_sweep_counts_partial_documents_as_evaluate_does(documents):
    partial = [replace(d, entities=d.entities[:1], partial=True) for d in documents[4:8]]
    options = {"k": 1, "metric": "overlap", "weighting": "gain_ratio", "votes": "majority"}
    options |= {"folds": 2, "system": "classic", "gazetteers": "none"}
    corpus = documents[:4] + partial
    assert sweep(corpus, **options)[2] == evaluate(corpus, **options).overall


@pytest.mark.parametrize(("is_partial", "expected_count"), [(False, 1), (True, 0)])
def test_check_reports_unmarked_names_only_in_complete_documents(is_partial, expected_count):
    corpus = [parse_document(f"Ilse/PER sailed to Orrin/LOC on day {day}") for day in range(20)]
    corpus.append(parse_document("Ilse/PER sailed to Orrin on day 99", partial=is_partial))
    findings = check(corpus, gazetteers="none")
    assert sum(finding.kind == "unlabelled" for finding in findings) == expected_count
