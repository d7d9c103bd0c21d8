"""Corpus checks: faults, duplicates and suspect labels."""

import json
from pathlib import Path

import pytest

from mbner import Document, InputError, check, cli, read
from support import STARTER


def summarize_findings(findings):
    return [(finding.kind, Path(finding.file).name, finding.line) for finding in findings]


def test_check_reports_malformed_tags_and_spans(cases):
    filenames = [
        "spans-overlap.jsonl",
        "spans-misaligned.jsonl",
        "bad-missing-tag.conll",
        "bad-span-range.jsonl",
    ]
    assert summarize_findings(check([cases / name for name in filenames], suspects=0)) == [
        ("malformed-tag", "bad-missing-tag.conll", 2),
        ("malformed-span", "bad-span-range.jsonl", 2),
        ("trimmed", "spans-misaligned.jsonl", 1),
        ("widened", "spans-misaligned.jsonl", 2),
        ("overlap", "spans-overlap.jsonl", 1),
        ("duplicate", "spans-overlap.jsonl", 1),
    ]


def test_check_reports_duplicates_conflicts_and_label_case(tmp_path):
    text = "[Bram](PER) left the quay early.\n\nThe end.\n"
    (tmp_path / "a.ner").write_text(f"=== 1\n{text}=== 2\n{text}")
    (tmp_path / "b.ner").write_text(
        f"{text}\nBram left the quay early.\n\n[Ilse](Per) stayed behind.\n"
    )
    findings = check(tmp_path, suspects=0)
    assert summarize_findings(findings) == [
        ("duplicate-document", "a.ner", 6),
        ("duplicate-sentence", "b.ner", 1),
        ("conflict", "b.ner", 5),
        ("label-case", "b.ner", 7),
    ]
    assert all("a.ner:2" in finding.message for finding in findings[:3])


def test_check_reports_nothing_for_valid_corpus(cases):
    assert check(cases / "train-small.conll", suspects=0) == []
    assert check(cases / "correction.conll") == []


def test_check_rejects_unlabelled_corpus():
    with pytest.raises(InputError, match="no labels to check"):
        check([Document("Bram left.")])


def test_check_ranks_injected_label_errors_first(tmp_path, capsys):
    text = (STARTER / "news-01.ner").read_text(encoding="utf-8")
    entities = [
        entity for document in read(STARTER / "news-01.ner") for entity in document.entities
    ]
    full_names = [
        entity.text for entity in entities if entity.label == "PER" and " " in entity.text
    ]
    mislabelled_names, unlabelled_name = full_names[2:20:6], full_names[25]
    for name in mislabelled_names:
        text = text.replace(f"[{name}](PER)", f"[{name}](LOC)", 1)
    text = text.replace(f"[{unlabelled_name}](PER)", unlabelled_name, 1)
    (tmp_path / "news.ner").write_text(text, encoding="utf-8")
    assert cli.run(["check", str(tmp_path), "--json", "--suspects", "40"]) == 0
    findings = json.loads(capsys.readouterr().out)
    suspects = [finding for finding in findings if finding["kind"] == "suspect"]
    assert {(name, "LOC", "PER") for name in mislabelled_names} <= {
        (suspect["text"], suspect["label"], suspect["suggested"]) for suspect in suspects
    }
    assert {suspect["text"] for suspect in suspects[:5]} & set(mislabelled_names)
    unlabelled = [finding["text"] for finding in findings if finding["kind"] == "unlabelled"]
    assert unlabelled_name in unlabelled
    scores = [suspect["score"] for suspect in suspects]
    assert scores == sorted(scores, reverse=True)
    lines = text.split("\n")
    for suspect in suspects:
        assert f"[{suspect['text']}]({suspect['label']})" in lines[suspect["line"] - 1]


def test_check_command_prints_file_and_line(cases, capsys):
    assert cli.run(["check", str(cases / "bad-missing-tag.conll")]) == 0
    captured = capsys.readouterr()
    assert captured.out.startswith(f"{cases / 'bad-missing-tag.conll'}:2: malformed-tag: ")
    assert "Found 1 malformed-tag." in captured.err
