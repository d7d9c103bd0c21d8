from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner.data.batch import Batch
from mbner.data.decoder import decode_spans, encode_spans, get_class_names
from mbner.text.document import Document

TAGS = get_class_names(["X", "Y"])


def parse_spans(tags, sentence_starts):
    """Return the entities of a BIOES sequence, or None if it is illegal."""
    spans, start = [], None
    for i, tag in enumerate([*tags, "O"]):
        continues = tag[0] in "IE"
        if continues != (start is not None):
            return None
        if continues and (tag[2:] != tags[start][2:] or i in sentence_starts):
            return None
        if tag[0] in "BS":
            start = i
        if tag[0] in "ES":
            spans.append((start, i + 1, "XY".index(tag[2:])))
            start = None
    return spans


@given(st.integers(0, 10**6), st.integers(0, 5), st.sets(st.integers(0, 4), max_size=4))
def test_matches_exhaustive_enumeration(seed, sentence_start, candidates):
    words = ["w"] * 5
    batch = Batch.from_documents(
        [Document.from_tokens([words[:sentence_start], words[sentence_start:]])]
    )
    tokens = np.array(sorted(candidates), np.int64)
    weights = np.random.default_rng(seed).random((tokens.size, 9), np.float32) ** 3 + 1e-3
    paths = []
    for classes in product(range(9), repeat=tokens.size):
        tags = ["O"] * 5
        for token, class_id in zip(tokens, classes, strict=True):
            tags[token] = TAGS[class_id]
        if (spans := parse_spans(tags, {sentence_start})) is not None:
            paths.append((np.prod([float(weights[i, c]) for i, c in enumerate(classes)]), spans))

    actual = decode_spans(batch, weights, tokens)

    expected_spans = max(paths)[1]
    assert list(zip(*actual[:3], strict=True)) == expected_spans
    total = sum(weight for weight, _ in paths)
    expected_scores = [
        sum(w for w, spans in paths if span in spans) / total for span in expected_spans
    ]
    assert actual.scores == pytest.approx(expected_scores, rel=1e-4)


def test_long_entity_round_trips():
    batch = Batch.from_documents([Document.from_tokens([["w"] * 5000])])
    classes = np.array([5, *[6] * 4998, 7])
    spans = decode_spans(batch, np.eye(9, dtype=np.float32)[classes] + 1e-4)
    assert list(zip(*spans[:3], strict=True)) == [(0, 5000, 1)]
    assert 0.9 < spans.scores[0] <= 1
    assert encode_spans(spans, 5000).tolist() == classes.tolist()
