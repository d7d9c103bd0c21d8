"""Compact, storable sequences of strings."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from mbner.storage.state import State, StateReader, pack_text
from mbner.utils.arrays import Int64Array, compute_bounds


@dataclass(frozen=True, eq=False)
class StringArray:
    """Strings concatenated into one: string i is ``text[bounds[i]:bounds[i + 1]]``."""

    text: str
    bounds: Int64Array

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        """Concatenate `strings`."""
        return cls("".join(strings), compute_bounds([len(string) for string in strings]))

    def __len__(self) -> int:
        return self.bounds.size - 1

    def __getitem__(self, index: int) -> str:
        return self.text[self.bounds[index] : self.bounds[index + 1]]

    def to_state(self) -> State:
        """Return the arrays for the model file."""
        return {"text": pack_text(self.text), "bounds": self.bounds}

    @classmethod
    def from_state(cls, stored: StateReader, size: int | None = None) -> Self:
        """Build the array from its stored form, requiring `size` strings if that is given."""
        text = stored.get_text("text")
        return cls(text, stored.get_bounds("bounds", len(text), size))


@dataclass(frozen=True, eq=False)
class CategoricalLists:
    """Lists of strings drawn from a small vocabulary, `distinct`.

    List i has the strings at ``indices[bounds[i]:bounds[i + 1]]``.
    """

    distinct: StringArray
    indices: Int64Array
    bounds: Int64Array

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[str]]) -> Self:
        """Encode `lists`, of which any may be empty."""
        values = list(chain.from_iterable(lists))
        vocabulary = {value: index for index, value in enumerate(dict.fromkeys(values))}
        indices = np.fromiter(map(vocabulary.__getitem__, values), np.int64, len(values))
        bounds = compute_bounds([len(values) for values in lists])
        return cls(StringArray.from_strings(list(vocabulary)), indices, bounds)

    def __getitem__(self, list_index: int) -> list[str]:
        indices = self.indices[self.bounds[list_index] : self.bounds[list_index + 1]].tolist()
        strings = {index: self.distinct[index] for index in set(indices)}
        return [strings[index] for index in indices]

    def count_values(self) -> dict[str, int]:
        """Return the number of occurrences of each string, in order of first appearance."""
        counts = np.bincount(self.indices).tolist()
        return {self.distinct[index]: count for index, count in enumerate(counts)}

    def to_state(self) -> State:
        """Return the arrays for the model file."""
        return {
            "distinct": self.distinct.to_state(),
            "numbers": self.indices,
            "bounds": self.bounds,
        }

    @classmethod
    def from_state(cls, stored: StateReader, list_count: int) -> Self:
        """Build `list_count` lists from their stored form, validating the index ranges."""
        distinct = StringArray.from_state(stored.get_child("distinct"))
        indices = stored.get_array("numbers", np.int64, below=len(distinct))
        return cls(distinct, indices, stored.get_bounds("bounds", indices.size, list_count))
