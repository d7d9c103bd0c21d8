"""The text under review: its sentences in memory, usable while the rest is being read."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mbner import limits
from mbner.errors import InputError
from mbner.formats.parts import get_file_offset
from mbner.pipeline.inputs import ensure_tokenized
from mbner.server.review.sentences import ReviewSentence
from mbner.text.document import Document
from mbner.utils.arrays import Int64Array


class Passage(NamedTuple):
    """A document, or the part of a long one that starts at `offset`, with its sentence offsets."""

    text: str
    folded_text: str
    document_id: str | int
    offset: int
    source: str
    line: int
    sentence_starts: Int64Array
    sentence_ends: Int64Array


class ReviewArchive:
    """The sentences of `documents`. One thread appends to them, and any thread may read them.

    The constructor reads the first passage, so that a wrong path or format fails at once.

    Attributes
    ----------
    sentence_bounds : list of int
        Passage i has the archive's sentences from ``sentence_bounds[i]`` to the next bound. It is
        extended last, so it never counts a passage that `passages` lacks.
    """

    def __init__(self, documents: Iterable[Document], language: str) -> None:
        self.language = language
        self.sentence_bounds = [0]
        self.is_complete = False
        self._passages: list[Passage] = []
        self._unread_passages = self._iter_passages(documents)
        self._indices_by_document: defaultdict[str | int, list[int]] = defaultdict(list)
        if (first_passage := next(self._unread_passages, None)) is None:
            raise InputError("The archive has no text. Specify files with at least one sentence.")
        self._add_passage(first_passage)

    @property
    def sentence_count(self) -> int:
        """The number of sentences read so far, including duplicates."""
        return self.sentence_bounds[-1]

    def list_passages(self) -> list[Passage]:
        """Return the passages read so far."""
        return self._passages[: len(self.sentence_bounds) - 1]

    def iter_documents(self) -> Iterator[Document]:
        """Yield the passages read so far as plain text."""
        for passage in self.list_passages():
            yield Document(
                passage.text, passage.document_id, source=passage.source, line=passage.line
            )

    def read_passages(self, should_continue: Callable[[], bool]) -> None:
        """Read on while `should_continue`. After an error, the passages before it remain."""
        try:
            while should_continue():
                if (passage := next(self._unread_passages, None)) is None:
                    self.is_complete = True
                    return
                self._add_passage(passage)
        except Exception:
            self.is_complete = True
            raise

    def get_sentence(self, archive_index: int) -> ReviewSentence:
        """Return the sentence at `archive_index`, which is below `sentence_count`."""
        passage_index = bisect_right(self.sentence_bounds, archive_index) - 1
        text, _, document_id, offset, _, _, starts, ends = self._passages[passage_index]
        index = archive_index - self.sentence_bounds[passage_index]
        start, end = int(starts[index]), int(ends[index])
        return ReviewSentence(text[start:end], document_id, offset + start, archive_index)

    def get_context(self, sentence: ReviewSentence, max_characters: int) -> tuple[str, str]:
        """Return the text before and after `sentence`; empty if the archive no longer has it."""
        for index in self._indices_by_document.get(sentence.document_id, ()):
            text, start = self._passages[index].text, sentence.start - self._passages[index].offset
            if start >= 0 and text.startswith(sentence.text, start):
                end = start + len(sentence.text)
                return text[max(start - max_characters, 0) : start], text[
                    end : end + max_characters
                ]
        return "", ""

    def _iter_passages(self, documents: Iterable[Document]) -> Iterator[Passage]:
        character_count = 0
        for document in documents:
            text = document.text
            if (character_count := character_count + len(text)) > limits.MAX_REVIEW_CHARACTERS:
                raise InputError(
                    f"{document.format_location()}: the archive exceeds the limit of "
                    f"{limits.MAX_REVIEW_CHARACTERS:,} characters, so the rest is not reviewed. "
                    "`mbner select` picks sentences from an archive of any size."
                )
            starts, ends, bounds = ensure_tokenized(document, self.language).segments
            if starts.size:
                location = document.id, get_file_offset(document), document.source, document.line
                offsets = starts[bounds[:-1]], ends[bounds[1:] - 1]
                yield Passage(text, text.casefold(), *location, *offsets)

    def _add_passage(self, passage: Passage) -> None:
        self._passages.append(passage)
        self._indices_by_document[passage.document_id].append(len(self._passages) - 1)
        self.sentence_bounds.append(self.sentence_count + passage.sentence_starts.size)
