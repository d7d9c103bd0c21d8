"""A running review: the store, the archive, and the background tasks that connect them."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from mbner.errors import UsageError
from mbner.mining.seed_lists import SeedLists
from mbner.pipeline.model import Model
from mbner.pipeline.saving import save_model
from mbner.server.review.archive import ReviewArchive
from mbner.server.review.background import BackgroundTask
from mbner.server.review.doubts import find_doubts
from mbner.server.review.learning_curve import LearningCurve
from mbner.server.review.seed_start import build_lookup_model, build_seed_data
from mbner.server.review.sentence_queue import SentenceQueue
from mbner.server.review.sentences import ReviewSentence
from mbner.server.review.similar_names import NameSuggester
from mbner.server.review.store import AnswerStore, StoreSnapshot
from mbner.server.review.trainer import ReviewTrainer

T = TypeVar("T")

_INITIAL_SENTENCES = 3000  # The first ranking waits for these, and not for the whole archive.


class LazyResult(Generic[T]):
    """A slow function of the answers, which is computed in the background only when requested."""

    def __init__(
        self, name: str, store: AnswerStore, function: Callable[[StoreSnapshot], T]
    ) -> None:
        self.task = BackgroundTask(name, self._compute_value)
        self._store, self._function = store, function
        self._value: T | None = None
        self._snapshot: StoreSnapshot | None = None

    def request_value(self) -> tuple[T | None, bool]:
        """Return the latest value, and whether a newer one is being computed."""
        if self._is_outdated():
            self.task.trigger()
        is_busy = self.task.is_busy  # Read first: once it is false, the value is the new one.
        return self._value, is_busy

    def _is_outdated(self) -> bool:
        return self._snapshot is None or self._snapshot.answers is not self._store.snapshot.answers

    def _compute_value(self) -> None:
        if self._is_outdated():
            self._snapshot = self._store.snapshot
            self._value = self._function(self._snapshot)


class ReviewSession:
    """No request waits for training or ranking: it reads what the tasks last produced.

    Attributes
    ----------
    suggestion_model : Model or None
        The model of the latest ranking.
    model_path : Path
        Where the `saving` task writes the model.
    """

    def __init__(
        self,
        store: AnswerStore,
        archive: ReviewArchive,
        trainer: ReviewTrainer,
        seeds: SeedLists | None = None,
    ) -> None:
        self.store, self.archive, self.trainer, self.seeds = store, archive, trainer, seeds
        self.queue, self.curve = SentenceQueue(archive), LearningCurve(trainer)
        self.suggestion_model: Model | None = None
        self.model_path: Path = store.path.with_suffix(".reviewed.mbner")
        self.save_count = 0
        self._is_stopped = False
        self._can_train = threading.Event()
        if seeds is None:
            self._can_train.set()
        elif trainer.initial_model is None:
            trainer.initial_model = build_lookup_model(seeds, archive.language)
        suggester = NameSuggester(archive, seeds)
        self.similar_names = LazyResult(
            "Finding similar names",
            store,
            lambda snapshot: suggester.suggest_names(snapshot, trainer.base_model),
        )
        self.doubts = LazyResult(
            "Checking the answers", store, lambda snapshot: find_doubts(trainer, snapshot)
        )
        self.reading = BackgroundTask("Reading the archive", self._read_archive)
        self.seeding = BackgroundTask("Learning from the seeds", self._learn_from_seeds)
        self.ranking = BackgroundTask("Ranking sentences", self._rank_sentences)
        self.training = BackgroundTask("Training", self._train_model)
        self.saving = BackgroundTask("Saving the model", self._save_model)
        self.tasks = (
            *(self.reading, self.seeding, self.training, self.ranking, self.saving),
            *(self.similar_names.task, self.doubts.task),
        )

    def start_tasks(self) -> None:
        """Start reading, and retrain after every change to the store."""
        self.store.on_change = self._trigger_learning
        self.reading.trigger()

    def stop_tasks(self) -> None:
        """Start no further work, and wait until a model that is being saved is on disk."""
        self.saving.wait_until_idle()
        self._is_stopped = True
        for task in self.tasks:
            task.stop()

    def find_sentence(self, key: str, archive_index: int | None) -> ReviewSentence:
        """Return the sentence that a request refers to."""
        if archive_index is not None and 0 <= archive_index < self.archive.sentence_count:
            sentence = self.archive.get_sentence(archive_index)
            if sentence.key == key:
                return sentence
        if (answer := self.store.snapshot.answers.get(key)) is not None:
            return answer.sentence
        if not self.archive.is_complete:
            raise UsageError("The archive is still being read. Try again in a few seconds.")
        raise UsageError("This sentence is in neither the archive nor the answers.")

    def _trigger_learning(self) -> None:
        self.ranking.trigger()
        self.training.trigger()

    def _read_archive(self) -> None:
        try:
            self.archive.read_passages(lambda: self.archive.sentence_count < _INITIAL_SENTENCES)
            self.ranking.trigger()
            self.ranking.wait_until_idle()  # The first sentence gets the whole processor.
            self.training.trigger()
            self.archive.read_passages(lambda: not self._is_stopped)
        finally:
            self._trigger_learning()
            self.seeding.trigger()

    def _learn_from_seeds(self) -> None:
        if self.seeds is None:
            return
        try:
            data = build_seed_data(
                self.seeds, self.archive, self.trainer, self.store.snapshot.state
            )
            self.trainer.seed_documents, self.trainer.resources = data.documents, data.resources
        finally:  # After a failure, the answers alone are trained on.
            self._can_train.set()
            self.training.trigger()

    def _rank_sentences(self) -> None:
        snapshot = self.store.snapshot
        self.suggestion_model = self.trainer.build_suggestion_model(snapshot)
        self.queue.rank_sentences(self.suggestion_model, snapshot)

    def _train_model(self) -> None:
        if not self._can_train.is_set():
            return
        if not self.trainer.is_current(self.store.snapshot):
            self.trainer.update_model(self.store.snapshot)
            self.ranking.trigger()
        # One point at a time, so that the next answer does not wait for the whole curve.
        if self.curve.update_points(self.store.snapshot):
            self.training.trigger()

    def _save_model(self) -> None:
        self._can_train.wait()
        snapshot = self.store.snapshot
        if (model := self.trainer.update_model(snapshot)) is None:
            raise UsageError("there is no entity to train on yet.")
        self.ranking.trigger()
        save_model(model, self.model_path)
        self.save_count += 1
