"""Partial annotations as corrections."""

from dataclasses import replace

import pytest

from corrections.helpers import create_tagger, get_names, parse_markup
from mbner import InputError
from mbner.text.document import RejectedSpan

TEXT = "Ilse Varnok joined Kestrel Works in Orrin ."
PERSON, COMPANY, TOWN = ("Ilse Varnok", "PER"), ("Kestrel Works", "ORG"), ("Orrin", "LOC")


def make_partial(markup=TEXT, *rejections):
    document = parse_markup(markup)
    rejected = [
        RejectedSpan(start := document.text.index(name), start + len(name), label)
        for name, label in rejections
    ]
    return replace(document, partial=True, rejected=rejected)


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        (make_partial(), [PERSON, COMPANY, TOWN]),
        (make_partial(TEXT.replace("Orrin", "Orrin/SHIP")), [PERSON, COMPANY, ("Orrin", "SHIP")]),
        (make_partial(TEXT.replace("Works", "Works/A")), [PERSON, ("Works", "A"), TOWN]),
        (make_partial(TEXT, ("Works", "O")), [PERSON, TOWN]),
        (make_partial(TEXT, ("Orrin .", "O")), [PERSON, COMPANY]),
        (make_partial(TEXT, ("Kestrel Works", "ORG")), [PERSON, TOWN]),
        (make_partial(TEXT, ("Kestrel Works", "PER"), ("Ilse", "PER")), [PERSON, COMPANY, TOWN]),
        (replace(parse_markup(TEXT), annotated_labels=["LOC"]), [PERSON, COMPANY]),
    ],
)
def test_partial_correction_overrides_only_what_it_states(correction, expected):
    tagger = create_tagger().learn(correction)
    assert get_names(tagger, TEXT) == expected
    assert PERSON in get_names(tagger, "The crew thanked Ilse Varnok.")


def test_partial_corrections_of_one_sentence_add_up():
    tagger = create_tagger().learn(parse_markup("Ilse_Varnok/A joined Kestrel Works in Orrin/B ."))
    tagger.learn(make_partial(TEXT.replace("Works", "Works/C")))
    tagger.learn(make_partial(TEXT, ("Orrin", "B")))
    assert get_names(tagger, TEXT) == [("Ilse Varnok", "A"), ("Works", "C")]
    assert get_names(tagger.learn(parse_markup(TEXT)), TEXT) == []


@pytest.mark.parametrize(("label", "is_removed"), [("O", True), (None, True), ("SHIP", False)])
def test_rejected_span_spreads_for_its_label(label, is_removed):
    tagger, text = create_tagger("starter"), "We thanked Zorbel Varnok."
    ((name, predicted_label),) = get_names(tagger, text)
    tagger.learn(make_partial("I thanked Zorbel Varnok .", (name, label or predicted_label)))
    assert (get_names(tagger, text) == []) == is_removed


def test_explanation_cites_the_rejected_span():
    tagger = create_tagger().learn(make_partial(TEXT, ("Orrin", "LOC")), "review")
    (explanation,) = tagger.explain(TEXT, "Orrin")
    example = explanation.correction
    assert (example.file, example.sentence[example.start : example.end]) == ("review", "Orrin")
    assert "no LOC here" in explanation.reason


def test_learn_rejects_span_outside_text():
    with pytest.raises(InputError, match=r"3:99.*`rejected`"):
        create_tagger().learn(replace(make_partial(), rejected=[RejectedSpan(3, 99)]))
