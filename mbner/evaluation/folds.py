"""Splitting a corpus into cross-validation folds, and mapping a function over them."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from mbner.data.label_coverage import find_unknown_labels
from mbner.errors import InputError, InputWarning, UsageError
from mbner.pipeline.unannotated import select_annotated_documents
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.text.document import SILVER, Document, RejectedSpan, Segmentation
from mbner.utils.formatting import format_count
from mbner.utils.parallel import map_on_threads, resolve_job_count
from mbner.utils.progress import track_progress

R = TypeVar("R")

_MAX_CONCURRENT_TOKENS = 600_000  # Summed over concurrent folds; about 1.5 GB of memory.


class Fold(NamedTuple):
    """Training documents, test documents, and resources that do not depend on the test labels."""

    train: list[Document]
    test: list[Document]
    resources: Resources

    @property
    def has_training_entities(self) -> bool:
        """Whether any training document has an entity."""
        return any(document.entities for document in self.train)

    @property
    def has_only_test_entities(self) -> bool:
        """Whether all entities are in `test`. Such a fold is scored as an empty prediction."""
        return not self.has_training_entities and any(document.entities for document in self.test)


def select_fold_documents(
    documents: Sequence[Document], settings: Settings, resources: Resources
) -> list[Document]:
    """Return the gold, annotated `documents`, with the labels that each was annotated for.

    Silver documents are left out of training too, since their teacher may have seen any fold.
    """
    gold = [document for document in documents if document.provenance != SILVER]
    if silver_count := len(documents) - len(gold):
        warnings.warn(
            f"Cross-validation leaves out {format_count(silver_count, 'silver document')}.",
            InputWarning,
            stacklevel=2,
        )
    gold = select_annotated_documents(gold, settings, resources)
    labels = {entity.label for document in gold for entity in document.entities}
    unknown_labels = find_unknown_labels(gold, settings.missing_labels)
    return [
        replace(document, annotated_labels=sorted(labels - unknown)) if unknown else document
        for document, unknown in zip(gold, unknown_labels, strict=True)
    ]


def split_folds(
    documents: Sequence[Document], fold_count: int, resources: Resources, seed: int = 0
) -> Iterator[Fold]:
    """Yield `fold_count` folds, whose test sets together contain every sentence once.

    Whole documents are assigned to folds at random, and equal texts share a fold. If there are
    fewer distinct texts than folds, documents are first split into blocks of consecutive sentences.
    """
    if fold_count < 2:
        raise UsageError(f"`folds` must be at least 2, got {fold_count}.")
    nonempty = [document for document in documents if document.segments.starts.size]
    use_blocks = len({document.text for document in nonempty}) < fold_count
    units = _split_into_blocks(nonempty, fold_count) if use_blocks else nonempty
    texts = list(dict.fromkeys(unit.text for unit in units))
    if len(texts) < fold_count:
        location = documents[0].format_location() if documents else "The corpus"
        raise InputError(
            f"{location}: there are too few distinct sentences ({len(texts)}) for {fold_count} "
            "folds. Reduce `folds`, or label more text."
        )
    assignments = np.random.default_rng(seed).permutation(len(texts)) % fold_count
    fold_by_text = dict(zip(texts, assignments.tolist(), strict=True))
    for fold_index in range(fold_count):
        test = [unit for unit in units if fold_by_text[unit.text] == fold_index]
        train = [unit for unit in units if fold_by_text[unit.text] != fold_index]
        # Mined data records the source of a seed per document, so it cannot exclude one block.
        yield Fold(train, test, resources.without_documents(nonempty if use_blocks else test))


def map_folds(
    function: Callable[[Fold, int], R],
    documents: Sequence[Document],
    fold_count: int,
    settings: Settings,
    resources: Resources,
    jobs: int | None,
) -> list[R]:
    """Return ``function(fold, thread_count)`` for each fold of `split_folds`.

    The learned metric trains on one thread, so its folds run concurrently where memory allows.
    """
    folds = split_folds(documents, fold_count, resources, settings.seed)
    thread_count = resolve_job_count(jobs)
    token_count = sum(document.segments.starts.size for document in documents)
    concurrency = min(thread_count, fold_count, _MAX_CONCURRENT_TOKENS // max(token_count, 1))
    if concurrency < 2 or settings.metric != "learned":
        return [function(fold, thread_count) for fold in track_progress(folds, "Folds", fold_count)]
    threads_per_fold = thread_count // concurrency
    results = map_on_threads(lambda fold: function(fold, threads_per_fold), folds, concurrency)
    # The BLAS thread limit is process-wide: a finishing fold would reset it for the others.
    with threadpool_limits(1), closing(results):
        return list(track_progress(results, "Folds", fold_count))


def _split_into_blocks(documents: Sequence[Document], block_count: int) -> list[Document]:
    """Split each document into `block_count` blocks, or into its sentences if it has fewer."""
    blocks = []
    for document in documents:
        sentence_count = document.segments.sentences.size - 1
        bounds = sorted({sentence_count * i // block_count for i in range(block_count + 1)})
        blocks += [slice_sentences(document, start, end) for start, end in pairwise(bounds)]
    return blocks


def slice_sentences(document: Document, start_sentence: int, end_sentence: int) -> Document:
    """Return a half-open range of sentences as a document, with its entities, columns and lines."""
    starts, ends, sentences = document.segments
    start_token, end_token = int(sentences[start_sentence]), int(sentences[end_sentence])
    offset, text_end = int(starts[start_token]), int(ends[end_token - 1])
    tokens = slice(start_token, end_token)
    sentence_bounds = sentences[start_sentence : end_sentence + 1] - start_token
    block = replace(
        document,
        text=document.text[offset:text_end],
        segmentation=Segmentation(starts[tokens] - offset, ends[tokens] - offset, sentence_bounds),
        columns={name: values[tokens] for name, values in document.columns.items()},
        line=document.get_line(start_token),
        lines=None if document.lines is None else document.lines[tokens],
        rows=None if document.rows is None else document.rows[tokens],
        rejected=[
            RejectedSpan(max(start, offset) - offset, min(end, text_end) - offset, label)
            for start, end, label in document.rejected
            if start < text_end and offset < end
        ],
    )
    block.entities = [
        block.make_entity(
            entity.start_token - start_token, entity.end_token - start_token, entity.label
        )
        for entity in document.entities
        if start_token <= entity.start_token < end_token
    ]
    return block
