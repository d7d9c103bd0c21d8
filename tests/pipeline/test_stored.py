"""Models and mined directories of each released format load and reproduce their recorded output.

For a new format, run this file with tests/ on PYTHONPATH to add its fixtures. The old ones stay.
"""

import json
import os
import zipfile

import pytest

from mbner import Tagger
from mbner.data.training_set import TrainingSet
from mbner.pipeline.model import Model
from mbner.resources.mined import MinedData
from mbner.storage import container as storage
from support import STORED

SYSTEMS = {"standard": {}, "classic": {}, "lookup": {}, "ensemble": {"members": 3}}
TEXTS = [
    "Ilse Varnok joined Kestrel Works in Orrin.",
    "Later, Mara Tolvey of Holt Corp sailed from Cape Velm to Dunholm.",
    "BRAM QUILL LEAVES ORRIN",
    "They saw the Grey Petrel again.",
]


def tag_texts(tagger):
    return [[[e.text, e.label, round(e.score, 4)] for e in d.entities] for d in tagger.pipe(TEXTS)]


def test_current_format_has_fixtures():
    assert all((STORED / f"{name}-{storage.FORMAT_VERSION}.mbner").exists() for name in SYSTEMS)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.mbner")), ids=lambda path: path.stem)
def test_stored_model_reproduces_recorded_entities(path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    tagger = Tagger.load(path)
    is_current = path.stem.endswith(f"-{storage.FORMAT_VERSION}")
    actual = tag_texts(tagger)
    if not is_current and tagger.settings.system == "standard":
        # Migration retrains it, so its predictions for the unseen names of two texts may differ.
        actual, expected = actual[::3], expected[::3]
    for entities, recorded in zip(actual, expected, strict=True):
        assert [entity[:2] for entity in entities] == [entity[:2] for entity in recorded]
        for (_, label, score), (_, _, recorded_score) in zip(entities, recorded, strict=True):
            if is_current or (tagger.settings.system != "standard" and label != "SHIP"):
                assert score == pytest.approx(recorded_score, abs=0.01)
    assert "SHIP" not in tagger.forget("cases/correction.conll").labels


@pytest.mark.parametrize("path", sorted(STORED.glob("*-1.mbner")), ids=lambda path: path.stem)
def test_migration_keeps_documents_and_settings(path, tmp_path):
    with zipfile.ZipFile(path) as archive:
        state = json.loads(archive.read("manifest.json"))["state"]
    Tagger.load(path).save(tmp_path / "migrated.mbner")
    tagger = Tagger.load(tmp_path / "migrated.mbner")
    assert tagger.settings.to_dict().items() >= state["settings"].items()
    original = storage.load_state(path, None, lambda stored: stored.get_child("training"))
    assert [(d.text, d.entities) for d in tagger.training] == [
        (d.text, d.entities) for d in TrainingSet.from_state(original)
    ]


def test_only_the_first_load_retrains(tmp_path, monkeypatch):
    monkeypatch.setenv("MBNER_CACHE", str(tmp_path))
    expected = tag_texts(Tagger.load(STORED / "standard-1.mbner"))
    monkeypatch.delattr(Model, "fit")
    assert tag_texts(Tagger.load(STORED / "standard-1.mbner")) == expected


def read_key_paths(path):
    """Return the key path of every JSON value and array in a model file."""

    def iterate_key_paths(state, prefix):
        for key, value in state.items():
            yield (*prefix, key)
            if isinstance(value, dict):
                yield from iterate_key_paths(value, (*prefix, key))

    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    return {*iterate_key_paths(manifest["state"], ()), *map(tuple, manifest["arrays"])}


@pytest.mark.parametrize(
    "path", sorted(STORED.glob(f"*-{storage.FORMAT_VERSION}.mbner")), ids=lambda path: path.stem
)
def test_saving_writes_the_released_keys(path, tmp_path):
    Tagger.load(path).save(tmp_path / "copy.mbner")
    saved_paths = {
        keys for keys in read_key_paths(tmp_path / "copy.mbner") if "licences" not in keys
    }
    assert saved_paths == {keys for keys in read_key_paths(path) if "licences" not in keys}


def test_format_1_mined_directory_loads():
    mined = MinedData.read(STORED / "mined-1")
    assert mined.names.gazetteers.lists["LOC"] == ["Cape Velm", "Orrin"]
    assert (
        mined.context_counts.keys.size
        and mined.case_counts.pairs.size
        and mined.vectors.values.size
    )


if __name__ == "__main__":
    os.chdir(STORED.parent)  # A model records the paths of its sources.
    resources = {"gazetteers": ["none", "stored/mined-1/names"], "mined": "stored/mined-1"}
    for name, options in SYSTEMS.items():
        model = Tagger.train("cases/train-small.conll", name, **resources, **options)
        model.learn("cases/correction.conll").save(
            STORED / f"{name}-{storage.FORMAT_VERSION}.mbner"
        )
        with (STORED / f"{name}-{storage.FORMAT_VERSION}.json").open("w", encoding="utf-8") as file:
            print(json.dumps(tag_texts(model)), file=file)
