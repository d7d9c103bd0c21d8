"""The standard system's features from mined data and word vectors."""

from collections.abc import Mapping, Sequence

import numpy as np

from mbner.data.batch import Batch
from mbner.features.gazetteer_atoms import compute_match_atoms
from mbner.learners.learned.profiles import apply_power_transform
from mbner.learners.learned.sparse import CsrMatrix, InputBlock, compute_leave_one_out_means
from mbner.resources.collection import Resources
from mbner.resources.mined.context_counts import (
    CONTEXT_TEMPLATES,
    INNER_TEMPLATES,
    MULTI_WORD,
    SINGLE_WORD,
    ContextLabelCounts,
)
from mbner.resources.subword_vectors import SubwordVectors
from mbner.resources.vectors import WordVectors
from mbner.text.words import LOWER
from mbner.utils.arrays import Float32Array, Int64Array
from mbner.utils.hashing import combine_hashes, factorize_keys
from mbner.utils.kernels import kernel

_RATIO_BIN_EDGES = [0.05, 0.3, 0.7, 0.95]
_VECTOR_OFFSETS = {"vector-1": -1, "vector": 0, "vector+1": 1}

# A context feature is the mined label distribution of one template. Those whose template reads the
# words around a run are also averaged over the word's other occurrences in the window.
_CONTEXT_FEATURES = [f"clue:{template}" for template in CONTEXT_TEMPLATES]
_SHARED_CONTEXT_FEATURES = {
    f"{_CONTEXT_FEATURES[index]}:elsewhere": index
    for index in range(len(INNER_TEMPLATES), len(CONTEXT_TEMPLATES))
}

# These scale the vectors to the magnitude of the other inputs. A mean of vectors has a small norm.
_VECTOR_SCALE, _TOPIC_SCALE = 2, 8
_TOPIC_PRIOR_WEIGHT = 2
_SINGLE_TOKEN_RUN = 4  # The atom "place" of a run's only token. It is 0 outside runs.


class MinedFeatures:
    """The features that mined data and word vectors add. There are none without either.

    Attributes
    ----------
    atom_names : tuple of str
        The atoms that `compute_atoms` returns.
    filter_templates, templates : tuple of str
        The templates for the candidate filter and for the memory.
    dense_names : tuple of str
        The numeric features that `compute_blocks` can return.
    """

    def __init__(self, resources: Resources) -> None:
        self._mined = mined = resources.mined
        self.vectors = resources.vectors or (mined.vectors if mined else None)
        self._context_counts = (
            mined.context_counts if mined and mined.context_counts.keys.size else None
        )
        self.atom_names = ("ratio", "mined") if mined else ()
        self.filter_templates = ("ratio/shape/start",) if mined else ()
        self.templates = (
            (*self.filter_templates, "ratio-1/ratio/ratio+1", "mined/case") if mined else ()
        )
        self.dense_names = (*_VECTOR_OFFSETS, "topic") if self.vectors else ()
        if self._context_counts:
            self.dense_names += (*_CONTEXT_FEATURES, *_SHARED_CONTEXT_FEATURES)

    def compute_atoms(self, batch: Batch) -> list[Int64Array]:
        """Return one hash per token for each of `atom_names`.

        "ratio" is the binned fraction of the word's occurrences that are capitalised, or 0 for an
        unseen word. "mined" describes the longest mined name that covers the token.
        """
        if self._mined is None:
            return []
        case_counts = self._mined.case_counts.get_free_counts(batch.words.folded_hashes)
        totals = case_counts.sum(axis=1)
        capitalised_fractions = 1 - case_counts[:, LOWER] / np.maximum(totals, 1)
        bins = np.where(totals > 0, 1 + np.searchsorted(_RATIO_BIN_EDGES, capitalised_fractions), 0)
        matches, membership = self._mined.names.find_matches(batch)
        has_label = membership.sum(axis=1) > 0
        labels = membership[has_label].argmax(axis=1) if has_label.any() else np.zeros(0, np.int64)
        name_atoms, _ = compute_match_atoms(len(batch), matches.select(has_label), labels)
        return [bins[batch.word_ids], name_atoms]

    def compute_blocks(
        self,
        batch: Batch,
        tokens: Int64Array,
        names: Sequence[str],
        atoms: Mapping[str, Int64Array],
    ) -> dict[str, InputBlock]:
        """Return the numeric features `names` of `tokens`, each as a block with one field."""
        blocks: dict[str, InputBlock] = {}
        if names and self.vectors:
            blocks |= _build_vector_blocks(self.vectors, batch, tokens)
        if names and self._context_counts:
            blocks |= _build_context_blocks(self._context_counts, batch, tokens, atoms)
        return {name: blocks[name] for name in names}


def _build_context_blocks(
    counts: ContextLabelCounts, batch: Batch, tokens: Int64Array, atoms: Mapping[str, Int64Array]
) -> dict[str, InputBlock]:
    """Return the mined label distribution of each context template at each of `tokens`."""
    run_positions = atoms["place"].take(tokens)
    is_multi_token_run = (run_positions > 0) & (run_positions < _SINGLE_TOKEN_RUN)
    values = {"size": np.where(is_multi_token_run, MULTI_WORD, SINGLE_WORD)}
    for name in ("lower", "first", "last", "before", "before2", "after", "after2"):
        values[name] = atoms[name].take(tokens)
    count_rows = np.concatenate(
        [
            counts.find_rows(index, *(values[name] for name in template.split("/")))
            for index, template in enumerate(CONTEXT_TEMPLATES)
        ]
    )
    profile_ids, first_indices = factorize_keys(count_rows)
    profiles = apply_power_transform(counts.compute_label_distributions(count_rows[first_indices]))
    rows = profile_ids.astype(np.int32).reshape(len(CONTEXT_TEMPLATES), tokens.size, 1)
    table, width = CsrMatrix.from_dense(profiles), profiles.shape[1]
    blocks = {name: InputBlock(rows[i], table, width) for i, name in enumerate(_CONTEXT_FEATURES)}
    set_ids, _ = factorize_keys(combine_hashes(batch.window_ids.take(tokens), values["lower"]))
    for name, index in _SHARED_CONTEXT_FEATURES.items():
        means = compute_leave_one_out_means(profiles[rows[index, :, 0]], set_ids)
        blocks[name] = InputBlock.from_dense(means)
    return blocks


def _build_vector_blocks(
    vectors: WordVectors | SubwordVectors, batch: Batch, tokens: Int64Array
) -> dict[str, InputBlock]:
    """Return the vectors of each token and the adjacent ones, and the mean vector of its window."""
    matrix = vectors.embed_words(batch.words)
    table, width = CsrMatrix.from_dense(_VECTOR_SCALE * matrix, threshold=0.0), matrix.shape[1]
    blocks = {}
    for name, offset in _VECTOR_OFFSETS.items():
        word_ids = batch.take_at_offset(batch.word_ids, tokens, offset, -1)
        blocks[name] = InputBlock(word_ids.astype(np.int32)[:, None], table, width)
    topics = _compute_topic_vectors(matrix, batch.word_ids, batch.window_bounds)
    window_ids = batch.window_ids.take(tokens)[:, None]
    blocks["topic"] = InputBlock.from_dense(topics, window_ids, threshold=0.0)
    return blocks


@kernel
def _compute_topic_vectors(
    matrix: Float32Array, word_ids: Int64Array, window_bounds: Int64Array
) -> Float32Array:
    """Average the word vectors of each window, weighted by the square root of their frequency."""
    topics = np.zeros((window_bounds.size - 1, matrix.shape[1]), np.float32)
    counts = np.zeros(matrix.shape[0], np.int64)
    for window in range(window_bounds.size - 1):
        for i in range(window_bounds[window], window_bounds[window + 1]):
            counts[word_ids[i]] += 1
        total_weight, topic = np.float32(_TOPIC_PRIOR_WEIGHT), topics[window]
        for i in range(window_bounds[window], window_bounds[window + 1]):
            word = word_ids[i]
            if counts[word]:
                weight, vector = np.float32(np.sqrt(counts[word])), matrix[word]
                counts[word] = 0
                total_weight += weight
                for dimension in range(topic.size):
                    topic[dimension] += weight * vector[dimension]
        for dimension in range(topic.size):
            topic[dimension] *= _TOPIC_SCALE / total_weight
    return topics
