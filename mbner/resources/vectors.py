"""Word vectors, quantised to int8 and looked up by word hash."""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mbner.resources.vector_files import QUANTISATION_SCALE, quantise_vectors, read_vectors
from mbner.storage.state import State, StateReader
from mbner.text.words import Words
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.files import PathLike
from mbner.utils.hashing import HashIndex, factorize_keys

MAX_DIMENSIONS = 64
"""The default and maximum size of mined vectors. Longer vectors from a file are reduced to it."""

_PROJECTION_BLOCK_ROWS = 10_000


class WordVectors:
    """One unit vector per word, quantised to int8.

    Parameters
    ----------
    hashes, folded_hashes : ndarray of int64
        The hash of each word's spelling and of its folded form, most frequent word first.
    values : ndarray of int8, shape (words, dimensions)
        The vectors, multiplied by QUANTISATION_SCALE.
    """

    def __init__(
        self, hashes: Int64Array, folded_hashes: Int64Array, values: NDArray[np.int8]
    ) -> None:
        self.hashes, self.folded_hashes, self.values = hashes, folded_hashes, values

    @property
    def dimensions(self) -> int:
        """The number of components of each vector."""
        return self.values.shape[1]

    def embed_words(self, words: Words) -> Float32Array:
        """Return the unit vector of each of `words`, or zeros for an unknown word."""
        if not self.values.size:
            return np.zeros((len(words), self.dimensions), np.float32)
        rows = self.find_rows(words)
        scales = np.where(rows < 0, np.float32(0), np.float32(1 / QUANTISATION_SCALE))
        return self.values[rows].astype(np.float32) * scales[:, None]

    def find_rows(self, words: Words) -> Int64Array:
        """Return the row index of each of `words`: by exact spelling, else folded form, else -1."""
        index, row_by_key = self._lookup_table
        exact_ids = index.find_keys(words.hashes)
        return row_by_key[
            np.where(exact_ids >= 0, exact_ids, index.find_keys(~words.folded_hashes))
        ]

    @cached_property
    def _lookup_table(self) -> tuple[HashIndex, Int64Array]:
        """An index of hashes and complemented folded hashes, and each key's row, followed by -1."""
        keys = np.concatenate([self.hashes, ~self.folded_hashes])
        row_by_key = factorize_keys(keys)[1] % max(self.hashes.size, 1)
        return HashIndex(keys), np.append(row_by_key, -1)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read a word2vec or GloVe text file, which may be compressed with gzip.

        Vectors with more than MAX_DIMENSIONS components are projected onto their principal axes.
        """
        strings, values = read_vectors(Path(path))
        if values.shape[1] > MAX_DIMENSIONS and strings:
            values = _reduce_dimensions(values)
        words = Words.from_strings(strings)
        return cls(words.hashes, words.folded_hashes, values)

    def to_state(self) -> State:
        """Return the arrays to store in a model file."""
        return {"hashes": self.hashes, "folded": self.folded_hashes, "values": self.values}

    @classmethod
    def from_state(cls, reader: StateReader) -> Self:
        """Build the vectors from their stored arrays, validating shapes."""
        hashes = reader.get_array("hashes", np.int64)
        folded_hashes = reader.get_array("folded", np.int64, hashes.shape)
        return cls(hashes, folded_hashes, reader.get_array("values", np.int8, (hashes.size, None)))


def _reduce_dimensions(values: NDArray[np.int8]) -> NDArray[np.int8]:
    """Project `values` onto the principal axes of its first rows, the most frequent words."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # Rounding would otherwise depend on the number of threads.
        sample = values[:_PROJECTION_BLOCK_ROWS].astype(np.float32)
        axes = np.linalg.svd(sample, full_matrices=False)[2][:MAX_DIMENSIONS].T
        blocks = np.array_split(values, 1 + len(values) // _PROJECTION_BLOCK_ROWS)
        return np.concatenate([quantise_vectors(block @ axes) for block in blocks])
