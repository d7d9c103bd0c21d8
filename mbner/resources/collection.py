"""The resources that a model uses besides its labelled corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from mbner.data.batch import Batch
from mbner.data.corpus import compute_fingerprints
from mbner.resources.encoder.model_files import PretrainedModel, resolve_model_name
from mbner.resources.encoder.token_encoder import TokenEncoder
from mbner.resources.gazetteers import GazetteerPaths, Gazetteers
from mbner.resources.mined import MinedData
from mbner.resources.subword_vectors import SubwordVectors
from mbner.resources.vectors import WordVectors
from mbner.storage.state import State, StateReader
from mbner.text.document import Document
from mbner.utils.arrays import Int64Array
from mbner.utils.files import PathLike

_VECTOR_SUFFIXES = (".txt", ".vec", ".gz", ".bin", ".w2v")


@dataclass(frozen=True, eq=False)
class Resources:
    """Gazetteers, and optionally mined data, static vectors and an encoder.

    A model stores its own copy of each, except that it only names its encoder.
    """

    gazetteers: Gazetteers
    mined: MinedData | None = None
    vectors: WordVectors | SubwordVectors | None = None
    encoder: TokenEncoder | None = None

    @classmethod
    def read(
        cls,
        gazetteers: GazetteerPaths = None,
        mined: PathLike | None = None,
        vectors: PathLike | None = None,
        encoder: PathLike | None = None,
        language: str = "en",
    ) -> Self:
        """Read the resources from the paths passed to `Tagger.train`.

        `gazetteers` is the argument of `Gazetteers.read`. `vectors`, a word2vec or GloVe text
        file or a pretrained model, overrides the vectors in the `mined` directory. `language`
        chooses the model for "auto".
        """
        return cls(
            Gazetteers.read(gazetteers),
            None if mined is None else MinedData.read(mined),
            None if vectors is None else _read_vectors(vectors, language),
            None if encoder is None else TokenEncoder.resolve(encoder, language),
        )

    def with_encoder_caching(self) -> Self:
        """Return resources whose encoder also caches the text that it tags, for experiments."""
        return self if self.encoder is None else replace(self, encoder=self.encoder.with_caching())

    @property
    def mined_string_count(self) -> int:
        """The number of mined names and spellings: the mined data that is stored as text."""
        if self.mined is None:
            return 0
        return self.mined.names.gazetteers.entries.size + len(self.mined.case_counts.spellings)

    def without_documents(self, documents: Sequence[Document] | Int64Array) -> Self:
        """Drop the mined names that depend only on the labels of `documents`.

        `documents` are tokenised, or are given by their fingerprints.
        """
        if self.mined is None or not len(documents):
            return self
        if not isinstance(documents, np.ndarray):
            documents = compute_fingerprints(Batch.from_documents(documents))
        return replace(self, mined=self.mined.without_documents(documents))

    def without_text(self, removed: Sequence[Document], remaining: Sequence[Document]) -> Self:
        """Drop the names and spellings that were mined from `removed`, as seeds or as raw text.

        What the `remaining` documents also contain is kept.
        """
        if self.mined is None or not removed:
            return self
        removed_batch = Batch.from_documents(removed)
        remaining_batch = Batch.from_documents(remaining or [Document.from_tokens([])])
        fingerprints = np.setdiff1d(
            compute_fingerprints(removed_batch), compute_fingerprints(remaining_batch)
        )
        mined = self.mined.without_documents(fingerprints)
        return replace(self, mined=mined.without_text(removed_batch, remaining_batch))

    def to_state(self) -> State:
        """Return the state of each resource, or None for an absent one."""
        return {
            "gazetteers": self.gazetteers.to_state(),
            "mined": None if self.mined is None else self.mined.to_state(),
            "vectors": None if self.vectors is None else self.vectors.to_state(),
            "encoder": None if self.encoder is None else self.encoder.model.to_state(),
        }

    @classmethod
    def from_state(cls, reader: StateReader) -> Self:
        """Build the resources from their stored state."""
        return cls(
            Gazetteers.from_state(reader.get_child("gazetteers")).with_bundled_licences(),
            MinedData.from_state(reader.get_child("mined")) if "mined" in reader else None,
            _restore_vectors(reader.get_child("vectors")) if "vectors" in reader else None,
            TokenEncoder(PretrainedModel.from_state(reader.get_child("encoder")))
            if "encoder" in reader
            else None,
        )


def _read_vectors(source: PathLike, language: str) -> WordVectors | SubwordVectors:
    """Read a text file of vectors, or the embedding table of a directory or a Hub model."""
    path = Path(source)
    if not path.is_dir() and (path.exists() or path.suffix.lower() in _VECTOR_SUFFIXES):
        return WordVectors.read(source)
    return SubwordVectors.from_pretrained(resolve_model_name(source, language))


def _restore_vectors(reader: StateReader) -> WordVectors | SubwordVectors:
    if "piece_keys" in reader:
        return SubwordVectors.from_state(reader)
    return WordVectors.from_state(reader)
