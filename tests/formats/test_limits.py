"""Limits and streaming. The tests lower the limits, so that small files reach them."""

import gzip
import io
import json

import pytest

from formats.helpers import build_zip, list_entities, read_ignoring_notices
from mbner import Entity, InputError, limits, write
from mbner.formats import stream
from mbner.formats.readers import text
from mbner.formats.rows import grouping

LONG_WORD = "a" * 3000


@pytest.mark.parametrize(
    "name, content, options",
    [
        ("a.conll", f"{LONG_WORD} O\n", {}),
        ("a.jsonl", f'{{"text": "{LONG_WORD}"}}\n', {}),
        ("a.json", f'[{{"text": "{LONG_WORD}', {}),
        ("a.csv", 'id,text\n1,"' + "a\n" * 2000, {}),
        ("a.ner", "a\n" * 2000, {}),
        ("a.sgm", "<REUTERS>" + "a\n" * 2000, {}),
        ("a.xml", f"<newsitem>{LONG_WORD}</newsitem>", {}),
        ("a.txt", "a\n" * 2000, {"split": "paragraph"}),
        ("a.txt", LONG_WORD, {"split": "line"}),
    ],
    ids=lambda value: str(value)[:12],
)
def test_overlong_record_is_rejected(read_content, monkeypatch, name, content, options):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 1000)
    monkeypatch.setattr(stream, "_CHUNK_BYTES", 100)
    with pytest.raises(InputError, match=rf"{name}:\d: .* longer than 1,000 characters"):
        read_content(name, content, **options)


@pytest.mark.parametrize(
    "length", [limits.MAX_TOKEN_CHARACTERS + 1, 10 * limits.MAX_TOKEN_CHARACTERS]
)
def test_overlong_token_is_rejected(read_content, length):
    with pytest.raises(InputError, match=r"a\.conll:2: a token is longer"):
        read_content("a.conll", f"a O\n{'a' * length} O\n")
    with pytest.raises(InputError, match=r"a\.jsonl:1: a token is longer"):
        read_content("a.jsonl", json.dumps({"tokens": ["a" * length]}))


@pytest.mark.parametrize("depth", [limits.MAX_NESTING_DEPTH, 100_000])
def test_deep_nesting_is_rejected(read_content, depth):
    with pytest.raises(InputError, match="nested more than 100 deep"):
        read_content("a.jsonl", '{"text": "", "x": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(InputError, match="nested more than 100 deep"):
        read_content("a.xml", "<newsitem>" + "<p>" * depth)
    assert read_content("a.jsonl", json.dumps({"text": "[" * depth, "x": [[]] * depth}))


def test_record_with_too_many_brackets_is_rejected(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BRACKETS", 10)
    assert len(read_content("a.json", json.dumps([{"text": "a", "x": [[]] * 8}] * 20))) == 20
    with pytest.raises(InputError, match="more than 10 brackets"):
        read_content("a.json", json.dumps({"text": "a", "x": [[]] * 9}))


def test_excessive_decompression_is_rejected(read_content, monkeypatch):
    monkeypatch.setattr(limits, "COMPRESSION_RATIO_EXEMPT_BYTES", 1000)
    content = b"a" * 12_000_000
    archives = {"a.txt.gz": gzip.compress(content), "a.zip": build_zip({"a.txt": content})}
    for name, compressed in archives.items():
        with pytest.raises(InputError, match="decompresses to more than 600 times"):
            read_content(name, compressed)


@pytest.mark.parametrize(
    "declaration", ['[<!ENTITY e SYSTEM "{}">]', '[<!ENTITY e "secret">]', 'SYSTEM "{}"']
)
def test_xml_entities_are_rejected(read_content, tmp_path, declaration):
    (tmp_path / "external").write_text('<!ENTITY e "secret">')
    doctype = declaration.format((tmp_path / "external").as_uri())
    with pytest.raises(InputError, match="entity"):
        read_content("a.xml", f"<!DOCTYPE newsitem {doctype}><newsitem><text>&e;</text></newsitem>")


@pytest.mark.parametrize("name, header", [("a.conll", ""), ("a.tsv", "word\ttag\n")])
@pytest.mark.parametrize("sentence_separator", ["\n", ""])
def test_rows_without_markers_form_documents_of_bounded_size(
    read_content, monkeypatch, name, header, sentence_separator
):
    monkeypatch.setattr(grouping, "TARGET_DOCUMENT_TOKENS", 20)
    monkeypatch.setattr(stream, "_CHUNK_BYTES", 100)
    content = header + f"Ilse\tB-PER\nVarnok\tI-PER\nleft\tO\n{sentence_separator}" * 200
    documents = read_content(name, content)
    assert max(len(document.tokens) for document in documents) < 60
    assert list_entities(documents) == [("Ilse Varnok", "PER")] * 200
    lines = content.split("\n")
    lines_and_words = [
        (lines[line_number - 1], word)
        for document in documents
        for line_number, word in zip(document.lines, document.tokens, strict=True)
    ]
    assert len(lines_and_words) == 600
    assert all(line.startswith(word) for line, word in lines_and_words)


def test_long_text_is_read_in_parts_and_written_as_one_document(
    read_content, tmp_path, monkeypatch
):
    monkeypatch.setattr(text, "MAX_DOCUMENT_CHARACTERS", 500)
    monkeypatch.setattr(text, "MAX_PART_CHARACTERS", 200)
    monkeypatch.setattr(stream, "_CHUNK_BYTES", 100)
    content = 'Then "Zoë Varnok" sailed. ' * 100
    parts = read_content("a.txt", content)
    assert max(len(part.text) for part in parts) <= 200

    def tag_part(part):
        starts = [i for i in range(len(part.text)) if part.text.startswith("Zoë Varnok", i)]
        return part.with_entities([Entity(i, i + 10, "Zoë Varnok", "PER", 1, 0, 0) for i in starts])

    output = io.StringIO()
    assert write(map(tag_part, parts + parts), output, "jsonl") == 2
    first, second = map(json.loads, output.getvalue().splitlines())
    assert first == second
    assert (first["id"], first["text"]) == (str(tmp_path / "a.txt"), content)
    assert [span["start"] for span in first["spans"]] == list(range(6, len(content), 26))
    write(map(tag_part, parts), output := io.StringIO(), "csv")
    assert output.getvalue().splitlines()[-1].split(",")[1] == str(first["spans"][-1]["start"])


@pytest.mark.parametrize("chunk_bytes", [41, 64, 97])
def test_result_is_independent_of_chunk_size(cases, monkeypatch, chunk_bytes):
    def read_summary(name, **options):
        documents = read_ignoring_notices(cases / name, **options)
        return [(document.text, document.line, document.entities) for document in documents]

    inputs = [(name, {}) for name in ("bom-crlf.conll", "label-studio.json", "scripts.jsonl")]
    inputs += [("case-lost.txt", {"split": "paragraph"}), ("hard-wrapped.txt", {"split": "line"})]
    expected = [read_summary(name, **options) for name, options in inputs]
    monkeypatch.setattr(stream, "_CHUNK_BYTES", chunk_bytes)
    assert [read_summary(name, **options) for name, options in inputs] == expected
