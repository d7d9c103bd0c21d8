"""The sources that a model stores, and what `forget` removes."""

import shutil
import zipfile
from pathlib import Path

import pytest

import mbner
from mbner import Document, Tagger, UsageError, cli
from mbner.pipeline.model import Model
from support import CASES

OPTIONS = {"system": "classic", "gazetteers": "none"}


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A directory whose subdirectory `project` is the working directory."""
    root = tmp_path / "private-name"
    (root / "project").mkdir(parents=True)
    monkeypatch.chdir(root / "project")
    shutil.copy(CASES / "train-small.conll", "small.conll")
    return root


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def read_model_content(tagger):
    """Return the uncompressed members of the model file."""
    tagger.model.save("content.mbner")
    with zipfile.ZipFile("content.mbner") as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_no_output_has_an_absolute_path(root):
    corpus = write_file(root / "data" / "ships.ner", "The [Tern](SHIP) left Orrin and Velm.")
    with_path_ids = Document("Bram", f"{root}/raw.txt#3", entities=[(0, 4, "PER")])
    windows = Document("Ilse", entities=[(0, 4, "PER")], source=r"C:\Users\private-name\a.ner")
    mbner.mine(corpus, "mined", names_from=corpus, gazetteers="none")
    documents = [root / "project" / "small.conll", corpus, with_path_ids, windows]
    tagger = Tagger.train(documents, mined=root / "project" / "mined", **OPTIONS)
    tagger.learn(write_file(root / "fixes.ner", "The [Skua](SHIP) sank."))
    assert "small.conll" in tagger.info()["sources"]
    contents = [read_model_content(tagger)]
    assert cli.run(["explain", str(corpus), "-m", "content.mbner", "-o", "why.html"]) == 0
    contents += [path.read_bytes() for path in [Path("why.html"), *Path("mined").rglob("*.*")]]
    assert b"ships.ner" in contents[1]
    assert not any(b"private-name" in content for content in contents)


@pytest.mark.parametrize("directory", ["project/data", "data"])
@pytest.mark.parametrize("later_directory", ["project", "elsewhere"])
@pytest.mark.parametrize("query", ["first/2019/fixes.ner", "first/2019", "first"])
def test_forget_takes_the_absolute_path_and_equal_file_names_stay_distinct(
    root, monkeypatch, directory, later_directory, query
):
    tagger = Tagger.train("small.conll", **OPTIONS)
    for name in ("first", "second"):
        path = root / directory / name / "2019" / "fixes.ner"
        tagger.learn(write_file(path, f"The [Tern]({name.upper()}) sank.")).learn(path)
    assert list(tagger.info()["corrections"].values()) == [1, 1]
    (root / later_directory).mkdir(exist_ok=True)
    monkeypatch.chdir(root / later_directory)
    assert {*tagger.forget(root / directory / query).labels} == {"LOC", "ORG", "PER", "SECOND"}


def test_forget_takes_a_deleted_file_and_a_zip_file(root):
    with zipfile.ZipFile(root / "fixes.zip", "w") as archive:
        archive.writestr("2019/a.ner", "The [Tern](SHIP) sank.")
    paths = [root / "fixes.zip", write_file(root / "b.ner", "The [Auk](SHIP) sank.")]
    tagger = Tagger.train("small.conll", **OPTIONS).learn(paths)
    for index, path in enumerate(paths):
        path.unlink()
        assert len(tagger.forget(path).info()["corrections"]) == 1 - index


def test_forget_refuses_another_file_of_the_same_name(root):
    tagger = Tagger.train("small.conll", **OPTIONS)
    tagger.learn(write_file(Path("fixes.ner"), "The [Tern](SHIP) sank."))
    tagger.learn(write_file(root / "data" / "fixes.ner", "The [Auk](SHIP) sank."))
    with pytest.raises(UsageError, match="no source"):
        tagger.forget(root / "other" / "fixes.ner")


@pytest.mark.parametrize("query", [".", "./", "..", "{root}/project"])
def test_forgetting_a_directory_keeps_sources_that_are_not_files(root, query):
    correction = Document("The Tern sank.", entities=[(4, 8, "SHIP")])
    tagger = Tagger.train(CASES / "train-small.conll", **OPTIONS)
    tagger.learn(correction, "harbour").learn(correction, "team/v1.2").learn(correction)
    tagger.learn(write_file(Path("fixes.ner"), "The [Auk](SHIP) sank."))
    remaining = tagger.forget(query.format(root=root)).info()["corrections"]
    assert list(remaining) == ["harbour", "team/v1.2", "corrections"]


@pytest.mark.parametrize("role", ["training", "correction"])
@pytest.mark.parametrize("has_supports", [True, False])
def test_forget_removes_the_names_mined_from_the_file(root, role, has_supports):
    write_file(
        Path("secret.ner"),
        "They paid [Quillon Corp.](ORG) and [McZebulon](ORG) today. "
        "They met [Holt Corp](ORG) and [Velmar](ORG) there. We saw [Quillon Corp](ORG) and Zorvex.",
    )
    write_file(Path("raw.txt"), "We saw Holt Corp and Velmar. We saw Holt Corp and Dunholm.")
    mbner.mine(["secret.ner", "raw.txt"], "mined", gazetteers="none")
    corpus = ["small.conll", *["secret.ner"] * (role == "training")]
    tagger = Tagger.train(corpus, mined="mined", **OPTIONS)
    if role == "correction":
        tagger.learn("secret.ner")
    if not has_supports:  # As in format 1.
        tagger.model.resources.mined.names.supports = None
    tagger = Tagger(Model.from_bytes(tagger.model.to_bytes()))
    assert {"McZebulon", "Zorvex"} < {*tagger.model.resources.mined.names.gazetteers.lists["ORG"]}
    content = read_model_content(tagger.forget("secret.ner"))
    assert not any(name in content for name in (b"Quillon", b"Zebulon", b"Zorvex"))
    expected = {"Dunholm", "Holt Corp", "Velmar"} if has_supports else {"Dunholm"}
    assert {
        *Tagger.load("content.mbner").model.resources.mined.names.gazetteers.lists["ORG"]
    } == expected


def test_forget_removes_a_name_with_its_last_file_and_its_only_seed(root):
    for name in ("a", "b"):
        write_file(Path(f"{name}.ner"), f"{name} saw [Quillon Corp](ORG) and [Zorvex](ORG) there.")
    write_file(Path("seed.ner"), "The [Tern](SHIP) sank.")
    write_file(Path("raw.txt"), "We saw Tern and Skua.")
    mbner.mine(["a.ner", "b.ner", "raw.txt"], "mined", names_from="seed.ner", gazetteers="none")
    tagger = Tagger.train(["small.conll", "a.ner", "b.ner", "seed.ner"], mined="mined", **OPTIONS)
    assert tagger.forget("a.ner").info()["mined_names"] == {"ORG": 2, "SHIP": 2}
    assert tagger.forget("b.ner").info()["mined_names"] == {"ORG": 0, "SHIP": 2}
    assert tagger.forget("seed.ner").info()["mined_names"] == {"ORG": 0, "SHIP": 0}
