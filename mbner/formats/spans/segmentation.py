"""Tokens and sentences that are consistent with a file's own tokens and spans."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np

from mbner.formats.spans.character_span import CharacterSpan
from mbner.text.document import Entity, Segmentation
from mbner.text.tokenizer import tokenize
from mbner.utils.arrays import Int64Array

# Any other character before the last token may end a sentence.
_SENTENCE_INTERIOR = re.compile(r"""[\w ,'"()$%&/-]*+""")


def segment_text(
    text: str, language: str, token_offsets: Sequence[tuple[int, int]] = ()
) -> Segmentation:
    """Split `text` into sentences, and into tokens unless `token_offsets` specifies them."""
    if not token_offsets:
        return tokenize(text, language)
    starts, ends = np.array(list(zip(*token_offsets, strict=True)), np.int64)
    if text.isascii() and _SENTENCE_INTERIOR.fullmatch(text, 0, token_offsets[-1][0]):
        return Segmentation(starts, ends, np.array([0, len(starts)], np.int64))
    segmentation = tokenize(text, language)
    if starts.tobytes() == segmentation.starts.tobytes():
        return Segmentation(starts, ends, segmentation.sentences)
    first_tokens = starts.searchsorted(_get_sentence_offsets(segmentation)).tolist()
    sentence_bounds = sorted({0, *first_tokens, len(token_offsets)})
    return Segmentation(starts, ends, np.array(sentence_bounds, np.int64))


def split_tokens_at_spans(
    segmentation: Segmentation, spans: Iterable[CharacterSpan]
) -> Segmentation:
    """Split each token within which a non-empty span starts or ends."""
    starts, ends = segmentation.starts.tolist(), segmentation.ends.tolist()
    span_offsets = {offset for span in spans if span.start < span.end for offset in span[:2]}
    split_offsets = [
        offset
        for offset in span_offsets
        if (next_token := bisect_left(starts, offset)) and offset < ends[next_token - 1]
    ]
    if not split_offsets:
        return segmentation
    new_starts = np.array(sorted(starts + split_offsets), np.int64)
    new_ends = np.array(sorted(ends + split_offsets), np.int64)
    first_tokens = new_starts.searchsorted(_get_sentence_offsets(segmentation))
    return Segmentation(new_starts, new_ends, np.append(first_tokens, len(new_starts)))


def merge_sentences_at_entities(
    segmentation: Segmentation, entities: Iterable[Entity]
) -> Segmentation:
    """Remove each sentence boundary that lies within an entity."""
    inner_tokens: set[int] = set()
    for entity in entities:
        inner_tokens.update(range(entity.start_token + 1, entity.end_token))
    sentence_bounds = segmentation.sentences.tolist()
    if inner_tokens.isdisjoint(sentence_bounds):
        return segmentation
    sentence_bounds = [bound for bound in sentence_bounds if bound not in inner_tokens]
    return segmentation._replace(sentences=np.array(sentence_bounds, np.int64))


def _get_sentence_offsets(segmentation: Segmentation) -> Int64Array:
    """Return the character offset at which each sentence starts."""
    return segmentation.starts[segmentation.sentences[:-1]]
