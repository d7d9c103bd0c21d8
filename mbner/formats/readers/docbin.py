"""spaCy's binary DocBin, which needs the `spacy` extra."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, groupby, repeat
from typing import Any

import numpy as np

from mbner import limits
from mbner.errors import InputError, describe_missing_extra
from mbner.formats.files import check_zlib_expansion
from mbner.formats.rows.documents import make_token_length_error
from mbner.formats.spans.annotator import SpanAnnotator
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.spans.segmentation import segment_text
from mbner.formats.stream import InputStream
from mbner.text.document import Document, RejectedSpan, Segmentation

_MISSING, _INSIDE, _OUTSIDE, _BEGIN = range(4)  # The values of spaCy's ENT_IOB.
_EMPTY_SPAN_GROUPS = (b"", b"\x90")


def read_docbin(stream: InputStream) -> Iterator[Document]:
    """Yield each Doc with its own tokens. A document's line number is its position in the file.

    The token arrays are read directly, which is several times faster than building each Doc.
    """
    try:
        from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH, SENT_START
        from spacy.strings import StringStore
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        message = describe_missing_extra("reading a DocBin", "spacy")
        raise stream.make_error(1, message) from None

    data = stream.read_bytes(limits.MAX_BINARY_CORPUS_BYTES)
    annotator = SpanAnnotator(stream)
    ordinal = 1
    try:
        check_zlib_expansion(stream.name, data)
        doc_bin = DocBin().from_bytes(data)
        get_string: Any = cache(StringStore(doc_bin.strings).__getitem__)
        has_span_groups = any(group not in _EMPTY_SPAN_GROUPS for group in doc_bin.span_groups)
        docs = doc_bin.get_docs(Vocab()) if has_span_groups else repeat(None)
        for ordinal, (array, spaces, doc) in enumerate(
            zip(doc_bin.tokens, doc_bin.spaces, docs, strict=False), 1
        ):
            columns: dict[int, list[int]] = dict(zip(doc_bin.attrs, array.T.tolist(), strict=True))
            states, sentence_starts = columns.get(ENT_IOB, []), columns.get(SENT_START, [])
            words = list(map(get_string, columns[ORTH]))
            document, offsets = _build_document(stream, ordinal, words, spaces, sentence_starts)
            if stream.options.annotations:
                labels = list(map(get_string, columns.get(ENT_TYPE, [])))
                spans = _decode_spans(offsets, states, labels, ordinal)
                _annotate_document(annotator, document, spans, doc, offsets, states)
            yield document
    except InputError:
        raise
    except Exception as error:  # spaCy and msgpack raise many types for corrupt data.
        message = f"this is not a valid spaCy DocBin ({str(error)[:100]}). Save it again."
        raise stream.make_error(ordinal, message) from None


def _build_document(
    stream: InputStream,
    ordinal: int,
    words: list[str],
    spaces: np.ndarray,
    sentence_starts: list[int],
) -> tuple[Document, list[tuple[int, int]]]:
    """Return the tokenised document, and the offsets of all `words`, including whitespace."""
    if max(map(len, words), default=0) > limits.MAX_TOKEN_CHARACTERS:
        raise make_token_length_error(stream, ordinal)
    pieces = [
        word + " " * space for word, space in zip(words, spaces.ravel().tolist(), strict=True)
    ]
    starts = accumulate(map(len, pieces), initial=0)
    offsets = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
    token_offsets = [pair for pair, word in zip(offsets, words, strict=True) if word.strip()]
    text = "".join(pieces)
    if token_offsets and any(sentence_starts[1:]):
        token_starts, token_ends = np.array(token_offsets, np.int64).T.copy()
        first_offsets = [
            pair[0] for pair, flag in zip(offsets, sentence_starts, strict=True) if flag == 1
        ]
        bounds = sorted({0, *token_starts.searchsorted(first_offsets).tolist(), len(token_starts)})
        segmentation = Segmentation(token_starts, token_ends, np.array(bounds, np.int64))
    else:
        segmentation = segment_text(text, stream.options.language, token_offsets)
    document_id = stream.make_default_id(ordinal)
    return Document(text, document_id, segmentation, source=stream.name, line=ordinal), offsets


def _decode_spans(
    offsets: list[tuple[int, int]], states: list[int], labels: list[str], line: int
) -> list[CharacterSpan]:
    """Return the entities of the tokens' IOB `states`. One without a label is a blocked token."""
    spans: list[CharacterSpan] = []
    previous_label = ""
    for (start, end), state, label in zip(offsets, states, labels, strict=False):
        if state == _INSIDE and label and label == previous_label:
            spans[-1] = CharacterSpan(spans[-1].start, end, label, line)
        elif state in (_BEGIN, _INSIDE) and label:
            spans.append(CharacterSpan(start, end, label, line))
        previous_label = label if state in (_BEGIN, _INSIDE) else ""
    return spans


def _annotate_document(
    annotator: SpanAnnotator,
    document: Document,
    spans: list[CharacterSpan],
    doc: Any,
    offsets: list[tuple[int, int]],
    states: list[int],
) -> None:
    """Apply the entities or, if there are none, the span groups of `doc`, which may be None."""
    if not spans and doc is not None and doc.spans:
        spans = [
            CharacterSpan(
                offsets[span.start][0], offsets[span.end - 1][1], span.label_, document.line
            )
            for group in doc.spans.values()
            for span in group
        ]
    elif not any(states):
        return
    elif _MISSING in states:
        document.partial = True
        runs = groupby(zip(offsets, states, strict=True), key=lambda token: token[1] == _OUTSIDE)
        outside_runs = [list(tokens) for is_outside, tokens in runs if is_outside]
        document.rejected = tuple(RejectedSpan(run[0][0][0], run[-1][0][1]) for run in outside_runs)
    annotator.annotate_tokenized_document(document, spans)
