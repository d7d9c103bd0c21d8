"""The limits of the extraction process, which is also the memory cap of these tests."""

import os
import pickle
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from formats.document_builders import build_docx, build_pdf, draw_text, format_paragraph
from mbner import limits
from mbner.formats.extraction.base import ExtractionError
from mbner.formats.extraction.worker import WORKER

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")


def extract_text(markup):
    return WORKER.run_extractor("html:extract_html", markup.encode(), None)[0].text


def build_expanding_html():
    """Each paragraph reopens all the formatting elements, so the tree's size is quadratic."""
    return ("<p>" + "".join(f"<b id={index}>" for index in range(3000)) + "<p>x" * 3000).encode()


def build_expanding_pdf():
    pytest.importorskip("pypdfium2", reason="needs the documents extra")
    return build_pdf([zlib.compress(draw_text("x").encode() * 1_000_000, 1)])


def build_expanding_docx():
    pytest.importorskip("docx", reason="needs the documents extra")
    return build_docx("<w:p/>" * 3_000_000)


@needs_linux
@pytest.mark.parametrize(
    "extractor, build_file",
    [
        ("html:extract_html", build_expanding_html),
        ("pdf:extract_pdf", build_expanding_pdf),
        ("docx:extract_docx", build_expanding_docx),
        ("mail:extract_mail", lambda: b"Subject: a\n\n" + b"ab\n" * 3_000_000),
    ],
)
def test_memory_limit_costs_only_one_file(monkeypatch, extractor, build_file):
    monkeypatch.setattr(limits, "MAX_EXTRACTION_MEMORY_BYTES", 150 << 20)
    with pytest.raises(ExtractionError, match="more than 150 MB of memory"):
        WORKER.run_extractor(extractor, build_file(), None)
    assert extract_text("<p>Ilse") == "Ilse"


@needs_linux
def test_long_documents_fit_in_little_memory(monkeypatch):
    pytest.importorskip("pypdfium2", reason="needs the documents extra")
    monkeypatch.setattr(limits, "MAX_EXTRACTION_MEMORY_BYTES", 150 << 20)
    sentence = "Ilse Varnok sailed from Orrin to Dunmarrow."
    assert extract_text(f"<p>{sentence}" * 50_000).count(sentence) == 50_000
    data = build_docx(format_paragraph(sentence) * 20_000)
    assert WORKER.run_extractor("docx:extract_docx", data, None)[0].text.count(sentence) == 20_000
    pages = WORKER.run_extractor("pdf:extract_pdf", build_pdf([draw_text(sentence)] * 1000), None)
    assert [page.text for page in pages] == [sentence] * 1000


@needs_linux
def test_time_limit_costs_only_one_file(monkeypatch):
    monkeypatch.setattr(limits, "EXTRACTION_BASE_SECONDS", 0.2)
    with pytest.raises(ExtractionError, match=r"more than 0\.2 seconds of processor time"):
        extract_text("".join(f"<b id={index}>" for index in range(80_000)))
    assert extract_text("<p>Ilse") == "Ilse"


def test_parser_exception_is_reported_as_damage():
    pytest.importorskip("docx", reason="needs the documents extra")
    with pytest.raises(ExtractionError, match=r"damaged .*XMLSyntaxError"):
        WORKER.run_extractor("docx:extract_docx", build_docx("<w:p>"), None)


def test_response_to_interrupted_request_is_discarded(monkeypatch):
    def interrupt(pipe):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pickle, "load", interrupt)
        extract_text("Bram")
    assert extract_text("Ilse") == "Ilse"


def test_each_thread_gets_its_own_response():
    texts = list(map(str, range(200)))
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(extract_text, texts)) == texts


def test_modules_in_working_directory_are_not_imported(tmp_path, monkeypatch):
    (tmp_path / "selectolax.py").write_text("raise SystemExit")
    monkeypatch.setattr(sys, "path", [os.path.abspath(path) for path in sys.path])  # noqa: PTH100
    monkeypatch.chdir(tmp_path)
    WORKER.stop_process()
    assert extract_text("Ilse") == "Ilse"
