"""The ensemble's atoms and attributes that depend only on the text and the resources."""

from collections.abc import Collection, Iterator

import numpy as np

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatches
from mbner.features.context import (
    RUN_ATOMS,
    WINDOW_ATOMS,
    fill_run_atoms,
    fill_window_atoms,
    has_capitals,
)
from mbner.features.gazetteer_atoms import compute_match_atoms
from mbner.features.spelling import SPELLING_ATOMS, compute_spelling_atoms
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import Gazetteers
from mbner.text import characters
from mbner.text.words import LOWER, UNCASED, Words
from mbner.utils.arrays import BoolArray, Int64Array
from mbner.utils.hashing import factorize_keys

ATOM_NAMES = (
    *SPELLING_ATOMS,
    *WINDOW_ATOMS,
    *RUN_ATOMS,
    *("case", "listed", "member", "ratio", "pos", "chunk"),
)

_MAX_VECTOR_DIMENSIONS = 32
_UNKNOWN_LEMMA = Words.from_strings(["<unknown>"]).folded_hashes[0]  # As TreeTagger writes it.


class AtomTable:
    """The atoms of a batch, indexed by name. `matrix` has shape (ATOM_NAMES, tokens)."""

    def __init__(
        self,
        batch: Batch,
        resources: Resources,
        columns: Collection[str],
        keeps_digits: bool = True,
    ) -> None:
        self._keeps_digits = keeps_digits
        self._batch, self._resources, self._columns = batch, resources, columns
        self._matches = resources.gazetteers.find_matches(batch)
        self.matrix = np.zeros((len(ATOM_NAMES), len(batch)), np.int64)
        self._fill_matrix()

    def __getitem__(self, name: str) -> Int64Array:
        return self.matrix[ATOM_NAMES.index(name)]

    def _get_rows(self, names: tuple[str, ...]) -> Int64Array:
        """Return a view of the rows of `names`, which are consecutive in ATOM_NAMES."""
        return self.matrix[ATOM_NAMES.index(names[0]) : ATOM_NAMES.index(names[-1]) + 1]

    def _fill_matrix(self) -> None:
        batch = self._batch
        self._get_rows(SPELLING_ATOMS)[:] = compute_spelling_atoms(batch.words)[:, batch.word_ids]
        if self._keeps_digits:  # In words, but not in numbers: B12 is not B52.
            has_case = batch.words.cases[batch.word_ids] != UNCASED
            self["word"][has_case] = batch.words.hashes[batch.word_ids[has_case]]
            self["lower"][has_case] = batch.folded_hashes[has_case]
        self["case"][:] = batch.words.cases[batch.word_ids]
        type_ids, _ = factorize_keys(self["lower"])
        fill_window_atoms(
            type_ids,
            self["lower"],
            self["shape"],
            self["case"],
            batch.sentence_bounds,
            batch.window_bounds,
            self._get_rows(WINDOW_ATOMS),
        )
        fill_run_atoms(
            has_capitals(self["case"]),
            type_ids,
            self["lower"],
            batch.tokens_before,
            batch.window_bounds,
            self._get_rows(RUN_ATOMS),
        )
        signatures = self._resources.gazetteers.signatures[self._matches.entries]
        listed, member = compute_match_atoms(len(batch), self._matches, signatures)
        self["listed"][:], self["member"][:] = listed, member
        if (mined := self._resources.mined) is not None:
            case_counts = mined.case_counts.get_free_counts(batch.words.folded_hashes)
            totals = case_counts.sum(axis=1)
            ratio_bins = np.where(totals, 5 * case_counts[:, LOWER] // (totals + 1), -1)
            self["ratio"][:] = ratio_bins[batch.word_ids]
        for name in {"pos", "chunk"}.intersection(self._columns):
            self[name][:] = batch.columns[name].hashes

    def iter_position_attributes(self) -> Iterator[tuple[str, Int64Array]]:
        """Yield each token's position in its sentence, its clause and its window, by name.

        Punctuation delimits clauses.
        """
        batch, tokens = self._batch, np.arange(len(self._batch))
        sentence_lengths = batch.tokens_before + batch.tokens_after + 1
        first_kinds = np.append(batch.words.kinds, characters.OTHER)[batch.words.bounds[:-1]]
        is_punctuation = first_kinds[batch.word_ids] == characters.OTHER
        is_punctuation &= self["case"] == UNCASED
        follows_boundary = batch.shift_values(is_punctuation, -1, True)
        clause_starts = np.flatnonzero(follows_boundary | is_punctuation)
        next_clause = clause_starts.searchsorted(tokens, "right")
        first_sentence_ids = batch.sentence_ids[batch.window_bounds[batch.window_ids]]
        yield "position", batch.tokens_before
        yield "remaining", batch.tokens_after
        yield "relative position", 16 * batch.tokens_before // sentence_lengths
        yield "clause position", tokens - clause_starts[next_clause - 1]
        yield "clause remaining", np.append(clause_starts, len(batch))[next_clause] - tokens - 1
        yield "sentence number", batch.sentence_ids - first_sentence_ids

    def iter_lexical_attributes(self) -> Iterator[tuple[str, Int64Array | BoolArray]]:
        """Yield the attributes from lemmas, gazetteers, mined data and word vectors, by name."""
        batch, resources = self._batch, self._resources
        if "lemma" in self._columns:
            yield "lemma", _classify_lemmas(batch)
        yield from _iter_gazetteer_attributes(resources.gazetteers, batch, self._matches)
        vectors = resources.vectors
        if (mined := resources.mined) is not None:
            names = (f"mined:{label}" for label in mined.labels)
            yield from zip(names, mined.get_name_flags(batch).T, strict=True)
            vectors = vectors or mined.vectors
        if vectors is not None:
            matrix = vectors.embed_words(batch.words)[:, :_MAX_VECTOR_DIMENSIONS]
            for dimension, levels in enumerate((32 * (matrix.T + 1)).astype(np.int64)):
                yield f"vector:{dimension}", levels[batch.word_ids]


def _classify_lemmas(batch: Batch) -> Int64Array:
    """Return 0 if the lemma differs from the word, 1 if missing, 2 if equal and 3 if unknown."""
    if "lemma" not in batch.columns:
        return np.ones(len(batch), np.int64)
    lemma_ids, lemmas = batch.columns["lemma"]
    lemma_hashes = lemmas.folded_hashes[lemma_ids]
    is_empty = (np.diff(lemmas.bounds) == 0)[lemma_ids]
    is_equal = lemma_hashes == batch.words.folded_hashes[batch.word_ids]
    return np.select([is_empty, is_equal, lemma_hashes == _UNKNOWN_LEMMA], [1, 2, 3])


def _iter_gazetteer_attributes(
    gazetteers: Gazetteers, batch: Batch, matches: PhraseMatches
) -> Iterator[tuple[str, BoolArray]]:
    """Yield, per label, whether a single-token match and a multi-token match cover each token."""
    is_single_token = matches.ends - matches.starts == 1
    for prefix, mask in (("single", is_single_token), ("sequence", ~is_single_token)):
        flags = gazetteers.get_token_flags(batch, matches.select(mask))
        for label in sorted(set(gazetteers.labels)):
            yield f"{prefix}:{label}", flags @ np.equal(gazetteers.labels, label)
