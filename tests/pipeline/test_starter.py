import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mbner import Tagger, cli, evaluate, read
from mbner.pipeline import starter


@pytest.fixture
def training_calls(tmp_path, monkeypatch):
    """Use a one-line starter corpus and an empty cache. The list has an item per training run."""
    (tmp_path / "corpora" / "starter").mkdir(parents=True)
    (tmp_path / "corpora" / "starter" / "a.ner").write_text("[Bram](PER) left [Orrin](LOC).")
    (tmp_path / "gazetteers").mkdir()
    monkeypatch.setattr(starter, "get_bundled_directory", tmp_path.joinpath)
    monkeypatch.setenv("MBNER_CACHE", str(tmp_path / "cache"))
    calls, train_model = [], starter.train_starter_model
    monkeypatch.setattr(starter, "train_starter_model", lambda: calls.append(1) or train_model())
    return calls


def tag_entity_texts(tagger):
    return [entity.text for entity in tagger.tag("Bram left Orrin.").entities]


def test_starter_is_cached_until_its_sources_change(training_calls, tmp_path):
    assert (
        tag_entity_texts(Tagger.starter())
        == tag_entity_texts(Tagger.starter())
        == ["Bram", "Orrin"]
    )
    assert len(training_calls) == 1
    (tmp_path / "corpora" / "starter" / "a.ner").write_text("[Bram](PER) left Orrin.")
    assert tag_entity_texts(Tagger.starter()) == ["Bram"]
    for index in range(2):
        (tmp_path / "gazetteers" / "LOC.txt").write_text(f"Dunmarrow {index}")
        Tagger.starter()
    assert (len(training_calls), len(list((tmp_path / "cache").iterdir()))) == (4, 3)


def test_corrupt_cache_file_is_replaced(training_calls):
    Tagger.starter()
    starter.get_cache_path().write_bytes(starter.get_cache_path().read_bytes()[:5000])
    assert (
        tag_entity_texts(Tagger.starter())
        == tag_entity_texts(Tagger.starter())
        == ["Bram", "Orrin"]
    )
    assert len(training_calls) == 2


def test_unwritable_cache_only_warns(training_calls, tmp_path):
    (tmp_path / "cache").write_text("A file, where the directory should be.")
    with pytest.warns(UserWarning, match="MBNER_CACHE"):
        assert tag_entity_texts(Tagger.starter()) == ["Bram", "Orrin"]


def test_concurrent_loads_leave_one_cache_file(training_calls, tmp_path):
    training_barrier = threading.Barrier(2, timeout=60)
    with ThreadPoolExecutor(2) as pool:
        taggers = list(
            map(Tagger, pool.map(starter.load_starter_model, [training_barrier.wait] * 2))
        )
    assert list(map(tag_entity_texts, [*taggers, Tagger.starter()])) == [["Bram", "Orrin"]] * 3
    assert (len(training_calls), len(list((tmp_path / "cache").iterdir()))) == (2, 1)


def test_learn_without_model_writes_copy_of_starter(training_calls, cases, tmp_path):
    shutil.copy(cases / "correction.conll", tmp_path)
    assert cli.run(["learn", str(tmp_path / "correction.conll")]) == 2
    assert cli.run(["learn", str(tmp_path / "correction.conll"), "-o", str(tmp_path / "my")]) == 0
    assert "SHIP" in Tagger.load(tmp_path / "my").labels
    assert "SHIP" not in Tagger.starter().labels


def test_tag_defaults_to_starter_and_prints_notice(capsys):
    assert cli.run(["tag", "--text", "Ilse Varnok flew from Nairobi to meet Danish bankers."]) == 0
    captured = capsys.readouterr()
    assert "starter model" in captured.err
    assert [(span["text"], span["label"]) for span in json.loads(captured.out)["spans"]] == [
        ("Ilse Varnok", "PER"),
        ("Nairobi", "LOC"),
        ("Danish", "MISC"),
    ]


def test_accuracy_on_wikigold(data_dir):
    gold = read(data_dir / "wikigold" / "wikigold.conll.txt")
    assert evaluate(gold, Tagger.starter()).overall.f1 >= 65
