"""Label counts from raw text for the words in and around a name."""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from mbner.errors import InputError
from mbner.resources.mined.tables import read_count_table, sum_by_key
from mbner.storage.state import State, StateReader
from mbner.text.words import Words
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import HashIndex, combine_hashes

INNER_TEMPLATES = ("lower/size", "first/last", "first/size", "last/size")
"""The templates that use only the words within a run of capitalised words."""

CONTEXT_TEMPLATES = (
    *INNER_TEMPLATES,
    "before2/before",
    "after/after2",
    "before/after",
    "before/size",
    "after/size",
)
"""Each template pairs two atoms of a run: those of `mbner.features.context`, or the run's size."""

PLACEHOLDERS = ("<edge>", "<one>", "<more>")
"""The table's values for a sentence boundary, a single-word run and a multi-word run."""

SENTENCE_BOUNDARY, SINGLE_WORD, MULTI_WORD = range(1, len(PLACEHOLDERS) + 1)
"""The value that replaces the word hash for each of PLACEHOLDERS."""

MAX_LABELS = 8

_TEMPLATE_SHIFT_BITS = 56  # Avoids the low bits, since short words have small hashes.


class ContextLabelCounts:
    """Label counts, with shape (keys, labels), for the values of CONTEXT_TEMPLATES."""

    def __init__(self, keys: Int64Array, counts: Int64Array) -> None:
        self.keys, self.counts = keys, counts

    def find_rows(self, template_id: int, first: Int64Array, second: Int64Array) -> Int64Array:
        """Return the row index of each value of ``CONTEXT_TEMPLATES[template_id]``, or -1.

        `first` and `second` are the template's two atoms, with words as folded hashes.
        """
        return self._index.find_keys(_compute_keys(template_id, first, second))

    def compute_label_distributions(self, row_indices: Int64Array) -> Float32Array:
        """Return each row's label distribution, whose extra last column is a pseudo-count of 1."""
        is_present = row_indices >= 0
        counts = np.zeros((row_indices.size, self.counts.shape[1] + 1), np.float32)
        counts[is_present, :-1] = self.counts[row_indices[is_present]]
        counts[:, -1] = 1
        return counts / counts.sum(axis=1, keepdims=True)

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.keys)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the table at `path`, summing the rows of a repeated value."""
        (templates, first, second), counts = read_count_table(path, 3)
        if unknown_templates := sorted(set(templates) - set(CONTEXT_TEMPLATES)):
            raise InputError(
                f"{path}: unknown context template {unknown_templates[0]!r} in the first column. "
                f"Choose from {', '.join(CONTEXT_TEMPLATES)}."
            )
        if counts.shape[1] > MAX_LABELS:
            raise InputError(
                f"{path} has counts for {counts.shape[1]} labels; the maximum is {MAX_LABELS}."
            )
        template_ids = np.array(
            [CONTEXT_TEMPLATES.index(template) for template in templates], np.int64
        )
        keys = _compute_keys(template_ids, _hash_atoms(first), _hash_atoms(second))
        return cls(*sum_by_key(keys, counts))

    def to_state(self) -> State:
        """Return the arrays to store in a model file."""
        return {"keys": self.keys, "counts": self.counts}

    @classmethod
    def from_state(cls, reader: StateReader) -> Self:
        """Build the counts from their stored arrays, validating shapes and value ranges."""
        keys = reader.get_array("keys", np.int64)
        counts = reader.get_array("counts", np.int32, (keys.size, None), below=2**31)
        reader.check_entry(counts.shape[1] <= MAX_LABELS, "counts")
        return cls(keys, counts)


def _compute_keys(
    template_ids: Int64Array | int, first: Int64Array, second: Int64Array
) -> Int64Array:
    return combine_hashes(first + (template_ids << _TEMPLATE_SHIFT_BITS), second)


def _hash_atoms(atoms: list[str]) -> Int64Array:
    """Return the folded hash of each word in `atoms`, or the value of a placeholder."""
    placeholder_values = np.array(
        [PLACEHOLDERS.index(atom) + 1 if atom in PLACEHOLDERS else 0 for atom in atoms], np.int64
    )
    folded_hashes = Words.from_strings(atoms).folded_hashes
    return np.where(placeholder_values > 0, placeholder_values, folded_hashes)
