"""The values of one feature, and their co-occurrence counts with the classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mbner.learners.exact.encoding import downcast_integers
from mbner.storage.state import State, StateReader
from mbner.utils.hashing import HashIndex, factorize_keys


@dataclass(frozen=True)
class ValueTable:
    """The value-by-class contingency table of one feature.

    A value's *code* is its index in `symbols`, which is in order of first appearance. The table
    is in coordinate format, since most words occur with one of possibly hundreds of classes. Its
    cells are sorted by code (`cell_values`), then by class.
    """

    symbols: np.ndarray
    cell_values: np.ndarray
    cell_classes: np.ndarray
    cell_counts: np.ndarray

    @classmethod
    def from_codes(cls, symbols: np.ndarray, codes: np.ndarray, classes: np.ndarray) -> Self:
        """Count the pairs of `codes` and `classes`, which have one entry per training row."""
        class_count = int(classes.max()) + 1
        cells, counts = np.unique(codes * np.int64(class_count) + classes, return_counts=True)
        return cls(symbols, cells // class_count, cells % class_count, counts)

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The number of occurrences of each value."""
        return np.bincount(self.cell_values, self.cell_counts, len(self))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The probability of each cell's class, given its value."""
        return self.cell_counts / self.frequencies[self.cell_values]

    @property
    def numbers(self) -> np.ndarray:
        """The values of a numeric feature, as float64."""
        return self.symbols.view(np.float64)

    @cached_property
    def index(self) -> HashIndex:
        """The index from symbol to code, which gives -1 for an unseen symbol."""
        return HashIndex(self.symbols)

    def isolate_rare_values(self, min_frequency: int, rare_class: int) -> Self:
        """Return a copy in which the values below `min_frequency` occur only with `rare_class`."""
        is_rare = (self.frequencies < min_frequency)[self.cell_values]
        return replace(self, cell_classes=np.where(is_rare, rare_class, self.cell_classes))

    def to_state(self) -> State:
        """Return the arrays to store in a model file."""
        return {
            "symbols": self.symbols,
            "cell_values": downcast_integers(self.cell_values),
            "cell_classes": downcast_integers(self.cell_classes),
            "cell_counts": downcast_integers(self.cell_counts),
        }

    @classmethod
    def from_state(cls, stored: StateReader, class_count: int) -> Self:
        """Build the table from its stored arrays, validating index ranges and the cell order."""
        symbols = stored.get_array("symbols", np.int64)
        stored.check_entry(0 < len(symbols) == len(factorize_keys(symbols)[1]), "symbols")
        values = stored.get_array("cell_values", np.int64, below=len(symbols))
        classes = stored.get_array("cell_classes", np.int64, values.shape, below=class_count)
        counts = stored.get_array("cell_counts", np.int64, values.shape, below=2**31)
        stored.check_entry((np.diff(values * class_count + classes) > 0).all(), "cell_classes")
        table = cls(symbols, values, classes, counts)
        stored.check_entry(counts.all() and table.frequencies.all(), "cell_counts")
        return table
