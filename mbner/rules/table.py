"""Rules as rows, and as the flat arrays that a model stores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mbner.data.string_arrays import CategoricalLists, StringArray
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import BoolArray, Int64Array

# The kinds of rule. Model files store these values.
EXACT_PHRASE, LOWER_CASE_PHRASE, LISTED_NAME, TOKEN_PATTERN, EXPRESSION = range(KIND_COUNT := 5)

ANY_LABEL = ""
"""The label of a negative rule that applies to every label."""


class Rule(NamedTuple):
    """A rule that always tags its matches with `label` or, if `is_negative`, never does.

    `text` is a phrase, a token pattern in JSON, or a regular expression, depending on `kind`.
    """

    kind: int
    text: str
    label: str
    is_negative: bool
    source: str
    line: int

    @property
    def location(self) -> str:
        """The file and line, for messages."""
        return f"{self.source}:{self.line}"


@dataclass(frozen=True, eq=False, repr=False)
class RuleTable:
    """A sequence of rules, with one array per field. `labels` and `sources` each hold one list."""

    kinds: Int64Array
    texts: StringArray
    labels: CategoricalLists
    is_negative: BoolArray
    sources: CategoricalLists
    lines: Int64Array

    @classmethod
    def from_rules(cls, rules: Iterable[Rule]) -> Self:
        """Pack zero or more rules."""
        columns = list(zip(*rules, strict=True)) or [()] * len(Rule._fields)
        kinds, texts, labels, is_negative, sources, lines = columns
        return cls(
            np.array(kinds, np.int64),
            StringArray.from_strings(texts),
            CategoricalLists.from_lists([labels]),
            np.array(is_negative, np.bool_),
            CategoricalLists.from_lists([sources]),
            np.array(lines, np.int64),
        )

    def __len__(self) -> int:
        return self.kinds.size

    def __iter__(self) -> Iterator[Rule]:
        return map(
            Rule,
            self.kinds.tolist(),
            self.get_texts(np.arange(len(self))),
            self.labels[0],
            self.is_negative.tolist(),
            self.sources[0],
            self.lines.tolist(),
        )

    def __getitem__(self, index: int) -> Rule:
        return Rule(
            int(self.kinds[index]),
            self.texts[index],
            self.labels.distinct[self.labels.indices[index]],
            bool(self.is_negative[index]),
            self.sources.distinct[self.sources.indices[index]],
            int(self.lines[index]),
        )

    def select_kind(self, kind: int) -> dict[int, Rule]:
        """Return the rules of one kind, by index."""
        return {index: self[index] for index in np.flatnonzero(self.kinds == kind).tolist()}

    def get_texts(self, indices: Int64Array) -> list[str]:
        """Return the text of each rule in `indices`."""
        text, bounds = self.texts.text, self.texts.bounds
        ranges = zip(bounds[indices].tolist(), bounds[indices + 1].tolist(), strict=True)
        return [text[start:end] for start, end in ranges]

    def to_state(self) -> State:
        """Return the arrays for the model file."""
        return {
            "kinds": self.kinds,
            "texts": self.texts.to_state(),
            "labels": self.labels.to_state(),
            "negative": self.is_negative,
            "sources": self.sources.to_state(),
            "lines": self.lines,
        }

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the table from its stored arrays, validating shapes and index ranges."""
        kinds = stored.get_array("kinds", np.int64, below=KIND_COUNT)
        table = cls(
            kinds,
            StringArray.from_state(stored.get_child("texts"), kinds.size),
            CategoricalLists.from_state(stored.get_child("labels"), 1),
            stored.get_array("negative", np.bool_, kinds.shape),
            CategoricalLists.from_state(stored.get_child("sources"), 1),
            stored.get_array("lines", np.int64, kinds.shape),
        )
        stored.check_entry(table.labels.indices.size == kinds.size, "labels")
        stored.check_entry(table.sources.indices.size == kinds.size, "sources")
        return table
