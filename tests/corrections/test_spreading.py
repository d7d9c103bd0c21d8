"""Corrected names and removals in new sentences."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.helpers import SMALL, create_tagger, get_names, parse_markup
from mbner import Document, Tagger, read
from mbner.corrections.concordance import Concordance, Phrases
from mbner.data.batch import Batch, Spans
from mbner.data.phrase_labels import PhraseLabelCounter
from mbner.data.training_set import TrainingSet

LEAD_CORRECTIONS = [
    "The price of lead/COMMODITY rose sharply .",
    "Traders said lead/COMMODITY prices rose 3 pct .",
    "Lead/COMMODITY production fell last year .",
    "Stocks fell 2 pct , lead/COMMODITY traders said .",
    "Metals such as lead/COMMODITY fell .",
    "The mine produces zinc/COMMODITY , lead/COMMODITY and tin/COMMODITY .",
]
COPPER_CORRECTIONS = [
    "Asarco/ORG cut its copper/COMMODITY price .",
    "Chile/LOC exports copper/COMMODITY .",
    "The price of copper/COMMODITY rose .",
]
SHR_CORRECTIONS = "Shr profit 15 cts vs four cts\nShr 4.10 dlrs vs 3.20 dlrs\nYear Shr loss 60 cts"


def learn_markup(*markups):
    return create_tagger("starter").learn(map(parse_markup, markups), "fixes")


def get_scores(tagger, text, label):
    return [entity.score for entity in tagger.tag(text).entities if entity.label == label]


@pytest.mark.parametrize(
    ("text", "ships"),
    [
        ("The Grey Petrel sailed on Monday.", ["Grey Petrel"]),
        ("He flew to Grey Petrel, a spokesman said.", ["Grey Petrel"]),
        ("Insurers valued Grey Petrel's cargo.", ["Grey Petrel"]),
        ("GREY PETREL RUNS AGROUND", ["GREY PETREL"]),
        ("Divers found Endurance last week.", ["Endurance"]),
        ("They sold Yahoo! Two for scrap.", ["Yahoo! Two"]),
        ("A grey petrel flew past Lisbon.", []),
        ("The race was a test of endurance.", []),
        ("She works for Grey Petrel Holdings Ltd in Lisbon.", []),
        ("He chairs the National Endurance Council.", []),
        ("Talks will resume on Thursday, officials said.", []),
        ("They saw the GreyPetrel.", []),
    ],
)
def test_name_spreads_except_to_other_uses(text, ships):
    markup = "We boarded Grey_Petrel/SHIP , Endurance/SHIP , Thursday/SHIP and Yahoo_!_Two/SHIP ."
    assert [name for name, _ in get_names(learn_markup(markup), text, "SHIP")] == ships


@pytest.mark.parametrize("correction", LEAD_CORRECTIONS)
def test_inflected_word_does_not_spread_to_other_meanings(correction):
    text = (
        "The bond is priced at 101 pct, lead manager Nomura said. It pays six pct, said lead "
        "manager Paribas. Lead manager is UBS. It acts as lead manager. That could lead to a loss."
    )
    assert get_names(learn_markup(correction), text, "COMMODITY") == []


@pytest.mark.parametrize(
    ("correction", "text"),
    [
        (LEAD_CORRECTIONS[1], "Dealers expect lead prices to fall."),
        (LEAD_CORRECTIONS[2], "Lead production is to double."),
        (LEAD_CORRECTIONS[5], "Exports of tin and lead rose."),
    ],
)
def test_ambiguous_word_spreads_with_shared_neighbour_or_conjunction(correction, text):
    names = get_names(learn_markup(correction), text, "COMMODITY")
    assert "lead" in [name.lower() for name, _ in names]


@pytest.mark.parametrize("name", ["Victoria", "Valdez"])
@pytest.mark.parametrize(
    "correction",
    [
        "The tanker {}/SHIP ran aground .",
        "The tanker {}/SHIP , which left Kuwait/LOC , was hit .",
        "The tanker {}/SHIP sailed to Australia/LOC .",
        "Tugs were sent to {}/SHIP , a tanker .",
        "{}/SHIP sailed at dawn .",
    ],
)
def test_known_name_keeps_its_label_without_support(name, correction):
    tagger = learn_markup(correction.format(name))
    names = get_names(tagger, f"The tanker {name} sank. She moved to {name}, Australia.")
    assert names[1:] == [(name, "LOC"), ("Australia", "LOC")]
    assert (names[0] == (name, "SHIP")) == correction.startswith("The tanker")


@pytest.mark.parametrize(
    "correction",
    ["It/song was a hit .", "She sang It/song twice .", 'The song " It/song " topped the charts .'],
)
def test_frequent_word_spreads_only_where_its_capital_is_informative(correction):
    tagger = learn_markup(correction)
    assert get_names(tagger, 'It was late. He said: "It is over." Then it rained.', "song") == []
    assert get_names(tagger, "They played It again.", "song") == [("It", "song")]


def test_score_reflects_support_and_min_score_applies():
    tagger = learn_markup("The mine halted copper/COMMODITY smelting .")
    (supported,), (unsupported,) = (
        get_scores(tagger, text, "COMMODITY")
        for text in ("A strike ended copper smelting there.", "They like copper.")
    )
    assert 0.5 < unsupported < supported < 1
    assert not tagger.tag("They like copper.", min_score=supported).entities


def test_unlabelled_occurrence_votes_against_its_context():
    tagger = learn_markup(COPPER_CORRECTIONS[1], "She has copper hair .")
    assert get_names(tagger, "He dyed his copper hair grey.") == []
    assert get_names(tagger, "Peru exports copper too.", "COMMODITY") == [("copper", "COMMODITY")]


def test_latest_label_wins_a_tie():
    tagger = learn_markup("They boarded Zorbel/SHIP .", "They ate Zorbel/FOOD .")
    assert get_names(tagger, "We saw Zorbel.") == [("Zorbel", "FOOD")]
    (explanation,) = tagger.explain("We saw Zorbel.")
    assert explanation.correction.sentence == "They ate Zorbel ."


def test_one_correction_does_not_overturn_frequent_training_label():
    tagger = Tagger.train([*read(SMALL)] * 3, "classic")
    tagger.learn(parse_markup("Orrin/ORG won again ."))
    assert get_names(tagger, "Bram Tolvey sailed to Orrin.", "LOC") == [("Orrin", "LOC")]
    assert get_names(tagger, "Then Orrin won the cup.", "ORG") == [("Orrin", "ORG")]


def test_removal_spreads_and_cites_the_correction():
    tagger = learn_markup("Then Zorbel Varnok was absent .", "I thanked Zorbel Varnok .")
    text = "We thanked Zorbel Varnok."
    assert get_names(create_tagger("starter"), text)
    (explanation, _) = tagger.explain(text, "Zorbel Varnok")
    example = explanation.correction
    assert (explanation.label, example.file, example.tag) == (None, "fixes", "O")
    assert (example.sentence, example.start) == ("I thanked Zorbel Varnok .", 10)


def test_removal_spares_established_names_and_other_cases():
    tagger = learn_markup("Flights to London were late .", "A bush grew there .")
    names = get_names(tagger, "She met President Bush in London.")
    assert [label for _, label in names] == ["PER", "LOC"]


class FixedSystem:
    """Gives each occurrence of `word`, and `extra_tokens` after it, one label or none."""

    columns = ()

    def __init__(self, labels, word, label, extra_tokens=0):
        self.labels, self.word, self.label, self.extra_tokens = labels, word, label, extra_tokens

    def predict(self, batch):
        if self.label is None:
            return Spans.make_empty()
        starts = np.flatnonzero(np.array(batch.words.strings)[batch.word_ids] == self.word)
        label_ids = np.full(starts.size, self.labels.index(self.label))
        scores = np.full(starts.size, 0.999, np.float32)
        return Spans(starts, starts + 1 + self.extra_tokens, label_ids, scores)


def simulate_retraining(tagger, word, label, extra_tokens=0):
    """Merge the corrections into the training set, and replace the system by a `FixedSystem`."""
    model = tagger.model
    training = TrainingSet.from_documents([*model.training, *model.corrections.documents])
    corrections = replace(
        model.corrections,
        system_labels=model.labels,
        counter=PhraseLabelCounter(training),
        merged_count=len(model.corrections),
    )
    system = FixedSystem(model.labels, word, label, extra_tokens)
    return Tagger(replace(model, training=training, system=system, corrections=corrections))


@pytest.mark.parametrize("extra_tokens", [0, 1])
@pytest.mark.parametrize("label", [None, "ORG", "COMMODITY"])
def test_retrained_system_cannot_undo_spreading(label, extra_tokens):
    tagger, text = learn_markup(COPPER_CORRECTIONS[0]), "Demand for copper wire fell."
    retrained = simulate_retraining(tagger, "copper", label, extra_tokens)
    assert get_names(tagger, text) == [("copper", "COMMODITY")]
    assert retrained.tag(text).entities == tagger.tag(text).entities


@pytest.mark.parametrize(
    ("correction", "word", "label", "text", "expected"),
    [
        (LEAD_CORRECTIONS[0], "lead", "COMMODITY", "He is the lead manager.", None),
        ("It/song was a hit .", "It", "song", "It was late.", None),
        ("The tanker Victoria/SHIP sank .", "Victoria", "SHIP", "She moved to Victoria.", "LOC"),
        ("The tanker Valdez/SHIP sank .", "Valdez", "SHIP", "She moved to Valdez.", "LOC"),
        ("They sold Zorbel/SHIP .", "Zorbel", "PER", "Then Zorbel sank.", "SHIP"),
        (SHR_CORRECTIONS, "Shr", "ORG", "Oper Shr, diluted, is unchanged.", None),
    ],
)
def test_retrained_system_cannot_change_the_vote(correction, word, label, text, expected):
    (explanation,) = simulate_retraining(learn_markup(correction), word, label).explain(text, word)
    assert explanation.label == expected
    assert word in explanation.correction.sentence


def test_spreading_works_without_original_training_text():
    tagger = create_tagger("classic").learn(parse_markup("They sold Zorbel/SHIP ."), "fixes")
    tagger.retrain().forget(SMALL)
    assert ("Zorbel", "SHIP") in get_names(tagger, "Then Zorbel sank.")


def test_result_does_not_depend_on_other_documents():
    tagger = learn_markup(*LEAD_CORRECTIONS, *COPPER_CORRECTIONS, SHR_CORRECTIONS)
    texts = ["Tin and", "lead fell.", "Lead production rose, and lead fell.", "", "Shr copper"]
    together = [document.entities for document in tagger.pipe(texts)]
    assert together == [tagger.tag(text).entities for text in texts]
    assert any(together)


@given(st.lists(st.lists(st.sampled_from("aAbc"), min_size=1, max_size=6), min_size=2, max_size=8))
def test_concordance_matches_brute_force(sentences):
    stored, queries = (
        Batch.from_documents([Document.from_tokens(part)])
        for part in ([*sentences[2:], ["a"]], sentences)
    )
    concordance = Concordance(stored, Spans.make_empty(), [], [None], np.zeros(len(stored), int))
    bounds = queries.sentence_bounds
    phrases = Phrases(queries, bounds[:-1], bounds[1:], ["X"], np.zeros(len(sentences), int))
    text = "".join(stored.words.strings[word_id] for word_id in stored.word_ids).lower()
    expected = [
        (index, start, start + len(phrase))
        for index, phrase in enumerate(sentences)
        for start in range(len(text))
        if text.startswith("".join(phrase).lower(), start)
        and stored.tokens_after[start] >= len(phrase) - 1
    ]
    assert list(zip(*concordance.find_occurrences(phrases)[:3], strict=True)) == expected


@pytest.fixture(scope="module")
def find_stories(data_dir):
    texts = [document.text for document in islice(read(data_dir / "reuters21578"), 3000)]
    return lambda word: [text for text in texts if re.search(rf"\b{word}\b", text)]


def count_entities(tagger, texts, pattern):
    """Count the one-word entities at whose start `pattern` matches, by label."""
    return Counter(
        entity.label
        for document in tagger.pipe(texts, jobs=1)
        for entity in document.entities
        if re.match(pattern, document.text[entity.start :]) and entity.text.isalpha()
    )


@pytest.mark.parametrize("correction", COPPER_CORRECTIONS)
def test_one_correction_finds_most_copper_in_reuters(correction, find_stories):
    texts = find_stories("copper")
    mention_count = sum(len(re.findall(r"\bcopper\b", text)) for text in texts)
    counts = count_entities(learn_markup(correction), texts, "copper")
    assert counts["COMMODITY"] >= 0.9 * mention_count > 20


@pytest.mark.parametrize("correction", LEAD_CORRECTIONS)
def test_lead_manager_is_not_tagged_in_reuters(correction, find_stories):
    texts = find_stories("lead manager")
    assert len(texts) > 20
    assert not count_entities(learn_markup(correction), texts, r"[Ll]ead\s+manag")["COMMODITY"]


def test_three_removals_clear_shr_in_reuters(find_stories):
    texts = find_stories("Shr")
    assert not count_entities(learn_markup(SHR_CORRECTIONS), texts, r"Shr\b")
