"""The classic and lookup systems, their features and instance files."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mbner
from mbner import Document, Tagger, UsageError, cli
from mbner.data import iob_decoder as iob
from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.pos.annotator import PosAnnotator
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import Gazetteers
from mbner.schemes import to_spans, to_tags
from mbner.storage.state import StateReader
from mbner.systems.instances import build_instances, encode_field
from mbner.systems.registry import resolve_settings

EMPTY_RESOURCES = Resources(Gazetteers({}))


def parse_document(*sentences):
    """Make a document from sentences such as "Bram/NNP/I-PER left/VBD/O"."""
    rows = [[token.split("/") for token in sentence.split()] for sentence in sentences]
    words, spans, pos = [[row[0] for row in sentence] for sentence in rows], [], []
    for sentence in rows:
        tags = [row[-1] for row in sentence]
        spans += [(a + len(pos), b + len(pos), label) for a, b, label in to_spans(tags)]
        pos += [row[1] for row in sentence]
    return Document.from_tokens(words, spans, columns={"pos": pos} if len(rows[0][0]) == 3 else {})


def build_feature_rows(documents, resources=EMPTY_RESOURCES, **options):
    names, lines = build_instances(
        documents, resolve_settings(system="classic", **options), resources
    )
    return [dict(zip([*names, "class"], line.split(" "), strict=True)) for line in lines]


def tag_entities(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.tag(text).entities]


@pytest.fixture(scope="module")
def small_corpus(cases):
    return list(mbner.read(cases / "train-small.conll"))


def test_instance_has_expected_feature_values():
    document = parse_document("Go/VB/O", "To/TO/O New/NNP/I-LOC York/NNP/I-LOC we/PRP/O")
    resources = Resources(Gazetteers({"LOC": ["New York"], "PER": ["York Smith"]}))
    rows = build_feature_rows([document], resources)
    assert " ".join(rows[3].values()) == (
        "_ to new york we _ _ _ TO NNP NNP PRP _ _ _ 1 1 1 0 _ _ Y o r o r k 1 0 I-LOC"
    )
    assert [rows[4][name] for name in ("first3", "last3", "last2", "word-1", "pos-3")] == [
        *("_", "_", "w", "york", "TO")
    ]


def test_feature_counts_match_paper(tmp_path):
    document = parse_document("Häuser/NN/O in/APPR/O Orrin/NE/I-LOC")
    raw_path = tmp_path / "raw.txt"
    raw_path.write_text("They flew to London and Orrin. We saw London and Orrin in May.\n\n" * 3)
    mbner.mine(raw_path, tmp_path / "mined")
    bundled, mined = Resources.read(), Resources.read(mined=tmp_path / "mined")
    assert len(build_feature_rows([document], bundled)[0]) == 37 + 1
    assert len(build_feature_rows([document], bundled, pos=False)[0]) == 30 + 1
    assert len(build_feature_rows([parse_document("Orrin/I-LOC")], bundled)[0]) == 30 + 1
    stems = build_feature_rows([document], bundled, stemmer="German")
    assert (len(stems[0]), stems[1]["stem-1"]) == (44 + 1, "haus")
    rows = build_feature_rows([document], mined)
    assert len(rows[0]) == 42 + 1
    assert [(row["mined.LOC"], row["mined_cap"]) for row in rows[1:]] == [("0", "0"), ("1", "1")]


@given(st.text(), st.text())
def test_encode_field_is_injective_and_has_no_whitespace(first, second):
    assert (encode_field(first) == encode_field(second)) == (first == second)
    assert len(encode_field(first).split()) == 1


@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=6), min_size=1, max_size=4))
def test_iob1_decoder_matches_tag_scheme_conversion(sentences):
    batch = Batch.from_documents([Document.from_tokens([["w"] * len(s) for s in sentences])])
    names = iob.get_class_names(["0", "1"])
    expected = [
        (start + first_token, end + first_token, label)
        for sentence, first_token in zip(sentences, batch.sentence_bounds, strict=False)
        for start, end, label in to_spans([names[c] for c in sentence])
    ]
    spans = iob.decode_spans(batch, np.concatenate(sentences), np.ones(len(batch)))
    assert list(zip(spans.starts, spans.ends, map(str, spans.labels), strict=True)) == expected
    assert [names[c] for c in iob.encode_spans(batch, spans)] == [
        tag
        for sentence in sentences
        for tag in to_tags(to_spans([names[c] for c in sentence]), len(sentence), "IOB1")
    ]


def test_generalise_labels_is_limited_to_document_and_capitalised_form():
    texts = [[["Ash", "Ash", ".", "Ash", "ash"], ["Ash", "ASH", "Ash"]], [["Ash"]]]
    batch = Batch.from_documents([Document.from_tokens(text) for text in texts])
    starts = np.array([0, 1, 3])
    input_spans = Spans(
        starts, starts + 1, np.array([0, 1, 1]), np.array([1, 0.5, 0.7], np.float32)
    )
    spans = iob.generalise_labels(batch, input_spans)
    assert (spans.starts.tolist(), spans.labels.tolist()) == ([0, 1, 3, 5, 7], [0, 1, 1, 1, 1])
    assert_allclose(spans.scores, [1, 0.5, 0.7, 0.6, 0.6])
    assert (
        iob.generalise_labels(batch, Spans(*(field[:0] for field in input_spans))).starts.size == 0
    )


def test_settings_select_features_and_set_their_metrics_and_weights(small_corpus):
    tagger = Tagger.train(
        small_corpus,
        "classic",
        gazetteers="none",
        features=["word*", "cap"],
        feature_metrics={"word?3": "ignore", "first1": "overlap"},
        feature_weights={"word*": 0.25, "word": 2},
    )
    weights = dict(
        zip(tagger.model.system.features.names, tagger.model.system.memory.weights, strict=True)
    )
    assert list(weights.values())[:7] == [0, 0.25, 0.25, 2, 0.25, 0.25, 0]
    assert 0.25 < weights["cap"] < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["wrod"]}, "Did you mean 'word'"),
        ({"feature_metrics": {"cap": "numeric"}}, "cap is symbolic"),
        ({"features": []}, "No feature is selected"),
        ({"stemmer": "klingon"}, "Choose from: .*german"),
        ({"system": "lookup"}, "needs a list of whole names"),
    ],
)
def test_invalid_settings_raise_actionable_errors(small_corpus, options, message):
    with pytest.raises(UsageError, match=message):
        Tagger.train(small_corpus, **{"system": "classic", "gazetteers": "none", **options})


@pytest.mark.parametrize("system", ["classic", "standard"])
@pytest.mark.parametrize("metric", ["overlap", "mvdm"])
def test_saved_model_recalls_training_corpus(small_corpus, tmp_path, system, metric):
    tagger = Tagger.train(
        small_corpus, system, metric=metric, k=1, gazetteers="none", restore_case=False
    )
    tagger.save(tmp_path / "model")
    assert mbner.evaluate(small_corpus, tmp_path / "model").f1 == 100


@pytest.mark.parametrize(("k", "votes"), [(1, "majority"), (2, "majority"), (4, "inverse_linear")])
def test_explanation_weights_reproduce_prediction(small_corpus, k, votes):
    train, test = small_corpus[0].sentences[::2], small_corpus[0].sentences[1::2]
    tagger = Tagger.train(small_corpus, "classic", k=k, votes=votes, gazetteers="none")
    batch = tagger.model.prepare_batch(
        [Document.from_tokens([*train[:3], *(s[::-1] for s in test[:5])])]
    )
    names = iob.get_class_names(tagger.labels)
    corpus = Corpus.from_documents(small_corpus)
    classes = iob.encode_spans(corpus.batch, corpus.spans)
    leading_classes = []
    for evidence in tagger.model.system.explain_tokens(batch, np.arange(len(batch))):
        assert list(evidence.tags) == [names[c] for c in classes[evidence.examples]]
        for tag, share in evidence.votes.items():
            assert evidence.weights[np.array(evidence.tags) == tag].sum() == pytest.approx(share)
        leading_classes.append(names.index(max(evidence.votes, key=evidence.votes.get)))
    spans = iob.decode_spans(batch, np.array(leading_classes), np.ones(len(batch)))
    assert np.array_equal(spans[:3], tagger.model.system.predict(batch)[:3])


POS_TAGGED_SENTENCES = [
    "We/PRP/O can/MD/O fish/VB/O",
    "They/PRP/O can/MD/O swim/VB/O",
    "The/DT/O can/NN/O rusted/VBD/O",
    "A/DT/O can/NN/O tumbled/VBD/O",
    "Bram/NNP/I-PER jumped/VBD/O",
    "Ilse/NNP/I-PER waved/VBD/O",
]


def test_missing_columns_are_predicted_and_given_ones_kept():
    document = parse_document(*POS_TAGGED_SENTENCES)
    chunks = ["VP" if tag[0] in "VM" else "NP" for tag in document.columns["pos"]]
    document = replace(document, columns={**document.columns, "chunk": chunks})
    trained = PosAnnotator.train(
        Batch.from_documents([document], ["pos", "chunk"]), ["pos", "chunk"]
    )
    annotator = PosAnnotator.from_state(StateReader(trained.to_state()))
    plain = Document.from_tokens([["The", "can", "dented"], ["They", "can", "fish"]])
    columns = annotator.add_missing_columns(Batch.from_documents([plain])).columns
    assert [" ".join(np.array(words.strings)[ids]) for ids, words in columns.values()] == [
        "DT NN VBD PRP MD VB",
        "NP NP VP NP VP VP",
    ]
    batch_with_pos = Batch.from_documents([replace(plain, columns={"pos": ["X"] * 6})], ["pos"])
    assert (
        annotator.add_missing_columns(batch_with_pos).columns["pos"]
        is batch_with_pos.columns["pos"]
    )


def test_model_with_pos_features_tags_plain_text(tmp_path):
    Tagger.train([parse_document(*POS_TAGGED_SENTENCES)], "classic", features=["pos"], k=1).save(
        tmp_path / "model"
    )
    assert tag_entities(Tagger.load(tmp_path / "model"), "Bram can swim") == [("Bram", "PER")]


def test_lookup_selects_longest_match(small_corpus, tmp_path):
    lists = {
        "LOC": "York\nNew York\nOrrin\nWells",
        "ORG": "New York Times",
        "ORG.parts": "Inc\nThe New",
        "PER.given": "Ilse",
        "PER.family": "Wells\nVarnok",
    }
    for name, lines in lists.items():
        (tmp_path / f"{name}.txt").write_text(lines)
    Tagger.train(small_corpus, "lookup", gazetteers=["none", tmp_path]).save(tmp_path / "model")
    tagger = Tagger.load(tmp_path / "model")
    assert tag_entities(
        tagger, "The New York Times Inc sent Ilse Wells the New York Orrin route."
    ) == [
        *(("New York Times", "ORG"), ("Ilse Wells", "PER"), ("New York", "LOC"), ("Orrin", "LOC"))
    ]
    assert tag_entities(tagger, "Ilse left.") == [("Ilse", "PER")]
    assert tag_entities(tagger, "Nobody left.") == []


@pytest.mark.parametrize("system", ["classic", "standard"])
def test_timbl_predictions_match_on_instance_file(timbl, cases, tmp_path, system):
    sentences = (cases / "train-small.conll").read_text().strip().split("\n\n")
    edge_case_rows = ", O\n,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,, O\n_ O\n\\ O\n\n"
    (tmp_path / "train.conll").write_text(edge_case_rows + "\n\n".join(sentences[::2]))
    (tmp_path / "test.conll").write_text(edge_case_rows + "\n\n".join(sentences[1::2]))
    for name in ("train", "test"):
        files = [str(tmp_path / f"{name}.conll"), "-o", str(tmp_path / name)]
        assert cli.run(["features", *files, "--system", system, "--gazetteers", "none"]) == 0
    command = [timbl, "-f", "train", "-t", "test", "-o", "out", "-mM", "-k3"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    expected = [line.split()[-1] for line in (tmp_path / "out").read_text().splitlines()]
    tagger = Tagger.train(
        tmp_path / "train.conll", system, metric="mvdm", gazetteers="none", restore_case=False
    )
    batch = tagger.model.prepare_batch(list(mbner.read(tmp_path / "test.conll")))
    evidence = tagger.model.system.explain_tokens(batch, np.arange(len(batch)))
    assert [
        max(token_evidence.votes, key=token_evidence.votes.get) for token_evidence in evidence
    ] == expected


def test_english_development_scores(data_dir):
    directory = data_dir / "conll2003-en"
    train, dev = (
        list(mbner.read(directory / "eng.train")),
        list(mbner.read(directory / "eng.testa"))[::4],
    )
    tagger = Tagger.train(train, "classic", metric="overlap", restore_case=False)
    assert mbner.evaluate(dev, tagger).f1 > 81
    assert mbner.evaluate([replace(document, columns={}) for document in dev], tagger).f1 > 80
