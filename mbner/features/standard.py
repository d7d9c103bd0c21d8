"""The features of the standard system. docs/method.md lists their atoms."""

from collections.abc import Collection

import numpy as np

from mbner.data.batch import Batch
from mbner.errors import UsageError
from mbner.features.base import select_configured_features
from mbner.features.context import (
    RUN_ATOMS,
    WINDOW_ATOMS,
    fill_run_atoms,
    fill_window_atoms,
    has_capitals,
)
from mbner.features.gazetteer_atoms import compute_match_atoms
from mbner.features.mined import MinedFeatures
from mbner.features.spelling import SPELLING_ATOMS, compute_ngrams, compute_spelling_atoms
from mbner.features.templates import TemplateSet, parse_template
from mbner.features.view import TokenFeatures
from mbner.learners.learned.input_encoder import BagFeature
from mbner.resources.collection import Resources
from mbner.settings import Settings
from mbner.utils.arrays import BoolArray, Float32Array, Int64Array
from mbner.utils.hashing import factorize_keys

FILTER_TEMPLATES = [
    "word", "lower/case", "shape/start/usage", "suffix3/case", "prefix3/case",
    "lower-1/case", "lower+1/case", "lower-1/lower", "lower/lower+1",
    "shape-1/shape/shape+1",
]  # fmt: skip

TEMPLATES = [
    "word", "lower", "lower-1/case", "lower+1/case", "lower-2/case", "lower+2/case",
    "lower-3/case", "lower+3/case", "lower-1/lower", "lower/lower+1", "shape/start",
    "shape-1/shape/shape+1", "shape-2/shape-1/shape/shape+1/shape+2", "pattern",
    "prefix2/case", "prefix3/case", "prefix4/case", "suffix1/case", "suffix2/case",
    "suffix3/case", "suffix4/case", "suffix3-1/case", "suffix3+1/case", "run",
    "first/place", "last/place", "before/before2/place", "after/after2/place",
    "before/after/place", "usage/case/start", "longer_first", "longer_last", "opener/case",
]  # fmt: skip

SHARED_TEMPLATES = ["before/place", "after/place"]
"""Templates whose profiles are also averaged over the word's other occurrences in the window."""

ONE_HOT_TEMPLATES = ["lower-1", "lower", "lower+1", "shape-1", "shape", "shape+1", "place", "start"]
NGRAM_SIZES = {"grams3": 3, "grams5": 5}

GAZETTEER_FILTER_TEMPLATES = ["listed/case/start"]
GAZETTEER_TEMPLATES = ["listed/case", "member/place", "member-1/place", "member+1/place"]
GAZETTEER_ONE_HOT_TEMPLATES = ["listed", "member-1", "member+1"]
POS_TEMPLATES = ["pos/case", "pos-1/case", "pos+1/case", "pos-1/pos/pos+1"]

RUN_THRESHOLD = 0.4
"""The candidate filter's probability above which a token is part of a run."""

_BASE_ATOMS = (*SPELLING_ATOMS, "case", *WINDOW_ATOMS, *RUN_ATOMS)
_CASE_ROW = len(SPELLING_ATOMS)
_WINDOW_ROWS = slice(_CASE_ROW + 1, _CASE_ROW + 1 + len(WINDOW_ATOMS))
_RUN_ROWS = slice(_WINDOW_ROWS.stop, len(_BASE_ATOMS))


class StandardFeatures:
    """Templates over spelling, context, gazetteers and mined data.

    `settings.features` selects the memory's features. It does not affect the candidate filter's.

    Attributes
    ----------
    names, ngram_names, dense_names : list of str
        The selected templates, character n-gram features and numeric features.
    atom_names : tuple of str
        The rows of the atom matrix.
    filter_templates : TemplateSet
        The features of the candidate filter.
    templates : TemplateSet
        `names`, followed by the one-hot features.
    """

    def __init__(self, settings: Settings, resources: Resources, columns: Collection[str]) -> None:
        self.gazetteers, self.mined = resources.gazetteers, MinedFeatures(resources)
        self.columns = ("pos",) if settings.pos and "pos" in columns else ()
        atom_names, templates = list(_BASE_ATOMS), list(TEMPLATES)
        filter_templates, one_hot_templates = list(FILTER_TEMPLATES), list(ONE_HOT_TEMPLATES)
        if self.gazetteers.names:
            atom_names += ["listed", "member"]
            templates += GAZETTEER_TEMPLATES
            filter_templates += GAZETTEER_FILTER_TEMPLATES
            one_hot_templates += GAZETTEER_ONE_HOT_TEMPLATES
        if self.columns:
            templates += POS_TEMPLATES
        templates += [*self.mined.templates, *SHARED_TEMPLATES]
        filter_templates += self.mined.filter_templates
        self.atom_names = (*atom_names, *self.columns, *self.mined.atom_names)

        learned_only = (
            [*NGRAM_SIZES, *self.mined.dense_names] if settings.metric == "learned" else []
        )
        selected = select_configured_features([*templates, *learned_only], settings)
        self.names = [name for name in templates if name in selected]
        if not self.names:
            raise UsageError(
                "`features` must select at least one symbolic feature, such as 'word'."
            )
        self.ngram_names = [name for name in NGRAM_SIZES if name in selected]
        self.dense_names = [name for name in self.mined.dense_names if name in selected]
        used_terms = {term for name in self.names for term in parse_template(name)}
        one_hot_names = [
            name for name in one_hot_templates if parse_template(name)[0] in used_terms
        ]
        self.filter_templates = TemplateSet(filter_templates, self.atom_names)
        self.templates = TemplateSet(self.names + one_hot_names, self.atom_names)

    def compute_symbols(self, batch: Batch) -> Int64Array:
        """Return hashes with shape (tokens, features), with runs of capitalised words."""
        view = self.create_view(batch)
        view.set_runs(has_capitals(batch.words.cases[batch.word_ids]))
        symbols = self.templates.compute_symbols(batch, view.atoms, np.arange(len(batch)))
        return symbols[: len(self.names)].T.copy()

    def create_view(self, batch: Batch) -> "StandardView":
        """Compute the atoms of `batch`, which the candidate filter and the memory share."""
        return StandardView(self, batch)


class StandardView:
    """The atom matrix of one batch. The rows of RUN_ATOMS are undefined until `set_runs`."""

    def __init__(self, features: StandardFeatures, batch: Batch) -> None:
        self.features, self._batch = features, batch
        self.atoms = atoms = np.empty((len(features.atom_names), len(batch)), np.int64)
        word_atoms = compute_spelling_atoms(batch.words)
        word_atoms[_BASE_ATOMS.index("word")] = (
            batch.words.hashes
        )  # With its digits: B12 is not B52.
        word_atoms.take(batch.word_ids, axis=1, out=atoms[:_CASE_ROW], mode="clip")
        atoms[_CASE_ROW] = batch.words.cases.take(batch.word_ids)
        lower_row, shape_row = _BASE_ATOMS.index("lower"), _BASE_ATOMS.index("shape")
        self._type_ids = factorize_keys(word_atoms[lower_row])[0].take(batch.word_ids)
        self._lower_hashes = atoms[lower_row]
        fill_window_atoms(
            self._type_ids,
            self._lower_hashes,
            atoms[shape_row],
            atoms[_CASE_ROW],
            batch.sentence_bounds,
            batch.window_bounds,
            atoms[_WINDOW_ROWS],
        )
        optional_atoms: list[Int64Array] = []
        if features.gazetteers.names:
            matches = features.gazetteers.find_matches(batch)
            signatures = features.gazetteers.signatures[matches.entries]
            optional_atoms += compute_match_atoms(len(batch), matches, signatures)
        optional_atoms += [batch.columns[name].hashes for name in features.columns]
        optional_atoms += features.mined.compute_atoms(batch)
        for row, values in enumerate(optional_atoms, len(_BASE_ATOMS)):
            atoms[row] = values

    def set_runs(self, is_in_run: BoolArray) -> None:
        """Compute RUN_ATOMS for the runs of tokens that `is_in_run` marks."""
        fill_run_atoms(
            is_in_run,
            self._type_ids,
            self._lower_hashes,
            self._batch.tokens_before,
            self._batch.window_bounds,
            self.atoms[_RUN_ROWS],
        )

    def compute_filter_symbols(self) -> Int64Array:
        """Return the candidate filter's hashes, with shape (features, tokens)."""
        tokens = np.arange(len(self._batch))
        return self.features.filter_templates.compute_symbols(self._batch, self.atoms, tokens)

    def extract_features(
        self, tokens: Int64Array, entity_probabilities: Float32Array
    ) -> TokenFeatures:
        """Return the features of `tokens`, given the filter's probability for every token."""
        features, batch = self.features, self._batch
        self.set_runs(entity_probabilities > RUN_THRESHOLD)
        symbols = features.templates.compute_symbols(batch, self.atoms, tokens)
        bag_ids, first_indices = factorize_keys(batch.word_ids[tokens])
        word_ids = batch.word_ids[tokens[first_indices]]
        bags = {
            name: BagFeature(*compute_ngrams(batch.words, word_ids, NGRAM_SIZES[name]), bag_ids)
            for name in features.ngram_names
        }
        atoms = dict(zip(features.atom_names, self.atoms, strict=True))
        feature_count = len(features.names)
        return TokenFeatures(
            names=features.names,
            symbols=symbols[:feature_count],
            shared_count=sum(name in SHARED_TEMPLATES for name in features.names),
            bags=bags,
            one_hot_names=features.templates.names[feature_count:],
            one_hot_symbols=symbols[feature_count:],
            dense_blocks=features.mined.compute_blocks(batch, tokens, features.dense_names, atoms),
        )
