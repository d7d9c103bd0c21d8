"""The writers and `convert`, mostly tested by round trips."""

import csv
import io
import json
import re
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer import Typer
from typer.testing import CliRunner

from formats.helpers import read_ignoring_notices
from mbner import Document, InputError, UsageError, convert, read, write
from mbner.cli.convert import convert_documents as convert_command
from mbner.formats import read_pairs
from mbner.formats.explanations import write_explanations
from support import STORED

# Tokens that resemble comments, quoting, tags or headings, or contain a space or non-ASCII text.
EDGE_CASE_WORDS = [
    "#", "#a", '"', '""""', ",", "O", "B-PER", "1", "word", "tag", "Port Orrin", "Zoë", "洛",
]  # fmt: skip
JSON_EDGE_CASE_WORDS = ["a\u2028b", "a\x85b", "a\ud800b", "🎉", "\\"]
FORMULA_WORDS = ["=1+1", "@a", "-2", "+2", " =1", "a;=1", "\t=1"]
LABELS = st.sampled_from(["PER", "WORK-OF-ART", "Work of art", "地名"])
MARKUP_WORDS = st.lists(st.sampled_from([*"[]()\\a", "AB", "===", "(AB)"]), min_size=1).map("".join)
MARKUP_LABELS = LABELS | st.sampled_from(["loc/town", "Ship (old)", "$", "a://b", "a\\"])


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


@st.composite
def draw_document(draw, words):
    sentences = draw(st.lists(st.lists(words, min_size=1, max_size=5), min_size=1, max_size=3))
    spans, first_token = [], 0
    for sentence in sentences:
        bounds = sorted(draw(st.sets(st.integers(first_token, first_token + len(sentence)))))
        spans += [
            (start, end, draw(LABELS)) for start, end in pairwise(bounds) if draw(st.booleans())
        ]
        first_token += len(sentence)
    return Document.from_tokens(sentences, spans, id=draw(st.integers() | st.text(min_size=1)))


def draw_corpus(words):
    return st.lists(draw_document(words), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("outputs")


def write_to_string(documents, format):
    write(documents, output := io.StringIO(), format)
    return output.getvalue()


def list_token_spans(document):
    return [(entity.start_token, entity.end_token, entity.label) for entity in document.entities]


@given(draw_corpus(st.sampled_from(EDGE_CASE_WORDS) | st.text("ab#=-.", min_size=1)))
def test_conll_round_trip(output_directory, corpus):
    write(corpus, output_directory / "a.conll")
    documents = read_ignoring_notices(output_directory / "a.conll", columns="word,tag")
    for actual, expected in zip(documents, corpus, strict=True):
        assert (actual.sentences, actual.entities) == (expected.sentences, expected.entities)


@given(draw_corpus(st.sampled_from(EDGE_CASE_WORDS + JSON_EDGE_CASE_WORDS)))
def test_jsonl_round_trip(output_directory, corpus):
    assert write(corpus, output_directory / "a.jsonl.gz") == len(corpus)
    assert len(write_to_string(corpus, "jsonl").splitlines()) == len(corpus)
    documents = read_ignoring_notices(output_directory / "a.jsonl.gz")
    for actual, document in zip(documents, corpus, strict=True):
        assert (actual.id, actual.text) == (document.id, document.text)
        assert [entity[:5] for entity in actual.entities] == [
            entity[:5] for entity in document.entities
        ]


@given(draw_corpus(st.sampled_from(EDGE_CASE_WORDS + FORMULA_WORDS)))
def test_csv_round_trip_escapes_formulas(output_directory, corpus):
    path = output_directory / "a.csv"
    write(corpus, path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbfdocument,start,end,text,label")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    actual = [
        (int(row["start"]), int(row["end"]), row["text"].replace("'", ""), row["label"])
        for row in rows
    ]
    assert actual == [entity[:4] for document in corpus for entity in document.entities]
    assert not any(re.search(r"(^\s*|;)[=+@-]", cell) for row in rows for cell in row.values())


@pytest.mark.parametrize("name", ["a.txt", "a.ner"])
@given(document=draw_document(st.sampled_from(EDGE_CASE_WORDS) | MARKUP_WORDS), label=MARKUP_LABELS)
def test_inline_markup_round_trip(output_directory, name, document, label):
    document.entities = [entity._replace(label=label) for entity in document.entities]
    write([document], output_directory / name)
    (actual,) = read_ignoring_notices(output_directory / name, format="inline")
    assert actual.text == document.text
    assert [entity[:4] for entity in actual.entities] == [
        entity[:4] for entity in document.entities
    ]


def test_extension_selects_a_writer_or_is_rejected(tmp_path):
    documents = [Document.from_tokens([["Bram", "[1]"]], [(0, 1, "PER")], id=n) for n in "ab"]
    write(documents, tmp_path / "a.ner")
    assert (tmp_path / "a.ner").read_text() == "".join(
        f"=== {n}\n\n[Bram](PER) [1]\n\n" for n in "ab"
    )
    write(documents, tmp_path / "a.out")
    assert (tmp_path / "a.out").read_text().startswith('{"id": "a"')
    for name in ("b.xlsx", "b.conllu", "b.ann", "b.XML.gz", "b.pdf"):
        with pytest.raises(UsageError, match="does not write"):
            write(documents, tmp_path / name)
    with pytest.raises(UsageError, match="cannot represent explanations"):
        write_explanations([], tmp_path / "b.csv")
    assert not list(tmp_path.glob("b.*"))


def test_standard_output_that_translates_newlines_gets_no_doubled_carriage_return(monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\r\n")  # As on Windows.
    monkeypatch.setattr(sys, "stdout", stdout)
    write([Document.from_tokens([["Bram"]], [(0, 1, "PER")])], format="csv")
    assert re.findall(b"[\r\n]+", stdout.buffer.getvalue()) == [b"\r\n"] * 2


@pytest.mark.parametrize("format", ["text", "inline", "conll", "jsonl", "csv"])
def test_terminal_output_escapes_control_characters(format, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    words = ["\x1b[2J", "\x9b1m", "\u202eab", "a\rb"]
    document = Document.from_tokens([words], [(0, 4, "\x07")], id="\x1b")
    write([document], output := FakeTerminal(), format)
    assert not re.search("[\x1b\x9b\x07\u202e]|\r(?!\n)", output.getvalue())


def test_jsonl_escapes_only_control_characters():
    output = write_to_string([Document("Zoë\x7f\x9b\u2028\u2066\ud800\x1b\n", 1)], "jsonl")
    assert output == '{"id": 1, "text": "Zoë\\u007f\\u009b\\u2028\\u2066\\ud800\\u001b\\n"}\n'


def test_terminal_output_defaults_to_coloured_text(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    write([Document.from_tokens([["Bram", "left"]], [(0, 1, "PER")])], output := FakeTerminal())
    assert output.getvalue() == "\x1b[1;36m[Bram](PER)\x1b[0m left\n"


def test_conll_output_reproduces_input_rows(tmp_path):
    content = "-DOCSTART- -X- O\n\n# id = 1\nBram NNP I-PER\nleft VBD O\n\nOrrin NNP I-LOC\n\n"
    (tmp_path / "in.conll").write_text(content)
    (document,) = read(tmp_path / "in.conll", annotations=False)
    write([document.with_entities([document.make_entity(0, 1, "LOC")])], tmp_path / "out.conll")
    assert (tmp_path / "out.conll").read_text() == (
        "-DOCSTART- -X- O O\n\n"
        "# id = 1\nBram NNP I-PER B-LOC\nleft VBD O O\n\nOrrin NNP I-LOC O\n\n"
    )
    ((gold, predicted),) = read_pairs(tmp_path / "out.conll")
    assert [len(gold.entities), len(predicted.entities)] == [2, 1]
    assert gold.columns.keys() == {"pos"}


def test_conll_round_trip_preserves_entities_of_every_case(cases, tmp_path):
    for path in sorted(cases.iterdir()):
        if re.search(r"bad-|no-text|integers|binary|\.(md|pkl|txt|spacy|html|eml)$", path.name):
            continue
        corpus = read_ignoring_notices(path)
        write(corpus, tmp_path / "out.conll")
        actual = read_ignoring_notices(tmp_path / "out.conll", predicted=True)
        assert list(map(list_token_spans, actual)) == list(map(list_token_spans, corpus)), path.name


def test_failed_conversion_preserves_existing_output(cases, tmp_path):
    convert(cases / "scheme-iob2.conll", tmp_path / "out.jsonl")
    previous_content = (tmp_path / "out.jsonl").read_text()
    with pytest.raises(InputError):
        convert([cases / "doccano.jsonl", cases / "bad-span-range.jsonl"], tmp_path / "out.jsonl")
    assert [path.read_text() for path in tmp_path.iterdir()] == [previous_content]
    with pytest.raises(UsageError, match="also an input"):
        convert(tmp_path, tmp_path / "out.jsonl")


def test_convert_replaces_only_its_own_unedited_output(cases, tmp_path):
    output = tmp_path / "out.jsonl"
    for name in ("scheme-iob2.conll", "doccano.jsonl"):
        convert(cases / name, output)
    output.write_text("edited")
    with pytest.raises(UsageError, match="has changed since"):
        convert(cases / "doccano.jsonl", output)
    assert output.read_text() == "edited"


@pytest.mark.parametrize("write_output", [write, write_explanations])
def test_output_does_not_replace_a_model(tmp_path, write_output):
    model_bytes = (STORED / "lookup-2.mbner").read_bytes()
    (tmp_path / "model").write_bytes(model_bytes)
    with pytest.raises(UsageError, match="is a model"):
        write_output([], tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == model_bytes


def test_explanation_page_has_no_absolute_path(tmp_path):
    path = str(tmp_path / "story.txt")
    document = Document("Bram left.", path, source=path)
    write_explanations([(document, [])], output := io.StringIO(), "html")
    assert "story.txt" in output.getvalue()
    assert tmp_path.name not in output.getvalue()


@pytest.mark.parametrize(
    ("text", "expected_word"),
    [
        ("Rotter-\ndam", "Rotterdam"),
        ("Rotter-\r\n  dam", "Rotterdam"),
        ("Rotter\u00ad\ndam", "Rotterdam"),
        ("Anglo-\nDutch", "Anglo-Dutch"),
    ],
)
def test_conll_output_joins_word_hyphenated_at_line_end(text, expected_word):
    assert write_to_string([Document(f"the {text} port.")], "conll").split("\n")[1] == expected_word


def test_convert_replaces_tags_and_expands_multiword_tokens(cases):
    convert(cases / "ner-in-misc.conllu", output := io.StringIO(), "conll")
    assert (
        "\nan\tan\tADP\tO\ndem\tder\tDET\tO\nTesselsee\tTesselsee\tPROPN\tB-GPE_LOC\n"
        in output.getvalue()
    )
    convert(cases / "scheme-bilou.conll", output := io.StringIO(), "conll")
    assert output.getvalue() == (cases / "scheme-iob2.conll").read_text()


def test_unlabelled_document_is_written_without_spans_or_tags():
    record = json.loads(write_to_string([Document("Bram left.", 1)], "jsonl"))
    assert record.keys() == {"id", "text"}
    assert write_to_string([Document("Bram left.")], "conll") == "Bram\nleft\n.\n\n"


def test_convert_command_writes_to_standard_output(cases):
    app = Typer()
    app.command()(convert_command)
    label_names = "O,B-PER,I-PER,B-ORG,I-ORG,B-LOC,I-LOC"
    arguments = [str(cases / "hf-integers.jsonl"), "--to", "conll", "--label-names", label_names]
    assert CliRunner().invoke(app, arguments).stdout.startswith("Ilse\tB-PER\nVarnok\tI-PER\n")
