"""What rules tag and remove."""

import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.helpers import get_names, parse_markup, train_model
from mbner import Document, InputError, Tagger, read
from mbner.data.batch import Batch
from mbner.rules import Rules, expressions
from mbner.rules.table import TOKEN_PATTERN, Rule
from mbner.rules.token_patterns import TokenPatternMatcher

TEXT = "Ilse Varnok joined Kestrel Works in Orrin."
PERSON, COMPANY, TOWN = ("Ilse Varnok", "PER"), ("Kestrel Works", "ORG"), ("Orrin", "LOC")


def create_tagger(rules, system="standard"):
    return Tagger(train_model(system).with_rules(rules))


def find_texts(rules, text):
    return [name for name, _ in get_names(create_tagger(rules), text, "X")]


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("Grey Petrel", "Grey  Petrel, grey petrel, GREY PETREL, GreyPetrel", ["Grey  Petrel"]),
        (
            "Grey Petrel",
            "On Monday the whole crew went ashore from the Grey\n"
            "Petrel, which lay in the harbour until the weekend.",
            ["Grey\nPetrel"],
        ),
        ("a part", "They fell apart, a part at a time.", ["a part"]),
        ("Gate 1 2", "Go to Gate 12.", []),
        ("Kestrel Inc", "She left Kestrel Inc. in May.", ["Kestrel Inc."]),
        ("tin", "They mine tin. It is tiny.", ["tin"]),
        ("Yahoo! Two", "They sold Yahoo! Two for scrap.", ["Yahoo! Two"]),
        ("Yahoo! Two", "They sold Yahoo!\n\nTwo days passed.", []),
        ("Don't Stop", "We sang Don’t Stop twice.", ["Don’t Stop"]),
        ("Zoë", unicodedata.normalize("NFD", "I met Zoë."), [unicodedata.normalize("NFD", "Zoë")]),
        ("洛岑薇", "我见了洛岑薇。", ["洛岑薇"]),
        ([{"lower": "crude"}, {"LOWER": "oil"}], "Crude OIL fell.", ["Crude OIL"]),
        ([{"LOWER": "coca"}, {"ORTH": "-"}, {"LOWER": "cola"}], "A Coca-Cola", ["Coca-Cola"]),
        ([{"ORTH": "MV"}, {"LOWER": "tern"}], "MV TERN and mv tern", ["MV TERN"]),
        (
            [{"LOWER": "flight"}, {"TEXT": {"REGEX": r"^\d+$"}}],
            "Flight 93, flight 9b",
            ["Flight 93"],
        ),
        (
            [{"LOWER": {"IN": ["red", "dry"]}, "OP": "*"}, {"TEXT": "wine"}],
            "Dry red wine",
            ["Dry red wine"],
        ),
        ([{"TEXT": "MV"}, {}], "We saw MV Tern. We saw MV", ["MV Tern"]),
    ],
)
def test_pattern_matches(read_records, pattern, text, expected):
    assert find_texts(read_records({"label": "X", "pattern": pattern}), text) == expected


@pytest.mark.parametrize(
    ("expression", "text", "expected"),
    [
        (r"INV-\d+", "Pay INV-17/INV-18 and xINV-19.", ["INV-17", "INV-18"]),
        (r"\d{2}|\d{4}", "In 2024, not 123.", ["2024"]),
        (r"(?i)case no\. \d+", "See Case No. 12 today.", ["Case No. 12"]),
        (r"(?x) \d+ \s kg  # A weight.", "Add 5 kg now.", ["5 kg"]),
        (r"(?<=order )\s*\d+\s*", "Cancel order  77 and 78.", ["77"]),
        (r"Go! Go", "They sang Go! Go twice.", ["Go! Go"]),
        (r"A\s+B", "Plan A\n\nB is next.", []),
        (r"^#\d+", "#1 is open\n#2 is not #3", ["#1", "#2"]),
        (r"AB\d+", "编号AB12是", ["AB12"]),
        (r"x*", "No match is empty.", []),
    ],
)
def test_expression_matches_running_text(read_records, expression, text, expected):
    assert find_texts(read_records({"label": "X", "regex": expression}), text) == expected


def test_expression_does_not_split_given_tokens(read_records):
    rules = read_records({"label": "X", "regex": r"INV-\d+|now\s+Then"})
    document = Document.from_tokens([["Pay", "ref:INV-17", "now"], ["Then", "rest"]])
    assert find_texts(rules, document) == ["ref:INV-17"]


def test_listed_name_matches_its_case_or_upper_case(tmp_path):
    (tmp_path / "X.txt").write_text("Bath\ncrude oil\n", "utf-8")
    text = "Bath, BATH and a bath. Crude Oil and crude oil."
    assert find_texts(Rules.read(tmp_path), text) == ["Bath", "BATH", "Crude Oil", "crude oil"]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([{"never": True, "pattern": "Orrin"}], [PERSON, COMPANY]),
        ([{"never": True, "pattern": "Kestrel"}], [PERSON, COMPANY, TOWN]),
        ([{"never": True, "regex": "Kestrel.*"}], [PERSON]),
        ([{"never": True, "label": "LOC", "regex": "Kestrel.*"}], [PERSON, COMPANY]),
        ([{"never": True, "label": "SHIP", "pattern": "Orrin"}], [PERSON, COMPANY, TOWN]),
        ([{"label": "X", "pattern": "Works"}], [PERSON, ("Works", "X"), TOWN]),
        (
            [
                {"never": True, "label": "X", "pattern": "in Orrin"},
                {"label": "X", "pattern": "Orrin"},
            ],
            [PERSON, COMPANY, TOWN],
        ),
        (
            [{"label": "X", "regex": "Orrin"}, {"label": "Y", "pattern": "Orrin"}],
            [PERSON, COMPANY, ("Orrin", "Y")],
        ),
        (
            [{"label": "X", "pattern": "in Orrin"}, {"label": "Y", "pattern": "in"}],
            [PERSON, COMPANY, ("in Orrin", "X")],
        ),
    ],
)
def test_precedence_of_rules_and_system(read_records, records, expected):
    assert get_names(create_tagger(read_records(*records)), TEXT) == expected


def test_rule_beats_spread_name_and_yields_to_corrected_sentence(read_records):
    tagger = create_tagger(read_records({"never": True, "pattern": "copper hair"}))
    tagger.learn(parse_markup("He sold copper/X hair ."))
    assert get_names(tagger, "We buy copper, not copper hair.", "X") == [("copper", "X")]
    assert get_names(tagger, "He sold copper hair.", "X") == [("copper", "X")]


def test_explanation_cites_file_and_line(read_records):
    rules = read_records({"label": "X", "regex": "Kes.*ks"}, {"never": True, "pattern": "Orrin"})
    (added,), (removed,) = (create_tagger(rules).explain(TEXT, w) for w in ("Works", "Orrin"))
    assert (added.label, added.score, added.correction.place) == ("X", 1, "rules.jsonl:1")
    assert (removed.label, removed.correction.place) == (None, "rules.jsonl:2")
    assert removed.reason == "A rule never tags this. Without it, this is LOC."


def test_result_does_not_depend_on_batch(read_records):
    tagger = create_tagger(
        read_records({"label": "X", "regex": r"\d+(\s*kg)?"}, {"label": "X", "pattern": "5 kg tin"})
    )
    texts = ["We need 5", "kg tin", "", " ", "Add 5 kg tin and 7 kg. " * 600]
    together, apart = ([d.entities for d in tagger.pipe(texts, batch_size=n)] for n in (10**6, 1))
    assert together == apart
    assert sum(entity.label == "X" for entity in apart[-1]) == 1200


@pytest.mark.parametrize(
    "rule", [{"regex": "(a|aa)+$"}, {"pattern": [{"TEXT": {"REGEX": "^(a|aa)+$"}}]}]
)
def test_slow_expression_times_out_with_location(read_records, monkeypatch, rule):
    monkeypatch.setattr(expressions, "TIMEOUT_SECONDS", 0.05)
    rules = read_records({"label": "X", "pattern": "tin"}, {"label": "X", **rule})
    with pytest.raises(InputError, match=r"rules\.jsonl:2: .*timed out"):
        create_tagger(rules).tag("a" * 60 + "b")


TOKEN_SPECIFICATIONS = st.builds(
    dict.__or__,
    st.sampled_from(
        [
            {},
            {"TEXT": "a"},
            {"LOWER": "a"},
            {"ORTH": {"IN": ["A", "b"]}},
            {"LOWER": {"NOT_IN": ["b"]}},
            {"TEXT": {"REGEX": "[bc]"}, "LOWER": {"NOT_IN": ["c"]}},
        ]
    ),
    st.sampled_from(
        [{}, *({"OP": op} for op in ("!", "?", "*", "+", "{2}", "{1,2}", "{2,}", "{,2}"))]
    ),
)


@given(
    st.lists(st.lists(TOKEN_SPECIFICATIONS, min_size=1, max_size=4), min_size=1, max_size=3),
    st.lists(st.sampled_from("aAbc"), min_size=1, max_size=8),
)
def test_token_patterns_match_as_in_spacy(patterns, words):
    spacy = pytest.importorskip("spacy")
    vocabulary = spacy.vocab.Vocab(lex_attr_getters={spacy.attrs.LOWER: str.lower})
    reference = spacy.matcher.Matcher(vocabulary)
    for index, pattern in enumerate(patterns):
        reference.add(f"rule {index}", [pattern])
    expected = {
        (start, end, int(vocabulary.strings[key].split()[1]))
        for key, start, end in reference(spacy.tokens.Doc(vocabulary, words))
    }
    rules = [Rule(TOKEN_PATTERN, json.dumps(p), "X", False, "", 1) for p in patterns]
    batch = Batch.from_documents([Document.from_tokens([words])])
    matches = TokenPatternMatcher(dict(enumerate(rules))).find_matches(batch)
    assert set(zip(*matches, strict=True)) == expected


def test_documented_rules_tag_the_documented_text(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")
    records, markup = (page.split(f"```{name}\n")[1].split("```")[0] for name in ("json", "text"))
    (tmp_path / "rules.jsonl").write_text(records, "utf-8")
    (tmp_path / "expected.ner").write_text(markup, "utf-8")
    (expected,) = read(tmp_path / "expected.ner")
    tagger = create_tagger(Rules.read(tmp_path / "rules.jsonl"), "starter")
    assert get_names(tagger, expected.text) == [(e.text, e.label) for e in expected.entities]
