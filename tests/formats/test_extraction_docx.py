import io
from datetime import UTC, datetime

import pytest

from formats.document_builders import build_docx, format_paragraph, format_run
from formats.helpers import build_zip
from mbner.formats.extraction.base import ExtractionError

docx = pytest.importorskip("docx", reason="needs the documents extra")
from mbner.formats.extraction.docx import extract_docx  # noqa: E402

SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'
TEXT_BOX = f"<w:txbxContent>{format_paragraph('Orrin')}</w:txbxContent>"


def test_paragraphs_lists_tables_and_properties_are_read():
    document = docx.Document()
    document.add_heading("Orrin")
    document.add_paragraph("Ilse Var").add_run("nok").bold = True
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Bram"
    table.cell(1, 1).add_table(1, 1).cell(0, 0).text = "Maria"
    document.add_paragraph("Lisbon\tBerlin\nLondon", "List Bullet")
    properties = document.core_properties
    properties.title, properties.author = "Ports", "Zoë"
    properties.created = datetime(2024, 3, 5, 9, 30, tzinfo=UTC)
    document.save(file := io.BytesIO())
    (extracted,) = extract_docx(file.getvalue())
    assert extracted.text == "Orrin\n\nIlse Varnok\n\nBram\n\nMaria\n\nLisbon\tBerlin\nLondon"
    assert extracted.metadata == {
        "title": "Ports",
        "author": "Zoë",
        "date": "2024-03-05T09:30:00+00:00",
    }


@pytest.mark.parametrize(
    "content, expected",
    [
        (f"<w:ins>{format_run(' Var')}</w:ins><w:del>{format_run('x')}</w:del>", "Ilse Var left"),
        (f"<w:moveFrom>{format_run('x')}</w:moveFrom>", "Ilse left"),
        (f"<w:hyperlink>{format_run(' Varnok')}</w:hyperlink>", "Ilse Varnok left"),
        (f"<w:sdt><w:sdtContent>{format_run(' V')}</w:sdtContent></w:sdt>", "Ilse V left"),
        ("<w:r><w:instrText>PAGEREF Bram</w:instrText></w:r>", "Ilse left"),
        (format_run("x", "<w:vanish/>") + format_run("n", '<w:vanish w:val="0"/>'), "Ilsen left"),
        (format_run("4", SUPERSCRIPT), "Ilse 4 left"),
        (format_run("me", SUPERSCRIPT), "Ilseme left"),
        ("<w:r><w:noBreakHyphen/><w:t>Ma</w:t><w:softHyphen/><w:t>j</w:t></w:r>", "Ilse-Maj left"),
        (
            f"<w:r><mc:AlternateContent><mc:Choice>{TEXT_BOX}</mc:Choice>"
            f"<mc:Fallback>{TEXT_BOX}</mc:Fallback></mc:AlternateContent></w:r>",
            "Ilse left\n\nOrrin",
        ),
    ],
    ids=range(10),
)
def test_paragraph_has_its_visible_text(content, expected):
    tab_stops = "<w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>"
    body = f"<w:p>{tab_stops}{format_run('Ilse')}{content}{format_run(' left')}</w:p>"
    assert list(extract_docx(build_docx(body))) == [(expected, {}, [])]


def test_notes_headers_and_footers_follow_the_body():
    parts = {"footer1": "E", "header1": "D", "header2": "D", "endnotes": "C", "footnotes": "B"}
    parts["comments"] = "omitted"
    data = build_docx(
        format_paragraph("A"), **{name: format_paragraph(text) for name, text in parts.items()}
    )
    assert next(extract_docx(data)).text == "A\n\nB\n\nC\n\nD\n\nE"


@pytest.mark.parametrize(
    "data, cause",
    [
        (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500), "encrypted, or has the old .doc format"),
        (build_docx("")[:-30], "truncated"),
        (build_docx("<w:sdt>" * 100 + "</w:sdt>" * 100), "nested more than 100 deep"),
        (build_zip({"_rels/.rels": "http://purl.oclc.org/ooxml/officeDocument"}), "Strict"),
    ],
    ids=range(4),
)
def test_unreadable_file_names_the_cause(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        list(extract_docx(data))
