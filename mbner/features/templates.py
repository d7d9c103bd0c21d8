"""Feature templates, which combine atoms.

An *atom* is one hash per token, such as its shape. A *template* defines a feature by listing atoms
and their offsets: "lower-1/case" combines the previous word with the current word's case.
"""

import re
from collections.abc import Sequence

import numpy as np

from mbner.data.batch import Batch
from mbner.utils.arrays import Int64Array, compute_bounds
from mbner.utils.hashing import HASH_BASE, combine_hashes
from mbner.utils.kernels import kernel

_TERM_PATTERN = re.compile(r"(.+?)([+-]\d+)?")
_CHUNK_TOKENS = 512


def parse_template(template: str) -> list[tuple[str, int]]:
    """Return the terms of `template`, as pairs of an atom name and an offset."""
    matches = map(_TERM_PATTERN.fullmatch, template.split("/"))
    return [(match[1], int(match[2] or 0)) for match in matches if match]


class TemplateSet:
    """The templates `names`, compiled for an atom matrix with one row for each of `atom_names`."""

    def __init__(self, names: Sequence[str], atom_names: Sequence[str]) -> None:
        self.names = list(names)
        templates = [parse_template(name) for name in names]
        terms = [term for template in templates for term in template]
        self._term_bounds = compute_bounds([len(template) for template in templates])
        self._atom_rows = np.array([atom_names.index(atom) for atom, _ in terms], np.int64)
        offsets = np.array([offset for _, offset in terms], np.int64)
        self._offsets, self._offset_ids = np.unique(offsets, return_inverse=True)
        self._multipliers = combine_hashes(np.arange(len(terms)), np.arange(len(terms))) | 1

    def compute_symbols(self, batch: Batch, atoms: Int64Array, tokens: Int64Array) -> Int64Array:
        """Return hashes with shape (templates, tokens). No two templates share a hash."""
        return _hash_templates(
            atoms,
            self._term_bounds,
            self._atom_rows,
            self._offset_ids,
            self._multipliers,
            self._offsets,
            tokens,
            batch.tokens_before,
            batch.tokens_after,
        )


@kernel
def _hash_templates(
    atoms: Int64Array,
    term_bounds: Int64Array,
    atom_rows: Int64Array,
    offset_ids: Int64Array,
    multipliers: Int64Array,
    offsets: Int64Array,
    tokens: Int64Array,
    tokens_before: Int64Array,
    tokens_after: Int64Array,
) -> Int64Array:
    """Hash each template as the sum of its terms, each times its own odd multiplier.

    Term t reads ``atoms[atom_rows[t]]`` at ``offsets[offset_ids[t]]``, or 0 outside the sentence.
    """
    symbols = np.empty((term_bounds.size - 1, tokens.size), np.int64)
    indices = np.empty((offsets.size, _CHUNK_TOKENS), np.uint64)
    masks, hashes = np.empty(indices.shape, np.int64), np.empty(_CHUNK_TOKENS, np.int64)
    for start in range(0, tokens.size, _CHUNK_TOKENS):
        size = min(_CHUNK_TOKENS, tokens.size - start)
        for offset_id, offset in enumerate(offsets):
            for i in range(size):
                token = tokens[np.uint64(start + i)]
                if offset < 0:
                    max_distance = tokens_before[np.uint64(token)]
                else:
                    max_distance = tokens_after[np.uint64(token)]
                masks[offset_id, i] = -np.int64(abs(offset) <= max_distance)
                indices[offset_id, i] = token + (offset & masks[offset_id, i])
        for template in range(term_bounds.size - 1):
            for i in range(size):
                hashes[i] = 0
            for term in range(term_bounds[template], term_bounds[template + 1]):
                row, offset_id, multiplier = atom_rows[term], offset_ids[term], multipliers[term]
                for i in range(size):
                    value = (atoms[row, indices[offset_id, i]] + HASH_BASE) & masks[offset_id, i]
                    hashes[i] += (value + 1) * multiplier
            for i in range(size):
                symbols[template, np.uint64(start + i)] = hashes[i]
    return symbols
