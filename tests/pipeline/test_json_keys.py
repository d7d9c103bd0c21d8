"""The keys of JSON output and of stored settings are public: a rename must not change them."""

import pytest

from mbner import Document, Tagger, evaluate


@pytest.fixture(scope="module")
def tagger(cases):
    return Tagger.train(cases / "train-small.conll", gazetteers="none")


def test_explanation_keys(tagger):
    explanation = tagger.explain("Ilse Varnok left.")[0].to_dict()
    vote = explanation["tokens"][0]
    assert {*explanation} >= {"start", "end", "text", "label", "score", "reason", "correction"}
    assert {*vote} >= {"text", "start", "end", "votes", "voters", "examples", "features"}
    expected_keys = {"file", "line", "sentence", "start", "end", "tag", "distance", "weight"}
    assert {*vote["examples"][0]} >= expected_keys


def test_evaluation_keys():
    tokens = [["Bram", "left"]]
    gold, predicted = (Document.from_tokens(tokens, [(0, 1, label)]) for label in ("PER", "LOC"))
    report = evaluate([gold], predicted=[predicted]).to_dict(errors=True)
    score_keys = {"precision", "recall", "f1", "gold", "predicted", "correct"}
    assert {*report} >= score_keys | {"interval", "rule", "labels", "errors"}
    assert {*report["labels"]["PER"]} == score_keys
    (error,) = report["errors"]
    assert {*error} >= {"kind", "source", "line", "id", "predicted", "before", "text", "after"}
    assert error["gold"] == [{"start": 0, "end": 4, "text": "Bram", "label": "PER"}]


def test_info_keys(tagger):
    info = tagger.info()
    assert {*info} >= {
        *("system", "labels", "documents", "sentences", "tokens", "sources", "corrections"),
        *("columns", "gazetteers", "mined", "mined_names", "vectors", "settings", "licences"),
    }
    assert {*info["settings"]} >= {
        *("system", "metric", "k", "weighting", "votes", "decay", "mvdm_threshold", "pos"),
        *("feature_metrics", "feature_weights", "generalise", "normalise_case", "restore_case"),
        *("members", "subspace", "sample", "combine", "language", "seed"),
    }
