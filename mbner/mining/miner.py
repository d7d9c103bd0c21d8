"""`mine`: two map-reduce passes over raw text, which write a mined directory."""

import tempfile
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mbner.errors import InputError, InputWarning, UsageError
from mbner.mining.capitalisation import (
    PairCountPlan,
    count_pair_cases,
    write_pair_table,
    write_word_table,
)
from mbner.mining.chunking import group_into_chunks
from mbner.mining.context_labels import ContextLabelPlan, count_context_labels, write_context_table
from mbner.mining.cooccurrences import CooccurrencePlan, compute_vectors, count_cooccurrences
from mbner.mining.corpus_statistics import CorpusStatistics, EncodedChunk, compute_chunk_statistics
from mbner.mining.expansion import ExpandedLists, PhraseIndex
from mbner.mining.grammar import Grammar
from mbner.mining.inputs import MiningInput, RawTextReader, read_labelled_corpus
from mbner.mining.manifest import check_output_replaceable, write_manifest
from mbner.mining.propagation import mine_names
from mbner.mining.seed_lists import SeedInput, SeedLists, iter_labelled_lists
from mbner.mining.seeds import NameSources, SeedLabeller, collect_name_sources
from mbner.mining.sparse_counts import SparseCountAccumulator, SparseCounts
from mbner.resources.gazetteers import BUNDLED_LABELS, GazetteerPaths, Gazetteers
from mbner.resources.mined import MinedName
from mbner.resources.mined.directory import (
    BIGRAMS_FILE,
    CAPITALISATION_FILE,
    CONTEXT_COUNTS_FILE,
    NAMES_DIRECTORY,
    VECTORS_FILE,
)
from mbner.resources.mined.names import write_names
from mbner.resources.vector_files import write_vectors
from mbner.resources.vectors import MAX_DIMENSIONS
from mbner.text.languages import resolve_language_code
from mbner.utils.files import PathLike, write_directory_atomically
from mbner.utils.hashing import HashIndex
from mbner.utils.parallel import map_in_parallel, resolve_job_count
from mbner.utils.progress import track_progress

_DEFAULT_ROUNDS = 2
_MAX_ROUNDS = 20


@dataclass
class MiningResult:
    """A summary of the input and output of `mine`.

    Attributes
    ----------
    documents, tokens, conjunctions : int
        Totals over the raw text.
    words, vectors : int
        The number of rows of the capitalisation table, and of words with a vector.
    names : dict of str to list of MinedName
        The names of each label: its seeds and the phrases like them, best first, and then the names
        from conjunctions, in descending order of support.
    skipped : list of str
        The error message of each file that was skipped because of `skip_broken`.
    """

    documents: int
    tokens: int
    conjunctions: int
    words: int
    vectors: int
    names: dict[str, list[MinedName]] = field(repr=False)
    skipped: list[str]


def mine(
    raw: MiningInput,
    output: PathLike,
    *,
    seeds: SeedInput | None = None,
    gazetteers: GazetteerPaths = None,
    names_from: MiningInput | None = None,
    language: str = "en",
    grammar: PathLike | None = None,
    rounds: int = _DEFAULT_ROUNDS,
    dimensions: int = MAX_DIMENSIONS,
    skip_broken: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **read_options: Any,
) -> MiningResult:
    """Mine names, capitalisation and word vectors from raw text, for `Tagger.train(mined=...)`.

    The result depends neither on `jobs` nor on the order of the documents.

    Parameters
    ----------
    raw : path, or iterable of paths and Documents
        Any input that `mbner.read` accepts. Its labels are ignored.
    output : path
        The output directory. An existing one is replaced only if it is empty or an unmodified
        mined directory.
    seeds : path, list of paths, or mapping of str to list of str, optional
        A few names of each label, in any letter case, as a directory of LABEL.txt files. Each list
        is expanded with similar phrases, except for those listed under the label "O".
    gazetteers : path or list of paths, optional
        Directories of name lists, added to the bundled lists. "none" among them excludes those.
        They label the conjunctions of capitalised names. A list with a label that the bundled
        lists lack is also expanded, like `seeds`.
    names_from : path, or iterable of paths and Documents, optional
        A labelled corpus whose names are additional seeds.
    language : str
        Selects the tokeniser's rules and the grammar of names.
    grammar : path, optional
        A grammar file, which overrides the bundled grammar of `language`.
    rounds : int
        Rounds of conjunction mining, from 1 to 20. Each adds the well-supported names of the
        previous round to the seeds.
    dimensions : int
        The size of the word vectors, from 2 to 64.
    skip_broken : bool
        Skip unreadable files with a warning. By default they raise an error.
    seed : int
        The random seed of the SVD.
    jobs, scheduler : optional
        The number of local workers, or the address of a Dask scheduler.
    **read_options
        Options of `mbner.read` for `raw`. Only `encoding`, `columns` and `label_names` also apply
        to `names_from`.

    Raises
    ------
    InputError
        If a file is malformed or there is no text. An existing `output` is then left unchanged.
    """
    _check_integer_range("rounds", rounds, 1, _MAX_ROUNDS)
    _check_integer_range("dimensions", dimensions, 2, MAX_DIMENSIONS)
    _check_integer_range("seed", seed, 0, 2**31)
    language = resolve_language_code(language)
    output_directory = Path(output)
    map_chunks = partial(map_in_parallel, jobs=resolve_job_count(jobs), scheduler=scheduler)
    check_output_replaceable(output_directory)
    name_lists = Gazetteers.read(gazetteers)
    seed_lists = _collect_seed_lists(seeds, name_lists)
    labeller = SeedLabeller(name_lists, _load_grammar(grammar, language, bool(seed_lists.names)))
    corpus_names: NameSources = {}
    if names_from is not None:
        corpus_names = collect_name_sources(
            read_labelled_corpus(names_from, language, read_options)
        )
    reader = RawTextReader(
        raw, output_directory, skip_broken, {"language": language, **read_options}
    )
    with write_directory_atomically(output_directory) as directory:
        # The spool file is beside the output, since the system's temporary directory may be in RAM.
        with tempfile.TemporaryFile(dir=directory) as spool_file:
            statistics = CorpusStatistics(spool_file)
            _run_first_pass(statistics, reader, language, labeller.grammar, map_chunks)
            names = mine_names(statistics, labeller, corpus_names, rounds)
            label_plan = ContextLabelPlan.from_statistics(statistics, labeller, names)
            expanded = _expand_seeds(statistics, labeller.grammar, seed_lists, seed)
            names = expanded.merge_names(names, seed_lists.rejected)
            expanded.warn_of_unexpanded_labels(seed_lists, names)
            write_names(directory / NAMES_DIRECTORY, names, expanded.suggestions)
            word_count = write_word_table(directory / CAPITALISATION_FILE, statistics.vocabulary)
            vector_count = _run_second_pass(
                statistics, label_plan, map_chunks, directory, dimensions, seed
            )
        metadata = {
            "language": language,
            "documents": reader.document_count,
            "tokens": statistics.token_count,
        }
        write_manifest(directory, metadata)
        check_output_replaceable(output_directory)  # It may have been edited during the run.
    return MiningResult(
        reader.document_count,
        statistics.token_count,
        statistics.conjunction_counts.total(),
        word_count,
        vector_count,
        names,
        reader.skipped_errors,
    )


def _check_integer_range(name: str, value: int, minimum: int, maximum: int) -> None:
    if not hasattr(value, "__index__") or not minimum <= value <= maximum:
        raise UsageError(
            f"`{name}` must be an integer between {minimum} and {maximum}, got {value!r}."
        )


def _collect_seed_lists(seeds: SeedInput | None, gazetteers: Gazetteers) -> SeedLists:
    """Return `seeds`, and the lists of `gazetteers` with a label that the bundled ones lack."""
    seed_lists = SeedLists({}, []) if seeds is None else SeedLists.read(seeds)
    lists = iter_labelled_lists(gazetteers.lists)
    return seed_lists.with_lists(item for item in lists if item[0] not in BUNDLED_LABELS)


def _expand_seeds(
    statistics: CorpusStatistics, grammar: Grammar, seeds: SeedLists, seed: int
) -> ExpandedLists:
    if not seeds.names:
        return ExpandedLists({}, {}, {})
    index = PhraseIndex.from_statistics(statistics, grammar, seeds.all_names, seed)
    return ExpandedLists.from_index(index, seeds)


def _load_grammar(path: PathLike | None, language: str, has_seeds: bool) -> Grammar:
    grammar = Grammar.from_language(language) if path is None else Grammar.from_file(path)
    if not grammar.conjunctions and not has_seeds:
        warnings.warn(
            f"No conjunctions are defined for the language {language!r}, so the names of "
            "`gazetteers` lead to no new ones. Use `seeds`, or "
            "set `grammar` to a file that defines them.",
            InputWarning,
            stacklevel=3,
        )
    return grammar


def _run_first_pass(
    statistics: CorpusStatistics,
    reader: RawTextReader,
    language: str,
    grammar: Grammar,
    map_chunks: Callable[..., Iterable[Any]],
) -> None:
    """Add every document from `reader` to `statistics`."""
    chunks = group_into_chunks(reader)
    # Much of this pass holds the GIL, so it uses processes instead of threads.
    for chunk in map_chunks(compute_chunk_statistics, (language, grammar), chunks, processes=True):
        statistics.add_chunk(chunk)
    if not statistics.token_count:
        raise InputError("The input contains no text. Specify files of raw text to mine.")


def _run_second_pass(
    statistics: CorpusStatistics,
    label_plan: ContextLabelPlan,
    map_chunks: Callable[..., Iterable[Any]],
    directory: Path,
    dimensions: int,
    seed: int,
) -> int:
    """Compute and write the tables that need the vocabulary. Return the number of word vectors."""
    vocabulary = statistics.vocabulary
    pair_plan = PairCountPlan.from_vocabulary(vocabulary)
    cooccurrence_plan = CooccurrencePlan.from_vocabulary(vocabulary)
    shared = (vocabulary.spelling_index, pair_plan, label_plan, cooccurrence_plan)
    accumulators = [SparseCountAccumulator(column_count=1) for _ in range(3)]
    results = map_chunks(_count_chunk_contexts, shared, statistics.read_chunks())
    for result in track_progress(results, "Counting contexts", statistics.chunk_count):
        for accumulator, counts in zip(accumulators, result, strict=True):
            accumulator.add_counts(counts)
    pairs, labels, cooccurrences = accumulators
    write_pair_table(directory / BIGRAMS_FILE, vocabulary, pairs.compute_total())
    write_context_table(
        directory / CONTEXT_COUNTS_FILE, vocabulary, label_plan, labels.compute_total()
    )
    spelling_ids, vectors = compute_vectors(
        cooccurrence_plan, cooccurrences.compute_total(), dimensions, seed
    )
    write_vectors(directory / VECTORS_FILE, [vocabulary.strings[i] for i in spelling_ids], vectors)
    return spelling_ids.size


def _count_chunk_contexts(
    shared: tuple[HashIndex, PairCountPlan, ContextLabelPlan, CooccurrencePlan], chunk: EncodedChunk
) -> tuple[SparseCounts, SparseCounts, SparseCounts]:
    """Return the pair case counts, context label counts and co-occurrence counts of `chunk`."""
    spelling_index, pair_plan, label_plan, cooccurrence_plan = shared
    spelling_ids = chunk.find_spelling_ids(spelling_index)
    return (
        count_pair_cases(pair_plan, chunk, spelling_ids),
        count_context_labels(label_plan, chunk, spelling_ids),
        count_cooccurrences(cooccurrence_plan, chunk, spelling_ids),
    )
