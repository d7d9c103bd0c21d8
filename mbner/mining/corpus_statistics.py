"""The first pass: tokenise the text, and count words, capitalised runs and conjunctions."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from mbner.mining.capitalised_runs import Phrase, count_runs
from mbner.mining.chunking import RawText
from mbner.mining.conjunctions import Conjunction, find_conjunctions
from mbner.mining.grammar import Grammar
from mbner.mining.layout import TokenizedChunk
from mbner.mining.roles import assign_roles
from mbner.mining.sparse_counts import SparseCountAccumulator, SparseCounts
from mbner.mining.vocabulary import Vocabulary
from mbner.utils.arrays import BoolArray, Int64Array, UInt8Array
from mbner.utils.hashing import HashIndex

SEGMENT_START, PROSE, CASE_FORCED, CASE_FREE, WINDOW_START = 1, 2, 4, 8, 16
"""The bits of `EncodedChunk.flags`: the flags of `TokenizedChunk`, and a window's first token."""


class EncodedChunk(NamedTuple):
    """A chunk as stored for the second pass. Token i has the word ``word_hashes[word_ids[i]]``."""

    word_hashes: Int64Array
    word_ids: np.ndarray
    flags: UInt8Array
    roles: UInt8Array

    def has_flag(self, flag: int) -> BoolArray:
        """Return whether the bit `flag` is set for each token."""
        return self.flags & flag > 0

    def find_spelling_ids(self, spelling_index: HashIndex) -> Int64Array:
        """Return each token's id in the vocabulary that has `spelling_index`."""
        return spelling_index.find_keys(self.word_hashes)[self.word_ids]


class ChunkStatistics(NamedTuple):
    """The result of the first pass over one chunk. `strings` has one word per `word_counts` key."""

    encoded_chunk: EncodedChunk
    strings: list[str]
    word_counts: SparseCounts
    run_counts: SparseCounts
    run_phrases: dict[int, Phrase]
    conjunctions: list[tuple[Conjunction, str]]


def compute_chunk_statistics(shared: tuple[str, Grammar], texts: list[RawText]) -> ChunkStatistics:
    """Run the first pass over `texts`. `shared` is the language code and its grammar."""
    language, grammar = shared
    chunk = TokenizedChunk.from_texts(texts, language, grammar.minor_words)
    word_ids, words = chunk.batch.word_ids, chunk.batch.words
    roles = assign_roles(chunk, grammar)
    flags = SEGMENT_START * chunk.is_segment_start + PROSE * chunk.is_prose
    flags += CASE_FORCED * chunk.is_case_forced + CASE_FREE * chunk.is_case_free
    flags[chunk.batch.window_bounds[:-1]] += WINDOW_START
    # The total, free and unforced counts of `Vocabulary`.
    masks = (None, chunk.is_case_free, chunk.is_prose & ~chunk.is_case_forced)
    word_counts = np.column_stack([np.bincount(word_ids, mask, len(words)) for mask in masks])
    return ChunkStatistics(
        EncodedChunk(words.hashes, word_ids.astype(np.int32), flags.astype(np.uint8), roles),
        words.strings,
        SparseCounts(words.hashes, word_counts.astype(np.int64)),
        *count_runs(chunk, roles),
        list(find_conjunctions(chunk, roles, grammar)),
    )


class CorpusStatistics:
    """The sum of all `ChunkStatistics`. Encoded chunks go to `spool_file` for the second pass."""

    def __init__(self, spool_file: IO[bytes]) -> None:
        self.conjunction_counts: Counter[Conjunction] = Counter()
        self.conjunction_examples: dict[Conjunction, str] = {}
        self.run_phrases: dict[int, Phrase] = {}
        self.token_count = 0
        self.chunk_count = 0
        self._spool_file = spool_file
        self._string_by_hash: dict[int, str] = {}
        self._word_counts = SparseCountAccumulator(column_count=3)
        self._run_counts = SparseCountAccumulator(column_count=2)

    def add_chunk(self, chunk: ChunkStatistics) -> None:
        """Add the counts of `chunk`, and append its tokens to the spool file."""
        word_hashes = chunk.word_counts.keys.tolist()
        self._string_by_hash.update(zip(word_hashes, chunk.strings, strict=True))
        self._word_counts.add_counts(chunk.word_counts)
        self._run_counts.add_counts(chunk.run_counts)
        self.run_phrases |= chunk.run_phrases
        examples = self.conjunction_examples
        for conjunction, example in chunk.conjunctions:
            self.conjunction_counts[conjunction] += 1
            # The minimum is independent of the order of the chunks.
            examples[conjunction] = min(example, examples.get(conjunction, example))
        for array in chunk.encoded_chunk:
            self._spool_file.write(array.nbytes.to_bytes(8) + array.tobytes())
        self.token_count += chunk.encoded_chunk.word_ids.size
        self.chunk_count += 1

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The vocabulary. Valid only after every chunk has been added."""
        return Vocabulary(self._string_by_hash, self._word_counts.compute_total())

    @cached_property
    def run_counts(self) -> SparseCounts:
        """The sum of the counts from `count_runs`. Valid only after every chunk has been added."""
        return self._run_counts.compute_total()

    def read_chunks(self) -> Iterator[EncodedChunk]:
        """Yield each chunk from the spool file, in the order of addition."""
        self._spool_file.seek(0)
        for _ in range(self.chunk_count):
            yield EncodedChunk(*map(self._read_array, (np.int64, np.int32, np.uint8, np.uint8)))

    def _read_array(self, dtype: type) -> np.ndarray:
        byte_count = int.from_bytes(self._spool_file.read(8))
        return np.frombuffer(self._spool_file.read(byte_count), dtype).copy()
