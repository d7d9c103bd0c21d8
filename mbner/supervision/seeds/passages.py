"""A bounded sample of an archive's passages, which favours those with listed names."""

import heapq
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mbner.data.batch import WINDOW_TOKENS, Batch, split_document
from mbner.mining.chunking import split_plain_text
from mbner.pipeline.inputs import ensure_tokenized
from mbner.resources.gazetteers import Gazetteers
from mbner.text.document import Document

_MAX_PASSAGE_CHARACTERS = 2000
_MAX_POOL_CHARACTERS = 2_000_000  # For the passages with a seed, and again for the others.
_MAX_SEARCHED_SEEDS = 200
_MAX_PASSAGES_PER_NAME = 30


class _PassageReservoir:
    """Keeps the distinct passages with the highest hashes, whatever the order of addition."""

    def __init__(self) -> None:
        self.passages: dict[int, Document] = {}
        self._keys: list[int] = []
        self._character_count = 0
        self._min_key = 0

    def accepts_key(self, key: int) -> bool:
        return key >= self._min_key and key not in self.passages

    def add_passage(self, key: int, passage: Document) -> None:
        heapq.heappush(self._keys, key)
        self.passages[key] = passage
        self._character_count += len(passage.text)
        while self._character_count > _MAX_POOL_CHARACTERS and len(self._keys) > 1:
            evicted_key = heapq.heappop(self._keys)
            self._character_count -= len(self.passages.pop(evicted_key).text)
            self._min_key = evicted_key + 1


class PassagePool:
    """Samples passages in one pass over an archive of any size."""

    def __init__(self, seeds: Iterable[str]) -> None:
        # The longest word of a name is a cheap test that needs no tokenisation.
        words = dict.fromkeys(max(seed.lower().split(), key=len) for seed in seeds)
        self._seed_pattern = re.compile("|".join(map(re.escape, list(words)[:_MAX_SEARCHED_SEEDS])))
        self._random, self._with_seed = _PassageReservoir(), _PassageReservoir()

    def add_document(self, document: Document) -> Document:
        """Offer the passages of `document` to the pool, and return the document."""
        for passage in _split_into_passages(document):
            key = zlib.crc32(passage.text.encode("utf-8", "surrogatepass"))
            if self._random.accepts_key(key):
                self._random.add_passage(key, passage)
            if self._with_seed.accepts_key(key) and self._seed_pattern.search(passage.text.lower()):
                self._with_seed.add_passage(key, passage)
        return document

    def select_passages(self, lists: Gazetteers, max_tokens: int, language: str) -> list[Document]:
        """Return tokenised passages of about `max_tokens`. Half are chosen to cover `lists`."""
        pooled = sorted((self._random.passages | self._with_seed.passages).items(), reverse=True)
        passages = [ensure_tokenized(passage, language) for _, passage in pooled]
        if not passages:
            return []
        batch = Batch.from_documents(passages)
        sizes, ranks = np.diff(batch.document_bounds), _rank_by_coverage(batch, lists)
        covering = ranks.argsort(kind="stable")[: (ranks < _MAX_PASSAGES_PER_NAME).sum()]
        covering = covering[: 1 + sizes[covering].cumsum().searchsorted(max_tokens // 2)]
        others = np.setdiff1d(np.arange(sizes.size), covering)  # The random ones come first.
        order = np.append(covering, others)
        selected = order[: 1 + sizes[order].cumsum().searchsorted(max_tokens)]
        return [passages[index] for index in np.sort(selected).tolist() if sizes[index]]


def _rank_by_coverage(batch: Batch, lists: Gazetteers) -> np.ndarray:
    """Return, per document, the fewest earlier documents that have one of its listed names."""
    matches = lists.find_matches(batch)
    matches = matches.select(lists.get_list_membership(batch, matches).sum(axis=1) > 0)
    document_ids = batch.document_bounds.searchsorted(matches.starts, "right") - 1
    ranks = np.full(batch.document_bounds.size - 1, _MAX_PASSAGES_PER_NAME)
    counts: Counter[int] = Counter()
    for index, entry in dict.fromkeys(
        zip(document_ids.tolist(), matches.entries.tolist(), strict=True)
    ):
        ranks[index] = min(ranks[index], counts[entry])
        counts[entry] += 1
    return ranks


def _split_into_passages(document: Document) -> Iterator[Document]:
    """Yield unlabelled parts of `document`, each with the source and line that cite it."""
    passage = Document("", document.id, source=document.source, multiline=document.multiline)
    if document.segmentation is None:
        line = document.line
        for text in split_plain_text(document.text, _MAX_PASSAGE_CHARACTERS):
            yield replace(passage, text=text, line=line)
            line += document.multiline * text.count("\n")
    elif document.segments.starts.size:
        for first_token, part in split_document(document, WINDOW_TOKENS):
            tokens = slice(first_token, first_token + part.segments.starts.size)
            yield replace(
                passage,
                text=part.text,
                segmentation=part.segmentation,
                line=document.get_line(first_token),
                lines=None if document.lines is None else document.lines[tokens],
            )
