"""Telling documents that nobody has annotated yet from those that have no entities."""

import warnings
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mbner.data.corpus import Corpus
from mbner.data.label_coverage import find_unknown_labels
from mbner.errors import InputWarning
from mbner.pipeline.entity_probe import EntityProbe
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.text.document import Document
from mbner.utils.arrays import BoolArray, get_segment_ids
from mbner.utils.formatting import format_count

CONFIDENT_PROBABILITY = 0.8
MAX_NEGATIVE_RATIO = 0.25
"""Text without entities has at most this share of the annotated text's density of likely names."""

_MIN_LIKELY_TOKENS = 10
# Active learning selects text that seems to have names and has none. The higher ratio applies as
# long as such text has a small share of the likely names.
_MAX_HARD_RATIO, _MAX_HARD_SHARE = 0.65, 0.05
_MIN_EMPTY_SHARE = 0.01  # Of the corpus's tokens. Less does no harm.
_MAX_SHORT_DOCUMENT_TOKENS = 40
_DOUBTFUL_PROBABILITY = 0.2
_MAX_LISTED_SOURCES = 3


def select_annotated_documents(
    documents: Sequence[Document], settings: Settings, resources: Resources
) -> list[Document]:
    """Drop the documents that `settings.empty_documents` takes for unannotated.

    An `InputWarning` reports them, and the sources that are not annotated for some label.
    """
    is_empty = np.array([_is_empty(document) for document in documents], np.bool_)
    is_dropped = is_empty & (settings.empty_documents == "skip")
    if settings.empty_documents == "auto" and is_empty.any() and any(d.entities for d in documents):
        is_dropped = _detect_unannotated(documents, is_empty, resources)
        if is_dropped.any():
            _warn_of_unannotated(documents, is_dropped)
    selected = [d for d, dropped in zip(documents, is_dropped.tolist(), strict=True) if not dropped]
    if not selected or not all(document.labelled for document in selected):
        return list(documents)  # Training reports the error.
    if settings.missing_labels == "auto":
        _warn_of_unknown_labels(selected)
    return selected


def _is_empty(document: Document) -> bool:
    is_explicit = document.partial or document.annotated_labels is not None
    return document.labelled and not document.entities and not is_explicit


def _detect_unannotated(
    documents: Sequence[Document], is_empty: BoolArray, resources: Resources
) -> BoolArray:
    """Compare the density of likely names in the empty documents with that in the others."""
    is_dropped = np.zeros(len(documents), np.bool_)
    sizes = np.array([0 if d.segmentation is None else d.segments.starts.size for d in documents])
    if sizes[is_empty].sum() <= _MIN_EMPTY_SHARE * sizes.sum():
        return is_dropped
    corpus = Corpus.from_documents(documents)
    document_ids = get_segment_ids(corpus.batch.document_bounds)
    is_training = ~is_empty[document_ids] & (corpus.weights > 0)
    probabilities = EntityProbe(corpus, resources).estimate_probabilities(
        corpus.classes > 0, is_training
    )
    is_likely = probabilities > CONFIDENT_PROBABILITY
    likely_counts = np.bincount(document_ids, is_likely, len(documents))
    doubtful_counts = np.bincount(
        document_ids, probabilities > _DOUBTFUL_PROBABILITY, len(documents)
    )
    # The probe finds only part of the entities, so its own density is the standard.
    density, total_count = is_likely[is_training].mean(), is_likely[is_training].sum()
    for members in _split_empty_documents(documents, is_empty):
        count = likely_counts[members].sum()
        ratio = MAX_NEGATIVE_RATIO if count > _MAX_HARD_SHARE * total_count else _MAX_HARD_RATIO
        if count >= max(ratio * density * sizes[members].sum(), _MIN_LIKELY_TOKENS):
            # Annotated or not, a short text without a likely name is a valid negative example.
            is_harmless = (sizes <= _MAX_SHORT_DOCUMENT_TOKENS) & (doubtful_counts == 0)
            is_dropped |= members & ~is_harmless
    return is_dropped


def _split_empty_documents(documents: Sequence[Document], is_empty: BoolArray) -> list[BoolArray]:
    """Return the empty documents before the last annotated one of their source, and the rest.

    Annotation usually proceeds in order, so the two sets are judged separately.
    """
    is_trailing = np.zeros(len(documents), np.bool_)
    for _, run in groupby(reversed(range(len(documents))), lambda index: documents[index].source):
        for index in run:
            if documents[index].entities:
                break
            is_trailing[index] = True
    return [is_empty & ~is_trailing, is_empty & is_trailing]


def _warn_of_unannotated(documents: Sequence[Document], is_dropped: BoolArray) -> None:
    warnings.warn(
        f"Left out {format_count(int(is_dropped.sum()), 'document')} of {len(documents):,} as not "
        "annotated yet: they have no entities, but their text has names like those in the others. "
        f"The first is {documents[int(is_dropped.argmax())].format_location()}. "
        'To train on them as text without entities, specify `empty_documents="negative"`.',
        InputWarning,
        stacklevel=4,
    )


def _warn_of_unknown_labels(documents: Sequence[Document]) -> None:
    sources_by_labels: dict[frozenset[str], dict[str, None]] = {}
    for document, labels in zip(documents, find_unknown_labels(documents, "auto"), strict=True):
        if labels and document.annotated_labels is None:
            sources_by_labels.setdefault(labels, {})[str(document.source) or "(no file)"] = None
    lines = []
    for labels, sources in list(sources_by_labels.items())[: 2 * _MAX_LISTED_SOURCES]:
        names = ", ".join(list(sources)[:_MAX_LISTED_SOURCES])
        if len(sources) > _MAX_LISTED_SOURCES:
            names += f" and {len(sources) - _MAX_LISTED_SOURCES:,} more"
        lines.append(f"\n  {names}: {', '.join(sorted(labels))}")
    if lines:
        warnings.warn(
            "Some files seem not to be annotated for some labels, so they give no evidence against "
            'those. If they are complete, specify `missing_labels="negative"`.' + "".join(lines),
            InputWarning,
            stacklevel=4,
        )
