"""Labelled documents as flat arrays, ready for training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mbner import limits
from mbner.data.batch import Batch, Spans
from mbner.data.decoder import encode_spans
from mbner.errors import InputError
from mbner.text.document import Document
from mbner.utils.arrays import Float32Array, Int64Array, get_segment_ids
from mbner.utils.hashing import combine_hashes

COLUMNS = ("lemma", "pos", "chunk")

_MIN_GROUP_TOKENS = 60
_MAX_BLOCK_TOKENS = 1000
_MIN_BLOCK_COUNT = 10


@dataclass(frozen=True, eq=False)
class Corpus:
    """A batch with its gold entities. `spans.labels` index `labels`, which is sorted.

    `weights` has each token's weight in training. It is 0 where the token's class is unknown.
    """

    batch: Batch
    spans: Spans
    labels: tuple[str, ...]
    weights: Float32Array

    @classmethod
    def from_documents(cls, documents: Sequence[Document]) -> Self:
        """Validate and concatenate tokenised, labelled documents."""
        labels = _collect_labels(documents)
        batch = Batch.from_documents(documents, COLUMNS)
        spans = collect_spans(documents, batch, labels)
        weights = np.concatenate([compute_token_weights(document) for document in documents])
        return cls(replace(batch, fingerprints=compute_fingerprints(batch)), spans, labels, weights)

    def select_sentences(self, sentence_indices: Int64Array) -> "Corpus":
        """Return the sentences at the ascending `sentence_indices`, with the same labels."""
        batch, tokens = self.batch.select_sentences(sentence_indices)
        spans = self.spans.select(np.isin(self.spans.starts, tokens))
        starts = tokens.searchsorted(spans.starts)
        spans = spans._replace(starts=starts, ends=starts + spans.ends - spans.starts)
        return Corpus(batch, spans, self.labels, self.weights[tokens])

    @cached_property
    def classes(self) -> Int64Array:
        """The BIOES class of each token, numbered as in `mbner.data.decoder`."""
        return encode_spans(self.spans, len(self.batch))

    @cached_property
    def groups(self) -> Int64Array:
        """The group of each token, as `assign_groups` gives it."""
        return assign_groups(self.batch)


def assign_groups(batch: Batch) -> Int64Array:
    """Return the group of each token, from 0. Label counts for a token leave its group out.

    A group is a document, and very short documents share a group. Where documents are single
    sentences, which may come from one story, or one document contains nearly all of the text,
    groups are blocks of sentences, down to single sentences in a tiny corpus.
    """
    sizes = np.diff(batch.document_bounds)
    block_tokens = min(_MAX_BLOCK_TOKENS, len(batch) // _MIN_BLOCK_COUNT)
    if sizes.max() > 0.75 * len(batch) or 2 * sizes.size > batch.sentence_bounds.size:
        candidates, min_tokens = batch.sentence_bounds, block_tokens
    else:
        candidates, min_tokens = batch.document_bounds, min(_MIN_GROUP_TOKENS, block_tokens // 4)
    bounds = [0]
    for bound in candidates[1:].tolist():
        if bound - bounds[-1] > min_tokens or bound == len(batch) > bounds[-1]:
            bounds.append(bound)
    return get_segment_ids(np.array(bounds))


def compute_token_weights(document: Document) -> Float32Array:
    """Return the training weight of each token of a tokenised document: 0 if it is unknown."""
    starts, ends, _ = document.segments
    if not 0 < document.weight <= 1:
        raise InputError(
            f"{document.format_location()}: `weight` must be above 0 and at most 1, got "
            f"{document.weight!r}."
        )
    if not document.partial:
        return np.full(starts.size, document.weight, np.float32)
    weights = np.zeros(starts.size, np.float32)
    for entity in document.entities:
        weights[entity.start_token : entity.end_token] = document.weight
    for start, end, label in document.rejected:
        if label == "O":
            weights[starts.searchsorted(start) : ends.searchsorted(end, "right")] = document.weight
    return weights


def collect_spans(documents: Sequence[Document], batch: Batch, labels: Sequence[str]) -> Spans:
    """Validate and return the entities of the `documents` of `batch`."""
    label_ids = {label: i for i, label in enumerate(labels)}
    bounds = batch.document_bounds
    rows = [
        (offset + entity.start_token, offset + entity.end_token, label_ids[entity.label], index)
        for index, (offset, document) in enumerate(zip(bounds.tolist(), documents, strict=False))
        for entity in document.entities
    ]
    starts, ends, span_labels, indices = np.array(sorted(rows), np.int64).reshape(-1, 4).T.copy()
    is_invalid = (starts < bounds[indices]) | (ends > bounds[indices + 1])
    is_invalid |= (starts >= ends) | (starts < np.append(0, ends[:-1]))
    if not is_invalid.any():
        is_invalid = batch.sentence_ids[starts] != batch.sentence_ids[ends - 1]
    if is_invalid.any():
        location = documents[indices[is_invalid.argmax()]].format_location()
        raise InputError(
            f"{location}: an entity overlaps another, is empty or crosses a sentence boundary. "
            "Each must cover its own tokens within one sentence."
        )
    return Spans(starts, ends, span_labels, np.ones(starts.size, np.float32))


def compute_fingerprints(batch: Batch) -> Int64Array:
    """Hash the words of each document, ignoring their case."""
    document_ids = get_segment_ids(batch.document_bounds)
    positions = np.arange(len(batch)) - batch.document_bounds[document_ids]
    token_hashes = combine_hashes(positions, batch.words.folded_hashes[batch.word_ids])
    fingerprints = np.zeros(batch.document_bounds.size - 1, np.int64)
    np.add.at(fingerprints, document_ids, token_hashes)
    return fingerprints


def _collect_labels(documents: Sequence[Document]) -> tuple[str, ...]:
    if not documents:
        raise InputError("The corpus is empty. Provide at least one labelled sentence.")
    labels: set[str] = set()
    for document in documents:
        if not document.labelled:
            raise InputError(
                f"{document.format_location()}: this text has no labels, so it cannot be used for "
                "training. Provide a file with tags or spans."
            )
        labels.update(entity.label for entity in document.entities)
        if len(labels) > limits.MAX_LABELS:
            raise InputError(
                f"{document.format_location()}: the corpus exceeds the limit of "
                f"{limits.MAX_LABELS} labels. If another column has the tags, specify `columns`."
            )
    if not labels:
        raise InputError(
            f"{documents[0].format_location()}: the corpus has no entities. Label some names or, "
            "if another column has the entity tags, specify `columns`."
        )
    return tuple(sorted(labels))
