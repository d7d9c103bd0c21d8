"""Contextual token vectors from a frozen encoder."""

import hashlib
import threading
from contextlib import closing
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from mbner.data.batch import Batch
from mbner.resources.encoder.chunking import Chunk
from mbner.resources.encoder.model_files import (
    PretrainedModel,
    require_encoder_extra,
    resolve_model_name,
)
from mbner.resources.encoder.vector_cache import read_cached_vectors, write_cached_vectors
from mbner.utils.arrays import Float16Array, Int64Array
from mbner.utils.files import PathLike
from mbner.utils.parallel import map_on_threads
from mbner.utils.progress import track_progress

if TYPE_CHECKING:
    from mbner.resources.encoder.transformer import Transformer

# The top layers specialise in the pretraining task, and add little for the time that they take.
_LAYER_FRACTION = 2 / 3
_OUTPUT_DEPTHS = (0, 0.5, 0.75, 1)  # As fractions of the loaded layers; 0 is the embedding.
_CACHE_VERSION = b"1"  # Raise this when the vectors of a given piece sequence change.

_load_lock = threading.Lock()


class TokenEncoder(NamedTuple):
    """Computes a vector per token from each of four layers of `model`, which loads at first use.

    Cached vectors are always used. New ones are added to the cache only if `writes_cache` is true,
    so that tagging leaves no trace of its input.
    """

    model: PretrainedModel
    writes_cache: bool = False

    @classmethod
    def resolve(cls, name: PathLike, language: str) -> Self:
        """Return the encoder for "auto", a name on the Hugging Face Hub, or a directory."""
        require_encoder_extra("torch", "transformers")
        return cls(PretrainedModel.resolve(resolve_model_name(name, language)))

    def with_caching(self) -> "TokenEncoder":
        """Return the same encoder, for text that will be encoded again."""
        return self._replace(writes_cache=True)

    def encode_batch(self, batch: Batch, jobs: int = 1) -> Float16Array:
        """Return vectors of shape (tokens, layers, dimensions): the means of the tokens' pieces.

        A token's vector depends only on its own window.
        """
        with _load_lock:
            transformer = _load_transformer(self.model)
        piece_ids, token_bounds, chunks = transformer.split_into_pieces(batch)
        shape = (len(_OUTPUT_DEPTHS), transformer.config.hidden_size)

        def encode_chunk(chunk: Chunk) -> tuple[int, Float16Array]:
            """Return the chunk's first token, and its share of each of its tokens' means."""
            first_token = int(token_bounds.searchsorted(chunk.start, "right")) - 1
            bounds = token_bounds[first_token : token_bounds.searchsorted(chunk.end) + 1]
            ids = piece_ids[chunk.context_start : chunk.context_end]
            local_bounds = bounds.clip(chunk.start, chunk.end) - chunk.context_start
            key_parts = self.model.revision.encode(), ids, local_bounds, np.diff(bounds)
            key = hashlib.sha256(b"\0".join([_CACHE_VERSION, *map(bytes, key_parts)])).digest()
            data = read_cached_vectors(key)
            if data is None or len(data) != 2 * (bounds.size - 1) * shape[0] * shape[1]:
                data = _compute_means(transformer, ids, local_bounds, np.diff(bounds)).tobytes()
                if self.writes_cache:
                    write_cached_vectors(key, data)
            return first_token, np.frombuffer(data, np.float16).reshape(-1, *shape)

        vectors = np.zeros((len(batch), *shape), np.float16)
        with closing(map_on_threads(encode_chunk, chunks, jobs)) as results:
            for first_token, means in track_progress(results, "Encoding text", len(chunks)):
                vectors[first_token] += means[0]  # Its pieces may begin in an earlier chunk.
                vectors[first_token + 1 : first_token + len(means)] = means[1:]
        return vectors


@lru_cache(maxsize=2)
def _load_transformer(model: PretrainedModel) -> "Transformer":
    require_encoder_extra("torch", "transformers")
    from mbner.resources.encoder.transformer import Transformer

    return Transformer(model.locate_directory(), "AutoModel", _LAYER_FRACTION)


def _compute_means(
    transformer: "Transformer", piece_ids: Int64Array, bounds: Int64Array, piece_counts: Int64Array
) -> Float16Array:
    """Sum the hidden states of the pieces between `bounds`, and divide by `piece_counts`."""
    import torch

    output, positions = transformer.run_model(piece_ids)
    layer_count = len(output.hidden_states) - 1
    layers = [output.hidden_states[round(d * layer_count)][0, positions] for d in _OUTPUT_DEPTHS]
    states = torch.stack(layers, 1).cpu().numpy()[: bounds[-1]]
    sums = np.add.reduceat(states, bounds[:-1]) / piece_counts[:, None, None].astype(np.float32)
    return sums.clip(-6e4, 6e4).astype(np.float16)
