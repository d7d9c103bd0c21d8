"""The inputs of the case classifier. None depends on the case in which a token is written.

The four cases are LOWER, TITLE, UPPER and MIXED of `mbner.text.words`. Words are counted only
where their case is *reliable*: in prose, and neither sentence-initial nor after punctuation.
"""

from typing import NamedTuple

import numpy as np

from mbner.data.batch import Batch
from mbner.features.gazetteer_atoms import compute_match_atoms
from mbner.features.spelling import SPELLING_ATOMS, compute_spelling_atoms
from mbner.features.templates import TemplateSet
from mbner.resources.collection import Resources
from mbner.resources.mined import MinedData
from mbner.text.words import LOWER, MIXED, TITLE, UNCASED, UPPER, Words
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array
from mbner.utils.kernels import kernel

CASE_COUNT = 4
TAG_COLUMNS = ("pos", "chunk")

_ATOM_NAMES = (*SPELLING_ATOMS, "listed", "member", *TAG_COLUMNS)
# The two bigrams must come first, and the templates for TAG_COLUMNS last.
CONTEXT_TEMPLATES = TemplateSet(
    (
        *("lower-1/lower", "lower/lower+1", "lower-1", "lower+1", "lower-2", "lower+2"),
        *("suffix2", "suffix3", "suffix4", "prefix3", "shape/length", "listed", "member"),
        *("pos", "chunk/pos+1"),
    ),
    _ATOM_NAMES,
)
PUNCTUATION_TEMPLATE = TemplateSet(("shape-2/shape-1",), _ATOM_NAMES)

_CONTEXT_OFFSETS = (-2, -1, 1, 2)
_UNSEEN_WORD_PRIOR = np.array([0.5, 0.45, 0.04, 0.01], np.float32)
_MIN_LOWERCASE_COUNT, _MAX_CAPITALISED_RATIO = 10, 0.005
_UNCASED_TOKEN_COUNTS = np.array([1000, 0, 0, 0], np.float32)
_PROFILE_WIDTH = CASE_COUNT + 1


class TokenCaseCounts(NamedTuple):
    """The reliable case counts of the tokens of a batch, from two sources.

    Token i has ``corpus_counts[rows[i]]`` from the training text, and
    ``mined_counts[batch.word_ids[i]]`` from mined data.
    """

    rows: Int64Array
    corpus_counts: Float32Array
    mined_counts: Float32Array

    def get_totals(self, batch: Batch, tokens: Int64Array) -> Float32Array:
        """Return the sum of both sources for `tokens`, with shape (tokens, cases)."""
        corpus_counts = self.corpus_counts.take(self.rows[tokens], 0)
        return corpus_counts + self.mined_counts.take(batch.word_ids[tokens], 0)


def get_mined_counts(folded_hashes: Int64Array, resources: Resources) -> Float32Array:
    """Return the reliable case counts of each word in the mined data; zeros if there is none."""
    if resources.mined is None:
        return np.zeros((folded_hashes.size, CASE_COUNT), np.float32)
    return resources.mined.case_counts.get_free_counts(folded_hashes).astype(np.float32)


def is_always_lowercase(counts: Float32Array) -> BoolArray:
    """Return whether each row of `counts` is a frequent word that is almost never capitalised."""
    lower, capitalised = counts[:, LOWER], counts[:, TITLE] + counts[:, UPPER] + counts[:, MIXED]
    return (lower >= _MIN_LOWERCASE_COUNT) & (capitalised <= _MAX_CAPITALISED_RATIO * lower)


def compute_atoms(batch: Batch, resources: Resources) -> Int64Array:
    """Return the atom matrix for CONTEXT_TEMPLATES and PUNCTUATION_TEMPLATE."""
    words, gazetteers = batch.words, resources.gazetteers
    atoms = np.zeros((len(_ATOM_NAMES), len(batch)), np.int64)
    word_atoms = compute_spelling_atoms(Words(words.folded_characters, words.bounds))
    word_atoms.take(batch.word_ids, axis=1, out=atoms[: len(word_atoms)], mode="clip")
    matches = gazetteers.find_matches(batch)
    match_atoms = compute_match_atoms(len(batch), matches, gazetteers.signatures[matches.entries])
    atoms[len(word_atoms) : len(word_atoms) + 2] = match_atoms
    for name in TAG_COLUMNS:
        if name in batch.columns:
            atoms[_ATOM_NAMES.index(name)] = batch.columns[name].hashes
    return atoms


def count_inputs(resources: Resources) -> int:
    """Return the number of columns of the inputs from `build_inputs`."""
    input_count = 1 + _PROFILE_WIDTH * (1 + len(_CONTEXT_OFFSETS) + len(CONTEXT_TEMPLATES.names))
    if resources.mined is not None:
        input_count += 3 * _PROFILE_WIDTH + 3 * resources.mined.vectors.dimensions
    return input_count


def build_inputs(
    batch: Batch,
    tokens: Int64Array,
    counts: TokenCaseCounts,
    context_counts: Float32Array,
    resources: Resources,
) -> tuple[Float32Array, Float32Array]:
    """Return the classifier's inputs for `tokens`, and base logits from word and bigram counts.

    `context_counts` has the counts of CONTEXT_TEMPLATES, with shape (tokens, templates, cases).
    """
    word_counts = counts.get_totals(batch, tokens)
    bigram_counts = context_counts[:, 0] + context_counts[:, 1]
    count_tables: list[np.ndarray] = [word_counts]
    vectors: list[Float32Array] = []
    for offset in _CONTEXT_OFFSETS:
        others, is_in_sentence = _get_tokens_at_offset(batch, tokens, offset)
        # Without fixed counts, a number or a full stop would look like an unknown word.
        is_uncased = ~is_in_sentence | (batch.words.cases[batch.word_ids[others]] == UNCASED)
        other_counts = counts.get_totals(batch, others)
        count_tables.append(np.where(is_uncased[:, None], _UNCASED_TOKEN_COUNTS, other_counts))
    if resources.mined is not None:
        mined_bigram_counts, vectors = _get_mined_inputs(batch, tokens, resources.mined)
        bigram_counts = bigram_counts + mined_bigram_counts[0] + mined_bigram_counts[1]
        count_tables += [*mined_bigram_counts, counts.mined_counts[batch.word_ids[tokens]]]
    stacked = np.stack(count_tables, axis=1, dtype=np.float32)
    all_counts = np.concatenate([context_counts, stacked], axis=1)
    profiles = _compute_case_profiles(all_counts.reshape(-1, CASE_COUNT))
    profiles = profiles.reshape(-1, _PROFILE_WIDTH * all_counts.shape[1])
    inputs = np.hstack([np.ones((tokens.size, 1), np.float32), profiles, *vectors])
    word_probabilities = _smooth_counts(word_counts, _UNSEEN_WORD_PRIOR, 0.2)
    probabilities = _smooth_counts(bigram_counts, word_probabilities, 1.0)
    return inputs, np.log(probabilities + 1e-3, dtype=np.float32)


def _get_mined_inputs(
    batch: Batch, tokens: Int64Array, mined: MinedData
) -> tuple[list[Int64Array], list[Float32Array]]:
    """Return each token's case counts in its two bigrams, and the vectors at offsets -1, 0, +1."""
    words = batch.words
    word_vectors = mined.vectors.embed_words(Words(words.folded_characters, words.bounds))
    hashes, vectors = [], []
    for offset in (-1, 0, 1):
        others, is_in_sentence = _get_tokens_at_offset(batch, tokens, offset)
        word_ids = batch.word_ids[others]
        hashes.append(words.folded_hashes[word_ids] * is_in_sentence)
        vectors.append(word_vectors[word_ids] * is_in_sentence[:, None])
    left, word, right = hashes
    bigram_counts = [
        mined.case_counts.get_pair_counts(left, word)[:, 1],
        mined.case_counts.get_pair_counts(word, right)[:, 0],
    ]
    return bigram_counts, vectors


def _get_tokens_at_offset(
    batch: Batch, tokens: Int64Array, offset: int
) -> tuple[Int64Array, BoolArray]:
    """Return ``tokens + offset`` where that is in the sentence, else `tokens`, and that mask."""
    is_in_sentence = -offset <= batch.tokens_before[tokens]
    is_in_sentence &= offset <= batch.tokens_after[tokens]
    return tokens + offset * is_in_sentence, is_in_sentence


def _smooth_counts(counts: Float32Array, prior: Float32Array, prior_weight: float) -> Float32Array:
    totals = np.einsum("...c->...", counts)  # `sum` is slow over such a short axis.
    return (counts + prior_weight * prior) / (totals[..., None] + prior_weight)


@kernel
def _compute_case_profiles(counts: Float32Array) -> Float32Array:
    """For counts c with total n, return ``sqrt(c / (n + 1))`` and then ``sqrt(1 / (n + 1))``."""
    profiles = np.empty((counts.shape[0], _PROFILE_WIDTH), np.float32)
    for row in range(counts.shape[0]):
        total = counts[row, 0] + counts[row, 1] + counts[row, 2] + counts[row, 3]
        scale = np.float32(1) / (total + np.float32(1))
        for case in range(CASE_COUNT):
            profiles[row, case] = np.sqrt(counts[row, case] * scale)
        profiles[row, CASE_COUNT] = np.sqrt(scale)
    return profiles
