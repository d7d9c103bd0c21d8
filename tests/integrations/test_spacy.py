import os
import subprocess
import sys
import tomllib

import pytest

from mbner import Document, Tagger
from support import ROOT

spacy = pytest.importorskip("spacy", reason="needs the spacy extra")
pytest.importorskip("mbner.integrations.spacy_component")

TEXT = "Ilse  Varnok joined Kestrel Works in Orrin."
ENTITIES = [("Ilse  Varnok", "PER"), ("Kestrel Works", "ORG"), ("Orrin", "LOC")]


@pytest.fixture(scope="module")
def model_path(cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("spacy") / "model.mbner"
    Tagger.train(cases / "train-small.conll").save(path)
    return path


def build_pipeline(model_path, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("mbner", config={"model": str(model_path), **config})
    return nlp


def list_entities(doc):
    return [(span.text, span.label_) for span in doc.ents]


def test_call_and_pipe_set_entities_and_scores(model_path):
    nlp, texts = build_pipeline(model_path), [TEXT, "", "Bram Tolvey sailed to Dunmarrow.", " "] * 3
    assert list_entities(nlp(TEXT)) == ENTITIES
    assert list(map(list_entities, nlp.pipe(texts))) == [list_entities(nlp(text)) for text in texts]
    scores = [entity.score for entity in Tagger.load(model_path).tag(TEXT).entities]
    assert [span._.mbner_score for span in nlp(TEXT).ents] == scores


@pytest.mark.parametrize("overwrite", [False, True])
def test_overwrite_decides_between_overlapping_entities(model_path, overwrite):
    nlp = build_pipeline(model_path, overwrite=overwrite)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "BIRD", "pattern": word} for word in ("Kestrel", "joined")])
    overlapping_entity = ENTITIES[1] if overwrite else ("Kestrel", "BIRD")
    assert list_entities(nlp(TEXT)) == [
        ENTITIES[0],
        ("joined", "BIRD"),
        overlapping_entity,
        ENTITIES[2],
    ]


def test_two_entities_in_one_spacy_token_give_one_span(model_path):
    nlp = build_pipeline(model_path)
    correction = Document.from_tokens([["Orrin", "Tessel"]], [(0, 1, "A"), (1, 2, "B")])
    nlp.get_pipe("mbner").tagger.learn(correction)
    assert [span.text for span in nlp("OrrinTessel").ents] == ["OrrinTessel"]


def test_saved_pipeline_does_not_need_original_model_file(model_path, tmp_path):
    (tmp_path / "deleted").write_bytes(model_path.read_bytes())
    build_pipeline(tmp_path / "deleted").to_disk(tmp_path / "nlp")
    (tmp_path / "deleted").unlink()
    assert list_entities(spacy.load(tmp_path / "nlp")(TEXT)) == ENTITIES


def test_to_disk_does_not_merge_corrections_of_previous_pipeline(model_path, tmp_path):
    corrected = build_pipeline(model_path)
    corrected.get_pipe("mbner").tagger.learn(Document.from_tokens([["Tessel"]], [(0, 1, "SHIP")]))
    corrected.to_disk(tmp_path)
    build_pipeline(model_path).to_disk(tmp_path)
    assert "SHIP" not in spacy.load(tmp_path).get_pipe("mbner").labels


def test_pipeline_bytes_hold_model_and_corrections(model_path, tmp_path):
    (tmp_path / "deleted").write_bytes(model_path.read_bytes())
    nlp = build_pipeline(tmp_path / "deleted")
    nlp.get_pipe("mbner").tagger.learn(Document.from_tokens([["Tessel"]], [(0, 1, "SHIP")]))
    data = nlp.to_bytes()
    (tmp_path / "deleted").unlink()
    restored = spacy.blank("en").from_config(nlp.config).from_bytes(data)
    assert list_entities(restored(TEXT)) == ENTITIES
    assert list_entities(restored("Tessel")) == [("Tessel", "SHIP")]


def test_entry_point_registers_factory_without_importing_numba(model_path, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    target = project["project"]["entry-points"]["spacy_factories"]["mbner"]
    (dist_info := tmp_path / "mbner-0.dist-info").mkdir()
    (dist_info / "METADATA").write_text("Name: mbner\nVersion: 0\n")
    (dist_info / "entry_points.txt").write_text(f"[spacy_factories]\nmbner = {target}\n")
    script = (
        "import sys, spacy; nlp = spacy.blank('en'); assert 'numba' not in sys.modules\n"
        f"nlp.add_pipe('mbner', config={{'model': {str(model_path)!r}}}); print(nlp({TEXT!r}).ents)"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    stdout = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert stdout.strip() == "(Ilse  Varnok, Kestrel Works, Orrin)"
