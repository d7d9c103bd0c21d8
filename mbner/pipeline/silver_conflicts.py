"""Removing the silver examples of a name that would outvote its gold examples.

A lower weight is not enough, since a name can have many more silver occurrences than gold ones.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mbner.data.passages import extract_passage
from mbner.data.phrase_labels import OUTSIDE
from mbner.text.document import Document

_Name = tuple[str, ...]


class _Occurrence(NamedTuple):
    """A name that is an entity with `label`, or, with OUTSIDE, overlaps no entity."""

    document_index: int
    start_token: int
    name: _Name
    label: str


def remove_silver_conflicts(silver: Sequence[Document], gold: Sequence[Document]) -> list[Document]:
    """Return `silver` without the sentences in which it overrules `gold` on a name.

    An occurrence contradicts `gold` if that has the name, but never with the occurrence's label.
    Contradictions are kept if they are no more than the name's other silver occurrences: the tagger
    then distinguishes its senses. A partial annotation loses only the entity.
    """
    if not silver or not gold or not all(document.labelled for document in (*silver, *gold)):
        return list(silver)  # Training reports a document without labels.
    conflicts = _find_conflicts(silver, gold)
    kept = []
    for index, document in enumerate(silver):
        if not (tokens := conflicts.get(index)):
            kept.append(document)
        elif document.partial:
            entities = [entity for entity in document.entities if entity.start_token not in tokens]
            kept.append(replace(document, entities=entities))
        else:
            bounds = document.segments.sentences
            removed = bounds.searchsorted(list(tokens), "right") - 1
            if (sentences := np.setdiff1d(np.arange(bounds.size - 1), removed)).size:
                kept.append(extract_passage(document, sentences))
    return kept


def _find_conflicts(silver: Sequence[Document], gold: Sequence[Document]) -> dict[int, set[int]]:
    """Return the start tokens of the occurrences to remove, by index in `silver`."""
    names = _collect_names(gold) | _collect_names(silver)
    gold_labels: defaultdict[_Name, set[str]] = defaultdict(set)
    for _, _, name, label in _iterate_occurrences(gold, names):
        gold_labels[name].add(label)
    shared_labels = _collect_labels(gold) & _collect_labels(silver)
    contradictions, balances = [], Counter[_Name]()
    for occurrence in _iterate_occurrences(silver, set(gold_labels)):
        _, _, name, label = occurrence
        if label in gold_labels[name]:
            balances[name] -= 1
        # OUTSIDE is no evidence against a label that its side never assigns.
        elif any(
            OUTSIDE not in (label, other) or (label or other) in shared_labels
            for other in gold_labels[name]
        ):
            balances[name] += 1
            contradictions.append(occurrence)
    conflicts = defaultdict(set)
    for index, start_token, name, _ in contradictions:
        if balances[name] > 0:
            conflicts[index].add(start_token)
    return conflicts


def _collect_labels(documents: Sequence[Document]) -> set[str]:
    return {entity.label for document in documents for entity in document.entities}


def _collect_names(documents: Sequence[Document]) -> set[_Name]:
    names = set()
    for document in documents:
        tokens = document.tokens
        names |= {tuple(tokens[e.start_token : e.end_token]) for e in document.entities}
    return names


def _iterate_occurrences(documents: Sequence[Document], names: set[_Name]) -> Iterator[_Occurrence]:
    lengths_by_first_token = defaultdict(set)
    for name in names:
        lengths_by_first_token[name[0]].add(len(name))
    for index, document in enumerate(documents):
        tokens = document.tokens
        labels = {(e.start_token, e.end_token): e.label for e in document.entities}
        entity_tokens = {token for span in labels for token in range(*span)}
        for start, token in enumerate(tokens):
            for length in lengths_by_first_token.get(token, ()):
                name = tuple(tokens[start : (end := start + length)])
                if len(name) < length or name not in names:
                    continue
                if (start, end) in labels:
                    yield _Occurrence(index, start, name, labels[start, end])
                elif not document.partial and entity_tokens.isdisjoint(range(start, end)):
                    yield _Occurrence(index, start, name, OUTSIDE)
