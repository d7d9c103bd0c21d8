"""Running a teacher over passages, with a cache and an estimate of the remaining time."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mbner.supervision.distillation.label_cache import LabelCache
from mbner.supervision.distillation.passages import count_tokens
from mbner.supervision.distillation.teacher import Teacher
from mbner.text.document import Document


class LabellingProgress(NamedTuple):
    """The tokens labelled so far, including cached ones, of at most `total_tokens`."""

    labelled_tokens: int
    total_tokens: int
    remaining_seconds: float


class PassageLabeller:
    """Labels up to `total_tokens` tokens, calling `on_progress` after each uncached passage.

    Attributes
    ----------
    labelled_tokens : int
        The tokens labelled so far.
    cached_tokens : int
        Those of them whose labels came from the cache.
    """

    def __init__(
        self,
        teacher: Teacher,
        cache: LabelCache,
        total_tokens: int,
        jobs: int | None,
        on_progress: Callable[[LabellingProgress], object] | None,
    ) -> None:
        self._teacher, self._cache, self._jobs = teacher, cache, jobs
        self._total_tokens, self._on_progress = total_tokens, on_progress
        self._teacher_seconds = 0.0
        self.labelled_tokens = self.cached_tokens = 0

    def label_passages(self, passages: Sequence[Document]) -> list[Document]:
        """Return `passages` with the teacher's entities."""
        cached = list(map(self._cache.find_labelled, passages))
        token_count = count_tokens(filter(None, cached))
        self.cached_tokens += token_count
        self.labelled_tokens += token_count
        missing = [passage for passage, hit in zip(passages, cached, strict=True) if hit is None]
        labelled, start_time = [], time.monotonic() - self._teacher_seconds
        for passage in self._teacher.tag_documents(missing, self._jobs):
            self._cache.add_labelled(passage)
            labelled.append(passage)
            self.labelled_tokens += count_tokens([passage])
            self._teacher_seconds = time.monotonic() - start_time
            self._report_progress()
        new_passages = iter(labelled)
        return [hit or next(new_passages) for hit in cached]

    def _report_progress(self) -> None:
        if self._on_progress is not None:
            seconds_per_token = self._teacher_seconds / (self.labelled_tokens - self.cached_tokens)
            seconds = seconds_per_token * (self._total_tokens - self.labelled_tokens)
            self._on_progress(LabellingProgress(self.labelled_tokens, self._total_tokens, seconds))
