from contextlib import ExitStack

import pytest

pytest.importorskip("fastapi", reason="the server extra is not installed")

import httpx

import mbner
from marked_text import parse_marked_text
from mbner.server.access import LOOPBACK_HOST, AccessPolicy
from mbner.server.serve.application import create_serve_application

DATED_TEXTS = {
    "a": ("1923-01-05", "😀 [Ann Roe](PER) sailed to [Orrin](LOC). [Roe](PER) met [Müller](PER)."),
    "b": ("1923-01-20", "[ANN ROE](PER) left [Orrin](LOC) for [Britain](LOC)."),
    "c": ("1924-03-02", "[Ann Roe](PER) cooks in the [United Kingdom](LOC)."),
}


@pytest.fixture(scope="session")
def tagger(cases):
    return mbner.Tagger.train(cases / "train-small.conll", gazetteers="none", restore_case=False)


@pytest.fixture
def index(tmp_path):
    documents = [
        parse_marked_text(text, name, metadata={"date": date})
        for name, (date, text) in DATED_TEXTS.items()
    ]
    mbner.index(documents, tmp_path / "names.db")
    return mbner.EntityIndex(tmp_path / "names.db")


@pytest.fixture
def connect(start_server):
    """Return a function that starts the application on loopback, and returns a client of it."""
    with ExitStack() as stack:

        def connect(tagger=None, index=None, token=None):
            access = AccessPolicy(LOOPBACK_HOST, token)
            port = start_server(create_serve_application(tagger, index, access, jobs=2))
            url = f"http://{LOOPBACK_HOST}:{port}"
            client = httpx.Client(base_url=url, trust_env=False, timeout=60)
            return stack.enter_context(client)

        yield connect
