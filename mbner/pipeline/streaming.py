"""Tagging a stream: batching documents for the workers, and building entities from their arrays.

Workers return arrays only. Entities are built on the caller's thread, so that the workers seldom
need the GIL and a cluster returns little data.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from mbner.data.batch import DEFAULT_BATCH_TOKENS, WINDOW_TOKENS, Spans, split_document
from mbner.data.explanation import SCORE_DECIMALS
from mbner.pipeline.inputs import to_document
from mbner.pipeline.model import Model
from mbner.text.document import Document, Entity, Segmentation
from mbner.utils.arrays import compute_bounds
from mbner.utils.parallel import map_in_parallel

_CHARACTERS_PER_TOKEN = 5


class _BatchJob(NamedTuple):
    """Whole documents, or the part of the long document `parent` that starts at `first_token`."""

    documents: list[Document]
    parent: Document | None = None
    first_token: int = 0


def tag_stream(
    model: Model,
    texts: Iterable[str | Document],
    *,
    batch_tokens: int = DEFAULT_BATCH_TOKENS,
    jobs: int | None = None,
    min_score: float = 0.0,
    scheduler: str | None = None,
) -> Iterator[Document]:
    """Tag `texts` lazily and in order. `Tagger.pipe` describes the parameters."""
    pending: deque[_BatchJob] = deque()
    if model.vector_extractor is not None:
        # Encoding is slow, and its vectors are large: small batches keep all workers busy.
        batch_tokens = min(batch_tokens, WINDOW_TOKENS // 2)

    def iterate_batches() -> Iterator[list[Document]]:
        for job in _split_into_jobs(texts, batch_tokens, model):
            pending.append(job)
            yield job.documents

    parent_entities: list[Entity] = []
    results = map_in_parallel(_tag_batch, model, iterate_batches(), jobs=jobs, scheduler=scheduler)
    with closing(results):
        for new_segmentations, spans in results:
            documents, parent, first_token = pending.popleft()
            if parent is None:
                segmentations = [
                    d.segmentation or new_segmentations[i] for i, d in enumerate(documents)
                ]
                texts = [document.text for document in documents]
                entities = build_entities(texts, segmentations, spans, model.labels, min_score)
                for document, segmentation, found in zip(
                    documents, segmentations, entities, strict=True
                ):
                    # Assigned afterwards, because the constructor would validate each entity.
                    tagged = document.with_entities([])
                    tagged.segmentation, tagged.entities = segmentation, found
                    yield tagged
                continue
            spans = spans._replace(starts=spans.starts + first_token, ends=spans.ends + first_token)
            (part_entities,) = build_entities(
                [parent.text], [parent.segments], spans, model.labels, min_score
            )
            parent_entities += part_entities
            if first_token + documents[0].segments.starts.size == parent.segments.starts.size:
                yield parent.with_entities(parent_entities)
                parent_entities = []


def _split_into_jobs(
    texts: Iterable[str | Document], batch_tokens: int, model: Model
) -> Iterator[_BatchJob]:
    """Group short documents and split long ones.

    A batch has a column only if all its documents do, so a change of columns starts a new batch.
    """
    documents: list[Document] = []
    total_tokens, max_document_tokens = 0, 2 * max(batch_tokens, WINDOW_TOKENS)
    for document in map(to_document, texts):
        if document.segmentation is None:
            token_count = len(document.text) // _CHARACTERS_PER_TOKEN
        else:
            token_count = document.segmentation.starts.size
        is_long = token_count > max_document_tokens
        if documents and (is_long or document.columns.keys() != documents[0].columns.keys()):
            yield _BatchJob(documents)
            documents, total_tokens = [], 0
        if is_long:
            yield from _split_long_document(document, batch_tokens, model)
            continue
        documents.append(document)
        total_tokens += token_count + 1
        if total_tokens >= batch_tokens:
            yield _BatchJob(documents)
            documents, total_tokens = [], 0
    if documents:
        yield _BatchJob(documents)


def _split_long_document(
    document: Document, batch_tokens: int, model: Model
) -> Iterator[_BatchJob]:
    parent = replace(document, segmentation=document.segmentation or model.tokenize(document.text))
    if not parent.segments.starts.size:
        yield _BatchJob([parent])
    for first_token, part in split_document(parent, batch_tokens):
        yield _BatchJob([part], parent, first_token)


def _tag_batch(model: Model, documents: list[Document]) -> tuple[dict[int, Segmentation], Spans]:
    """Return the segmentation of each document that had none, by index, and the spans of all."""
    texts = {i: d.text for i, d in enumerate(documents) if not d.segmentation}
    segmentations = dict(zip(texts, model.tokenize_texts(list(texts.values())), strict=True))
    tokenized = list(documents)
    for index, segmentation in segmentations.items():
        tokenized[index] = Document(documents[index].text, segmentation=segmentation)
    if not any(document.segments.starts.size for document in tokenized):
        return segmentations, Spans.make_empty()
    return segmentations, model.predict(tokenized)


def build_entities(
    texts: Sequence[str],
    segmentations: Sequence[Segmentation],
    spans: Spans,
    labels: Sequence[str],
    min_score: float = 0.0,
) -> list[list[Entity]]:
    """Return the entities of each text, from spans that count tokens through all of them."""
    # Rounded first, so that the threshold applies to the score that the user sees.
    scores = spans.scores.astype(np.float64).round(SCORE_DECIMALS)
    if min_score:
        spans, scores = spans.select(scores >= min_score), scores[scores >= min_score]
    start_tokens, end_tokens = spans.starts, spans.ends
    if len(texts) == 1:
        token_starts, token_ends, _ = segmentations[0]
        starts, ends = token_starts[start_tokens].tolist(), token_ends[end_tokens - 1].tolist()
        text_ids, entity_bounds = [0] * start_tokens.size, [0, start_tokens.size]
    else:
        all_starts, all_ends, _ = zip(*segmentations, strict=True)
        starts = np.concatenate(all_starts)[start_tokens].tolist()
        ends = np.concatenate(all_ends)[end_tokens - 1].tolist()
        bounds = compute_bounds(list(map(len, all_starts)))
        indices = bounds.searchsorted(start_tokens, side="right") - 1
        text_ids, entity_bounds = indices.tolist(), start_tokens.searchsorted(bounds).tolist()
        start_tokens, end_tokens = start_tokens - bounds[indices], end_tokens - bounds[indices]
    rows = zip(
        starts,
        ends,
        [texts[i][start:end] for i, start, end in zip(text_ids, starts, ends, strict=True)],
        map(labels.__getitem__, spans.labels.tolist()),
        scores.tolist(),
        start_tokens.tolist(),
        end_tokens.tolist(),
        strict=True,
    )
    # tuple.__new__ skips Entity's constructor, which is written in Python.
    entities = list(map(tuple.__new__, repeat(Entity), rows))
    return [entities[start:end] for start, end in pairwise(entity_bounds)]
