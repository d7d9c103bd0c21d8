"""The sentences to show next, with their suggestions. They are computed before any request."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from mbner.pipeline.model import Model
from mbner.pipeline.streaming import tag_stream
from mbner.server.review.archive import ReviewArchive
from mbner.server.review.sentences import LabelledRange, ReviewSentence
from mbner.server.review.store import StoreSnapshot
from mbner.supervision.selection import SentenceSelector
from mbner.text.document import Document
from mbner.text.tokenizer import tokenize

MIN_HELD_OUT_SENTENCES = 10
"""The size of the random sample from which F1 is estimated."""

_INITIAL_HELD_OUT_PERIOD = 3  # Every third sentence is random until that size is reached.
_HELD_OUT_PERIOD = 5
_QUEUE_LENGTH = 100
_RANKING_SECONDS = 0.5  # The number of candidates adapts to this, from an encoder's to the most.
_MIN_CANDIDATES = 16
_MAX_CANDIDATES = 3000


class ReviewTask(NamedTuple):
    """A sentence to annotate. `suggestions` is None if there was no model."""

    sentence: ReviewSentence
    suggestions: tuple[LabelledRange, ...] | None
    is_held_out: bool = False


def tokenize_sentence(text: str, model: Model | None, language: str) -> Document:
    """Return `text` as a document of one sentence."""
    segmentation = tokenize(text, language) if model is None else model.tokenize(text)
    bounds = segmentation.sentences
    return Document(text, segmentation=segmentation._replace(sentences=np.unique(bounds[[0, -1]])))


def build_tasks(
    sentences: Sequence[ReviewSentence], model: Model | None, is_held_out: bool = False
) -> list[ReviewTask]:
    """Return a task for each of `sentences`, with the suggestions of `model`."""
    if model is None:
        return [ReviewTask(sentence, None, is_held_out) for sentence in sentences]
    documents = (tokenize_sentence(s.text, model, model.settings.language) for s in sentences)
    return [
        ReviewTask(sentence, _get_suggestions(tagged), is_held_out)
        for sentence, tagged in zip(sentences, tag_stream(model, documents, jobs=1), strict=True)
    ]


class SentenceQueue:
    """One thread calls `rank_sentences`, and any thread may call `find_next_task`.

    Each ranking covers the best sentences of the previous one and a new sample of the archive, so
    its time does not depend on the archive's size.
    """

    def __init__(self, archive: ReviewArchive) -> None:
        self.answer_count = 0  # Of the snapshot that was last ranked.
        self._archive = archive
        self._rng = np.random.default_rng()
        self._selected_tasks: list[ReviewTask] = []
        self._random_tasks: list[ReviewTask] = []
        self._candidate_count = 0
        self._exhausted_snapshot: StoreSnapshot | None = None

    def find_next_task(self, snapshot: StoreSnapshot) -> ReviewTask | None:
        """Return the sentence to show, or None if none is ready."""
        answer_count = len(snapshot.complete_answers) + 1
        expected_held_out_count = max(
            min(answer_count // _INITIAL_HELD_OUT_PERIOD, MIN_HELD_OUT_SENTENCES),
            answer_count // _HELD_OUT_PERIOD,
        )
        tasks = [self._selected_tasks, self._random_tasks]
        if len(snapshot.held_out_answers) < expected_held_out_count:
            tasks.reverse()
        return next(_iter_open_tasks(chain(*tasks), snapshot), None)

    def is_exhausted(self, snapshot: StoreSnapshot) -> bool:
        """Whether every sentence of the archive is answered or skipped in `snapshot`."""
        return self._exhausted_snapshot is snapshot

    def rank_sentences(self, model: Model | None, snapshot: StoreSnapshot) -> None:
        """Replace the queue with the sentences that would teach `model` most."""
        is_complete = self._archive.is_complete
        has_encoder = model is not None and model.vector_extractor is not None
        count = self._candidate_count or (_MIN_CANDIDATES if has_encoder else _MAX_CANDIDATES // 3)
        previous_tasks = list(_iter_open_tasks(self._selected_tasks, snapshot))
        sampled = list(islice(self._iter_random_sentences(snapshot), count))
        sentences = [task.sentence for task in previous_tasks[: count // 2]] + sampled
        documents = [tokenize_sentence(s.text, model, self._archive.language) for s in sentences]
        selector = SentenceSelector(model, self._archive.language)

        start_time = time.perf_counter()
        tasks = [
            ReviewTask(
                sentences[selected.document_index],
                None if model is None else _get_suggestions(selected.sentence),
            )
            for selected in selector.select_sentences(documents, _QUEUE_LENGTH, jobs=1)
        ]
        if model is not None:
            rate = len(sentences) / max(time.perf_counter() - start_time, 1e-3)
            count = int(np.clip(rate * _RANKING_SECONDS, _MIN_CANDIDATES, _MAX_CANDIDATES))
            self._candidate_count = count
        # The selector omits a sentence that the model was trained on, in any letter case.
        self._selected_tasks = tasks or build_tasks(sampled[:_MIN_CANDIDATES], model)
        if is_complete:  # A sample of the first files would not represent the archive.
            self._random_tasks = build_tasks(sampled[: min(count // 8, 20)], model, True)
            if not sampled:
                self._exhausted_snapshot = snapshot
        self.answer_count = len(snapshot.answers)

    def _iter_random_sentences(self, snapshot: StoreSnapshot) -> Iterator[ReviewSentence]:
        """Yield the sentences that are neither answered nor skipped, in random order."""
        for index in self._rng.permutation(self._archive.sentence_count):
            sentence = self._archive.get_sentence(int(index))
            if not snapshot.is_done(sentence.key):
                yield sentence


def _iter_open_tasks(tasks: Iterable[ReviewTask], snapshot: StoreSnapshot) -> Iterator[ReviewTask]:
    return (task for task in tasks if not snapshot.is_done(task.sentence.key))


def _get_suggestions(tagged: Document) -> tuple[LabelledRange, ...]:
    return tuple(LabelledRange(e.start, e.end, e.label, e.score) for e in tagged.entities)
