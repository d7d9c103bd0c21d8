"""Concurrent changes to one tagger lose nothing."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mbner import Document, Tagger
from mbner.pipeline.model import Model
from support import CASES


@pytest.fixture
def tagger():
    return Tagger.train(CASES / "train-small.conll", "classic", gazetteers="none")


def make_correction(name):
    return Document.from_tokens([[name, "sank"]], [(0, 1, "SHIP")], source=name)


def test_concurrent_learn_calls_keep_every_correction(tagger):
    def learn_names(thread_index):
        for index in range(100):
            tagger.learn(make_correction(f"Ship{thread_index}x{index}"))

    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(learn_names, range(4)))
    finally:
        sys.setswitchinterval(switch_interval)
    assert len(tagger.info()["corrections"]) == 400


@pytest.mark.parametrize("operation", ["retrain", "forget"])
def test_correction_made_during_training_is_kept(tagger, operation, monkeypatch):
    tagger.learn([make_correction("Tern"), make_correction("Skua")]).retrain()
    is_training, has_learned, fit = threading.Event(), threading.Event(), Model.fit

    def fit_after_learn(*arguments, **keywords):
        is_training.set()
        assert has_learned.wait(60)
        return fit(*arguments, **keywords)

    monkeypatch.setattr(Model, "fit", fit_after_learn)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(getattr(tagger, operation), *(["Skua"] * (operation == "forget")))
        assert is_training.wait(60)
        tagger.learn(make_correction("Petrel"))
        has_learned.set()
        future.result()
    expected = {"Tern", "Petrel"} | ({"Skua"} if operation == "retrain" else set())
    assert tagger.info()["corrections"].keys() == expected
    assert tagger.tag("Petrel sank").entities[0].label == "SHIP"
