"""The features of a batch for the learned metric, in two stages.

The candidate filter reads a few features of every token. The full set of features is then
extracted for the candidates only.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mbner.data.batch import Batch
from mbner.features.contextual import select_token_vectors
from mbner.learners.learned.input_encoder import BagFeature, ExampleFeatures
from mbner.learners.learned.sparse import InputBlock
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import combine_hashes, factorize_keys

_OFFSETS = np.arange(-2, 3)
_IS_CONTEXT = _OFFSETS != 0


class TokenFeatures(NamedTuple):
    """The named features of the candidate tokens. `ExampleFeatures` documents each kind."""

    names: Sequence[str]
    symbols: Int64Array
    shared_count: int
    bags: Mapping[str, BagFeature]
    one_hot_names: Sequence[str]
    one_hot_symbols: Int64Array
    dense_blocks: Mapping[str, InputBlock]

    def to_example_features(
        self, batch: Batch, tokens: Int64Array, entity_probabilities: Float32Array
    ) -> ExampleFeatures:
        """Return the learner's input for the candidates `tokens`.

        This adds the candidate filter's `entity_probabilities` (one per token of `batch`) around
        each candidate, the indices of the surrounding candidates, and one set per window and word.
        """
        token_indices = tokens[:, None] + _OFFSETS
        is_outside_sentence = batch.tokens_before[tokens, None] < -_OFFSETS
        is_outside_sentence |= batch.tokens_after[tokens, None] < _OFFSETS
        token_indices[is_outside_sentence] = len(batch)
        example_by_token = np.full(len(batch) + 1, tokens.size)
        example_by_token[tokens] = np.arange(tokens.size)
        padded_probabilities = np.append(entity_probabilities, np.float32(0))
        filter_block = InputBlock.from_dense(padded_probabilities.take(token_indices))
        word_hashes = batch.words.folded_hashes[batch.word_ids[tokens]]
        return ExampleFeatures(
            symbols=self.symbols,
            shared_count=self.shared_count,
            bags=list(self.bags.values()),
            one_hot_symbols=self.one_hot_symbols,
            dense_blocks=[*self.dense_blocks.values(), filter_block],
            dense_vectors=select_token_vectors(batch, tokens),
            context_indices=example_by_token.take(token_indices[:, _IS_CONTEXT]),
            set_ids=factorize_keys(combine_hashes(batch.window_ids[tokens], word_hashes))[0],
        )

    @property
    def field_names(self) -> list[str]:
        """The name that explanations show for each input field of the network's two passes."""
        return [
            *self.names,
            f"{self.names[0]} of the previous token",
            f"{self.names[0]} of the next token",
            *(f"{name} elsewhere" for name in self.names[len(self.names) - self.shared_count :]),
            *self.bags,
            *self.dense_blocks,
            "gate",
            *self.one_hot_names,
            *(f"guess{offset:+d}" for offset in _OFFSETS[_IS_CONTEXT]),
            "guess elsewhere",
            "encoder",
        ]


class FeatureView(Protocol):
    """Extracts the features of one batch."""

    def compute_filter_symbols(self) -> Int64Array:
        """Return the candidate filter's hashes, with shape (features, tokens)."""

    def extract_features(
        self, tokens: Int64Array, entity_probabilities: Float32Array
    ) -> TokenFeatures:
        """Return the features of `tokens`, given the filter's probability for every token."""


class SymbolTableView:
    """A view of any `symbols` of shape (tokens, features). The candidate filter reads them all."""

    def __init__(self, names: Sequence[str], symbols: Int64Array) -> None:
        feature_ids = np.arange(len(names)).repeat(len(symbols))
        self._names = names
        self._symbols = combine_hashes(feature_ids, symbols.T.ravel()).reshape(len(names), -1)

    def compute_filter_symbols(self) -> Int64Array:
        """Return the candidate filter's hashes, with shape (features, tokens)."""
        return self._symbols

    def extract_features(
        self, tokens: Int64Array, entity_probabilities: Float32Array
    ) -> TokenFeatures:
        """Return the features of `tokens`, each both as a class profile and one-hot."""
        symbols = self._symbols.take(tokens, axis=1)
        return TokenFeatures(
            names=self._names,
            symbols=symbols,
            shared_count=0,
            bags={},
            one_hot_names=self._names,
            one_hot_symbols=symbols,
            dense_blocks={},
        )
