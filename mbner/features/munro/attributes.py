"""The attributes of section 2 of the paper, each as one uint8 per token.

Most are the probability of a class, given an observation at or near the token. Each has one of the
eight subtypes of section 4, or the subtype OTHER.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mbner.data.batch import Batch
from mbner.data.decoder import BEGIN, END, INSIDE, SINGLE
from mbner.features.munro.atoms import ATOM_NAMES, AtomTable
from mbner.features.munro.class_counts import ClassCountSource
from mbner.features.spelling import compute_ngrams
from mbner.features.templates import TemplateSet
from mbner.resources.collection import Resources
from mbner.utils.arrays import (
    Float32Array,
    Int64Array,
    UInt8Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)
from mbner.utils.kernels import kernel

PREFIX, SUFFIX, IOE2, BEFORE, AFTER, POSITION, FORMS, WORDS, OTHER = range(9)

# By subtype, the templates (see mbner.features.templates) for the probability of O and each label.
_LABEL_TEMPLATES = {
    PREFIX: ("prefix2/case", "prefix3/case", "prefix4/case"),
    SUFFIX: ("suffix2/case", "suffix3/case", "suffix4/case", "suffix3-1/case", "suffix3+1/case"),
    BEFORE: ("lower-1/case", "lower-2/case", "before/place", "before/before2/place"),
    AFTER: ("lower+1/case", "lower+2/case", "after/place", "after/after2/place"),
    POSITION: ("pattern", "opener/shape/start"),
    FORMS: (
        *("shape-1/shape/shape+1", "shape-2/shape-1/shape/shape+1/shape+2", "usage/shape/start"),
        *("lower-1/lower", "lower/lower+1", "before/after/place"),
    ),
    WORDS: (
        *("word", "lower", "run", "first/place", "last/place"),
        *("longer_first/case", "longer_last/case"),
    ),
    OTHER: ("listed/case", "member/case"),
}
# The templates for the probability of each of _BOUNDARY_CLASSES.
_BOUNDARY_TEMPLATES = (
    *("word", "lower-1/lower", "lower/lower+1", "lower-1/case", "lower+1/case"),
    *("suffix3/place", "prefix3/place", "shape-1/shape/shape+1", "listed/place"),
)
# IOE2's two tags and the first token of an entity, each with the BIOES prefixes that it covers.
_BOUNDARY_CLASSES = {"I": (BEGIN, INSIDE), "E": (END, SINGLE), "opening": (BEGIN, SINGLE)}
_PRIOR_WEIGHT = 0.5
_MAX_BAG_TOKENS = 4
_BIGRAM_WINDOW_TOKENS = (1, 3)
_POOLING_NAMES = ("mean", "max", "min")
_MAX_TAG_OFFSET = 3
_MAX_INTEGER_VALUE = 63

# A probability is discretised linearly into bins, whose logits are rounded to quarters.
_MAX_BIN = 4095
_BIN_LOGITS = np.log(np.arange(0.5, _MAX_BIN + 1) / np.arange(_MAX_BIN + 0.5, 0, -1))
_LEVEL_BY_BIN = np.unique(np.rint(4 * _BIN_LOGITS), return_inverse=True)[1].astype(np.uint8)


class AttributeTable(NamedTuple):
    """The name and subtype of each attribute, and their values with shape (attributes, tokens)."""

    names: list[str]
    subtypes: Int64Array
    table: UInt8Array


class _AttributeBlock(NamedTuple):
    """Several attributes of one subtype."""

    subtype: int
    names: list[str]
    table: UInt8Array


def quantise_probabilities(probabilities: Float32Array) -> UInt8Array:
    """Map `probabilities` to about 60 fixed levels, evenly spaced in log odds."""
    return _LEVEL_BY_BIN.take((probabilities * _MAX_BIN).astype(np.int16), mode="clip")


def build_label_sum_matrix(label_count: int) -> Float32Array:
    """Return the 0/1 matrix of shape (BIOES classes, 1 + labels) that sums classes by label."""
    return np.eye(label_count + 1, dtype=np.float32)[(np.arange(4 * label_count + 1) + 3) // 4]


def extract_attributes(
    batch: Batch,
    count_source: ClassCountSource,
    labels: Sequence[str],
    resources: Resources,
    columns: Collection[str],
    keeps_digits: bool = True,
) -> AttributeTable:
    """Return the attributes of every token, for a corpus with `labels` and `columns`."""
    atoms = AtomTable(batch, resources, columns, keeps_digits)
    extractor = _CountAttributeExtractor(batch, atoms, count_source, labels)
    blocks = [
        *extractor.iter_template_blocks(has_mined_data=resources.mined is not None),
        *extractor.iter_tag_blocks([name for name in ("pos", "chunk") if name in columns]),
        *extractor.iter_ngram_blocks(),
        *extractor.iter_bag_blocks(),
    ]
    for subtype, attributes in (
        (POSITION, atoms.iter_position_attributes()),
        (OTHER, atoms.iter_lexical_attributes()),
    ):
        for name, values in attributes:
            clipped = np.minimum(values, _MAX_INTEGER_VALUE).astype(np.uint8)
            blocks.append(_AttributeBlock(subtype, [name], clipped[None]))
    return AttributeTable(
        [name for block in blocks for name in block.names],
        np.array([block.subtype for block in blocks for _ in block.names]),
        np.vstack([block.table for block in blocks]),
    )


class _CountAttributeExtractor:
    """Computes the attributes that use class counts. Probabilities have shape (classes, tokens)."""

    def __init__(
        self, batch: Batch, atoms: AtomTable, count_source: ClassCountSource, labels: Sequence[str]
    ) -> None:
        self._batch, self._atoms, self._count_source = batch, atoms, count_source
        self._tokens, self._class_names = np.arange(len(batch)), ("O", *labels)
        prefixes = np.append(0, np.tile(np.arange(1, 5), len(labels)))
        boundary_rows = [np.isin(prefixes, covered) for covered in _BOUNDARY_CLASSES.values()]
        # Sums the BIOES classes to O, the labels and _BOUNDARY_CLASSES.
        self._sum_matrix = np.vstack(
            [build_label_sum_matrix(len(labels)).T, *boundary_rows], dtype=np.float32
        )
        self._cache: dict[str, Float32Array] = {}
        self._prior = self._estimate_probabilities("case", np.zeros((1, 1), np.float32))

    def iter_template_blocks(self, has_mined_data: bool) -> Iterator[_AttributeBlock]:
        """Yield the attributes of affixes, trigger words, common forms and surrounding words."""
        for subtype, templates in _LABEL_TEMPLATES.items():
            for template in templates:
                yield self._build_block(subtype, template, self._get_probabilities(template))
        for template in _BOUNDARY_TEMPLATES:
            names = [f"{template}:{name}" for name in _BOUNDARY_CLASSES]
            probabilities = self._get_probabilities(template)[-len(names) :]
            yield _AttributeBlock(IOE2, names, quantise_probabilities(probabilities))
        for offset in (-2, -1, 1, 2):
            probabilities = self._shift_tokens(self._get_probabilities("word"), offset)
            yield self._build_block(WORDS, f"word{offset:+}", probabilities)
        if has_mined_data:
            template = "ratio/shape/start"
            yield self._build_block(OTHER, template, self._get_probabilities(template))

    def iter_tag_blocks(self, columns: Sequence[str]) -> Iterator[_AttributeBlock]:
        """Yield the POS and chunk tags around each token, encoded as their probability of O."""
        for column in columns:
            for offset in range(-_MAX_TAG_OFFSET, _MAX_TAG_OFFSET + 1):
                name = f"{column}{offset:+}" if offset else column
                probabilities = self._estimate_probabilities(f"{name}/case", self._prior)
                yield _AttributeBlock(
                    OTHER, [f"{name}:O"], quantise_probabilities(probabilities[:1])
                )

    def iter_ngram_blocks(self) -> Iterator[_AttributeBlock]:
        """Yield the attributes of the character n-grams of the word and of the words around it."""
        for n in (3, 5):
            yield self._build_block(OTHER, f"mean {n}-gram", self._pool_ngrams(n, 0)[0])
        current = self._pool_ngrams(2, 0)[:, 1:]
        for pooling, values in zip(_POOLING_NAMES, current, strict=True):
            yield self._build_block(OTHER, f"{pooling} bigram", values)
        for side, step in (("before", -1), ("after", 1)):
            adjacent = self._pool_ngrams(2, step)[:, 1:]
            for size in _BIGRAM_WINDOW_TOKENS:
                window = [adjacent]
                window += [self._shift_tokens(adjacent, step * i) for i in range(1, size)]
                for extent, words in ((side, window), (f"{side} and word", [*window, current])):
                    means, maxima, minima = np.stack(words, axis=1)
                    pooled = (means.mean(axis=0), maxima.max(axis=0), minima.min(axis=0))
                    for pooling, values in zip(_POOLING_NAMES, pooled, strict=True):
                        yield self._build_block(OTHER, f"{pooling} bigram {size} {extent}", values)

    def iter_bag_blocks(self) -> Iterator[_AttributeBlock]:
        """Yield the attributes of the bags of words before and after each token."""
        batch, tokens = self._batch, self._tokens
        first_tokens = tokens - np.minimum(batch.tokens_before, _MAX_BAG_TOKENS)
        last_tokens = tokens + np.minimum(batch.tokens_after, _MAX_BAG_TOKENS)
        for subtype, name, starts, ends in (
            (BEFORE, "bag before", first_tokens, tokens),
            (AFTER, "bag after", tokens + 1, last_tokens + 1),
        ):
            keys = self._atoms["lower"][concatenate_ranges(starts, ends)]
            keys += self._atoms["case"].repeat(ends - starts)
            means = self._pool_probabilities(name, keys, compute_bounds(ends - starts))[0]
            yield self._build_block(subtype, name, means)

    def _estimate_probabilities(self, template: str, prior: Float32Array) -> Float32Array:
        """Return the probabilities of O, the labels and _BOUNDARY_CLASSES, given `template`."""
        (keys,) = TemplateSet([template], ATOM_NAMES).compute_symbols(
            self._batch, self._atoms.matrix, self._tokens
        )
        rows, counts = self._count_source.get_counts(template, keys, self._tokens)
        sums = (self._sum_matrix @ counts.T).take(rows, axis=1)
        totals = sums[: len(self._class_names)].sum(axis=0)
        return (sums + _PRIOR_WEIGHT * prior) / (totals + _PRIOR_WEIGHT)

    def _get_probabilities(self, template: str) -> Float32Array:
        """Return the cached estimate for `template`, smoothed towards that for the word's case."""
        if template not in self._cache:
            self._cache[template] = self._estimate_probabilities(template, self._prior)
        return self._cache[template]

    def _build_block(self, subtype: int, name: str, probabilities: Float32Array) -> _AttributeBlock:
        """Name and quantise the probabilities of O and the labels, or of the labels alone."""
        probabilities = probabilities[: len(self._class_names)]
        names = [f"{name}:{label}" for label in self._class_names[-len(probabilities) :]]
        return _AttributeBlock(subtype, names, quantise_probabilities(probabilities))

    def _shift_tokens(self, values: Float32Array, offset: int) -> Float32Array:
        """Return `values` at `offset` along the last axis, with 0 outside the sentence."""
        return self._batch.shift_values(values.T, offset, 0).T

    def _pool_probabilities(self, name: str, keys: Int64Array, bounds: Int64Array) -> Float32Array:
        """Pool the probabilities of each token's `keys`, to shape (3, classes, tokens)."""
        rows, counts = self._count_source.get_counts(name, keys, get_segment_ids(bounds))
        sums = counts @ self._sum_matrix[: len(self._class_names)].T
        return _pool_rows(sums / (sums.sum(axis=1, keepdims=True) + 1), rows, bounds)

    def _pool_ngrams(self, n: int, offset: int) -> Float32Array:
        """Pool each token's class probabilities given the n-grams of the word at `offset`."""
        batch = self._batch
        keys, word_bounds = compute_ngrams(batch.words, np.arange(len(batch.words)), n)
        starts = batch.shift_values(word_bounds[batch.word_ids], offset)
        ends = batch.shift_values(word_bounds[batch.word_ids + 1], offset)
        keys, bounds = keys[concatenate_ranges(starts, ends)], compute_bounds(ends - starts)
        if offset:
            keys += self._atoms["case"][get_segment_ids(bounds)]
        return self._pool_probabilities(f"{n}-grams{offset:+}", keys, bounds)


@kernel
def _pool_rows(table: Float32Array, rows: Int64Array, bounds: Int64Array) -> Float32Array:
    """Return the mean, maximum and minimum over each token's `rows`; 0 where it has none."""
    pooled = np.zeros((3, table.shape[1], bounds.size - 1), np.float32)
    for token in range(bounds.size - 1):
        start, end = bounds[token], bounds[token + 1]
        for column in range(table.shape[1] if end > start else 0):
            total, maximum, minimum = 0.0, 0.0, 1.0
            for i in range(start, end):
                value = table[rows[i], column]
                total, maximum, minimum = total + value, max(maximum, value), min(minimum, value)
            pooled[0, column, token] = total / (end - start)
            pooled[1, column, token], pooled[2, column, token] = maximum, minimum
    return pooled
