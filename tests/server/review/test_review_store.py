"""The labels file: what is acknowledged is on disk once, and is an ordinary corpus."""

import errno
import os
import random

import pytest

import mbner
from mbner import InputError, InputWarning, UsageError
from mbner.server.review.answers import Answer
from mbner.server.review.sentences import LabelledRange, ReviewSentence
from mbner.server.review.store import AnswerStore, ConflictError, SpanDecision

SHIP, PORT = LabelledRange(0, 6, "SHIP"), LabelledRange(12, 17, "PORT")


def make_sentence(number=0):
    return ReviewSentence(f"Petrel left Orrin on day {number}.", "log.txt", 40 * number)


def make_answer(number=0, spans=(SHIP,)):
    return Answer(make_sentence(number), tuple(spans), annotated_labels=("SHIP", "PORT"))


@pytest.fixture
def store(labels_path):
    store = AnswerStore(labels_path)
    store.open_files(["SHIP", "PORT"])
    return store


def read_spans(path):
    return [(d.text, [(e.start, e.end, e.label) for e in d.entities]) for d in mbner.read(path)]


def test_random_actions_match_a_dictionary_after_every_step(store):
    rng, history = random.Random(0), [("", {})]
    for step in range(120):
        expected, sentence = dict(history[-1][1]), make_sentence(number := rng.randrange(6))
        action = rng.choice(["answer", "answer", "decide", "delete", "undo"][: 4 + (step > 20)])
        if action == "undo" and len(history) > 1:
            store.undo_action(history.pop()[0])
        else:
            if action == "answer":
                spans = [span for span in (SHIP, PORT) if rng.random() < 0.5]
                previous = store.snapshot.answers.get(sentence.key)
                for _ in range(2):  # The second request is a retry.
                    version = previous and previous.version
                    store.save_answer(str(step), make_answer(number, spans), version)
                expected[sentence.text] = {span[:3] for span in spans}
            elif action == "decide":
                store.save_decisions(str(step), [SpanDecision(sentence, PORT, True)])
                expected[sentence.text] = expected.get(sentence.text, set()) | {PORT[:3]}
            else:
                store.delete_answer(str(step), sentence.key)
                expected.pop(sentence.text, None)
            history.append((str(step), expected))
        expected_rows = [(text, sorted(spans)) for text, spans in sorted(history[-1][1].items())]
        assert sorted(read_spans(store.path)) == expected_rows
        assert AnswerStore(store.path).snapshot.answers == store.snapshot.answers


def test_decisions_are_read_as_partial_annotations(store):
    decisions = [
        SpanDecision(make_sentence(), SHIP, True),
        SpanDecision(make_sentence(), PORT, False),
    ]
    store.save_decisions("a", decisions)
    (document,) = mbner.read(store.path)
    assert document.partial and [entity.text for entity in document.entities] == ["Petrel"]
    assert list(document.rejected) == [(12, 17, "PORT")]
    assert document.metadata == {"document": "log.txt", "start": 0, "held_out": False}


def test_an_unseen_answer_is_not_overwritten(store):
    store.save_answer("first tab", make_answer(), None)
    store.save_answer("equal answer", make_answer(), None)
    with pytest.raises(ConflictError):
        store.save_answer("second tab", make_answer(spans=[PORT]), None)
    assert read_spans(store.path) == [(make_sentence().text, [SHIP[:3]])]


@pytest.mark.parametrize("saved_count", [0, 1])
def test_a_failed_write_changes_nothing_and_can_be_repeated(store, monkeypatch, saved_count):
    for number in range(saved_count):
        store.save_answer("earlier", make_answer(number), None)
    content = store.path.read_bytes()

    def fail_to_flush(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "fsync", fail_to_flush)
        store.save_answer("failing", make_answer(5), None)
    assert store.path.read_bytes() == content and len(store.snapshot.answers) == saved_count
    store.save_answer("failing", make_answer(5), None)
    assert len(read_spans(store.path)) == saved_count + 1


def test_an_interrupted_append_is_dropped_on_resuming(store):
    store.save_answer("a", make_answer(), None)
    content = store.path.read_bytes()
    store.path.write_bytes(content + make_answer(1).encoded_record[:50])
    with pytest.warns(InputWarning, match=r"labels\.jsonl:2: dropped"):
        AnswerStore(store.path).open_files([])
    assert store.path.read_bytes() == content


@pytest.mark.parametrize("content", ['{"id": "a", "text": "Orrin", "spans": []}\n', "notes"])
def test_another_file_is_not_replaced(labels_path, content):
    labels_path.write_text(content)
    with pytest.raises(InputError, match=r"labels\.jsonl:1: this is not an answer"):
        AnswerStore(labels_path)
    assert labels_path.read_text() == content


def test_an_edit_by_another_program_is_kept(store):
    store.save_answer("a", make_answer(), None)
    store.path.write_bytes(make_answer(spans=[SHIP, PORT]).encoded_record)
    store.save_answer("b", make_answer(1), None)
    assert [len(spans) for _, spans in read_spans(store.path)] == [2, 1]


def test_labels_renames_and_skips_survive_the_same_command(store):
    store.save_answer("a", make_answer(), None)
    store.skip_sentence("b", make_sentence(1).key)
    store.add_label("CARGO")
    store.rename_label("SHIP", "VESSEL")
    resumed = AnswerStore(store.path)
    resumed.open_files(["SHIP", "PORT"])
    assert resumed.snapshot.state.labels == ("VESSEL", "PORT", "CARGO")
    assert resumed.snapshot.is_done(make_sentence(1).key)
    (document,) = mbner.read(store.path)
    assert document.entities[0].label == "VESSEL"
    assert document.annotated_labels == ("VESSEL", "PORT")  # Nobody has looked for CARGO in it.


@pytest.mark.parametrize("label", ["", "O", "ship", "x" * 61])
def test_invalid_labels_are_rejected(store, label):
    with pytest.raises(UsageError):
        store.add_label(label)


@pytest.mark.parametrize("spans", [[(0, 99)], [(3, 3)], [(6, 7)], [(0, 6), (5, 11)]])
def test_invalid_spans_are_rejected(spans):
    with pytest.raises(InputError):
        make_answer(spans=[LabelledRange(start, end, "SHIP") for start, end in spans])
