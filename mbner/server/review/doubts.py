"""The answers that `mbner check` would report as likely annotation errors."""

from typing import NamedTuple

from mbner.evaluation.suspects import find_suspects
from mbner.server.review.answers import Answer
from mbner.server.review.store import StoreSnapshot
from mbner.server.review.trainer import ReviewTrainer
from mbner.systems.registry import resolve_settings

_MIN_ANSWERS = 10


class Doubt(NamedTuple):
    """The phrase `text` has `label`, and the other answers vote for `suggested_label`.

    Either label can be "O", for no entity.
    """

    score: float
    text: str
    label: str
    suggested_label: str


def find_doubts(trainer: ReviewTrainer, snapshot: StoreSnapshot) -> dict[Answer, Doubt]:
    """Return the strongest doubt about each answer that has one, by cross-validation."""
    if len(snapshot.answers) < _MIN_ANSWERS:
        return {}
    documents = trainer.build_documents(snapshot.answers.values())
    # The standard system, since that of the base model may have no votes.
    settings = resolve_settings(language=trainer.settings.language)
    doubts: dict[Answer, Doubt] = {}
    for suspect in find_suspects(documents, settings, trainer.resources, jobs=1):
        answer, entity = snapshot.answers[str(suspect.document.id)], suspect.entity
        if entity.label != "O" or suspect.suggested_label in (answer.annotated_labels or ()):
            doubt = Doubt(suspect.score, entity.text, entity.label, suspect.suggested_label)
            doubts.setdefault(answer, doubt)
    return doubts
