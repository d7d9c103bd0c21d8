import io
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mbner import Document, InputError, ModelError, Tagger, UsageError, evaluate, read
from mbner.data.batch import Batch
from mbner.data.corpus import Corpus
from mbner.features.munro import attributes as munro_attributes
from mbner.features.munro.class_counts import ClassCountLookup, HeldOutCounter
from mbner.learners.forest import BoostingParams, Forest
from mbner.pipeline.model import Model
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import Gazetteers
from mbner.storage import container as storage
from mbner.storage.state import StateReader
from mbner.systems.ensemble import EnsembleSystem, compute_meta_features
from mbner.systems.ensemble_members import draw_subspace, fit_members
from mbner.systems.registry import build_system_context, resolve_settings

lightgbm = pytest.importorskip("lightgbm")

EMPTY_RESOURCES = Resources(Gazetteers({}))
SENTENCE_TEMPLATES = [
    "Mr PER sailed to LOC .",
    "Rain fell on LOC today .",
    "The clerk thanked PER .",
]


def generate_documents(seed, document_count=25, columns=False):
    """Return documents with random names, so that only context and suffixes predict labels."""
    rng = np.random.default_rng(seed)
    documents = []
    for _ in range(document_count):
        sentences, spans, offset = [], [], 0
        for template in rng.choice(SENTENCE_TEMPLATES, 4):
            words = template.split()
            for i, word in enumerate(words):
                if word in ("PER", "LOC"):
                    stem = "".join(rng.choice(list("bdkmaeiou"), 4)).title()
                    words[i] = stem + {"PER": "son", "LOC": "holm"}[word]
                    spans.append((offset + i, offset + i + 1, word))
            sentences.append(words)
            offset += len(words)
        words = [word for sentence in sentences for word in sentence]
        tags = {"pos": ["N" if w.istitle() else "X" for w in words], "lemma": words}
        documents.append(Document.from_tokens(sentences, spans, columns=tags if columns else None))
    return documents


def train_ensemble(documents, **options):
    return Tagger.train(documents, "ensemble", **{"members": 5, "gazetteers": "none", **options})


def extract_held_out_attributes(corpus, resources=EMPTY_RESOURCES):
    class_count = 4 * len(corpus.labels) + 1
    counter = HeldOutCounter(
        corpus.classes, corpus.groups, class_count, np.ones(len(corpus.batch), bool)
    )
    attributes = munro_attributes.extract_attributes(
        corpus.batch, counter, corpus.labels, resources, corpus.batch.columns
    )
    return attributes, ClassCountLookup(counter.tables, class_count)


def swap_group_labels(corpus, group):
    """Swap the two labels in one group."""
    is_in_group = corpus.groups[corpus.spans.starts] == group
    labels = np.where(is_in_group, 1 - corpus.spans.labels, corpus.spans.labels)
    return replace(corpus, spans=corpus.spans._replace(labels=labels))


@pytest.fixture(scope="module")
def tagger():
    return train_ensemble(generate_documents(0, columns=True))


def test_forest_matches_lightgbm_predictions():
    rng = np.random.default_rng(0)
    table = rng.integers(20, size=(6, 2500)).astype(np.uint8)  # More than two blocks.
    classes = (table[0] // 7 + (table[1] > table[2])).astype(np.int64)
    parameters = {"objective": "multiclass", "num_class": 5, "num_leaves": 12, "verbosity": -1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(table.T.astype(float), classes), 8)
    forest = Forest.from_booster(booster, BoostingParams(8, 12, 0.1, 0))
    assert_allclose(forest.predict_proba(table).T, booster.predict(table.T), atol=1e-5)


def test_attributes_ignore_the_labels_of_their_own_group():
    corpus = Corpus.from_documents(generate_documents(1, columns=True))
    before, after = (
        extract_held_out_attributes(corpus)[0].table,
        extract_held_out_attributes(swap_group_labels(corpus, 3))[0].table,
    )
    is_in_group = corpus.groups == 3
    assert_array_equal(before[:, is_in_group], after[:, is_in_group])
    assert (before[:, ~is_in_group] != after[:, ~is_in_group]).any()


def test_meta_features_ignore_the_labels_of_their_own_group():
    # One document, so that its window spans groups of every fold.
    parts = generate_documents(1, 12)
    starts = np.cumsum([0, *(len(part.tokens) for part in parts)])
    spans = [
        (start + e.start_token, start + e.end_token, e.label)
        for start, part in zip(starts, parts, strict=False)
        for e in part.entities
    ]
    joined_document = Document.from_tokens([s for part in parts for s in part.sentences], spans)
    corpus = Corpus.from_documents([joined_document])
    settings = resolve_settings(system="ensemble", members=5)
    tables = []
    for variant in (corpus, swap_group_labels(corpus, 3)):
        held_out = fit_members(variant, settings, EMPTY_RESOURCES, 1)
        tables.append(compute_meta_features(corpus.batch, held_out.distributions, held_out.folds))
    is_in_group = corpus.groups == 3
    assert held_out.is_candidate[is_in_group].any()
    assert_array_equal(tables[0][:, is_in_group], tables[1][:, is_in_group])
    assert (tables[0][:, ~is_in_group] != tables[1][:, ~is_in_group]).any()


def test_held_out_attributes_match_counts_without_document():
    documents = generate_documents(2)
    held_out_table = extract_held_out_attributes(Corpus.from_documents(documents))[0].table
    _, lookup = extract_held_out_attributes(Corpus.from_documents(documents[1:]))
    new_attributes = munro_attributes.extract_attributes(
        Batch.from_documents(documents[:1]), lookup, ("LOC", "PER"), EMPTY_RESOURCES, ()
    )
    assert_allclose(
        held_out_table[:, : new_attributes.table.shape[1]].astype(int), new_attributes.table, atol=1
    )


def test_bigram_attributes_pool_the_probabilities_of_each_bigram():
    words = [("Ab", "X"), ("Ab", "X"), ("Ab", "X"), ("Ac", "Y")]
    corpus = Corpus.from_documents([Document.from_tokens([[w]], [(0, 1, c)]) for w, c in words])
    batch = Batch.from_documents([Document.from_tokens([["Ac"]])])
    attributes = munro_attributes.extract_attributes(
        batch, extract_held_out_attributes(corpus)[1], corpus.labels, EMPTY_RESOURCES, ()
    )
    values = [
        attributes.table[attributes.names.index(f"{pool} bigram:Y"), 0]
        for pool in munro_attributes._POOLING_NAMES
    ]
    # "^a" was Y once in 4, "ac" and "c$" once in 1; each total is raised by 1.
    assert (
        values
        == munro_attributes.quantise_probabilities(
            np.array([(1 / 5 + 1) / 3, 1 / 2, 1 / 5])
        ).tolist()
    )


def test_lemma_and_gazetteer_attributes():
    columns = {"lemma": ["<unknown>", "Port", "liegen", ""]}
    document = Document.from_tokens(
        [["Orrin", "Port", "lag", "da"]], [(0, 2, "LOC")], columns=columns
    )
    resources = Resources(Gazetteers({"LOC": ["Orrin", "Orrin Port"]}))
    attributes, _ = extract_held_out_attributes(Corpus.from_documents([document]), resources)
    rows = dict(zip(attributes.names, attributes.table.tolist(), strict=True))
    assert rows["lemma"] == [3, 2, 0, 1]
    assert rows["single:LOC"] == [1, 0, 0, 0]
    assert rows["sequence:LOC"] == [1, 1, 0, 0]
    assert set(attributes.subtypes) == set(range(9))


@given(st.integers(0, 1000), st.integers(8, 400))
def test_subspace_includes_every_subtype(seed, size):
    subtypes = np.repeat(np.arange(9), [1, 1, 1, 1, 1, 1, 1, 1, 300])
    subspace = draw_subspace(subtypes, size, np.random.default_rng(seed))
    assert len(set(subspace)) == len(subspace) == min(size, subtypes.size)
    assert set(subtypes[subspace]) >= set(range(8))


@pytest.mark.parametrize("columns", [True, False])
def test_unseen_names_are_found_with_and_without_columns(tagger, columns):
    assert tagger.model.system.stacker is not None
    assert evaluate(generate_documents(9, columns=columns), tagger).f1 > 95


def test_voting_needs_no_meta_learner():
    voting_tagger = train_ensemble(generate_documents(0), combine="vote")
    assert voting_tagger.model.system.stacker is None
    assert evaluate(generate_documents(9), voting_tagger).f1 > 95


def test_predictions_are_independent_of_jobs_and_batch(tagger):
    documents = generate_documents(9, columns=True)
    threaded_tagger = train_ensemble(generate_documents(0, columns=True), jobs=3)
    assert [d.entities for d in threaded_tagger.pipe(documents)] == [
        tagger.tag(d).entities for d in documents
    ]


def test_saved_model_predicts_identically_without_lightgbm(tagger, tmp_path, monkeypatch):
    tagger.save(tmp_path / "m.mbner")
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    text = "Mr Tolveyson sailed to Dunholm."
    entities = Tagger.load(tmp_path / "m.mbner").tag(text).entities
    assert [e.text for e in entities] == ["Tolveyson", "Dunholm"]
    assert entities == tagger.tag(text).entities
    with pytest.raises(UsageError, match=r"\.\[ensemble\]"):
        train_ensemble(generate_documents(0))


@pytest.mark.parametrize("part", ["gate", "members", "stacker"])
@pytest.mark.parametrize(
    ("name", "value"),
    [("attributes", 5000), ("parents", 200), ("values", 1e30), ("values", np.nan)],
)
def test_corrupt_trees_raise_model_error(tagger, part, name, value):
    state = tagger.model.system.to_state()
    state[part][name] = np.full_like(state[part][name], value)
    context = build_system_context(tagger.settings, tagger.model.resources)
    batch = tagger.model.prepare_batch([Document.from_tokens([["Bram", "left"]])])
    with pytest.raises(ModelError):
        EnsembleSystem.from_state(StateReader(state), context).predict(batch)


def test_missing_count_table_raises_model_error(tagger):
    state = tagger.model.to_state()
    state["system"]["lookup"]["names"].pop()
    file = io.BytesIO()
    storage.write_state(state, file)
    with pytest.raises(ModelError):
        Tagger(storage.read_state(file, "model", Model.from_state)).tag("Bram left.")


def test_small_corpus_is_recalled(cases):
    documents = list(read(cases / "train-small.conll"))
    assert evaluate(documents, train_ensemble(documents, members=15)).f1 > 90


def test_training_accepts_single_sentence_and_feature_selection():
    document = Document.from_tokens([["Bram", "left", "Orrin"]], [(0, 1, "PER")])
    assert train_ensemble([document], features=["suffix*", "word*"]).tag("").entities == []
    assert train_ensemble([document]).tag("Bram left Orrin").text == "Bram left Orrin"


def test_label_limit_is_enforced():
    document = Document.from_tokens([["a"] * 41], [(i, i + 1, f"L{i}") for i in range(41)])
    with pytest.raises(InputError, match="at most 40"):
        train_ensemble([document])
