"""Scoring of many settings on the same folds, with shared models and cached results."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.training_set import TrainingSet
from mbner.errors import UsageError
from mbner.evaluation.folds import Fold
from mbner.evaluation.gold import drop_gold_segmentation
from mbner.evaluation.scoring import EntityCounts
from mbner.evaluation.verifiability import is_verifiable
from mbner.pipeline.inputs import ensure_tokenized
from mbner.pipeline.model import Model
from mbner.settings import Settings
from mbner.text.document import Document
from mbner.utils.arrays import get_segment_ids
from mbner.utils.files import compute_source_digest
from mbner.utils.parallel import map_in_parallel, resolve_job_count
from mbner.utils.progress import track_progress

if TYPE_CHECKING:
    from mbner.systems.exact import ExactSystem
    from mbner.systems.learned import LearnedSystem


class _ScoringTask(NamedTuple):
    """Settings that differ only in `k` and `votes`, and so share one model, on one fold."""

    variants: list[Settings]
    fold_index: int
    thread_count: int


class SweepRunner:
    """Scores settings, and appends each result to a journal from which a later run resumes.

    The key of a result is a digest of the settings, the fold's data and mbner's source code, so
    the entries of a different sweep are never reused.
    """

    def __init__(
        self,
        folds: Sequence[Fold],
        journal_path: Path | None,
        jobs: int | None,
        scheduler: str | None,
    ) -> None:
        self._folds, self._journal_path = folds, journal_path
        self._worker_count, self._scheduler = resolve_job_count(jobs), scheduler
        self._fold_digests = [_compute_fold_digest(fold) for fold in folds]
        self._results = {} if journal_path is None else dict(_read_journal(journal_path))

    def score_settings(self, candidates: Sequence[Settings]) -> list[EntityCounts]:
        """Return the counts of each of `candidates`, summed over the folds."""
        if tasks := self._plan_tasks(candidates):
            self._run_tasks(tasks)
        return [self._sum_fold_results(settings) for settings in candidates]

    def _plan_tasks(self, candidates: Sequence[Settings]) -> list[_ScoringTask]:
        """Group the `candidates` without a cached result by model and fold."""
        pending: dict[tuple[str, int], list[Settings]] = {}
        for settings in candidates:
            model_key = repr(replace(settings, k=None, votes=None))
            for fold_index in range(len(self._folds)):
                if self._compute_key(settings, fold_index) not in self._results:
                    pending.setdefault((model_key, fold_index), []).append(settings)
        thread_count = 1 if self._scheduler else -(-self._worker_count // max(len(pending), 1))
        return [
            _ScoringTask(variants, fold_index, thread_count)
            for (_, fold_index), variants in pending.items()
        ]

    def _run_tasks(self, tasks: Sequence[_ScoringTask]) -> None:
        results = map_in_parallel(
            _score_task, self._folds, tasks, jobs=self._worker_count, scheduler=self._scheduler
        )
        with closing(results):
            for counts, task in zip(
                track_progress(results, "Scoring", len(tasks)), tasks, strict=True
            ):
                keys = [self._compute_key(settings, task.fold_index) for settings in task.variants]
                entries = dict(zip(keys, counts, strict=True))
                self._results |= entries
                if self._journal_path is not None:
                    _append_to_journal(self._journal_path, entries)

    def _sum_fold_results(self, settings: Settings) -> EntityCounts:
        keys = (self._compute_key(settings, index) for index in range(len(self._folds)))
        return EntityCounts(*np.sum([self._results[key] for key in keys], axis=0).tolist())

    def _compute_key(self, settings: Settings, fold_index: int) -> str:
        return _compute_digest([self._fold_digests[fold_index], settings.to_dict()])


def check_journal(path: Path) -> None:
    """Raise UsageError if `path` is a file other than a journal, which appending would damage."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        is_journal = b'\n{"'.startswith(file.read(3))  # A crash may have truncated it anywhere.
    if not is_journal:
        raise UsageError(
            f"{path} exists, and is not the journal of a sweep. Specify another `output`."
        )


def _read_journal(path: Path) -> Iterator[tuple[str, EntityCounts]]:
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, TypeError, AttributeError):  # A corrupt entry is recomputed.
            yield from (
                (key, EntityCounts(*map(int, row))) for key, row in json.loads(line).items()
            )


def _append_to_journal(path: Path, entries: dict[str, EntityCounts]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        # The leading newline terminates a line that a crash left incomplete.
        file.write(f"\n{json.dumps(entries)}")


def _compute_digest(value: Any) -> str:
    """Hash a JSON value that may contain arrays."""

    def hash_array(array: np.ndarray) -> str:
        return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()

    return hashlib.sha256(json.dumps(value, default=hash_array).encode()).hexdigest()[:32]


def _compute_fold_digest(fold: Fold) -> str:
    states = []
    for documents in (fold.train, fold.test):
        # Paths affect no score and are excluded, so a corpus may be moved between two runs.
        pathless = [replace(document, source="", id="") for document in documents]
        states.append(TrainingSet.from_documents(pathless).to_state())
    return _compute_digest([compute_source_digest(), states, fold.resources.to_state()])


def _score_task(folds: Sequence[Fold], task: _ScoringTask) -> list[EntityCounts]:
    """Train one model on the task's fold; return the counts of `mbner.evaluate` per variant."""
    fold = folds[task.fold_index]
    gold_count = sum(len(document.entities) for document in fold.test)
    if fold.has_only_test_entities:
        return [EntityCounts(gold_count, 0, 0)] * len(task.variants)
    model = Model.fit(fold.train, task.variants[0], fold.resources, task.thread_count)
    system = cast("ExactSystem | LearnedSystem", model.system)
    tokenized = (
        ensure_tokenized(drop_gold_segmentation(document), model.settings.language)
        for document in fold.test
    )
    totals = np.zeros((len(task.variants), 2), np.int64)
    for _, group in groupby(tokenized, lambda document: document.columns.keys()):
        documents = [document for document in group if document.segments.starts.size]
        if not documents:
            continue
        batch = model.prepare_batch(documents)
        predictions = system.predict_variants(batch, task.variants, task.thread_count)
        predictions = (model.process_spans(documents, batch, spans)[0] for spans in predictions)
        totals += list(_count_entities(documents, batch, predictions, model.labels))
    return [EntityCounts(gold_count, predicted, correct) for predicted, correct in totals.tolist()]


def _count_entities(
    documents: Sequence[Document], batch: Batch, predictions: Iterable[Spans], labels: Sequence[str]
) -> Iterator[tuple[int, int]]:
    """Yield the number of predicted and of correct entities for each of `predictions`."""
    gold = {
        (document_index, entity.start, entity.end, entity.label)
        for document_index, document in enumerate(documents)
        for entity in document.entities
    }
    starts = np.concatenate([document.segments.starts for document in documents])
    ends = np.concatenate([document.segments.ends for document in documents])
    document_ids, label_names = get_segment_ids(batch.document_bounds), np.array(labels, object)
    for start_tokens, end_tokens, label_ids, _ in predictions:
        predicted = zip(
            document_ids[start_tokens].tolist(),
            starts[start_tokens].tolist(),
            ends[end_tokens - 1].tolist(),
            label_names[label_ids].tolist(),
            strict=True,
        )
        counted = [span for span in predicted if is_verifiable(documents[span[0]], *span[1:])]
        yield len(counted), len(gold.intersection(counted))
