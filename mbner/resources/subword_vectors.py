"""Static vectors from the embedding table of a pretrained model. Using them needs no framework."""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mbner.errors import InputError
from mbner.resources.encoder.model_files import PretrainedModel, require_encoder_extra
from mbner.resources.vector_files import quantise_vectors
from mbner.storage.state import State, StateReader
from mbner.text.words import Words
from mbner.utils.arrays import CodePointArray, Float32Array, Int64Array
from mbner.utils.files import PathLike
from mbner.utils.hashing import HASH_BASE, HashIndex, HashTable, factorize_keys, find_key
from mbner.utils.kernels import kernel

DIMENSIONS = 256

_MAX_PIECE_CHARACTERS = 24
_MAX_PCA_ROWS = 60_000
_EMBEDDING_SUFFIXES = (
    "word_embeddings.weight",
    "tok_embeddings.weight",
    "embed_tokens.weight",
    "wte.weight",
    "shared.weight",
)


class SubwordVectors:
    """A word's vector is the normalised sum of its subword pieces' vectors.

    A word is segmented by greedy longest match, which needs nothing but the vocabulary.

    Parameters
    ----------
    keys : ndarray of int64
        The hash of each piece that starts a word, and the complemented hash of each other piece.
    values : ndarray of int8, shape (pieces, dimensions)
    is_cased : bool
        Whether the vocabulary distinguishes letter case.
    """

    def __init__(self, keys: Int64Array, values: NDArray[np.int8], is_cased: bool) -> None:
        self.keys, self.values, self.is_cased = keys, values, is_cased

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.keys)

    def embed_words(self, words: Words) -> Float32Array:
        """Return a unit vector for each of `words`, or zeros if none of its pieces is known."""
        characters = words.characters if self.is_cased else words.folded_characters
        return _sum_pieces(self._index.table, self.values, characters, words.bounds)

    @classmethod
    def from_pretrained(cls, name: PathLike) -> Self:
        """Take the vocabulary and embedding table of a model on the Hub or in a directory."""
        require_encoder_extra("safetensors", "tokenizers")
        directory = PretrainedModel.resolve(name).locate_directory()
        try:
            table = _read_embedding_table(directory)
            ids, keys, is_cased = _read_vocabulary(directory, len(table))
        except Exception as error:  # These libraries raise plain exceptions.
            raise InputError(f"{name}: cannot read its embedding table: {error}.") from None
        return cls(keys, quantise_vectors(_reduce_dimensions(table[ids])), is_cased)

    def to_state(self) -> State:
        """Return the arrays for the model file."""
        return {"piece_keys": self.keys, "values": self.values, "cased": self.is_cased}

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the vectors from their stored arrays, validating shapes."""
        keys = stored.get_array("piece_keys", np.int64)
        values = stored.get_array("values", np.int8, (keys.size, None))
        return cls(keys, values, stored.get_value("cased", bool))


def _read_embedding_table(directory: Path) -> Float32Array:
    from safetensors import safe_open

    for path in sorted(directory.glob("model*.safetensors")):
        with safe_open(path, "np") as file:
            for key in file.keys():  # noqa: SIM118 (it is no mapping)
                if key.endswith(_EMBEDDING_SUFFIXES):
                    return file.get_tensor(key).astype(np.float32)
    raise ValueError("no tensor has the name of one")


def _read_vocabulary(directory: Path, row_count: int) -> tuple[Int64Array, Int64Array, bool]:
    """Return the ids and the keys of the pieces that are whole characters, and if case matters."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    anchor, capital = (tokenizer.encode(text, add_special_tokens=False).ids for text in "aA")
    # Decoding a piece after a word shows whether it starts a word, for any kind of tokenizer.
    id_lists = [[*anchor, piece] for piece in range(min(tokenizer.get_vocab_size(), row_count))]
    texts = [text.removeprefix("a") for text in tokenizer.decode_batch(id_lists)]
    ids = np.flatnonzero([text.strip() != "" and "\ufffd" not in text for text in texts])
    words = Words.from_strings([texts[i].strip() for i in ids.tolist()])
    hashes = words.hashes if anchor != capital else words.folded_hashes
    keys = np.where([texts[i][0] == " " for i in ids.tolist()], hashes, ~hashes)
    _, first_indices = factorize_keys(keys)
    return ids[first_indices], keys[first_indices], anchor != capital


def _reduce_dimensions(table: Float32Array) -> Float32Array:
    """Centre the rows, and project them onto their principal axes, largest first."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # Rounding would otherwise depend on the number of threads.
        table -= table.mean(axis=0)
        sample = table[:: 1 + len(table) // _MAX_PCA_ROWS]
        _, axes = np.linalg.eigh(sample.T @ sample)
        return table @ axes[:, ::-1][:, :DIMENSIONS]


@kernel
def _sum_pieces(
    table: HashTable, values: NDArray[np.int8], characters: CodePointArray, bounds: Int64Array
) -> Float32Array:
    vectors = np.zeros((bounds.size - 1, values.shape[1]), np.float32)
    for word in range(bounds.size - 1):
        start, word_end = bounds[word], bounds[word + 1]
        while start < word_end:
            key, row, end = 0, -1, start + 1
            for i in range(start, min(start + _MAX_PIECE_CHARACTERS, word_end)):
                key = key * HASH_BASE + characters[i] + 1
                candidate = find_key(table, key if start == bounds[word] else ~key)
                if candidate < 0 and i == bounds[word]:  # Punctuation may have only an inner piece.
                    candidate = find_key(table, ~key)
                if candidate >= 0:
                    row, end = candidate, i + 1
            if row >= 0:
                for dimension in range(values.shape[1]):
                    vectors[word, dimension] += values[row, dimension]
            start = end
        square_sum = 1e-12
        for dimension in range(values.shape[1]):
            square_sum += vectors[word, dimension] ** 2
        scale = np.float32(square_sum**-0.5)
        for dimension in range(values.shape[1]):
            vectors[word, dimension] *= scale
    return vectors
