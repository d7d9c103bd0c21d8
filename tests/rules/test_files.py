"""Reading, combining and storing rules."""

from pathlib import Path

import numpy as np
import pytest

from mbner import InputError, ModelError
from mbner.data.string_arrays import CategoricalLists, StringArray
from mbner.errors import InputWarning
from mbner.rules import Rules
from mbner.rules.reading import read_rule_file
from mbner.storage import container

TIN = {"label": "METAL", "pattern": "tin", "id": "Q1096"}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (["tin"], "expected a rule"),
        ({"label": "X"}, "either"),
        ({"label": "X", "pattern": "a", "regex": "a"}, "either"),
        ({"label": "X", "pattern": "a", "weight": 2}, "key 'weight'"),
        ({"pattern": "a"}, '"label" must be'),
        ({"label": " ", "pattern": "a"}, '"label" must be'),
        ({"never": "yes", "pattern": "a"}, '"never" must be'),
        ({"label": "X", "pattern": " "}, "non-blank"),
        ({"label": "X", "pattern": "a" * 1001}, "limit"),
        ({"label": "X", "pattern": []}, "list of tokens"),
        ({"label": "X", "pattern": ["a"]}, "list of tokens"),
        ({"label": "X", "pattern": [{"POS": "NOUN"}]}, "attribute 'POS'"),
        ({"label": "X", "pattern": [{"LOWER": "a", "is_digit": True}]}, "attribute 'is_digit'"),
        ({"label": "X", "pattern": [{"TEXT": {"FUZZY": "a"}}]}, "operator 'FUZZY'"),
        ({"label": "X", "pattern": [{"TEXT": {"IN": "a"}}]}, "a list"),
        ({"label": "X", "pattern": [{"TEXT": 3}]}, "string"),
        ({"label": "X", "pattern": [{"LOWER": "Tin"}]}, "lower case"),
        ({"label": "X", "pattern": [{"OP": "{3,2}"}]}, "OP must be"),
        ({"label": "X", "pattern": [{"OP": "{999999999}"}]}, "limit"),
        ({"label": "X", "pattern": [{"TEXT": {"REGEX": "("}}]}, "invalid regular expression"),
        ({"label": "X", "regex": "a)(b"}, "invalid regular expression"),
        ({"label": "X", "regex": "((a{1000}){1000}){1000}"}, "limit"),
        ({"label": "X", "regex": ["a"]}, "string"),
    ],
)
def test_invalid_rule_is_rejected_with_location(read_records, record, message):
    with pytest.raises(InputError, match=rf"^rules\.jsonl:2: .*{message}"):
        read_records(TIN, record)


def test_too_many_labels_are_rejected(read_records):
    with pytest.raises(InputError, match=r"rules\.jsonl:251: .*limit"):
        read_records(*({"label": f"L{index}", "pattern": "a"} for index in range(300)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rules.jsonl", b'{"label": "X", "pattern": "a"}\n{"label": ', r"rules\.jsonl:2"),
        ("rules.jsonl", b"\n", "no rules"),
        ("rules.txt", b'{"label": "X", "pattern": "a"}', r"rules\.txt:1: .*\.jsonl"),
        ("rules.csv", b"tin,X", "unknown type"),
        ("X.txt", b"tin\nZo\xeb\n", r"X\.txt:2: .*UTF-8"),
        ("X.txt", "tin".encode("utf-16"), r"X\.txt:1: .*UTF-8"),
        ("X.txt", None, "cannot be read"),
    ],
)
def test_invalid_file_is_rejected(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        Rules.read(tmp_path / name)


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_name_list_keeps_line_numbers(tmp_path, line_ending):
    path = tmp_path / "METAL.base.TXT"
    path.write_bytes(line_ending.join(["\ufeff# Metals", "", " tin \t12", "#1 copper"]).encode())
    rules = read_rule_file(path)
    assert [(r.text, r.label, r.line) for r in rules] == [
        ("tin", "METAL", 3),
        ("#1 copper", "METAL", 4),
    ]
    assert str(tmp_path) not in rules[0].source


def test_directory_reads_lists_and_reports_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("METAL.txt", "O.txt", "README.txt", "notes.doc"):
        Path(name).write_text("tin\n", "utf-8")
    with pytest.warns(InputWarning, match="notes.doc"):
        rules = Rules.read([".", "O.txt"])
    assert (rules.sources, rules.labels) == ({"METAL.txt": 1, "O.txt": 1}, ("METAL",))


def test_rules_from_the_same_file_are_replaced_and_can_be_removed(read_records):
    Path("SHIP.txt").write_text("Tern\n", "utf-8")
    rules = Rules().with_rules(read_records(TIN, TIN)).with_rules(Rules.read("SHIP.txt"))
    rules = rules.with_rules(read_records({"label": "ID", "regex": r"\d+"}))
    assert (rules.sources, rules.labels) == ({"SHIP.txt": 1, "rules.jsonl": 1}, ("ID", "SHIP"))
    remaining = rules.without_sources(["SHIP.txt", "other"])
    assert remaining.to_state()["texts"]["text"].tobytes() == rb"\d+"
    assert remaining.without_sources(["rules.jsonl"]).to_state() is None


@pytest.fixture
def state(read_records):
    token_pattern = {"never": True, "pattern": [{"TEXT": "a", "OP": "+"}]}
    return read_records(TIN, token_pattern, {"label": "ID", "regex": r"\d+"}).to_state()


def test_state_round_trips(state):
    container.save_state(state, "first")
    container.save_state(container.load_state("first", Rules.from_state).to_state(), "second")
    assert Path("first").read_bytes() == Path("second").read_bytes()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("kinds", np.array([0, 3, 5])),
        ("lines", np.array([1])),
        ("texts", StringArray.from_strings(["", "[{}]", "a"]).to_state()),
        ("texts", StringArray.from_strings(["tin", "[{", "a"]).to_state()),
        ("texts", StringArray.from_strings(["tin", "[{}]", "("]).to_state()),
        ("labels", CategoricalLists.from_lists([["", "", "ID"]]).to_state()),
        ("sources", CategoricalLists.from_lists([["a"]]).to_state()),
    ],
)
def test_from_state_rejects_invalid_entry(state, key, value):
    container.save_state(state | {key: value}, "model")
    with pytest.raises(ModelError, match=key):
        container.load_state("model", Rules.from_state)
