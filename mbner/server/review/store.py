"""The answers, skips and labels of a review: each change is written before it takes effect."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mbner import limits
from mbner.errors import MbnerError, UsageError
from mbner.formats.spans.character_span import is_valid_label
from mbner.server.review.answer_file import AnswerFile
from mbner.server.review.answers import Answer
from mbner.server.review.sentences import LabelledRange, ReviewSentence
from mbner.server.review.session_state import SessionState, get_state_path

_MAX_UNDO_ACTIONS = 500
_MAX_LABEL_CHARACTERS = 60


class ConflictError(MbnerError):
    """The sentence has an answer that the requesting tab has not seen."""


class SpanDecision(NamedTuple):
    """The acceptance or rejection of one span, which says nothing about the rest of `sentence`."""

    sentence: ReviewSentence
    span: LabelledRange
    is_accepted: bool


@dataclass(frozen=True, eq=False)
class StoreSnapshot:
    """The immutable content of the store. `answers` is keyed by sentence key, oldest first."""

    answers: Mapping[str, Answer]
    state: SessionState

    def is_done(self, key: str) -> bool:
        """Whether the sentence with `key` is skipped or completely answered."""
        return key in self.state.skipped or (
            key in self.answers and not self.answers[key].is_partial
        )

    @cached_property
    def complete_answers(self) -> list[Answer]:
        """The answers that are not partial."""
        return [answer for answer in self.answers.values() if not answer.is_partial]

    @cached_property
    def held_out_answers(self) -> list[Answer]:
        """The complete answers of the random sample."""
        return [answer for answer in self.complete_answers if answer.is_held_out]

    @cached_property
    def label_counts(self) -> Counter[str]:
        """The number of entities with each label."""
        return Counter(span.label for answer in self.answers.values() for span in answer.spans)


@dataclass
class _UndoEntry:
    """The answers before and after an action, with None for no answer, or the skipped key."""

    before: dict[str, Answer | None] = field(default_factory=dict)
    after: dict[str, Answer | None] = field(default_factory=dict)
    skipped_key: str | None = None


class AnswerStore:
    """Any thread may read `snapshot` or call a method. `on_change` is called after each change.

    An `action_id` identifies a request. Repeating it changes nothing, and `undo_action` takes it.
    """

    def __init__(self, path: Path) -> None:
        self._file, self._state_path = AnswerFile(path), get_state_path(path)
        self._lock = threading.Lock()
        self._undo_entries: dict[str, _UndoEntry] = {}
        self.path = path
        self.on_change: Callable[[], object] = lambda: None
        self.snapshot = StoreSnapshot({}, SessionState())
        # Without the labels file, the state is that of a review that was discarded.
        self._load_answers(SessionState.from_file(self._state_path) if path.exists() else None)

    def open_files(self, initial_labels: Iterable[str]) -> None:
        """Add `initial_labels` under their current names, and write both files."""
        with self._edit() as snapshot:
            labels = list(snapshot.state.labels)
            for label in map(snapshot.state.resolve_label, initial_labels):
                if label not in labels:
                    labels.append(_validate_new_label(label, labels, allow_case_variant=True))
            self._write_answers(snapshot.answers)
            self._write_state(replace(snapshot.state, labels=tuple(labels)))

    def save_answer(self, action_id: str, answer: Answer, seen_version: str | None) -> None:
        """Store a complete answer. Raises ConflictError if that would discard an unseen one."""
        with self._edit() as snapshot:
            if action_id in self._undo_entries:
                return
            self._check_labels(answer.spans)
            labels = {*(answer.annotated_labels or ()), *(span.label for span in answer.spans)}
            answer = replace(
                answer, annotated_labels=tuple(x for x in snapshot.state.labels if x in labels)
            )
            previous = snapshot.answers.get(answer.sentence.key)
            if previous is not None and previous.version != seen_version:
                discards_spans = not set(previous.spans) <= set(answer.spans)
                if discards_spans or not (previous.is_partial or previous.spans == answer.spans):
                    raise ConflictError("This sentence was answered differently in the meantime.")
            if previous is not None and not previous.is_partial:
                answer = replace(answer, is_held_out=previous.is_held_out)
            self._apply_action(action_id, {answer.sentence.key: answer})

    def save_decisions(
        self, action_id: str, decisions: Iterable[SpanDecision], is_held_out: bool = False
    ) -> None:
        """Merge all of `decisions` into their sentences' answers, or into new partial ones."""
        with self._edit() as snapshot:
            changes: dict[str, Answer | None] = {}
            for sentence, span, is_accepted in decisions:
                self._check_labels([span])
                answer = changes.get(sentence.key) or snapshot.answers.get(sentence.key)
                answer = answer or Answer(sentence, is_held_out=is_held_out)
                changes[sentence.key] = answer.with_decision(span, is_accepted)
            if action_id not in self._undo_entries:
                self._apply_action(action_id, changes)

    def delete_answer(self, action_id: str, key: str) -> None:
        """Remove the answer for the sentence with `key`, if there is one."""
        with self._edit():
            if action_id not in self._undo_entries:
                self._apply_action(action_id, {key: None})

    def skip_sentence(self, action_id: str, key: str) -> None:
        """Keep the sentence with `key` out of the queue."""
        with self._edit() as snapshot:
            self._write_state(replace(snapshot.state, skipped=snapshot.state.skipped | {key}))
            self._remember_action(action_id, _UndoEntry(skipped_key=key))

    def restore_skipped(self) -> None:
        """Return all skipped sentences to the queue."""
        with self._edit() as snapshot:
            self._write_state(replace(snapshot.state, skipped=frozenset()))

    def undo_action(self, action_id: str) -> None:
        """Revert a recent action, unless a later one has changed the same sentences."""
        with self._edit() as snapshot:
            entry = self._undo_entries.get(action_id)
            if entry is None or any(snapshot.answers.get(k) != a for k, a in entry.after.items()):
                raise UsageError("This can no longer be undone. Edit it under Answers instead.")
            if entry.skipped_key is None:
                self._commit_changes(entry.before)
            else:
                skipped = snapshot.state.skipped - {entry.skipped_key}
                self._write_state(replace(snapshot.state, skipped=skipped))
            del self._undo_entries[action_id]

    def add_label(self, label: str) -> None:
        """Add `label`. Earlier answers are not annotated for it."""
        with self._edit() as snapshot:
            labels = snapshot.state.labels
            label = _validate_new_label(label, labels)
            self._write_state(replace(snapshot.state, labels=(*labels, label)))

    def rename_label(self, old_label: str, new_label: str) -> None:
        """Rename a label in every answer. A label without entities can also join another."""
        with self._edit() as snapshot:
            state = snapshot.state
            self._check_labels([LabelledRange(0, 0, old_label)])
            other_labels = tuple(label for label in state.labels if label != old_label)
            if new_label in other_labels and not snapshot.label_counts[old_label]:
                labels = other_labels
            else:
                new_label = _validate_new_label(new_label, other_labels)
                labels = tuple(new_label if x == old_label else x for x in state.labels)

            def rename_answers(answers: Mapping[str, Answer | None]) -> dict[str, Any]:
                return {
                    key: answer and answer.with_label_renamed(old_label, new_label)
                    for key, answer in answers.items()
                }

            # Both files are written before the snapshot changes, so no thread sees half a rename.
            answers = rename_answers(snapshot.answers)
            renamed = replace(
                state, labels=labels, renames=(*state.renames, (old_label, new_label))
            )
            self._file.write_answers(answers.values())
            self.snapshot = StoreSnapshot(answers, renamed)
            for entry in self._undo_entries.values():
                entry.before, entry.after = map(rename_answers, (entry.before, entry.after))
            renamed.write_file(self._state_path)

    @contextmanager
    def _edit(self) -> Iterator[StoreSnapshot]:
        """Hold the lock, and yield the snapshot with any edits that another program has made."""
        with self._lock:
            if self._file.has_external_changes():
                self._load_answers(self.snapshot.state)
            yield self.snapshot
        self.on_change()

    def _load_answers(self, state: SessionState | None) -> None:
        state, answers = state or SessionState(), self._file.read_answers()
        labels = dict.fromkeys(state.labels)
        for answer in answers.values():
            labels |= dict.fromkeys(answer.annotated_labels or ())
            labels |= dict.fromkeys(span.label for span in answer.spans)
        self.snapshot = StoreSnapshot(answers, replace(state, labels=tuple(labels)))

    def _check_labels(self, spans: Iterable[LabelledRange]) -> None:
        for span in spans:
            if span.label not in self.snapshot.state.labels:
                raise UsageError(f"There is no label {span.label!r:.80}. It may have been renamed.")

    def _apply_action(self, action_id: str, changes: dict[str, Answer | None]) -> None:
        before = {key: self.snapshot.answers.get(key) for key in changes}
        self._commit_changes(changes)
        self._remember_action(action_id, _UndoEntry(before, changes))

    def _remember_action(self, action_id: str, entry: _UndoEntry) -> None:
        self._undo_entries[action_id] = entry
        if len(self._undo_entries) > _MAX_UNDO_ACTIONS:
            del self._undo_entries[next(iter(self._undo_entries))]

    def _commit_changes(self, changes: Mapping[str, Answer | None]) -> None:
        previous = self.snapshot.answers
        answers = {key: a for key, a in {**previous, **changes}.items() if a is not None}
        if len(changes) == len(answers) - len(previous) == 1 and self._file.is_appendable():
            self._file.append_answer(next(reversed(answers.values())))
            self.snapshot = StoreSnapshot(answers, self.snapshot.state)
        else:
            self._write_answers(answers)

    def _write_answers(self, answers: Mapping[str, Answer]) -> None:
        self._file.write_answers(answers.values())
        self.snapshot = StoreSnapshot(answers, self.snapshot.state)

    def _write_state(self, state: SessionState) -> None:
        state.write_file(self._state_path)
        self.snapshot = StoreSnapshot(self.snapshot.answers, state)


def _validate_new_label(label: str, labels: Iterable[str], allow_case_variant: bool = False) -> str:
    """Return `label` without surrounding whitespace. Raises UsageError if it cannot be added."""
    label, labels = label.strip(), list(labels)
    if not is_valid_label(label) or label == "O" or len(label) > _MAX_LABEL_CHARACTERS:
        raise UsageError(
            f"A label must have 1 to {_MAX_LABEL_CHARACTERS} printable characters and must not be "
            f"O, got {label!r:.80}."
        )
    if not allow_case_variant:
        for other in labels:
            if other.casefold() == label.casefold():
                raise UsageError(f"The label {other!r} exists already.")
    if len(labels) >= limits.MAX_LABELS:
        raise UsageError(f"A model can have at most {limits.MAX_LABELS} labels.")
    return label
