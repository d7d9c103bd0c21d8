import pytest

import mbner
from marked_text import parse_marked_text


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def train_lookup_model(tmp_path_factory):
    """Return a function that builds a tagger which finds exactly the given names of each label."""

    def train_lookup_model(**names_by_label):
        directory = tmp_path_factory.mktemp("gazetteers")
        for label, names in names_by_label.items():
            (directory / f"{label}.txt").write_text("\n".join(names), "utf-8")
        documents, gazetteers = [parse_marked_text("[Roe](PER) left .")], ["none", directory]
        return mbner.Tagger.train(documents, "lookup", gazetteers=gazetteers, restore_case=False)

    return train_lookup_model


@pytest.fixture(scope="session")
def tagger(train_lookup_model):
    return train_lookup_model(PER=["Ann Roe", "Roe"], LOC=["Orrin"])


@pytest.fixture
def index_texts():
    """Return a function that indexes marked texts, keyed by id, into `names.db`."""

    def index_texts(texts, **options):
        documents = [parse_marked_text(text, name) for name, text in texts.items()]
        mbner.index(documents, "names.db", **options)
        return mbner.EntityIndex("names.db")

    return index_texts
