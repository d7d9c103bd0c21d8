"""A review of a few sentences. Its `lookup` model suggests the listed names, and trains at once."""

from contextlib import ExitStack

import pytest

from mbner import Document, Tagger
from mbner.server.review.startup import open_session

TIMEOUT_SECONDS = 120


@pytest.fixture(scope="session")
def lookup_model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lists")
    (directory / "SHIP.txt").write_text("Grey Petrel\n", "utf-8")
    (directory / "PORT.txt").write_text("Orrin\nSkarvik\n", "utf-8")
    example = Document("Grey Petrel left Orrin.", entities=[(0, 11, "SHIP"), (17, 22, "PORT")])
    return Tagger.train([example], "lookup", gazetteers=[directory, "none"]).model


@pytest.fixture
def labels_path(tmp_path):
    return tmp_path / "labels.jsonl"


@pytest.fixture
def wait_for_tasks():
    def wait_for_tasks(session):
        while any(task.is_busy for task in session.tasks):
            assert all(task.wait_until_idle(TIMEOUT_SECONDS) for task in session.tasks)

    return wait_for_tasks


@pytest.fixture
def start_session(labels_path, wait_for_tasks):
    """Return a function that starts a review of some texts, and waits for its first ranking."""
    with ExitStack() as stack:

        def start_session(texts, model=None, **options):
            documents = [Document(text, f"text-{index}") for index, text in enumerate(texts)]
            session = stack.enter_context(open_session(documents, labels_path, model, **options))
            stack.callback(wait_for_tasks, session)
            wait_for_tasks(session)
            return session

        yield start_session
