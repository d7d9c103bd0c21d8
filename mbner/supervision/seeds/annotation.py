"""Partial silver annotation of passages, from name lists and a base model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.corpus import collect_spans
from mbner.mining.grammar import Grammar
from mbner.mining.seed_lists import REJECTED_LABEL, SeedLists
from mbner.pipeline.model import Model
from mbner.pipeline.training import mark_as_silver
from mbner.resources.gazetteers import Gazetteers
from mbner.supervision.seeds.base_model import SUFFICIENT_ENTITIES
from mbner.supervision.seeds.list_matches import build_matching_lists, find_listed_spans
from mbner.supervision.seeds.mention_labels import label_mentions
from mbner.supervision.seeds.span_joining import join_split_names
from mbner.text.document import Document, RejectedSpan
from mbner.text.languages import resolve_language_code
from mbner.utils.arrays import BoolArray, compute_bounds

# Below the weight of the general documents, whose more reliable labels then calibrate the scores.
_PASSAGE_WEIGHT = 0.4


def annotate_passages(
    passages: Sequence[Document],
    general: Sequence[Document],
    base_model: Model | None,
    lists: SeedLists,
    *,
    keeps_base_labels: bool,
) -> list[Document]:
    """Return the unlabelled `passages` and the labelled `general` documents, as silver examples.

    They have the labels of `lists`, and if `keeps_base_labels` also those
    of `base_model`. A token that may belong to an entity that was not marked is left unknown.
    """
    documents = [*passages, *general]
    if base_model is None:
        batch, base_spans = Batch.from_documents(documents), Spans.make_empty()
    else:
        batch = base_model.prepare_batch(documents)
        base_spans = _find_base_spans(base_model, batch, documents, len(passages), lists)
    listed, is_unknown = find_listed_spans(batch, build_matching_lists(lists), base_spans)
    spans, labels, is_relabelled = listed, list(lists.names), False
    if base_model is None:
        is_unknown |= batch.words.starts_with_capital[batch.word_ids]
    else:
        is_unknown |= base_spans.get_span_ids(len(batch)) >= 0
        spans, labels, is_relabelled = label_mentions(base_model, batch, base_spans, listed, labels)
        if not keeps_base_labels:
            labels = list(lists.names)
            spans = spans.select(spans.labels < len(labels))
    is_rejected = Gazetteers({REJECTED_LABEL: lists.rejected}).get_token_flags(batch)[:, 0]
    accepted_counts = compute_bounds(~is_rejected)
    spans = spans.select(accepted_counts[spans.ends] > accepted_counts[spans.starts])
    is_outside = (is_rejected | ~is_unknown) & (spans.get_span_ids(len(batch)) < 0)
    annotated = _build_documents(documents, batch, spans, labels, is_outside)
    archive = [replace(d, weight=_PASSAGE_WEIGHT) for d in annotated[: len(passages)]]
    entity_count = sum(len(document.entities) for document in archive)
    # Guessed subtypes in other text add more noise than evidence.
    if is_relabelled and entity_count >= SUFFICIENT_ENTITIES:
        return archive
    return archive + annotated[len(passages) :]


def _find_base_spans(
    model: Model, batch: Batch, documents: Sequence[Document], passage_count: int, lists: SeedLists
) -> Spans:
    """Return the predicted entities of the passages, and the given ones of the other documents."""
    predicted = model.process_spans(documents, batch, model.system.predict(batch))[0]
    predicted = predicted.select(predicted.starts < batch.document_bounds[passage_count])
    if model.resources.mined is not None:
        grammar = Grammar.from_language(resolve_language_code(model.settings.language))
        predicted = join_split_names(
            batch, predicted, lists.all_names, grammar, model.resources.mined
        )
    return predicted.concatenate(collect_spans(documents, batch, model.labels))


def _build_documents(
    documents: Sequence[Document],
    batch: Batch,
    spans: Spans,
    labels: Sequence[str],
    is_outside: BoolArray,
) -> list[Document]:
    """Return partial `documents` with `spans` as entities and the runs of `is_outside` rejected."""
    annotated, bounds = [], batch.document_bounds.tolist()
    for document, start, end in zip(documents, bounds, bounds[1:], strict=False):
        own = spans.select(np.arange(*spans.starts.searchsorted([start, end])))
        entities = [
            document.make_entity(first - start, last - start, labels[label])
            for first, last, label in np.column_stack(own[:3]).tolist()
        ]
        edges = np.flatnonzero(np.diff(is_outside[start:end], prepend=False, append=False))
        starts, ends, _ = document.segments
        rejected = map(RejectedSpan, starts[edges[::2]].tolist(), ends[edges[1::2] - 1].tolist())
        partial = replace(
            document.with_entities(entities),
            partial=True,
            rejected=tuple(rejected),
            annotated_labels=tuple(labels),
        )
        annotated.append(mark_as_silver(partial))
    return annotated
