"""The baseline of De Meulder and Daelemans, section 5.1: the gazetteers on their own."""

from typing import Self

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.data.corpus import Corpus
from mbner.data.phrase_matcher import select_longest_matches
from mbner.errors import UsageError
from mbner.resources.gazetteers import Gazetteers
from mbner.storage.state import State, StateReader
from mbner.systems.base import SystemContext


class LookupSystem:
    """Tags the longest entry that starts at each token, from left to right. It learns nothing.

    Lists of name parts are not consulted. Where several lists contain an entry, the shortest list
    gives the label, and the score is the share of those lists that have that label. Adjacent
    entries from different lists of one label, such as a given and a family name, are one entity.
    """

    columns: tuple[str, ...] = ()

    def __init__(self, gazetteers: Gazetteers) -> None:
        self._gazetteers = gazetteers
        sizes = [len(lines) for lines in gazetteers.lists.values()]
        name_lists = np.flatnonzero(~gazetteers.is_part_list)
        self._list_indices = np.array(sorted(name_lists, key=sizes.__getitem__))
        labels = [gazetteers.labels[index] for index in self._list_indices]
        self.labels = tuple(sorted(set(labels)))
        self._label_ids = np.array([self.labels.index(label) for label in labels], np.int64)

    @classmethod
    def fit(cls, corpus: Corpus, context: SystemContext, jobs: int) -> Self:
        """Build the system from the context's gazetteers."""
        if context.resources.gazetteers.is_part_list.all():
            raise UsageError(
                "The lookup system needs a list of whole names. Give `gazetteers` a directory "
                "that has one, or omit it for the bundled lists."
            )
        return cls(context.resources.gazetteers)

    def predict(self, batch: Batch) -> Spans:
        """Find the entries in a batch."""
        matches = self._gazetteers.find_matches(batch)
        membership = self._gazetteers.get_list_membership(batch, matches)[:, self._list_indices]
        matches = select_longest_matches(matches.select(membership.sum(axis=1) > 0))
        membership = self._gazetteers.get_list_membership(batch, matches)[:, self._list_indices]
        lists = membership.argmax(axis=1)
        starts, ends, labels = matches.starts, matches.ends, self._label_ids[lists]
        agreeing_counts = (membership & (self._label_ids == labels[:, None])).sum(axis=1)
        scores = agreeing_counts / membership.sum(axis=1)
        is_continuation = (starts == np.roll(ends, 1)) & (batch.tokens_before[starts] > 0)
        is_continuation &= (labels == np.roll(labels, 1)) & (lists != np.roll(lists, 1))
        first_indices = np.flatnonzero(~is_continuation)
        return Spans(
            starts[first_indices],
            np.maximum.reduceat(ends, first_indices),
            labels[first_indices],
            np.minimum.reduceat(scores, first_indices).astype(np.float32),
        )

    def to_state(self) -> State:
        """Return no state: the model file has the gazetteers among its resources."""
        return {}

    @classmethod
    def from_state(cls, stored: StateReader, context: SystemContext) -> Self:
        """Build the system from the context's gazetteers."""
        stored.check_entry(not context.resources.gazetteers.is_part_list.all(), "gazetteers")
        return cls(context.resources.gazetteers)
