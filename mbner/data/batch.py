"""Documents as flat arrays: the input of features and systems."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from mbner.errors import InputError
from mbner.text.characters import to_code_points
from mbner.text.document import Document, Segmentation
from mbner.text.words import Column, Words
from mbner.utils.arrays import (
    BoolArray,
    CodePointArray,
    Float16Array,
    Float32Array,
    Int64Array,
    compute_bounds,
    concatenate_ranges,
    get_segment_ids,
)

WINDOW_TOKENS = 1500
"""After this many tokens, a long document starts a new window at the next sentence."""

DEFAULT_BATCH_TOKENS = 30_000


class Spans(NamedTuple):
    """The entities of a batch, in order: half-open token ranges, label ids and scores."""

    starts: Int64Array
    ends: Int64Array
    labels: Int64Array
    scores: Float32Array

    @classmethod
    def make_empty(cls) -> "Spans":
        """Return no spans."""
        indices = np.zeros(0, np.int64)
        return cls(indices, indices, indices, np.zeros(0, np.float32))

    def select(self, rows: BoolArray | Int64Array) -> "Spans":
        """Return the spans that a mask or an index array selects."""
        return Spans(self.starts[rows], self.ends[rows], self.labels[rows], self.scores[rows])

    def concatenate(self, other: "Spans") -> "Spans":
        """Return these spans followed by those of `other`, without sorting them."""
        return Spans._make(np.append(self[field], other[field]) for field in range(len(self)))

    def get_span_ids(self, token_count: int) -> Int64Array:
        """Return the row of the span that contains each token, or -1."""
        span_ids, lengths = np.full(token_count, -1), self.ends - self.starts
        span_ids[concatenate_ranges(self.starts, self.ends)] = np.arange(lengths.size).repeat(
            lengths
        )
        return span_ids


@dataclass(frozen=True, eq=False)
class Batch:
    """The concatenated tokens of some documents.

    Attributes
    ----------
    word_ids, words
        Token i is ``words.strings[word_ids[i]]``.
    sentence_bounds, window_bounds, document_bounds : ndarray of int64
        Token bounds. A window is a document, or a run of whole sentences of a long one. No
        decision may depend on a token outside its own window. Only documents can be empty.
    columns : mapping of str to Column
        Those of "lemma", "pos" and "chunk" that were requested and that every document has.
    fingerprints : ndarray of int64 or None
        In training, a hash of each document's words.
    vectors : ndarray of float16, shape (tokens, layers, dimensions), or None
        The standardised output of an encoder, if the model has one.
    is_caseless : ndarray of bool, or None
        Per sentence, whether its whole window came without letter case. None if none did.
    """

    word_ids: Int64Array
    words: Words
    sentence_bounds: Int64Array
    window_bounds: Int64Array
    document_bounds: Int64Array
    columns: Mapping[str, Column] = field(default_factory=dict)
    fingerprints: Int64Array | None = None
    vectors: Float16Array | None = None
    is_caseless: BoolArray | None = None

    @classmethod
    def from_documents(cls, documents: Sequence[Document], columns: Collection[str] = ()) -> Self:
        """Concatenate one or more tokenised documents."""
        local_starts, local_ends, local_bounds = zip(*(d.segments for d in documents), strict=True)
        token_counts = [array.size for array in local_starts]
        document_bounds = compute_bounds(token_counts)
        text_offsets = compute_bounds([len(d.text) for d in documents])[:-1].repeat(token_counts)
        characters = to_code_points("".join([document.text for document in documents]))
        starts = np.concatenate(local_starts) + text_offsets
        ends = np.concatenate(local_ends) + text_offsets
        bounds = np.concatenate(local_bounds)
        bounds += document_bounds[:-1].repeat([array.size for array in local_bounds])
        lengths = bounds[1:] - bounds[:-1]
        if ((starts < 0) | (starts > ends) | (ends > characters.size)).any() or (lengths < 0).any():
            raise InputError("A document's segmentation does not lie within its text.")
        sentence_bounds = np.append(bounds[:-1][lengths > 0], document_bounds[-1])
        window_bounds = sentence_bounds[_find_window_starts(sentence_bounds, document_bounds)]
        shared_columns = {
            name: _concatenate_column(documents, name)
            for name in columns
            if all(name in document.columns for document in documents)
        }
        word_ids, words = Column.from_slices(characters, starts, ends)
        return cls(word_ids, words, sentence_bounds, window_bounds, document_bounds, shared_columns)

    def __len__(self) -> int:
        return self.word_ids.size

    @cached_property
    def folded_hashes(self) -> Int64Array:
        """The hash of each token's case-folded word."""
        return self.words.folded_hashes[self.word_ids]

    @cached_property
    def sentence_ids(self) -> Int64Array:
        """The sentence of each token."""
        return get_segment_ids(self.sentence_bounds)

    @cached_property
    def window_ids(self) -> Int64Array:
        """The window of each token."""
        return get_segment_ids(self.window_bounds)

    @cached_property
    def tokens_before(self) -> Int64Array:
        """The number of tokens before each token in its sentence."""
        return np.arange(len(self)) - self.sentence_bounds[self.sentence_ids]

    @cached_property
    def tokens_after(self) -> Int64Array:
        """The number of tokens after each token in its sentence."""
        return self.sentence_bounds[self.sentence_ids + 1] - np.arange(1, len(self) + 1)

    def select_sentences(self, sentence_indices: Int64Array) -> tuple["Batch", Int64Array]:
        """Return a batch of the sentences at `sentence_indices`, and its tokens' indices here.

        Sentences stay grouped by window, and each window becomes a document.
        """
        starts = self.sentence_bounds[sentence_indices]
        ends = self.sentence_bounds[sentence_indices + 1]
        tokens, sentence_bounds = concatenate_ranges(starts, ends), compute_bounds(ends - starts)
        window_ids = self.window_bounds.searchsorted(starts, "right")
        window_bounds = sentence_bounds[np.flatnonzero(np.diff(window_ids, prepend=-1, append=-1))]
        documents = self.document_bounds.searchsorted(tokens[window_bounds[:-1]], "right") - 1
        selection = Batch(
            # Kernels size their tables by the token count, so no word may be unused.
            *compact_column(self.words.characters, self.words.bounds, self.word_ids[tokens]),
            sentence_bounds,
            window_bounds,
            window_bounds,
            {name: Column(ids[tokens], words) for name, (ids, words) in self.columns.items()},
            None if self.fingerprints is None else self.fingerprints[documents],
            None if self.vectors is None else self.vectors[tokens],
        )
        return selection, tokens

    def shift_values(self, values: np.ndarray, offset: int, fill_value: float = 0) -> np.ndarray:
        """Give each token the value of the token at `offset`, or `fill_value` past its sentence."""
        shifted = np.roll(values, -offset, axis=0)
        available = self.tokens_before if offset < 0 else self.tokens_after
        shifted[available < abs(offset)] = fill_value
        return shifted

    def take_at_offset(
        self, values: np.ndarray, tokens: Int64Array, offset: int, fill_value: float
    ) -> np.ndarray:
        """As `shift_values`, for the given `tokens` only."""
        available = (self.tokens_before if offset < 0 else self.tokens_after)[tokens]
        taken = values.take(tokens + offset, mode="clip")
        return np.where(available < abs(offset), fill_value, taken)


def compact_column(
    code_points: CodePointArray, word_bounds: Int64Array, word_ids: Int64Array
) -> Column:
    """Return the column for `word_ids`, with a vocabulary free of duplicate and unused words."""
    is_used = np.zeros(word_bounds.size - 1, np.bool_)
    is_used[word_ids] = True
    starts, ends = word_bounds[:-1][is_used], word_bounds[1:][is_used]
    used_ids, words = Column.from_slices(code_points, starts, ends)
    new_ids = np.empty(is_used.size, np.int64)
    new_ids[is_used] = used_ids
    return Column(new_ids[word_ids], words)


def _concatenate_column(documents: Sequence[Document], name: str) -> Column:
    for document in documents:
        if len(document.columns[name]) != document.segments.starts.size:
            raise InputError(
                f"{document.format_location()}: the column {name!r} needs one value per token."
            )
    return Column.from_strings(list(chain.from_iterable(d.columns[name] for d in documents)))


def _find_window_starts(sentence_bounds: Int64Array, document_bounds: Int64Array) -> Int64Array:
    """Return the indices of the sentences that start a window, followed by the sentence count."""
    is_start = np.zeros(sentence_bounds.size, np.bool_)
    first_sentences = sentence_bounds.searchsorted(document_bounds)
    is_start[first_sentences] = True
    for document in np.flatnonzero(np.diff(document_bounds) > WINDOW_TOKENS).tolist():
        sentence, end = first_sentences[document], first_sentences[document + 1]
        while (
            sentence := sentence_bounds.searchsorted(sentence_bounds[sentence] + WINDOW_TOKENS)
        ) < end:
            is_start[sentence] = True
    return np.flatnonzero(is_start)


def split_document(document: Document, token_count: int) -> Iterator[tuple[int, Document]]:
    """Split a document between windows into parts of about `token_count` tokens.

    Yields the first token of each part, and the part, which has no entities. The parts have the
    same windows as the whole.
    """
    starts, ends, sentence_bounds = document.segments
    window_starts = _find_window_starts(sentence_bounds, sentence_bounds[[0, -1]]).tolist()
    step = max(token_count // WINDOW_TOKENS, 1)
    for start_sentence, end_sentence in pairwise([*window_starts[:-1:step], window_starts[-1]]):
        bounds = sentence_bounds[start_sentence : end_sentence + 1]
        tokens = slice(int(bounds[0]), int(bounds[-1]))
        offset = starts[tokens.start]
        segmentation = Segmentation(
            starts[tokens] - offset, ends[tokens] - offset, bounds - bounds[0]
        )
        columns = {name: values[tokens] for name, values in document.columns.items()}
        text = document.text[offset : ends[tokens.stop - 1]]
        yield tokens.start, Document(text, segmentation=segmentation, columns=columns)
