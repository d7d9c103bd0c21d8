"""Passages: the pieces of raw text that are sampled, held out and labelled."""

import hashlib
import heapq
from collections.abc import Container, Iterable

import numpy as np

from mbner.data.batch import WINDOW_TOKENS
from mbner.data.passages import extract_passage
from mbner.supervision.selection.selector import iterate_sentence_keys
from mbner.text.document import Document


def count_tokens(documents: Iterable[Document]) -> int:
    """Return the number of tokens in tokenised `documents`."""
    return sum(document.segments.starts.size for document in documents)


def compute_passage_digest(passage: Document) -> bytes:
    """Return a digest of all that a tagger reads: the text, its segmentation and its columns."""
    digest = hashlib.sha256(ascii((passage.text, dict(passage.columns))).encode())
    for offsets in passage.segments:
        digest.update(offsets.astype("<i8").tobytes())
    return digest.digest()


def sample_passages(
    documents: Iterable[Document], max_tokens: int, excluded_keys: Container[str]
) -> list[Document]:
    """Return distinct passages of tokenised `documents`, up to just over `max_tokens`.

    Passages are sampled and ordered by their digests, so the result is uniform, and does not
    depend on the order of `documents`.
    """
    heap: list[tuple[int, Document]] = []  # The highest digest first.
    keys: set[int] = set()
    token_count = 0
    for document in documents:
        for passage in split_into_passages(document, excluded_keys):
            key = -int.from_bytes(compute_passage_digest(passage))
            if key in keys:
                continue
            keys.add(key)
            heapq.heappush(heap, (key, passage))
            token_count += count_tokens([passage])
            while token_count - count_tokens([heap[0][1]]) >= max_tokens:
                key, removed = heapq.heappop(heap)
                keys.remove(key)
                token_count -= count_tokens([removed])
    return [passage for _, passage in sorted(heap, reverse=True)]


def split_into_passages(document: Document, excluded_keys: Container[str]) -> list[Document]:
    """Split `document` into windows, omitting the sentences that have `excluded_keys`."""
    indices = np.flatnonzero([key not in excluded_keys for key in iterate_sentence_keys(document)])
    window_ids = document.segments.sentences[indices] // WINDOW_TOKENS
    groups = np.split(indices, np.flatnonzero(np.diff(window_ids)) + 1)
    return [extract_passage(document, group) for group in groups if group.size]
