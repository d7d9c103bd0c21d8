"""The features of whole mentions, for the span memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from mbner.data.batch import Batch, Spans
from mbner.features.standard import StandardFeatures
from mbner.features.templates import TemplateSet, parse_template
from mbner.learners.linear_memory import LinearFeatures, SparseField
from mbner.utils.arrays import Float32Array, Int64Array, compute_bounds, concatenate_ranges
from mbner.utils.hashing import hash_ranges
from mbner.utils.kernels import kernel

# Templates at a mention's first and last token. Those that need a missing resource are left out.
FIRST_TOKEN_TEMPLATES = [
    "lower",
    "lower-1",
    "lower-2/lower-1",
    "shape",
    "member",
    "listed",
    "mined",
]
LAST_TOKEN_TEMPLATES = [
    "lower", "suffix2", "suffix3", "suffix4", "lower+1", "lower+1/lower+2", "shape", "member",
]  # fmt: skip

# These templates mean something else in a mention of one token than in a longer one.
_LENGTH_DEPENDENT_TEMPLATES = ("shape", "member", "listed", "mined")
_MAX_CONTEXT_TOKENS = 20
_NEAR_CONTEXT_TOKENS = 4
_FIELD_SHIFT = 56  # The hashes of short words are small numbers.

# The squared norm of each part of the feature vector.
_SYMBOL_WEIGHT = 3.0
_WORDS_WEIGHT = 0.6
_CONTEXT_WEIGHT = 0.3
_STATIC_WEIGHTS = {"mention": 1.0, "last": 0.7, "before": 0.5, "after": 0.3, "context": 0.6}
_ENCODER_LAYER_WEIGHTS = (1.0, 1.0, 1.0, 1.5)
_ENCODER_TOP_WEIGHTS = {"last": 0.7, "first": 0.3, "previous": 0.3}
_SYMBOL_SHARE_WITH_VECTORS = 0.6
_SYMBOL_SHARE_WITH_ENCODER = 0.33


@dataclass(frozen=True, eq=False)
class MentionFeatures:
    """Extracts a mention's spelling, context, gazetteer entries and mean vectors."""

    token_features: StandardFeatures
    first_templates: TemplateSet
    last_templates: TemplateSet

    @classmethod
    def from_token_features(cls, features: StandardFeatures) -> Self:
        """Use the templates whose atoms `features` computes."""
        first, last = (
            TemplateSet(
                [name for name in names if parse_template(name)[0][0] in features.atom_names],
                features.atom_names,
            )
            for names in (FIRST_TOKEN_TEMPLATES, LAST_TOKEN_TEMPLATES)
        )
        return cls(features, first, last)

    def get_symbol_share(self, batch: Batch) -> float:
        """Return the factor on symbolic evidence, which matters less the better the vectors are."""
        if batch.vectors is not None:
            return _SYMBOL_SHARE_WITH_ENCODER
        return 1.0 if self.token_features.mined.vectors is None else _SYMBOL_SHARE_WITH_VECTORS

    def extract_features(self, batch: Batch, atoms: Int64Array, spans: Spans) -> LinearFeatures:
        """Return the features of `spans`, given the atom matrix of `batch`."""
        ranges, share = _find_token_ranges(batch, spans), self.get_symbol_share(batch)
        symbols = self._compute_symbols(batch, atoms, spans)
        bounds = np.arange(0, symbols.size + 1, symbols.shape[1])
        fields = [
            SparseField(
                symbols.ravel(),
                np.arange(symbols.size),
                bounds[:-1],
                bounds[1:],
                share * _SYMBOL_WEIGHT,
            )
        ]
        for name, weight in (("mention", _WORDS_WEIGHT), ("context", _CONTEXT_WEIGHT)):
            keys = batch.words.folded_hashes + (len(fields) << _FIELD_SHIFT)
            fields.append(SparseField(keys, batch.word_ids, *ranges[name], share * weight))
        blocks = [np.zeros((spans.starts.size, 0), np.float32)]
        if (vectors := self.token_features.mined.vectors) is not None:
            word_vectors = vectors.embed_words(batch.words)
            for name, weight in _STATIC_WEIGHTS.items():
                blocks.append(_pool_vectors(word_vectors, batch.word_ids, *ranges[name], weight))
        if batch.vectors is not None:
            blocks += _iter_encoder_blocks(batch.vectors, ranges)
        return LinearFeatures(fields, np.hstack(blocks))

    def _compute_symbols(self, batch: Batch, atoms: Int64Array, spans: Spans) -> Int64Array:
        """Return the hashes of the templates and of the whole string, shape (spans, features)."""
        starts, ends = spans.starts, spans.ends
        shapes = atoms[self.token_features.atom_names.index("shape")]
        symbols = np.vstack(
            [
                self.first_templates.compute_symbols(batch, atoms, starts),
                ~self.last_templates.compute_symbols(batch, atoms, ends - 1),
                hash_ranges(batch.folded_hashes, starts, ends),
                ~hash_ranges(shapes, starts, ends),
            ]
        )
        names = self.first_templates.names + self.last_templates.names
        rows = [row for row, name in enumerate(names) if name in _LENGTH_DEPENDENT_TEMPLATES]
        symbols[rows] += ends - starts > 1
        return symbols.T


def _find_token_ranges(batch: Batch, spans: Spans) -> dict[str, tuple[Int64Array, Int64Array]]:
    """Return the starts and ends of named token ranges in and around each mention."""
    starts, ends = spans.starts, spans.ends
    before, after = batch.tokens_before[starts], batch.tokens_after[ends - 1]
    return {
        "mention": (starts, ends),
        "first": (starts, starts + 1),
        "last": (ends - 1, ends),
        "previous": (starts - (before > 0), starts),
        "before": (starts - np.minimum(before, _NEAR_CONTEXT_TOKENS), starts),
        "after": (ends, ends + np.minimum(after, _NEAR_CONTEXT_TOKENS)),
        "context": (
            starts - np.minimum(before, _MAX_CONTEXT_TOKENS),
            ends + np.minimum(after, _MAX_CONTEXT_TOKENS),
        ),
    }


def _iter_encoder_blocks(
    vectors: np.ndarray, ranges: dict[str, tuple[Int64Array, Int64Array]]
) -> Iterator[Float32Array]:
    """Yield the mention's mean vector in each layer, and single tokens' vectors in the top one."""
    blocks = [("mention", layer, weight) for layer, weight in enumerate(_ENCODER_LAYER_WEIGHTS)]
    blocks += [(name, -1, weight) for name, weight in _ENCODER_TOP_WEIGHTS.items()]
    for name, layer, weight in blocks:
        starts, ends = ranges[name]
        rows = vectors[concatenate_ranges(starts, ends), layer].astype(np.float32)
        bounds = compute_bounds(ends - starts)
        yield _pool_vectors(rows, np.arange(len(rows)), bounds[:-1], bounds[1:], weight)


@kernel
def _pool_vectors(
    vectors: Float32Array,
    rows: Int64Array,
    starts: Int64Array,
    ends: Int64Array,
    squared_norm: float,
) -> Float32Array:
    """Sum ``vectors[rows[start:end]]`` for each range, and scale the sum to `squared_norm`."""
    sums = np.zeros((starts.size, vectors.shape[1]), np.float32)
    for i in range(starts.size):
        total = sums[i]
        for token in range(starts[i], ends[i]):
            vector = vectors[rows[token]]
            for dimension in range(total.size):
                total[dimension] += vector[dimension]
        square_sum = 1e-12
        for dimension in range(total.size):
            square_sum += total[dimension] ** 2
        scale = np.float32(np.sqrt(squared_norm / square_sum))
        for dimension in range(total.size):
            total[dimension] *= scale
    return sums
