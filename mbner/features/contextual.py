"""An encoder's contextual vectors as dense features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mbner.data.batch import Batch
from mbner.errors import ModelError
from mbner.resources.encoder.token_encoder import TokenEncoder
from mbner.storage.state import State, StateReader
from mbner.utils.arrays import Float16Array, Float32Array, Int64Array

TOKEN_LAYERS = [1, 3]
"""The layers of `Batch.vectors` that the token memory reads."""
TOKEN_VECTOR_NORM = 20.0
ADJACENT_TOKEN_SCALE = 0.7

_MAX_STATISTICS_TOKENS = 20_000
_BLOCK_TOKENS = 4096


@dataclass(frozen=True, eq=False)
class VectorExtractor:
    """Runs an encoder, and standardises each dimension with the statistics of the training text."""

    encoder: TokenEncoder
    means: Float32Array
    scales: Float32Array

    @classmethod
    def fit(cls, batch: Batch, encoder: TokenEncoder, jobs: int) -> tuple[Self, Batch]:
        """Return the extractor for the training text `batch`, and `batch` with its vectors."""
        vectors = encoder.with_caching().encode_batch(batch, jobs)
        sample = vectors[:: 1 + len(vectors) // _MAX_STATISTICS_TOKENS].astype(np.float32)
        variances = sample.var(axis=0)
        # In a tiny corpus, some dimensions are nearly constant by chance.
        variances += 0.1 * np.median(variances, axis=1, keepdims=True) + 1e-4
        extractor = cls(encoder, sample.mean(axis=0), 1 / np.sqrt(variances))
        return extractor, replace(batch, vectors=extractor._standardize_in_place(vectors))

    def add_vectors(self, batch: Batch) -> Batch:
        """Return `batch` with its vectors."""
        vectors = self.encoder.encode_batch(batch)
        if vectors.shape[1:] != self.means.shape:
            raise ModelError("This model is damaged: its statistics do not fit its encoder.")
        return replace(batch, vectors=self._standardize_in_place(vectors))

    def _standardize_in_place(self, vectors: Float16Array) -> Float16Array:
        for start in range(0, len(vectors), _BLOCK_TOKENS):
            block = vectors[start : start + _BLOCK_TOKENS]
            block[:] = ((block - self.means) * self.scales).clip(-8, 8)
        return vectors

    def to_state(self) -> State:
        """Return the statistics for the model file. The encoder is among the resources."""
        return {"means": self.means, "scales": self.scales}

    @classmethod
    def from_state(cls, stored: StateReader, encoder: TokenEncoder) -> Self:
        """Build the extractor from its stored statistics, without loading the encoder."""
        means = stored.get_array("means", np.float32, (None, None))
        return cls(encoder, means, stored.get_weights("scales", means.shape))


def select_token_vectors(batch: Batch, tokens: Int64Array) -> Float32Array:
    """Return the token memory's dense input: the vectors of `tokens` and the adjacent ones.

    It has no columns without an encoder.
    """
    if batch.vectors is None:
        return np.zeros((tokens.size, 0), np.float32)
    blocks = [batch.vectors[tokens, layer].astype(np.float32) for layer in TOKEN_LAYERS]
    for offset in (-1, 1):
        adjacent = batch.take_at_offset(np.arange(len(batch)), tokens, offset, -1)
        scales = np.where(adjacent < 0, np.float32(0), np.float32(ADJACENT_TOKEN_SCALE))
        blocks.append(batch.vectors[adjacent, -1] * scales[:, None])
    vectors = np.hstack(blocks)
    vectors *= TOKEN_VECTOR_NORM / (len(TOKEN_LAYERS) * batch.vectors.shape[2]) ** 0.5
    return vectors
