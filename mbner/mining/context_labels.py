"""Distant supervision: label capitalised runs with the seeds, and count their words and contexts.

A key packs, from the highest bits down: a template id, two atom ids and a label id.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mbner.mining.capitalised_runs import find_runs, hash_runs
from mbner.mining.corpus_statistics import (
    CASE_FORCED,
    SEGMENT_START,
    WINDOW_START,
    CorpusStatistics,
    EncodedChunk,
)
from mbner.mining.seeds import SeedLabeller, make_name_key
from mbner.mining.sparse_counts import SparseCounts
from mbner.mining.vocabulary import Vocabulary
from mbner.resources.mined import MinedName
from mbner.resources.mined.context_counts import (
    CONTEXT_TEMPLATES,
    INNER_TEMPLATES,
    MAX_LABELS,
    MULTI_WORD,
    PLACEHOLDERS,
    SENTENCE_BOUNDARY,
    SINGLE_WORD,
)
from mbner.resources.mined.tables import write_count_table
from mbner.text.words import Words
from mbner.utils.arrays import BoolArray, Int64Array, concatenate_ranges
from mbner.utils.hashing import HashIndex, combine_hashes, factorize_keys

_ATOM_BITS, _LABEL_BITS = 27, 3
_FIRST_WORD_ATOM_ID = len(PLACEHOLDERS) + 1
_DIGIT = re.compile(r"\d")


class ContextLabelPlan(NamedTuple):
    """The lookup tables that a task needs to label runs and to encode their words.

    Attributes
    ----------
    run_index, run_label_ids
        The hashes of the labelled runs, and each one's index in `labels`, followed by -1.
    person_label_id : int
        The label whose names are shortened to their last word, or -1.
    atom_ids, is_mostly_lower : ndarray
        Per spelling: the id of its folded form with all digits as 0, and whether the word is
        mostly in lower case.
    """

    labels: list[str]
    run_index: HashIndex
    run_label_ids: Int64Array
    person_label_id: int
    atom_ids: Int64Array
    is_mostly_lower: BoolArray

    @classmethod
    def from_statistics(
        cls,
        statistics: CorpusStatistics,
        seeds: SeedLabeller,
        mined_names: Mapping[str, Sequence[MinedName]],
    ) -> Self:
        """Label each distinct run with `seeds`, or else with `mined_names`."""
        # A name that depends on a labelled corpus would leak that corpus's labels into training.
        mined_labels = {
            make_name_key([name.text]): label
            for label, names in mined_names.items()
            for name in names
            if not name.sources
        }
        run_labels = {}
        for run_hash, phrase in sorted(statistics.run_phrases.items()):
            candidates = seeds.get_candidates(phrase)
            if candidates.is_certain:
                label: str | None = min(candidates.labels)
            else:
                label = mined_labels.get(make_name_key(phrase))
            if label:
                run_labels[run_hash] = label
        label_counts = Counter(run_labels.values())
        ranked_labels = sorted(label_counts, key=lambda label: (-label_counts[label], label))
        labels = sorted(ranked_labels[:MAX_LABELS])
        label_ids = {label: i for i, label in enumerate(labels)}
        vocabulary = statistics.vocabulary
        atoms = Words.from_strings([_DIGIT.sub("0", word) for word in vocabulary.strings])
        return cls(
            labels,
            HashIndex(np.array(list(run_labels), np.int64)),
            np.array([*(label_ids.get(label, -1) for label in run_labels.values()), -1]),
            label_ids.get(seeds.grammar.person_label, -1),
            factorize_keys(atoms.folded_hashes)[0] + _FIRST_WORD_ATOM_ID,
            vocabulary.is_mostly_lower,
        )


def count_context_labels(
    plan: ContextLabelPlan, chunk: EncodedChunk, spelling_ids: Int64Array
) -> SparseCounts:
    """Count each template value of each labelled run, once per window and name."""
    is_segment_start = chunk.has_flag(SEGMENT_START)
    atom_ids, is_mostly_lower = plan.atom_ids[spelling_ids], plan.is_mostly_lower[spelling_ids]
    roles = np.where(is_mostly_lower & chunk.has_flag(CASE_FORCED), 0, chunk.roles)
    starts, ends = find_runs(roles, is_segment_start)
    run_hashes = hash_runs(chunk.word_hashes[chunk.word_ids], starts, ends)
    window_ids = chunk.has_flag(WINDOW_START).cumsum(dtype=np.int64)[starts]
    label_ids = plan.run_label_ids[plan.run_index.find_keys(run_hashes)]
    label_ids[(ends - starts == 1) & is_mostly_lower[starts]] = -1
    _label_short_forms(label_ids, plan.person_label_id, atom_ids, starts, ends, window_ids)

    is_labelled = label_ids >= 0
    starts, ends = starts[is_labelled], ends[is_labelled]
    atoms = _compute_atoms(atom_ids, is_segment_start, starts, ends)
    token_label_ids = label_ids[is_labelled].repeat(ends - starts)
    mention_hashes = combine_hashes(window_ids, run_hashes)[is_labelled].repeat(ends - starts)
    all_keys = []
    for template_id, template in enumerate(CONTEXT_TEMPLATES):
        first, second = (atoms[name] for name in template.split("/"))
        keys = ((template_id << _ATOM_BITS | first) << _ATOM_BITS | second) << _LABEL_BITS
        keys |= token_label_ids
        first_indices = factorize_keys(combine_hashes(mention_hashes, keys))[1]
        all_keys.append(keys[first_indices])
    return SparseCounts.from_occurrences(np.concatenate(all_keys))


def _compute_atoms(
    atom_ids: Int64Array, is_segment_start: BoolArray, starts: Int64Array, ends: Int64Array
) -> dict[str, Int64Array]:
    """Return, by atom name, the atom id for each token of the runs from `starts` to `ends`."""
    padding = 2
    segment_ids = np.pad(is_segment_start.cumsum(), padding)
    padded_atom_ids = np.pad(atom_ids, padding)
    token_indices = {
        "before2": starts - 2,
        "before": starts - 1,
        "first": starts,
        "last": ends - 1,
        "after": ends,
        "after2": ends + 1,
    }
    run_atoms = {"size": np.where(ends - starts == 1, SINGLE_WORD, MULTI_WORD)}
    for name, indices in token_indices.items():
        in_segment = segment_ids[indices + padding] == segment_ids[starts + padding]
        values = padded_atom_ids[indices + padding]
        run_atoms[name] = np.where(in_segment, values, SENTENCE_BOUNDARY)
    atoms = {name: values.repeat(ends - starts) for name, values in run_atoms.items()}
    atoms["lower"] = atom_ids[concatenate_ranges(starts, ends)]
    return atoms


def _label_short_forms(
    label_ids: Int64Array,
    person_label_id: int,
    atom_ids: Int64Array,
    starts: Int64Array,
    ends: Int64Array,
    window_ids: Int64Array,
) -> None:
    """Update `label_ids` so that a short form takes the label of its full name in the same window.

    "Varnok" follows "Ilse Varnok", and "Holt" follows "Holt Corp". Only the person label overrides
    a label that the short form already has.
    """
    full_runs = np.flatnonzero((ends - starts > 1) & (label_ids >= 0))
    is_person = label_ids[full_runs] == person_label_id
    short_forms = atom_ids[np.where(is_person, ends[full_runs] - 1, starts[full_runs])]
    keys = combine_hashes(window_ids[full_runs], short_forms)
    label_by_key = np.append(label_ids[full_runs[factorize_keys(keys)[1]]], -1)

    short_runs = np.flatnonzero(ends - starts == 1)
    queries = combine_hashes(window_ids[short_runs], atom_ids[starts[short_runs]])
    inherited_ids = label_by_key[HashIndex(keys).find_keys(queries)]
    inherits_person = (inherited_ids == person_label_id) & (inherited_ids >= 0)
    is_updated = (label_ids[short_runs] < 0) | inherits_person
    label_ids[short_runs[is_updated]] = inherited_ids[is_updated]


def write_context_table(
    path: Path, vocabulary: Vocabulary, plan: ContextLabelPlan, counts: SparseCounts
) -> None:
    """Write the context table from `counts`, the sum of `count_context_labels` over all chunks."""
    row_keys, row_indices = np.unique(counts.keys >> _LABEL_BITS, return_inverse=True)
    table = np.zeros((row_keys.size, len(plan.labels)), np.int64)
    table[row_indices, counts.keys % (1 << _LABEL_BITS)] = counts.rows[:, 0]
    high_bits, second_ids = np.divmod(row_keys, 1 << _ATOM_BITS)
    template_ids, first_ids = np.divmod(high_bits, 1 << _ATOM_BITS)
    # One occurrence is weak evidence for a context, but sufficient for the words of a name.
    is_selected = (table.sum(axis=1) > 1) | (template_ids < len(INNER_TEMPLATES))

    spelling_ids = np.unique(plan.atom_ids, return_index=True)[1].tolist()
    words = (_DIGIT.sub("0", vocabulary.format_table_word(i)) for i in spelling_ids)
    atom_strings = np.array(["", *PLACEHOLDERS, *words], object)
    key_columns = [
        np.array(CONTEXT_TEMPLATES, object)[template_ids[is_selected]].tolist(),
        *(atom_strings[ids[is_selected]].tolist() for ids in (first_ids, second_ids)),
    ]
    header = ("clue", "first part", "second part", *plan.labels)
    write_count_table(path, header, key_columns, table[is_selected])
