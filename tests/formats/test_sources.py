"""Which files of a directory are read, and how the others are reported."""

import sys
from pathlib import Path

import pytest

from formats.helpers import build_zip, read_ignoring_notices
from mbner import Document, InputError, InputWarning, read, write
from mbner.formats import list_sources

TAGGED = Document.from_tokens([["Bram", "left"]], [(0, 1, "PER")], id="a")


def list_names(directory, *arguments, **options):
    return [Path(path).name for path in list_sources(directory, *arguments, **options)]


def test_only_real_licences_and_readmes_are_ignored(tmp_path, notices):
    expected = ["LICENCE-RENEWALS.TXT", "copying-scandal.txt", "licence-renewals.txt"]
    expected += ["license-mitigation.txt", "readme-culture.txt"]
    ignored = ["LICENSE", "licence.md", "LICENSE-MIT.txt", "COPYING.LESSER", "README-EXTRA.md"]
    for name in expected + ignored:
        (tmp_path / name).touch()
    assert (list_names(tmp_path, notices=notices.append), notices) == (expected, [])


def test_files_of_unknown_types_are_counted(tmp_path):
    (tmp_path / "a.zip").write_bytes(build_zip({"licence/a.txt": "Bram", "b.png": ""}))
    for name in ("b.jpg", "c", ".hidden"):
        (tmp_path / name).touch()
    with pytest.warns(InputWarning, match=r"(?s)Files skipped: 3.*b\.jpg.*a\.zip/b\.png"):
        assert len(list(read(tmp_path))) == 1


def test_format_alias_selects_files(tmp_path):
    for name in ("a.jsonl", "b.conll"):
        (tmp_path / name).touch()
    assert list_names(tmp_path, "doccano") == ["a.jsonl"]


@pytest.mark.parametrize("name", ["out.csv", "out.html", "out.jsonl", "out.jsonl.gz"])
@pytest.mark.parametrize("document", [TAGGED, TAGGED.with_entities([])], ids=["names", "none"])
def test_earlier_output_is_not_read_as_text(tmp_path, notices, name, document):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "text": "\\", \\"spans\\": []}"}')
    write([document], tmp_path / name)
    assert len(list(read(tmp_path, annotations=False, notices=notices.append))) == 1
    assert [("earlier output" in n.message, Path(n.file).name) for n in notices] == [(True, name)]


def test_tagged_jsonl_is_read_if_named_alone_or_trained_on(tmp_path):
    long_document = Document.from_tokens([["Bram"] * 50_000], [(0, 1, "PER")])
    write([long_document], path := tmp_path / "out.jsonl")
    assert list_names(tmp_path, annotations=False) == ["out.jsonl"]
    (tmp_path / "a.txt").touch()
    assert list_names(tmp_path, annotations=False) == ["a.txt"]
    assert list_names(tmp_path) == ["a.txt", "out.jsonl"]
    assert len(read_ignoring_notices(path, annotations=False)) == 1


def test_file_that_receives_the_output_is_never_read(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("Bram left.")
    (tmp_path / "piped.jsonl").touch()
    with (tmp_path / "out.txt").open("w") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        assert list_names(tmp_path, annotations=False) == ["a.txt"]
        with pytest.raises(InputError, match="also the output"):
            list_sources(tmp_path / "out.txt")
