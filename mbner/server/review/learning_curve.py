"""F1 on the random sample, of models trained on the first 5, 10, 20, ... of the other answers."""

from itertools import accumulate
from typing import NamedTuple

from mbner.evaluation.scoring import Evaluation
from mbner.pipeline.model import Model
from mbner.pipeline.streaming import tag_stream
from mbner.server.review.answers import Answer
from mbner.server.review.sentence_queue import MIN_HELD_OUT_SENTENCES
from mbner.server.review.store import StoreSnapshot
from mbner.server.review.trainer import InteractiveModel, ReviewTrainer

_FIRST_SIZE = 5
_STEPS_PER_DOUBLING = 4
_MAX_POINTS = 6


class CurvePoint(NamedTuple):
    """F1 and its 95% interval, after training on `sentence_count` complete answers."""

    sentence_count: int
    f1: float
    low: float
    high: float


class _Checkpoint(NamedTuple):
    inputs: object
    model: Model | None


def compute_training_sizes(answer_count: int) -> list[int]:
    """Return the sizes to plot. The last moves in steps, since each new size costs a training.

    >>> compute_training_sizes(4), compute_training_sizes(20), compute_training_sizes(57)
    ([0], [0, 5, 10, 20], [0, 5, 10, 20, 40, 50])
    """
    doublings = [_FIRST_SIZE << i for i in range((answer_count // _FIRST_SIZE).bit_length())]
    step = max(max(doublings, default=0) // _STEPS_PER_DOUBLING, _FIRST_SIZE)
    return sorted({0, *doublings, answer_count - answer_count % step})[-_MAX_POINTS:]


class LearningCurve:
    """One thread calls `update_points`. It keeps the models, to score them as the sample grows."""

    def __init__(self, trainer: ReviewTrainer) -> None:
        self.points: list[CurvePoint] = []
        self._trainer = trainer
        self._checkpoints: dict[int, _Checkpoint] = {}

    def update_points(self, snapshot: StoreSnapshot) -> bool:
        """Train at most one model, the largest that is outdated. Return whether others remain."""
        sample = snapshot.held_out_answers
        if len(sample) < MIN_HELD_OUT_SENTENCES or not any(answer.spans for answer in sample):
            self.points, self._checkpoints = [], {}
            return False
        answers = [answer for answer in snapshot.answers.values() if not answer.is_held_out]
        sizes = list(accumulate((not answer.is_partial for answer in answers), initial=0))
        prefixes = {
            size: answers[: sizes.index(size)] for size in compute_training_sizes(sizes[-1])
        }
        checkpoints = {size: c for size, c in self._checkpoints.items() if size in prefixes}
        renames = snapshot.state.renames
        outdated_sizes = [
            size
            for size, prefix in prefixes.items()
            if size not in checkpoints or checkpoints[size].inputs != (renames, prefix)
        ]
        if outdated_sizes:
            prefix = prefixes[size := outdated_sizes.pop()]
            model = self._trainer.fit_model(prefix, snapshot)
            checkpoints[size] = _Checkpoint(
                (renames, prefix), model and InteractiveModel.from_model(model)
            )
        self._checkpoints = checkpoints
        self.points = [
            self._score_model(checkpoints[size].model, size, sample) for size in sorted(checkpoints)
        ]
        return bool(outdated_sizes)

    def _score_model(self, model: Model | None, size: int, sample: list[Answer]) -> CurvePoint:
        if model is None:
            return CurvePoint(size, 0.0, 0.0, 0.0)
        # Plain text: the tokens of an annotation are split at its spans, which would reveal them.
        tagged = tag_stream(model, [answer.sentence.text for answer in sample], jobs=1)
        predictions = [
            [e for e in document.entities if e.label in (answer.annotated_labels or ())]
            for answer, document in zip(sample, tagged, strict=True)
        ]
        evaluation = Evaluation(self._trainer.build_documents(sample), predictions)
        return CurvePoint(size, evaluation.f1, *(evaluation.interval() or (0.0, 100.0)))
