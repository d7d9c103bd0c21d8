import itertools
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import pandas as pd
import pytest

from mbner import Document, InputError, Tagger, UsageError, read
from mbner.pipeline.model import Model
from mbner.pos.missing_columns import fill_missing_columns
from support import CASES, ROOT

SETTINGS = {
    "standard": {},
    "classic": {"system": "classic"},
    "ensemble": {"system": "ensemble", "members": 10},
}
REQUIRES_LIGHTGBM = pytest.mark.skipif(not find_spec("lightgbm"), reason="needs the ensemble extra")
SYSTEMS = ["standard", "classic", pytest.param("ensemble", marks=REQUIRES_LIGHTGBM)]


@cache
def train_small(system):
    return Tagger.train(read(CASES / "train-small.conll"), **SETTINGS[system])


def list_entities(document):
    return [(entity.start, entity.end, entity.text, entity.label) for entity in document.entities]


def read_case(name):
    return (CASES / name).read_bytes().decode()


def make_random_text(seed, word_count):
    vocabulary = [t for document in read(CASES / "train-small.conll") for t in document.tokens]
    vocabulary += ["Tessel", "NORTH", "quay", "1887", ".", "."]
    return " ".join(random.Random(seed).choices(vocabulary, k=word_count))


@pytest.mark.parametrize("system", SYSTEMS)
class TestInputCases:
    def test_training_entities_are_recalled(self, system):
        documents = list(read(CASES / "train-small.conll"))
        assert sum(len(document.entities) for document in documents) == 10
        assert list(map(list_entities, train_small(system).pipe(documents))) == list(
            map(list_entities, documents)
        )

    def test_entity_spans_line_break(self, system):
        assert list_entities(train_small(system).tag(read_case("hard-wrapped.txt"))) == [
            (0, 12, "Ilse\r\nVarnok", "PER"),
            (20, 34, "Kestrel\r\nWorks", "ORG"),
            (38, 43, "Orrin", "LOC"),
        ]

    def test_long_sentence_is_not_truncated(self, system):
        copy_count = 2 if system == "ensemble" else 400
        actual = list_entities(train_small(system).tag(read_case("long-sentence.txt") * copy_count))
        assert actual == [
            (start + 2693 * copy_index, start + 2693 * copy_index + len(text), text, label)
            for copy_index in range(copy_count)
            for start, text, label in ((2660, "Bram Tolvey", "PER"), (2682, "Dunmarrow", "LOC"))
        ]

    def test_non_latin_scripts_keep_offsets(self, system):
        if system == "ensemble":
            pytest.skip("its attributes leave a token's own label out, and each name occurs once")
        documents = list(read(CASES / "scripts.jsonl"))
        tagger = Tagger.train(documents, gazetteers="none", **SETTINGS[system])
        tagged = tagger.pipe(document.text for document in documents)
        actual = [[(e.start, e.end, e.label) for e in document.entities] for document in tagged]
        assert actual == [[(0, 12, "PER")], [(0, 12, "PER")], [(2, 5, "PER")]]


@pytest.mark.parametrize("system", SYSTEMS)
def test_entities_do_not_depend_on_other_documents_batch_size_or_jobs(system):
    tagger = train_small(system)
    texts = [
        make_random_text(seed, word_count)
        for seed, word_count in enumerate([9, 0, 200, 1, 4000, 30, 30])
    ]
    tagged_singly = [tagger.tag(text) for text in texts]
    assert len(tagged_singly[4].entities) > 100
    for document in tagged_singly:
        rebuilt = [document.make_entity(*e[5:], e.label, e.score) for e in document.entities]
        assert document.entities == rebuilt
    for batch_size, jobs in ((1, 1), (100, 3), (10**6, 2)):
        actual = tagger.pipe(texts, batch_size=batch_size, jobs=jobs)
        assert [d.entities for d in actual] == [d.entities for d in tagged_singly]


def test_concurrent_tag_calls_match_pipe():
    texts = [make_random_text(seed, 50) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        actual = [document.entities for document in pool.map(train_small("standard").tag, texts)]
    assert actual == [document.entities for document in train_small("standard").pipe(texts)]


@pytest.fixture(scope="module")
def pos_tagger():
    """A model whose only features are POS tags."""
    documents = [
        Document.from_tokens([["a", "rose"]], [(1, 2, "PER")], columns={"pos": ["DT", "NNP"]}),
        Document.from_tokens([["a", "tree"]], [], columns={"pos": ["DT", "NN"]}),
    ]
    settings = {"features": ["pos*"], "metric": "overlap", "restore_case": False}
    return Tagger.train(documents * 3, "classic", gazetteers="none", **settings)


def test_pipe_uses_given_pos_tags_in_mixed_batch(pos_tagger):
    with_pos = Document.from_tokens([["a", "tree"]], columns={"pos": ["DT", "NNP"]})
    actual = pos_tagger.pipe(["a tree", with_pos, "a rose", with_pos])
    assert [[e.text for e in d.entities] for d in actual] == [[], ["tree"], ["rose"], ["tree"]]


@pytest.mark.parametrize("system", ["classic", pytest.param("ensemble", marks=REQUIRES_LIGHTGBM)])
def test_document_without_columns_does_not_drop_them_for_the_corpus(system):
    columns = {"pos": ["DT", "NNP"], "chunk": ["B-NP", "I-NP"], "lemma": ["a", "rose"]}
    annotated = Document.from_tokens([["a", "Rose"]], [(1, 2, "PER")], columns=columns)
    plain = Document.from_tokens([["a", "Rose"], ["Rose"]], [(1, 2, "PER")])
    empty = Document.from_tokens([], [])
    completed = fill_missing_columns([plain, annotated, empty], True)
    assert completed[0].columns["pos"] == ["DT", "NNP", "NNP"]
    assert completed[0].columns["chunk"][:2] == ["B-NP", "I-NP"]
    assert completed[1].columns == columns
    options = {"gazetteers": "none", **SETTINGS[system]}
    expected = Tagger.train([annotated] * 3, **options).info()["columns"]
    assert "pos" in expected
    assert Tagger.train([plain, *[annotated] * 3, empty], **options).info()["columns"] == expected


def test_pipe_accepts_dataframe_column():
    column = pd.DataFrame({"text": ["Orrin", "Bram"]})["text"]
    assert [document.text for document in train_small("classic").pipe(column)] == ["Orrin", "Bram"]


def test_pickled_tagger_predicts_pos(pos_tagger):
    assert list_entities(pickle.loads(pickle.dumps(pos_tagger)).tag("a rose")) == [
        (2, 6, "rose", "PER")
    ]


def test_tag_ignores_and_preserves_input_entities():
    document = Document.from_tokens([["Bram Tolvey", "left", "Orrin", "."]], [(1, 2, "X")], id=7)
    tagged = train_small("classic").tag(document)
    assert tagged.entities == train_small("classic").tag(replace(document, entities=[])).entities
    assert (tagged.id, tagged.tokens) == (7, document.tokens)
    assert list_entities(document) == [(12, 16, "left", "X")]


@pytest.mark.parametrize("text", ["", " \n", " " * 400_000])
def test_text_without_tokens_has_no_entities(text):
    tagged = train_small("classic").tag(text)
    assert (tagged.text, tagged.tokens, tagged.entities) == (text, [], [])


def test_min_score_threshold_is_inclusive():
    text = make_random_text(0, 500)
    entities = train_small("standard").tag(text).entities
    threshold = sorted(entity.score for entity in entities)[len(entities) // 2]
    kept = train_small("standard").tag(text, min_score=threshold).entities
    assert kept == [entity for entity in entities if entity.score >= threshold] != entities


def test_pipe_is_lazy():
    numbers = itertools.count()
    actual = train_small("classic").pipe((f"Orrin {n}" for n in numbers), batch_size=10, jobs=2)
    assert next(actual).text == "Orrin 0"
    assert next(numbers) < 50


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("Orrin", {}, "use tag"),
        ([["Orrin"]], {}, "from_tokens"),
        (pd.DataFrame({"text": ["Orrin"]}), {}, "got DataFrame. Pass one of its columns"),
        ({"id": "Orrin"}, {}, "got dict. Pass its values"),
        (b"Orrin", {}, "got bytes"),
        (ROOT, {}, "got .*Path"),
        ([None], {}, "got NoneType"),
        ([], {"min_score": 80}, "between 0 and 1"),
        ([], {"batch_size": 0}, "at least 1"),
    ],
)
def test_pipe_rejects_invalid_arguments(texts, options, message):
    with pytest.raises(UsageError, match=message):
        list(train_small("classic").pipe(texts, **options))


def test_train_rejects_unlabelled_text_and_unknown_settings():
    with pytest.raises(InputError, match="no labels"):
        Tagger.train([Document("Bram left.")], gazetteers="none")
    with pytest.raises(UsageError, match="Did you mean 'metric'"):
        Tagger.train([], metrik="mvdm")


@pytest.mark.parametrize("system", SYSTEMS)
def test_model_file_is_identical_after_reload_and_refit(system, tmp_path):
    train_small(system).save(tmp_path / "first")
    loaded = Tagger.load(tmp_path / "first")
    text = make_random_text(1, 300)
    assert loaded.tag(text).entities == train_small(system).tag(text).entities
    loaded.save(tmp_path / "saved again")
    rebuilt = Model.fit(list(loaded.training), loaded.settings, loaded.model.resources, jobs=1)
    rebuilt.save(tmp_path / "rebuilt")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
