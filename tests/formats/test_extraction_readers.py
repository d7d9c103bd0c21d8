"""HTML, Markdown, e-mail, PDF and Word files through `read` and the command line."""

import gzip
import importlib.util
import io
import json
import os
import random
import sys
import zipfile

import pytest

from formats.document_builders import (
    PDF_ENCRYPTION,
    PDF_IMAGE,
    build_docx,
    build_pdf,
    draw_text,
    format_paragraph,
)
from formats.helpers import build_zip
from mbner import InputError, InputWarning, cli, limits, read

TEXT = "Zoë left Orrin."
MAIL = f"Date: 5 Mar 2024 09:30 +0000\nMessage-ID: <a>\nFrom: a@example.org\n\n{TEXT}\n"
ENVELOPE = "From a@example.org Tue Mar  5 09:30:00 2024\n"
ENCRYPTED_MAIL = "Content-Type: application/pkcs7-mime\n\nx\n"
FILES = {
    "a.html": f"<!DOCTYPE html><p>{TEXT}".encode(),
    "a.md": f"# {TEXT}".encode(),
    "a.eml": MAIL.encode(),
    "a.mbox": (ENVELOPE + MAIL).encode(),
    "a.pdf": build_pdf([draw_text(TEXT)]),
    "a.docx": build_docx(format_paragraph(TEXT)),
}
needs_extra = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("docx", "pypdfium2"))),
    reason="needs the documents extra",
)


def list_texts(documents):
    return [document.text for document in documents]


def write_files(directory, content_by_name):
    for name, content in content_by_name.items():
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)


@needs_extra
@pytest.mark.parametrize("name", FILES)
def test_file_is_read_plain_compressed_and_in_upper_case(read_content, name):
    content = FILES[name]
    assert list_texts(read_content(name, content)) == [TEXT]
    assert list_texts(read_content(name.upper(), content)) == [TEXT]
    assert list_texts(read_content(f"{name}.gz", gzip.compress(content))) == [TEXT]
    assert list_texts(read_content("a.zip", build_zip({f"x/{name}": content}))) == [TEXT]


@needs_extra
@pytest.mark.parametrize("name", sorted(FILES.keys() - {"a.md"}))
def test_format_of_standard_input_is_detected(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    assert list_texts(read("-")) == [TEXT]


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.eml"])
def test_format_text_and_txt_extension_read_the_source(read_content, name):
    source = [FILES[name].decode()]
    assert list_texts(read_content(name, FILES[name], format="text")) == source
    assert list_texts(read_content("a.txt", FILES[name])) == source


def test_format_text_selects_markdown_files_of_directory(tmp_path):
    write_files(tmp_path, {"a.md": FILES["a.md"], "b.txt": "Bram"})
    assert list_texts(read(tmp_path, format="text")) == [f"# {TEXT}", "Bram"]


def test_format_email_reads_maildir_files(tmp_path):
    write_files(tmp_path, {"1709631000.M1P2.host,S=9": MAIL, "2.": MAIL})
    assert list_texts(read(tmp_path, format="email")) == [TEXT] * 2


def test_annotations_in_markdown_file_are_still_detected(read_content):
    (document,) = read_content("a.md", "=== a\n[Ilse](PER) left.")
    assert [entity.label for entity in document.entities] == ["PER"]


def test_split_divides_extracted_text(read_content, tmp_path):
    markup = "<title>A</title><p>Ilse<br>Bram<p>Maria"
    paragraphs = read_content("a.html", markup, split="paragraph")
    assert list_texts(paragraphs) == ["Ilse\nBram", "Maria"]
    assert (paragraphs[1].id, paragraphs[1].metadata) == (f"{tmp_path}/a.html#2", {"title": "A"})
    assert list_texts(read_content("a.html", markup, split="line")) == ["Ilse", "Bram", "Maria"]


@needs_extra
def test_output_has_extracted_text_id_and_metadata(tmp_path, capsys):
    pdf = build_pdf([draw_text("Ilse"), "", draw_text("Bram")], "/Title (A)")
    write_files(tmp_path, {"a.pdf": pdf, "b.mbox": FILES["a.mbox"]})
    assert cli.run(["convert", str(tmp_path), "--to", "jsonl"]) == 0
    records = list(map(json.loads, capsys.readouterr().out.splitlines()))
    mail_metadata = {
        "sender": "a@example.org",
        "date": "2024-03-05T09:30:00+00:00",
        "message_id": "<a>",
    }
    assert records == [
        {"id": f"{tmp_path}/a.pdf#1", "text": "Ilse", "metadata": {"title": "A", "page": 1}},
        {"id": f"{tmp_path}/a.pdf#3", "text": "Bram", "metadata": {"title": "A", "page": 3}},
        {"id": f"{tmp_path}/b.mbox#1", "text": TEXT, "metadata": mail_metadata},
    ]


@needs_extra
def test_every_unreadable_file_is_named_and_the_rest_is_read(tmp_path):
    scans = {f"{index}.pdf": build_pdf([PDF_IMAGE]) for index in range(7)}
    encrypted = {"z.pdf": build_pdf([""], trailer=PDF_ENCRYPTION)}
    write_files(tmp_path, scans | encrypted | {"a.html": FILES["a.html"]})
    with pytest.warns(InputWarning) as warnings:
        assert list_texts(read(tmp_path)) == [TEXT]
    messages = "\n".join(str(warning.message) for warning in warnings)
    assert all(f"{name}:1: the PDF has no text layer" in messages for name in scans)
    assert "z.pdf:1: the PDF is encrypted" in messages


@needs_extra
def test_input_without_any_readable_document_is_an_error(tmp_path, capsys):
    write_files(tmp_path, {"scan.pdf": build_pdf([PDF_IMAGE])})
    assert cli.run(["convert", str(tmp_path / "scan.pdf"), "--to", "jsonl"]) == 1
    assert capsys.readouterr().err.startswith(f"Error: {tmp_path}/scan.pdf:1: the PDF has no text")


def test_unreadable_message_does_not_lose_the_mailbox(read_content, notices, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 1000)
    messages = [ENCRYPTED_MAIL, MAIL + "x" * 1000 + "\n", MAIL]
    (document,) = read_content("a.mbox", "".join(ENVELOPE + message for message in messages))
    assert (document.text, document.line, document.id[-2:]) == (TEXT, 12, "#3")
    assert [notice.line for notice in notices] == [1, 5]
    assert "encrypted" in notices[0].message
    assert "more than 1,000 bytes" in notices[1].message


@pytest.mark.parametrize("name, module", [("a.pdf", "pypdfium2"), ("a.docx", "docx")])
def test_missing_extra_is_named(read_content, notices, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"{name}:1: .*\[documents\]"):
        read_content(name, FILES[name])
    archive = build_zip({name: FILES[name], "b.txt": "Bram"})
    assert list_texts(read_content("a.zip", archive)) == ["Bram"]
    assert [notice.kind for notice in notices] == ["missing-extra"]


@needs_extra
@pytest.mark.parametrize("name", FILES)
def test_oversized_file_is_rejected(read_content, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 10)
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 10)
    with pytest.raises(InputError, match=rf"{name}:1: this (file|message) has more than 10 bytes"):
        read_content(name, FILES[name])


def test_document_beside_labelled_corpus_is_skipped_unless_named(tmp_path, notices):
    write_files(tmp_path, {"guidelines.html": FILES["a.html"], "train.txt": "Ilse B-PER\nleft O\n"})
    assert list_texts(read(tmp_path, notices=notices.append)) == ["Ilse left"]
    assert [notice.file for notice in notices] == [str(tmp_path / "guidelines.html")]
    assert list_texts(read(tmp_path, annotations=False)) == [TEXT, "Ilse left"]
    assert list_texts(read(sorted(tmp_path.iterdir()))) == [TEXT, "Ilse left"]


@pytest.mark.parametrize("name", ["a.eml", "a.mbox"])
@pytest.mark.parametrize("prefix", [b"\xef\xbb\xbf", b"\r\n\r\n"])
def test_mail_may_start_with_byte_order_mark_or_blank_lines(read_content, notices, name, prefix):
    documents = read_content(name, prefix + FILES[name].replace(b"\n", b"\r\n"))
    assert (list_texts(documents), notices) == ([TEXT], [])


@pytest.mark.parametrize("content", [b"{\\rtf1 Ilse}", bytes.fromhex("d0cf11e0a1b11ae1")])
def test_unsupported_document_format_is_named(read_content, content):
    with pytest.raises(InputError, match=r"a\.doc:1: this is an RTF, \.doc"):
        read_content("a.doc", content)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_link_targets_are_not_opened(read_content, tmp_path):
    os.mkfifo(tmp_path / "target")  # Opening it would block.
    uri = (tmp_path / "target").as_uri()
    markup = f'<link rel=stylesheet href="{uri}"><iframe src="{uri}"></iframe><img src="{uri}">Ilse'
    assert list_texts(read_content("a.html", markup)) == ["Ilse"]


@needs_extra
def test_external_entity_in_word_file_is_not_expanded(read_content, tmp_path):
    (tmp_path / "external").write_text("Bram")
    with zipfile.ZipFile(io.BytesIO(build_docx(format_paragraph("Ilse &e;")))) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    doctype = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "external").as_uri()}">]>'
    files["document.xml"] = doctype + files["document.xml"]
    assert list_texts(read_content("a.docx", build_zip(files))) == ["Ilse"]


@needs_extra
@pytest.mark.parametrize("name", FILES)
def test_damaged_file_gives_text_or_input_error(read_content, name):
    generator = random.Random(0)
    for _ in range(40):
        content = bytearray(FILES[name])
        for _ in range(3):
            content[generator.randrange(len(content))] = generator.randrange(256)
        try:
            assert all(len(text) < len(content) for text in list_texts(read_content(name, content)))
        except InputError as error:
            assert f"{name}:1: " in str(error)


@pytest.mark.parametrize(
    "name, expected",
    [
        ("page.html", "We met Maria\xa0Tolvey in Nairobi.\n\nLondon\n\nBerlin"),
        (
            "signature.eml",
            "Visit\n\nI flew to Lisbon on Monday.\n\nBest regards,\nMaria Tolvey\nNairobi",
        ),
    ],
)
def test_case_file_gives_its_decoded_visible_text(cases, name, expected):
    assert list_texts(read(cases / name)) == [expected]


@pytest.mark.parametrize("line_ending", ["\r\n", "\r", " \n"])
def test_line_endings_and_padding_do_not_change_mail(read_content, line_ending):
    message = f"{ENVELOPE}Content-Transfer-Encoding: quoted-printable\n\nZo=C3=AB left Or=\nrin.\n"
    content = (message * 2).replace("\n", line_ending).replace("\n \n", "\n\n")
    assert list_texts(read_content("a.mbox", content)) == [TEXT] * 2
