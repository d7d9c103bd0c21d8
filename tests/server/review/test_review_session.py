"""Learning in the background: the queue, retraining, the learning curve and the saved model."""

from itertools import product

import pytest

from mbner import Document, MbnerError, Tagger, UsageError, limits
from mbner.learners.learned import training
from mbner.server.review.answers import Answer
from mbner.server.review.doubts import find_doubts
from mbner.server.review.payloads import describe_next_task, describe_status
from mbner.server.review.search import iter_matches
from mbner.server.review.sentences import LabelledRange

SHIPS = ["Grey Petrel", "Marlin Star", "Silver Tern", "Nordic Dawn"]
PORTS = ["Orrin", "Skarvik", "Halsund"]
TEXTS = [
    template.format(ship, port)
    for template, ship, port in product(
        ["The tanker {} sailed to {} today.", "Aboard {}, they left {}.", "So {} was held in {}."],
        SHIPS,
        PORTS,
    )
]


@pytest.fixture(autouse=True)
def shorten_training(monkeypatch):
    monkeypatch.setattr(training, "MIN_STEPS", 30)


def find_spans(text, port_label="PORT"):
    names = [(name, "SHIP") for name in SHIPS] + [(name, port_label) for name in PORTS]
    return tuple(
        LabelledRange(text.index(name), text.index(name) + len(name), label)
        for name, label in names
        if name in text
    )


def save_answer(session, sentence, is_held_out=False, spans=None):
    labels = session.store.snapshot.state.labels
    answer = Answer(sentence, spans or find_spans(sentence.text), (), labels, is_held_out)
    session.store.save_answer(sentence.key, answer, None)


def test_labels_alone_lead_to_suggestions_and_a_saved_model(start_session, wait_for_tasks):
    session = start_session(TEXTS, labels=["SHIP", "PORT"])
    assert session.queue.find_next_task(session.store.snapshot).suggestions is None
    for index in (0, 4, 8, 9, 13, 29):
        save_answer(session, session.archive.get_sentence(index))
    session.saving.trigger()
    wait_for_tasks(session)
    task = describe_next_task(session)["task"]
    assert [tuple(s.values())[:3] for s in task["spans"]] == [
        s[:3] for s in find_spans(task["text"])
    ]
    saved, trained = Tagger.load(session.model_path), Tagger.train(session.store.path)
    text = "The tanker Blue Heron sailed to Vesby today."
    assert saved.tag(text).entities == trained.tag(text).entities != []


def test_an_answer_affects_suggestions_without_training(
    start_session, lookup_model, wait_for_tasks
):
    session = start_session([TEXTS[3], TEXTS[16]], lookup_model)
    save_answer(session, session.archive.get_sentence(0))
    wait_for_tasks(session)
    task = describe_next_task(session)["task"]
    names = [task["text"][span["start"] : span["end"]] for span in task["spans"]]
    assert names == ["Marlin Star", "Skarvik"]  # The first is in no list.


def test_each_sentence_comes_once_and_the_curve_scores_the_random_ones(
    start_session, lookup_model, wait_for_tasks
):
    session, tasks = start_session(TEXTS + TEXTS[:5], lookup_model), []
    while task := session.queue.find_next_task(session.store.snapshot):
        tasks.append(task)
        save_answer(session, task.sentence, task.is_held_out)
        wait_for_tasks(session)
    assert sorted(task.sentence.text for task in tasks) == sorted(TEXTS)
    assert describe_next_task(session) == {"task": None, "is_exhausted": True}
    sample = [task.sentence.text for task in tasks if task.is_held_out]
    assert len(sample) == 10
    # The lists give no wrong name, and each sentence has two.
    found_count = sum(name in text for text in sample for name in ("Petrel", "Orrin", "Skarvik"))
    curve = describe_status(session)["curve"]
    assert [point["sentence_count"] for point in curve] == [0, 5, 10, 20, 25]
    assert curve[-1]["f1"] == pytest.approx(200 * found_count / (found_count + 20))
    for checkpoint in session.curve._checkpoints.values():
        assert not {document.text for document in checkpoint.model.training} & set(sample)


def test_the_base_model_keeps_its_data_under_renamed_and_new_labels(start_session, wait_for_tasks):
    documents = [Document(t, entities=[s[:3] for s in find_spans(t)[1:]]) for t in TEXTS[:6]]
    correction = Document("They met in Vesby.", entities=[(12, 17, "PORT")])
    base = Tagger.train(documents).learn([correction]).model
    session = start_session(TEXTS, base, labels=["SHIP"])
    session.store.rename_label("PORT", "HARBOUR")
    sentence = session.archive.get_sentence(0)
    save_answer(session, sentence, spans=find_spans(sentence.text, "HARBOUR"))
    wait_for_tasks(session)
    model = session.trainer.update_model(session.store.snapshot)
    assert model.labels == ("HARBOUR", "SHIP")
    assert [document.text for document in model.training] == TEXTS[:6]
    assert list(model.training[1].annotated_labels) == ["HARBOUR"]
    assert Tagger(model).tag(correction.text).entities[0][2:5] == ("Vesby", "HARBOUR", 1.0)


@pytest.mark.filterwarnings("ignore:No new names")
def test_seeds_make_suggestions_before_any_answer(start_session, caplog):
    seeds = {"SHIP": SHIPS[:3], "PORT": PORTS[:2]}
    session = start_session(TEXTS, seeds=seeds, language="nl")  # English adds the starter corpus.
    assert caplog.text == ""  # No task has failed.
    for model in session.trainer.initial_model, session.suggestion_model:
        entities = Tagger(model).tag(TEXTS[0]).entities
        assert [(e.start, e.end, e.label) for e in entities] == [
            s[:3] for s in find_spans(TEXTS[0])
        ]
    assert {document.provenance for document in session.suggestion_model.training} == {"silver"}


def test_a_wrong_label_is_doubted(start_session, lookup_model):
    session = start_session(TEXTS, lookup_model)
    for index in range(20):
        sentence = session.archive.get_sentence(index)
        save_answer(
            session, sentence, spans=find_spans(sentence.text, "SHIP" if index == 7 else "PORT")
        )
    answer, doubt = next(iter(find_doubts(session.trainer, session.store.snapshot).items()))
    assert (answer.sentence.text, *doubt[1:]) == (TEXTS[7], "Skarvik", "SHIP", "PORT")


def test_search_ignores_case_and_line_breaks_and_takes_the_phrase_literally(start_session):
    texts = ["It was GREY\nPETREL. Grey Petrels fly.", "Both grey petrel (a.*) and Straße."]
    archive = start_session(texts, labels=["SHIP"]).archive

    def find_texts(phrase, **options):
        return [match.text for match in iter_matches(archive, phrase, **options)]

    assert find_texts("Grey Petrel") == ["GREY\nPETREL", "grey petrel"]
    assert len(find_texts("Grey Petrel", whole_words=False)) == 3
    assert find_texts("(a.*)") == ["(a.*)"] and find_texts("straße") == ["Straße"]


def test_text_past_the_limit_is_reported(start_session, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REVIEW_CHARACTERS", 100)
    status = describe_status(start_session(TEXTS, labels=["SHIP"]))
    assert status["archive_sentences"] == 2
    assert "exceeds the limit of 100 characters" in status["errors"][0]


def test_a_resource_option_is_not_ignored(start_session, lookup_model):
    with pytest.raises(UsageError, match="`encoder` applies only to a new model"):
        start_session(TEXTS, lookup_model, encoder="auto")


def test_an_archive_without_text_creates_no_file(start_session, labels_path):
    with pytest.raises(MbnerError, match="no text"):
        start_session([" "], labels=["SHIP"])
    assert list(labels_path.parent.iterdir()) == []
