"""Conversion between tags and spans, compared with seqeval."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner import InputError, UsageError
from mbner.schemes import SCHEMES, decode_tags, detect_scheme, to_spans, to_tags

LABELS = ["PER", "LOC", "WORK-OF-ART", "B-ROAD"]


@st.composite
def draw_annotation(draw):
    """Draw sorted, non-overlapping spans and a token count that covers them."""
    spans, token_count = [], 0
    span_shapes = st.tuples(st.integers(0, 2), st.integers(1, 3), st.sampled_from(LABELS))
    for gap, length, label in draw(st.lists(span_shapes, max_size=6)):
        spans.append((token_count + gap, token_count + gap + length, label))
        token_count += gap + length
    return spans, token_count + draw(st.integers(0, 1))


def draw_tags(prefixes):
    tags = ["O", *(f"{prefix}-{label}" for prefix in prefixes for label in ("PER", "LOC"))]
    return st.lists(st.sampled_from(tags), min_size=1, max_size=10)


@given(draw_annotation(), st.sampled_from(SCHEMES[1:]))
def test_spans_round_trip_in_every_scheme_except_io(annotation, scheme):
    spans, token_count = annotation
    tags = to_tags(spans, token_count, scheme)
    assert to_spans(tags) == to_spans(tags, strict=scheme) == spans


@pytest.mark.parametrize(
    "scheme, tags, detected_scheme",
    [
        ("IO", "I-P I-P I-P O I-L", "IO"),
        ("IOB1", "I-P I-P B-P O I-L", "IOB1"),
        ("IOB2", "B-P I-P B-P O B-L", "IOB2"),
        ("BIOES", "B-P E-P S-P O S-L", "BIOES"),
        ("bilou", "B-P L-P U-P O U-L", "BIOES"),
    ],
)
def test_scheme_encodes_adjacent_single_token_and_final_spans(scheme, tags, detected_scheme):
    assert to_tags([(0, 2, "P"), (2, 3, "P"), (4, 5, "L")], 5, scheme) == tags.split()
    assert detect_scheme(decode_tags(tags.split())[0]) == detected_scheme


@given(draw_tags("BIES"))
def test_default_decoding_matches_seqeval(tags):
    metrics = pytest.importorskip("seqeval.metrics.sequence_labeling")
    assert to_spans(tags) == [
        (start, last + 1, label) for label, start, last in metrics.get_entities(tags)
    ]


@pytest.mark.parametrize(
    "scheme, seqeval_scheme, prefixes", [("IOB2", "IOB2", "BI"), ("BIOES", "IOBES", "BIES")]
)
@given(data=st.data())
def test_strict_decoding_matches_seqeval(scheme, seqeval_scheme, prefixes, data):
    reference = pytest.importorskip("seqeval.scheme")
    tags = data.draw(draw_tags(prefixes))
    expected = reference.Tokens(tags, getattr(reference, seqeval_scheme)).entities
    assert to_spans(tags, strict=scheme) == [
        (entity.start, entity.end, entity.tag) for entity in expected
    ]


@pytest.mark.parametrize(
    "tags", ["b-PER i-PER o", "B_PER I_PER O", "PER-B PER-I O", "PER PER O", "B-PER M-PER O"]
)
def test_alternative_tag_notations_are_decoded(tags):
    assert to_spans(tags.split()) == [(0, 2, "PER")]


def test_span_ends_at_sentence_boundary():
    assert [span[:2] for span in decode_tags(["I-PER", "I-PER"], {1})[0]] == [(0, 1), (1, 2)]


def test_malformed_tag_and_unknown_scheme_are_rejected():
    with pytest.raises(InputError, match="'PER' is not a tag"):
        to_spans(["B-PER", "I-PER", "PER"])
    with pytest.raises(UsageError, match="IOB2"):
        to_tags([], 0, "OBI")


def test_bare_inside_tag_continues_any_label():
    assert to_spans(["B_OG", "I", "O", "I"]) == [(0, 2, "OG"), (3, 4, "ENTITY")]


def test_empty_label_is_rejected():
    with pytest.raises(InputError, match="empty label"):
        to_tags([(0, 1, "")], 1)
