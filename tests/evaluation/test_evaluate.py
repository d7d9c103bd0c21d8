"""Scoring, alignment, bootstrap intervals and cross-validation."""

import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner import Document, InputError, Tagger, UsageError, evaluate, read
from mbner.data.batch import Batch
from mbner.data.corpus import compute_fingerprints
from mbner.evaluation.folds import split_folds
from mbner.resources.collection import Resources
from mbner.schemes import to_spans

pytestmark = pytest.mark.filterwarnings("ignore::mbner.InputWarning")


def build_sentence_strategy(prefixes):
    """Return a strategy for lists of sentences, each a list of (gold, predicted) tags."""
    entity_tags = [f"{prefix}-{label}" for prefix in prefixes for label in ("A", "B")]
    tag = st.sampled_from(["O", "O", *entity_tags])
    return st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=8), min_size=1, max_size=5)


def write_pairs(path, sentences):
    """Write `sentences` in conlleval's layout; return the gold and the predicted tags."""
    blocks = ("".join(f"w {gold} {predicted}\n" for gold, predicted in rows) for rows in sentences)
    path.write_text("\n".join(blocks))
    return [[[row[side] for row in rows] for rows in sentences] for side in (0, 1)]


@pytest.mark.parametrize(("prefixes", "strict"), [("BI", False), ("BIES", False), ("BI", True)])
@given(data=st.data())
def test_scores_match_seqeval(prefixes, strict, data, tmp_path_factory):
    metrics = pytest.importorskip("seqeval.metrics")
    from seqeval.scheme import IOB2

    # The first sentence determines the tag scheme that the reader detects.
    sentences = [[("B-A", "B-A"), ("O", "O")] * 45, *data.draw(build_sentence_strategy(prefixes))]
    path = tmp_path_factory.getbasetemp() / "pairs.conll"
    gold, predicted = write_pairs(path, sentences)
    mode = {"mode": "strict", "scheme": IOB2} if strict else {}
    report = metrics.classification_report(
        gold, predicted, output_dict=True, zero_division=0, **mode
    )
    result = evaluate(path, strict=strict)
    assert result.labels.keys() == {name for name in report if " avg" not in name}
    for name, counts in [*result.labels.items(), ("micro avg", result.overall)]:
        expected = [100 * report[name][key] for key in ("precision", "recall", "f1-score")]
        assert [counts.precision, counts.recall, counts.f1] == pytest.approx(expected)
        assert counts.gold == report[name]["support"]
    assert result.accuracy == pytest.approx(100 * metrics.accuracy_score(gold, predicted))


@pytest.mark.parametrize(
    ("strict", "rule", "expected"),
    [
        (False, "conlleval", [3, 3, 2, 66.67, 66.67, 66.67, 75]),
        (True, "strict", [3, 2, 1, 50, 33.33, 40, 75]),
    ],
)
def test_rule_determines_score_of_stray_inside_tag(cases, strict, rule, expected):
    report = evaluate(cases / "score-illegal-i.conll", strict=strict).to_dict()
    keys = ["gold", "predicted", "correct", "precision", "recall", "f1", "accuracy"]
    assert [round(report[key], 2) for key in keys] == expected
    assert report["rule"] == rule


@pytest.mark.parametrize("gold_scheme", ["iob1", "iob2", "bioes", "bilou"])
@pytest.mark.parametrize("predicted_scheme", ["iob1", "iob2", "bioes", "bilou"])
@pytest.mark.parametrize("strict", [False, True])
def test_score_is_independent_of_tag_scheme(cases, gold_scheme, predicted_scheme, strict):
    paths = [cases / f"scheme-{scheme}.conll" for scheme in (gold_scheme, predicted_scheme)]
    assert evaluate(paths[0], predicted=paths[1], strict=strict).overall == (4, 4, 4)


@pytest.mark.parametrize(
    ("template", "other"),
    [("{n} w {other} {gold} {tag}", "B-EVENT"), ("{n}\tw\t{gold}\t{other}\t{tag}", "-")],
)
def test_last_two_tag_columns_are_scored_in_numbered_rows(tmp_path, template, other):
    pairs = [("B-A", "B-A"), ("O", "O"), ("B-B", "O"), ("O", "O")]
    rows = (template.format(n=n, other=other, gold=g, tag=t) for n, (g, t) in enumerate(pairs, 1))
    (tmp_path / "a").write_text("\n".join(rows))
    result = evaluate(tmp_path / "a")
    assert (result.overall, result.accuracy) == ((2, 1, 1), 75)


def test_docstart_rows_are_tokens_and_boundary_rows_are_not(tmp_path):
    rows = ["-DOCSTART- O O", "", "a B-A B-A", "-X- O B-A", "b I-A I-A", "", "-DOCSTART- O B-A"]
    (tmp_path / "a").write_text("\n".join(rows))
    result = evaluate(tmp_path / "a")
    assert (result.overall, result.accuracy) == ((2, 3, 2), 75)


def test_chunk_tags_are_scored_only_against_chunk_tags(tmp_path):
    (tmp_path / "a").write_text("a DT B-NP B-NP\nb NN I-NP B-NP\nc VBD B-VP B-VP\n")
    assert evaluate(tmp_path / "a").overall == (2, 3, 1)
    (tmp_path / "a").write_text("a DT B-NP B-PER\nc VBD B-VP O\n")
    with pytest.raises(InputError, match="does not have two columns of tags"):
        evaluate(tmp_path / "a")


def make_document(text, tags):
    return Document.from_tokens([text.split()], to_spans(tags.split()))


def test_alignment_accepts_different_segmentation():
    gold = [
        make_document("Ilse Varnok's ship", "B-PER I-PER O"),
        make_document("to Orrin .", "O B-LOC O"),
    ]
    predicted = make_document("Ilse Varnok 's ship to Orrin .", "B-PER I-PER I-PER O O B-LOC O")
    assert evaluate(gold, predicted=[predicted]).overall == (2, 2, 2)


def test_entity_crossing_document_boundary_is_incorrect():
    gold = [make_document("to Orrin", "O B-LOC"), make_document("Bram left", "B-PER O")]
    predicted = make_document("to Orrin Bram left", "O B-LOC I-LOC O")
    assert evaluate(gold, predicted=[predicted]).overall == (2, 1, 0)


def test_alignment_accepts_reordered_and_extra_documents():
    gold = [make_document("to Orrin", "O B-LOC"), make_document("Bram left", "B-PER O")]
    assert evaluate(gold, predicted=[make_document("Zed", "B-PER"), *gold[::-1]]).overall == (
        2,
        2,
        2,
    )


def test_alignment_error_locates_first_text_difference(tmp_path):
    (tmp_path / "gold.conll").write_text("Bram B-PER\nleft O\nOrrin B-LOC\n")
    (tmp_path / "other.conll").write_text("\nBram B-PER\nlost O\nOrrin B-LOC\n")
    (tmp_path / "short.conll").write_text("Bram B-PER\nleft O\n")
    with pytest.raises(InputError, match=r"gold.conll:2 has 'left.*other.conll:3 has 'lost"):
        evaluate(tmp_path / "gold.conll", predicted=tmp_path / "other.conll")
    with pytest.raises(InputError, match=r"gold.conll:3 has 'Orrin' where .*short.conll has ended"):
        evaluate(tmp_path / "gold.conll", predicted=tmp_path / "short.conll")


def test_errors_have_kind_line_and_context(tmp_path):
    rows = ["a B-X O", "b O B-X", "c B-X B-X", "d B-X B-Y", "e B-X B-X", "f I-X B-X", "g O O"]
    (tmp_path / "pairs.conll").write_text("\n".join(rows))
    errors = evaluate(tmp_path / "pairs.conll").errors
    assert [(e.kind, e.line, e.text, len(e.gold), len(e.predicted)) for e in errors] == [
        ("missed", 1, "a", 1, 0),
        ("spurious", 2, "b", 0, 1),
        ("label", 4, "d", 1, 1),
        ("bounds", 5, "e f", 1, 2),
    ]
    assert (errors[-1].before, errors[-1].after) == ("a b c d ", " g")


@pytest.mark.parametrize("single_document", [False, True])
def test_interval_matches_reference_bootstrap(single_document):
    rng = np.random.default_rng(0)
    gold, predicted = rng.random((2, 150, 6)) < [[[0.4]], [[0.15]]]
    predicted ^= gold

    def make_documents(entity_mask):
        documents = []
        for mask in [entity_mask] if single_document else entity_mask[:, None]:
            spans = [(i, i + 1, "X") for i in np.flatnonzero(mask).tolist()]
            documents.append(Document.from_tokens([["w"] * 6] * len(mask), spans))
        return documents

    result = evaluate(make_documents(gold), predicted=make_documents(predicted))
    resamples = rng.integers(150, size=(4000, 150))
    correct_counts, total_counts = (gold & predicted).sum(1), gold.sum(1) + predicted.sum(1)
    scores = 200 * correct_counts[resamples].sum(1) / total_counts[resamples].sum(1)
    assert result.resampling_unit == ("sentence" if single_document else "document")
    assert result.interval() == pytest.approx(np.percentile(scores, [2.5, 97.5]), abs=0.35)


def test_gold_spans_do_not_leak_into_tokenization(cases, tmp_path):
    record = {"text": "They met in Orrin-Dunmarrow.", "label": [[12, 17, "LOC"], [18, 27, "LOC"]]}
    (tmp_path / "gold.jsonl").write_text(json.dumps(record))
    tagger = Tagger.train(cases / "train-small.conll", "classic", gazetteers="none")
    (gold,) = read(tmp_path / "gold.jsonl")
    assert tagger.tag(gold).entities != tagger.tag(record["text"]).entities
    assert evaluate([gold], tagger).predictions == [tagger.tag(record["text"]).entities]


class MinedDataStub:
    """A stub of mined data that records the fingerprints passed to `without_documents`."""

    def __init__(self, excluded=()):
        self.excluded = set(excluded)

    def without_documents(self, fingerprints):
        return MinedDataStub(fingerprints.tolist())


def make_corpus(document_count, sentence_count):
    return [
        Document.from_tokens(
            [[f"N{document_index}x{i}", "left"] for i in range(sentence_count)],
            [(2 * i, 2 * i + 1, "PER") for i in range(sentence_count)],
        )
        for document_index in range(document_count)
    ]


@pytest.mark.parametrize(("document_count", "sentence_count"), [(11, 2), (2, 9), (1, 4)])
def test_folds_partition_sentences_and_exclude_test_seeds(document_count, sentence_count):
    documents = make_corpus(document_count, sentence_count)
    fingerprints = compute_fingerprints(Batch.from_documents(documents)).tolist()
    fingerprint_by_name = {
        entity.text: fingerprint
        for fingerprint, document in zip(fingerprints, documents, strict=True)
        for entity in document.entities
    }
    all_test_names = []
    for train, test, resources in split_folds(documents, 4, Resources(None, MinedDataStub())):
        test_names = [entity.text for document in test for entity in document.entities]
        train_names = [entity.text for document in train for entity in document.entities]
        assert test_names
        assert sorted(test_names + train_names) == sorted(fingerprint_by_name)
        assert {fingerprint_by_name[name] for name in test_names} <= resources.mined.excluded
        if document_count >= 4:
            assert (
                not {fingerprint_by_name[name] for name in train_names} & resources.mined.excluded
            )
        all_test_names += test_names
    assert sorted(all_test_names) == sorted(fingerprint_by_name)


def test_cross_validation_does_not_leak_labels_through_duplicates():
    rng = random.Random(0)
    documents = [
        make_document(f"w{rng.random()} .", f"B-{rng.choice('ABCD')} O") for _ in range(60)
    ] * 2
    settings = {"system": "classic", "gazetteers": "none", "metric": "overlap"}
    assert evaluate(documents, Tagger.train(documents, **settings)).f1 == 100
    result = evaluate(documents, folds=3, **settings)
    assert result.overall.gold == 120
    assert 0 < result.f1 < 50


def test_concurrent_folds_match_sequential_folds():
    rng = random.Random(0)
    documents = [
        make_document(f"w{rng.random()} .", f"B-{rng.choice('ABCD')} O") for _ in range(60)
    ]
    sequential, concurrent = (
        evaluate(documents, folds=3, gazetteers="none", jobs=jobs) for jobs in (1, 3)
    )
    assert 0 < sequential.f1 < 100
    assert sequential.overall == concurrent.overall


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"folds": 1}, UsageError, "`folds` must be at least 2, got 1"),
        ({"folds": 60}, InputError, "too few distinct sentences"),
        ({"folds": 2, "predicted": "x"}, UsageError, "only one of"),
        (
            {"predicted": "x", "k": 3},
            UsageError,
            "`k` is a training option, so it requires `folds`",
        ),
        ({}, InputError, "specify `model`, `predicted` or `folds`"),
        ({"min_score": 2.5}, UsageError, "`min_score` must be between 0 and 1, got 2.5"),
    ],
)
def test_evaluate_rejects_invalid_arguments(cases, options, error, message):
    with pytest.raises(error, match=message):
        evaluate(cases / "train-small.conll", **options)
