"""Deciding which unmarked tokens of an incomplete annotation can be trained on as O."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.data.label_coverage import find_unknown_labels
from mbner.pipeline.entity_probe import EntityProbe
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.text.document import Document
from mbner.utils.arrays import Float32Array, concatenate_ranges

MAX_OUTSIDE_PROBABILITY = 0.03
MIN_IMPUTED_PROBABILITY = 0.5
IMPUTED_WEIGHT = 0.5

_MAX_PROBE_COUNT = 20
_MIN_KNOWN_TOKENS = 2000  # With fewer, the probe takes any unseen word for a name.
_MIN_IMPUTATION_POSITIVES = 50
_MAX_NEIGHBOUR_PROBABILITY = 0.2  # Of the tokens beside an imputed span.
_MAX_OUTSIDE_PROBABILITY_WITH_IMPUTATION = 0.4


def resolve_unknown_tokens(
    corpus: Corpus, documents: Sequence[Document], settings: Settings, resources: Resources
) -> Corpus:
    """Return `corpus`, built from `documents`, with the weight 0 on each token of unknown class.

    An unmarked token may be unknown for some labels or for all. Leaving out every such token
    would waste most negative examples, and make the context of any name look like a sure sign of
    one. So it counts as O if the text that is annotated for those labels makes them improbable.

    Where only one label is unknown, an unmarked name can have no other. If that label has enough
    examples, its probable mentions are added to the spans, with a lower weight.
    """
    unknown_labels = find_unknown_labels(documents, settings.missing_labels)
    if not any(unknown_labels) and corpus.weights.all():
        return corpus
    label_sets, set_ids = _collect_unknown_sets(corpus, documents, unknown_labels)
    probe, token_labels = EntityProbe(corpus, resources), (corpus.classes - 1) // 4
    weights = np.array([document.weight for document in documents], np.float32)
    weights, spans = weights.repeat(np.diff(corpus.batch.document_bounds)), corpus.spans
    for set_id, labels in enumerate(label_sets):
        is_target = set_ids == set_id
        if not labels or not is_target.any():
            continue
        label_ids = [corpus.labels.index(label) for label in labels]
        is_positive = np.isin(token_labels, label_ids)
        is_known = np.array([labels.isdisjoint(other) for other in label_sets])[set_ids]
        positive_count, known_count = is_positive.sum(), is_known.sum()
        has_negatives = known_count >= max(
            3 * positive_count, min(_MIN_KNOWN_TOKENS, is_target.sum())
        )
        if has_negatives and len(labels) == 1 and positive_count >= _MIN_IMPUTATION_POSITIVES:
            is_training = is_known & (is_positive | (corpus.classes == 0))
            probabilities = probe.estimate_probabilities(is_positive, is_training) * is_target
            probable = _find_probable_spans(corpus.batch, probabilities, label_ids[0])
            spans = spans.concatenate(probable)
            threshold = _MAX_OUTSIDE_PROBABILITY_WITH_IMPUTATION
            imputed = concatenate_ranges(probable.starts, probable.ends)
            weights[imputed] *= IMPUTED_WEIGHT
            is_target[imputed] = False
        else:
            # Without enough known negatives, the unknown tokens stand in for them.
            is_training = is_known if has_negatives else np.ones_like(is_known)
            probabilities = probe.estimate_probabilities(is_positive, is_training)
            threshold = MAX_OUTSIDE_PROBABILITY
        is_seen = probe.mark_seen_words(is_positive) & (probabilities > 1e-3)
        weights[is_target & (is_seen | (probabilities > threshold))] = 0
    return replace(corpus, weights=weights, spans=spans.select(spans.starts.argsort()))


def _collect_unknown_sets(
    corpus: Corpus, documents: Sequence[Document], unknown_labels: Sequence[frozenset[str]]
) -> tuple[list[frozenset[str]], np.ndarray]:
    """Return the distinct sets of labels that a token may have unmarked, and each token's set."""
    all_labels = frozenset(corpus.labels)
    ids = {frozenset[str](): 0, all_labels: 1}

    def get_set_id(labels: frozenset[str]) -> int:
        return (
            ids.get(labels, 1) if len(ids) >= _MAX_PROBE_COUNT else ids.setdefault(labels, len(ids))
        )

    bounds = corpus.batch.document_bounds
    set_ids = np.array(list(map(get_set_id, unknown_labels))).repeat(np.diff(bounds))
    set_ids[corpus.weights == 0] = 1
    for offset, document in zip(bounds.tolist(), documents, strict=False):
        starts, ends, _ = document.segments
        for start, end, label in document.rejected if document.partial else ():
            tokens = slice(
                offset + starts.searchsorted(start), offset + ends.searchsorted(end, "right")
            )
            set_ids[tokens] = 0 if label == "O" else get_set_id(all_labels - {label})
    set_ids[corpus.classes > 0] = 0
    return list(ids), set_ids


def _find_probable_spans(batch: Batch, probabilities: Float32Array, label_id: int) -> Spans:
    """Return the runs of probable tokens whose neighbours are clearly outside."""
    before, after = (batch.shift_values(probabilities, offset) for offset in (-1, 1))
    is_probable = probabilities > MIN_IMPUTED_PROBABILITY
    starts = np.flatnonzero(is_probable & (before <= MIN_IMPUTED_PROBABILITY))
    ends = np.flatnonzero(is_probable & (after <= MIN_IMPUTED_PROBABILITY)) + 1
    spans = Spans(starts, ends, np.full(starts.size, label_id), np.ones(starts.size, np.float32))
    return spans.select(np.maximum(before[starts], after[ends - 1]) <= _MAX_NEIGHBOUR_PROBABILITY)
