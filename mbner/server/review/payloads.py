"""The JSON that the page receives. Offsets count code points."""

from collections.abc import Iterable
from typing import Any

from mbner.data.explanation import Explanation
from mbner.formats.writers.label_colours import LabelColours
from mbner.server.review.answers import Answer
from mbner.server.review.search import PhraseMatch
from mbner.server.review.sentence_queue import MIN_HELD_OUT_SENTENCES, ReviewTask
from mbner.server.review.sentences import LabelledRange, ReviewSentence, split_into_units
from mbner.server.review.session import ReviewSession
from mbner.server.review.store import StoreSnapshot

Payload = dict[str, Any]

_CONTEXT_CHARACTERS = 1500


def describe_status(session: ReviewSession) -> Payload:
    """Return the counts, the learning curve and the state of the background tasks."""
    snapshot, colours = session.store.snapshot, LabelColours()
    activities = (session.saving, session.reading, session.seeding, session.training)
    return {
        "labels": [
            {"name": name, "colour": colours.get_colour(name), "count": snapshot.label_counts[name]}
            for name in snapshot.state.labels
        ],
        "answered": len(snapshot.complete_answers),
        "partial": len(snapshot.answers) - len(snapshot.complete_answers),
        "skipped": len(snapshot.state.skipped),
        "held_out": len(snapshot.held_out_answers),
        "min_held_out": MIN_HELD_OUT_SENTENCES,
        "archive_sentences": session.archive.sentence_count,
        "ranked_answers": session.queue.answer_count,
        "trained_answers": session.trainer.answer_count,
        "curve": [point._asdict() for point in session.curve.points],
        "activity": next((task.name for task in activities if task.is_busy), None),
        "errors": [task.error for task in session.tasks if task.error],
        "has_model": session.suggestion_model is not None,
        "labels_path": str(session.store.path),
        "model_path": str(session.model_path),
        "is_saving": session.saving.is_busy,
        "save_count": session.save_count,
    }


def describe_next_task(session: ReviewSession) -> Payload:
    """Return the next task or, if there is none, whether one can still come."""
    snapshot = session.store.snapshot
    task = session.queue.find_next_task(snapshot)
    return {
        "task": task and describe_task(session, task),
        "is_exhausted": task is None and session.queue.is_exhausted(snapshot),
    }


def describe_task(session: ReviewSession, task: ReviewTask) -> Payload:
    """Return a sentence for the editor: its answer, and the suggestions that this leaves open."""
    snapshot, sentence = session.store.snapshot, task.sentence
    answer = snapshot.answers.get(sentence.key)
    known = answer or Answer(sentence)
    spans = list(known.spans)
    for suggestion in task.suggestions or ():
        span = suggestion._replace(label=snapshot.state.resolve_label(suggestion.label))
        is_open = span.label not in (known.annotated_labels or ()) and not (
            span._replace(score=None) in known.rejected or any(map(span.overlaps, known.spans))
        )
        if is_open and span.label in snapshot.state.labels:
            spans.append(span)
    tokens, pieces = split_into_units(sentence.text, session.archive.language)
    before, after = session.archive.get_context(sentence, _CONTEXT_CHARACTERS)
    return {
        **describe_sentence(sentence, spans),
        "tokens": tokens,
        "pieces": pieces,
        "before": before,
        "after": after,
        "version": answer and answer.version,
        "is_answered": not known.is_partial,
        "is_held_out": task.is_held_out if known.is_partial else known.is_held_out,
        "has_suggestions": task.suggestions is not None,
    }


def describe_sentence(sentence: ReviewSentence, spans: Iterable[LabelledRange] = ()) -> Payload:
    """Return the text and the `spans`, with the `key` and `index` by which requests refer to it."""
    return {
        "key": sentence.key,
        "index": sentence.archive_index,
        "document": str(sentence.document_id),
        "text": sentence.text,
        "spans": [span._asdict() for span in sorted(spans)],
    }


def describe_match(match: PhraseMatch, snapshot: StoreSnapshot) -> Payload:
    """Return a match, with the spans of its sentence's answer."""
    answer = snapshot.answers.get(match.sentence.key) or Answer(match.sentence)
    return describe_sentence(match.sentence, answer.spans) | {
        "start": match.start,
        "end": match.end,
        "is_answered": not answer.is_partial,
    }


def describe_answer(answer: Answer) -> Payload:
    """Return a row of the list of answers."""
    return describe_sentence(answer.sentence, answer.spans) | {
        "rejected": [span._asdict() for span in answer.rejected],
        "is_partial": answer.is_partial,
        "is_held_out": answer.is_held_out,
    }


def describe_explanation(explanation: Explanation) -> Payload:
    """Return the reason for a suggestion, and the examples that gave it its label."""
    examples = [explanation.correction] if explanation.correction else []
    prefix_length = 0
    if not examples and explanation.votes:
        examples = explanation.votes[0].examples
        prefix_length = 0 if explanation.mention else len("B-")
    return {
        "reason": explanation.reason,
        "examples": [
            {
                "text": example.sentence,
                "start": example.start,
                "end": example.end,
                "label": None if example.tag == "O" else example.tag[prefix_length:],
                "location": example.place,
            }
            for example in examples
        ],
    }
