"""Inferring which labels each document of a corpus was annotated for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from mbner.text.document import Document

_MIN_EXPECTED_ENTITIES = 10
_MIN_SOURCE_TOKENS = 1000
_MAX_SMALL_CORPUS_SOURCES = 10


def find_unknown_labels(documents: Sequence[Document], policy: str) -> list[frozenset[str]]:
    """Return, for each tokenised document, the corpus's labels that it was not annotated for.

    `Document.annotated_labels` decides where it is set. Otherwise `policy`, the setting
    `missing_labels`, says what it means that a label never occurs in the document's source:
    "negative", that the text has no such entity; "unknown", that nobody looked for one; "auto",
    the latter if the rest of the corpus makes the former implausible.
    """
    labels = frozenset(entity.label for document in documents for entity in document.entities)
    unknown_by_source: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
    if policy != "negative":
        for sources, missing in _iter_missing_labels(documents, policy == "unknown"):
            for source in sources:
                unknown_by_source[source] |= missing
    return [
        unknown_by_source[str(document.source)]
        if document.annotated_labels is None
        else labels.difference(document.annotated_labels, (e.label for e in document.entities))
        for document in documents
    ]


def _iter_missing_labels(
    documents: Sequence[Document], assume_unknown: bool
) -> Iterator[tuple[list[str], frozenset[str]]]:
    """Yield files and directories, as their sources, with the labels that they do not cover."""
    label_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    token_counts: Counter[str] = Counter()
    for document in documents:
        label_counts[str(document.source)].update(entity.label for entity in document.entities)
        token_counts[str(document.source)] += document.segments.starts.size
    totals: Counter[str] = Counter()
    covering_tokens: Counter[str] = Counter()
    directories = defaultdict(list)
    for source, counts in label_counts.items():
        totals.update(counts)
        covering_tokens.update(dict.fromkeys(counts, token_counts[source]))
        directories[PurePath(source).parent].append(source)
    # One of many small files, such as a brat document, lacks most labels by chance.
    has_few_sources = assume_unknown or len(token_counts) <= _MAX_SMALL_CORPUS_SOURCES
    files = [
        [s] for s, count in token_counts.items() if has_few_sources or count >= _MIN_SOURCE_TOKENS
    ]
    for sources in [*files, *directories.values()]:
        counts = sum((label_counts[source] for source in sources), Counter[str]())
        token_count = sum(token_counts[source] for source in sources)
        has_only_own_labels = all(totals[label] == count for label, count in counts.items())
        if counts:  # A source without any entity consists of negative examples.
            yield (
                sources,
                frozenset(
                    label
                    for label in totals.keys() - counts.keys()
                    if assume_unknown
                    or has_only_own_labels
                    or token_count * totals[label]
                    >= _MIN_EXPECTED_ENTITIES * covering_tokens[label]
                ),
            )
