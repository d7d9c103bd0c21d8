"""Labels that only a few sentences of a large corpus were annotated for.

So few examples are outvoted by the rest of the corpus, so they also serve as corrections.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mbner.corrections import Corrections
from mbner.data.label_coverage import find_unknown_labels
from mbner.text.document import GOLD, Document
from mbner.utils.arrays import get_segment_ids

MAX_SCARCE_MENTIONS = 300
MAX_SCARCE_COVERAGE = 0.15
"""The largest share of the corpus's tokens that is annotated for a scarce label."""


def find_scarce_labels(documents: Sequence[Document], missing_labels: str) -> tuple[str, ...]:
    """Return the scarce labels of tokenised `documents`, under the setting `missing_labels`."""
    sizes = [document.segments.starts.size for document in documents]
    unknown_sizes: Counter[str] = Counter()
    for size, labels in zip(sizes, find_unknown_labels(documents, missing_labels), strict=True):
        unknown_sizes.update(dict.fromkeys(labels, size))
    counts = Counter(entity.label for document in documents for entity in document.entities)
    min_size = (1 - MAX_SCARCE_COVERAGE) * sum(sizes)
    return tuple(
        label
        for label, size in sorted(unknown_sizes.items())
        if size >= min_size and counts[label] <= MAX_SCARCE_MENTIONS
    )


def collect_scarce_examples(corrections: Corrections, labels: Sequence[str]) -> Corrections:
    """Return the gold training documents with any of `labels`, as corrections of those only.

    `corrections` are the model's own, whose documents are not included.
    """
    training = corrections.counter.training
    names = training.labels.distinct
    label_ids = [index for index in range(len(names)) if names[index] in labels]
    is_scarce = np.isin(training.labels.indices, label_ids)
    indices = np.unique(get_segment_ids(training.labels.bounds)[is_scarce])
    documents = (
        training[i] for i in indices.tolist() if i < len(training) - corrections.merged_count
    )
    return replace(corrections, entries=()).with_documents(
        [
            replace(
                document,
                entities=[entity for entity in document.entities if entity.label in labels],
                rejected=[span for span in document.rejected if span.label in labels],
                annotated_labels=sorted({*labels} & {entity.label for entity in document.entities}),
            )
            for document in documents
            if document.provenance == GOLD
        ]
    )
