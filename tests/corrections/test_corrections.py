import io
import json
import subprocess
import sys
import unicodedata
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.helpers import CORRECTION, SMALL, create_tagger, get_names, parse_markup
from mbner import Document, InputError, ModelError, Tagger, UsageError, cli, read
from mbner.data.normalized_text import FoldedKeySet, NormalizedText
from mbner.pipeline.model import Model
from mbner.storage import container
from mbner.utils.source_paths import remove_absolute_path
from support import CASES

SENTENCE = "The crew boarded the Grey Petrel."
NO_LIGHTGBM = pytest.mark.skipif(not find_spec("lightgbm"), reason="needs the ensemble extra")
SYSTEMS = ["standard", "classic", "lookup", pytest.param("ensemble", marks=NO_LIGHTGBM)]


def serialize_model(tagger):
    return tagger.model.to_bytes()


def decompress_members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("system", SYSTEMS)
def test_learn_applies_and_forget_reverts(system, tmp_path):
    before = create_tagger(system)
    create_tagger(system).learn(CORRECTION).save(tmp_path / "model")
    tagger = Tagger.load(tmp_path / "model")
    (sentence,), (training,) = read(CORRECTION), read(SMALL)
    assert [(*e[5:], e.text, e.label) for e in tagger.tag(sentence).entities] == [
        (4, 6, "Grey Petrel", "SHIP")
    ]
    (explanation,) = tagger.explain(SENTENCE)
    assert explanation.correction[:2] == (remove_absolute_path(str(CORRECTION)), 5)
    assert tagger.tag(training).entities == before.tag(training).entities
    assert get_names(tagger, "Rain fell on the Grey Petrel again.") == [("Grey Petrel", "SHIP")]
    assert serialize_model(tagger.forget(CORRECTION)) == serialize_model(before)
    assert tagger.tag(SENTENCE).entities == before.tag(SENTENCE).entities


@pytest.mark.parametrize(
    ("correction", "text", "expected"),
    [
        ("Boats left the Orrin/A - Dunmarrow/B quay .", "Boats left the Orrin-Dunmarrow quay.", 2),
        ("Bram/A can 't see Ilse/B", "Bram can’t see Ilse.", 2),
        ("It isn't Bram's_Folly/A .", "It isn't  Bram's\r\nFolly", 1),
        ("They sang Help_!_Orrin_Is_Far/A .", "They sang Help! Orrin Is Far.", 1),
        ("She joined Kestrel_Inc/A .", "She joined Kestrel Inc.", 1),
        ("She left the U.S./A .", "She left the U.S.", 1),
        ("我 见 了 洛岑薇/A 。", "我见了洛岑薇。", 1),
        ("Zoë/A met Ọ̀ṣún/B .", unicodedata.normalize("NFD", "Zoë met Ọ̀ṣún."), 2),
        ("They boarded the Grey_Petrel/A .", "they boarded the grey petrel.", 1),
        ("They boarded the Grey_Petrel/A .", "THEY BOARDED THE GREY PETREL.", 1),
        ("Ilse_Varnok/A\nOrrin/B 1887\nBram Tolvey", "Ilse Varnok\nOrrin 1887\nBram Tolvey", 2),
        ("The clerk thanked Ilse Varnok .", "The clerk thanked Ilse Varnok.", 0),
    ],
)
@pytest.mark.parametrize("template", ["{}", "Then the rain fell.\n\n{}\n\nThe road was shut."])
def test_sentence_matches_plain_text(correction, text, expected, template):
    def normalize_name(name):
        return unicodedata.normalize("NFC", "".join(name.split())).lower()

    document = parse_markup(correction)
    actual = create_tagger().learn(document).tag(template.format(text)).entities
    assert len(actual) == expected
    assert [(normalize_name(e.text), e.label, e.score) for e in actual] == [
        (normalize_name(e.text), e.label, 1) for e in document.entities
    ]


def test_sentence_matches_in_quotes_and_after_headline():
    tagger = create_tagger().learn(parse_markup("The clerk thanked Ilse Varnok ."))
    assert get_names(tagger, 'It read "The clerk thanked Ilse Varnok." in red.') == []
    assert get_names(tagger, "Kestrel Works\nThe clerk thanked Ilse Varnok.", "PER") == []


def test_short_sentence_does_not_match_inside_longer_one():
    tagger = create_tagger().learn(parse_markup("Orrin ."))
    assert get_names(tagger, "Orrin.") == []
    assert ("Orrin", "LOC") in get_names(tagger, "Ilse Varnok joined Kestrel Works in Orrin.")


def test_a_longer_sentence_wins_over_a_later_one_inside_it():
    tagger = create_tagger().learn(
        [parse_markup("She has joined Kestrel_Inc./A now"), parse_markup(".")]
    )
    assert get_names(tagger, "Yes, She has joined Kestrel Inc. now, sir", "A") == [
        ("Kestrel Inc.", "A")
    ]


@pytest.mark.parametrize("tokens", [["Zorbel", "sank"], [" ", "Zorbel", "sank"]])
def test_sentence_match_does_not_depend_on_adjacent_documents(tokens):
    tagger = create_tagger().learn(parse_markup("Zorbel/SHIP sank"))
    _, tagged, _ = tagger.pipe(["Rain fell", Document.from_tokens([tokens]), ". Then"])
    assert [(entity.text, entity.score) for entity in tagged.entities] == [("Zorbel", 1)]
    assert tagged.entities == tagger.tag(tagged).entities


def test_given_tokens_are_not_split():
    tagger = create_tagger().learn(parse_markup("Boats left the Orrin/A - bound quay ."))
    tokens = ["Boats", "left", "the", "Orrin-bound", "quay", "."]
    tagged = tagger.tag(Document.from_tokens([tokens]))
    assert (tagged.tokens, [e.text for e in tagged.entities]) == (tokens, ["Orrin-bound"])


def test_a_long_document_does_not_depend_on_the_batch_size():
    tagger = create_tagger().learn(parse_markup("They sang Help_!_Orrin_Is_Far/SONG ."))
    text = "They sang Help! Orrin Is Far. Rain fell. " * 700
    (whole,), (split,) = (tagger.pipe([text], batch_size=size) for size in (10**6, 1))
    assert whole.entities == split.entities
    assert sum(entity.label == "SONG" for entity in split.entities) == 700


def test_the_latest_correction_wins_until_it_is_forgotten():
    tagger, other = create_tagger().learn(CORRECTION), "They sold the Grey Petrel."
    tagger.learn(parse_markup("The crew boarded the Grey_Petrel/BOAT", "second"))
    assert get_names(tagger, SENTENCE) == get_names(tagger, other) == [("Grey Petrel", "BOAT")]
    tagger.learn(parse_markup("The crew boarded the Grey Petrel .", "third"))
    assert get_names(tagger, SENTENCE) == []
    assert get_names(tagger, other) == []
    tagger.forget("third").forget("second")
    assert get_names(tagger, SENTENCE) == [("Grey Petrel", "SHIP")]
    assert tagger.labels == ("LOC", "ORG", "PER", "SHIP")


WORDS = st.sampled_from(
    ["Bram", "bram", "Orrin", "the", "a", ".", "-", "洛", "é", "'s", "Br", "am"]
)
MARKED = st.tuples(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from(["", "", "/A", "/PER"]))


@given(st.lists(st.lists(MARKED, min_size=1, max_size=5), min_size=1, max_size=5))
def test_latest_correction_always_applies(sentences):
    tagger = create_tagger("classic")
    for sentence in sentences:
        document = parse_markup(" ".join("_".join(words) + label for words, label in sentence))
        tagger.learn(document)
    assert tagger.tag(document).entities == document.entities
    assert [e[:5] for e in tagger.tag(document.text).entities] == [e[:5] for e in document.entities]


@given(
    st.lists(st.text("abA ", min_size=1, max_size=9), min_size=1, max_size=12),
    st.sets(st.text("ab", min_size=1, max_size=14), max_size=20),
)
def test_folded_key_set_matches_brute_force(tokens, keys):
    plain = [token.replace(" ", "").lower() for token in tokens]
    keys |= {"".join(plain[1:]), plain[0]} - {""}
    edges = np.cumsum([0, *map(len, plain)]).tolist()
    expected = {(a, b) for a in edges for b in edges if "".join(plain)[a:b] in keys}
    assert set(FoldedKeySet(keys).find_keys(NormalizedText.from_tokens(tokens))) == expected


@pytest.mark.parametrize("system", ["standard", "classic"])
def test_forgetting_a_training_file_rebuilds_without_its_text(system):
    secret = parse_markup("Quillon_Zeb/SPY hid in Orrin/LOC .", "private/secret.conll")
    tagger = Tagger.train([*read(SMALL), secret], system, gazetteers="none").learn(CORRECTION)
    assert b"Quillon" in decompress_members(serialize_model(tagger))
    data = serialize_model(tagger.forget("private"))
    assert data == serialize_model(Tagger.train(SMALL, system, gazetteers="none").learn(CORRECTION))
    assert b"Quillon" not in decompress_members(data)


def test_retrain_merges_corrections_once_and_forget_removes_them():
    tagger = create_tagger().learn(parse_markup("The crew boarded the Grey_Petrel/BOAT .", "old"))
    tagger.learn(CORRECTION).retrain().retrain()
    tagger = Tagger(Model.from_bytes(serialize_model(tagger)))
    assert tagger.training.label_counts == {"LOC": 4, "ORG": 2, "PER": 4, "SHIP": 2}
    assert "SHIP" in tagger.model.system.labels
    assert tagger.forget("correction.conll").training.label_counts["BOAT"] == 1
    assert serialize_model(tagger.forget("old")) == serialize_model(create_tagger())


def test_retraining_keeps_the_columns_that_corrections_lack():
    tagged = Document.from_tokens([["a", "Rose"]], [(1, 2, "PER")], columns={"pos": ["DT", "NNP"]})
    tagger = Tagger.train([tagged] * 3, "classic", gazetteers="none").learn(CORRECTION).retrain()
    assert tagger.model.system.columns == ("pos",)


def test_rejected_input_leaves_model_unchanged():
    tagger = create_tagger().learn(
        [parse_markup("Bram/A", "a/x.conll"), parse_markup("Ilse/A", "b/x.conll")]
    )
    before = serialize_model(tagger)
    overlapping = Document.from_tokens([["a", "b"]], [(0, 2, "A"), (1, 2, "B")])
    for error, message, action in [
        (
            InputError,
            "no labels",
            lambda: tagger.learn([parse_markup("a/B"), Document("Bram left.")]),
        ),
        (InputError, "nothing to learn", lambda: tagger.learn([])),
        (InputError, "overlaps", lambda: tagger.learn(overlapping)),
        (InputError, "limit", lambda: tagger.learn(parse_markup(f"a{i}/L{i}") for i in range(250))),
        (UsageError, "no source 'y'.*a/x.conll", lambda: tagger.forget("y")),
        (UsageError, "no source ''", lambda: tagger.forget("")),
        (UsageError, "could be any", lambda: tagger.forget("x.conll")),
        (UsageError, "no name left", lambda: tagger.forget(SMALL)),
    ]:
        with pytest.raises(error, match=message):
            action()
    assert serialize_model(tagger) == before


@pytest.mark.parametrize("damage", ["folded", "overlap", "outside"])
def test_load_validates_stored_corrections(damage, tmp_path):
    state = create_tagger().learn(parse_markup("Bram/A met Ilse/B")).model.to_state()
    if damage == "folded":
        state["corrections"]["folded"] = 9
    else:
        spans = [[0, 3], [2, 3 if damage == "overlap" else 4]]
        state["corrections"]["documents"]["spans"] = np.array(spans)
    container.save_state(state, tmp_path / "model")
    with pytest.raises(ModelError, match=r"damaged.*corrections/"):
        Tagger.load(tmp_path / "model")


@pytest.fixture
def model_path(tmp_path):
    create_tagger().save(tmp_path / "model.mbner")
    return tmp_path / "model.mbner"


def test_learn_info_and_forget_commands(model_path, tmp_path, capsys):
    before, copy = model_path.read_bytes(), str(tmp_path / "copy.mbner")
    assert cli.run(["learn", str(CORRECTION), "-m", str(model_path), "-o", copy]) == 0
    assert "New labels: SHIP" in capsys.readouterr().err
    assert model_path.read_bytes() == before
    assert cli.run(["info", copy, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["corrections"] == {remove_absolute_path(str(CORRECTION)): 1}
    assert summary["labels"]["SHIP"] == 1
    assert cli.run(["learn", str(CORRECTION), "-o", copy]) == 2
    assert cli.run(["learn", str(CASES / "bad-missing-tag.conll"), "-m", copy]) == 1
    assert cli.run(["learn", "--retrain", "-m", copy]) == 0
    assert "SHIP" in Tagger.load(copy).model.system.labels
    assert cli.run(["forget", "correction.conll", "-m", copy]) == 0
    assert Path(copy).read_bytes() == before


def test_learn_with_missing_model_creates_no_file(tmp_path):
    assert cli.run(["learn", str(CORRECTION), "-m", str(tmp_path / "typo" / "model")]) == 1
    assert not list(tmp_path.iterdir())


def test_an_interrupted_learn_leaves_the_old_model(model_path, monkeypatch):
    def write_partially(state, file):
        file.write(b"PK half a model")
        raise KeyboardInterrupt

    before = model_path.read_bytes()
    monkeypatch.setattr(container, "write_state", write_partially)
    assert cli.run(["learn", str(CORRECTION), "-m", str(model_path)]) == 130
    assert model_path.read_bytes() == before
    assert not list(model_path.parent.glob("*.part"))


def test_concurrent_editors_lose_no_update(model_path):
    def edit_model(index):
        with Tagger.editing(model_path) as tagger:
            tagger.learn(parse_markup(f"Ship{index}/SHIP sank", f"thread {index}"))

    command = [sys.executable, "-m", "mbner", "learn", CORRECTION, "-m", model_path]
    with ThreadPoolExecutor(2) as pool, Tagger.editing(model_path) as tagger:
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "Waiting" in process.stderr.readline()
        edits = pool.map(edit_model, range(2))
        tagger.learn(parse_markup("Tern/SHIP sank", "first"))
    process.communicate()
    assert (len(list(edits)), process.returncode) == (2, 0)
    sources = {"first", "thread 0", "thread 1", remove_absolute_path(str(CORRECTION))}
    assert Tagger.load(model_path).model.corrections.sources.keys() == sources
