import pytest

from formats.document_builders import PDF_ENCRYPTION, PDF_IMAGE, build_pdf, draw_lines, draw_text
from mbner.formats.extraction.base import ExtractionError

pytest.importorskip("pypdfium2", reason="needs the documents extra")
from mbner.formats.extraction.pdf import extract_pdf

LAYOUTS = {
    "wrapped lines": (draw_lines("We met Zoë", "Varnok."), "We met Zoë\nVarnok."),
    "hyphen": (draw_lines("We saw Rotter-", "dam today."), "We saw Rotter-\ndam today."),
    "paragraphs": (
        draw_lines("We met", "Ilse") + draw_lines("Bram", "left", y=668),
        "We met\nIlse\n\nBram\nleft",
    ),
    "heading": (draw_text("Orrin", y=714, size=14) + draw_text("Ilse left"), "Orrin\n\nIlse left"),
    "table": (
        draw_text("Ilse Varnok")
        + draw_text("Orrin", 135)
        + draw_text("Bram", y=688)
        + draw_text("Lisbon", 135, 688),
        "Ilse Varnok\tOrrin\n\nBram\tLisbon",
    ),
    "table with equal gaps": (
        "".join(draw_text("Bram", x, y) for y in (700, 688) for x in (72, 150, 228)),
        "Bram\tBram\tBram\n\nBram\tBram\tBram",
    ),
    "justified line": ("9 Tw " + draw_text("met Ilse Varnok"), "met Ilse Varnok"),
    "narrow justified column": (
        # All lines are 108.7 points wide.
        f"26 Tw {draw_text('We then met', y=712)} {draw_text('then met We')} "
        f"58.66 Tw {draw_text('Ilse Varnok', y=688)}",
        "We then met\nthen met We\nIlse Varnok",
    ),
    "columns": (
        draw_lines("We left", "with Ilse") + draw_text("Varnok", 400),
        "We left\nwith Ilse\nVarnok",
    ),
    "footnote mark": (
        "BT /F 10 Tf 72 700 Td (A4 Orrin) Tj /F 6 Tf 4 Ts (12) Tj /F 10 Tf 0 Ts ( port) Tj ET",
        "A4 Orrin 12 port",
    ),
    "kerning": ("BT /F 10 Tf 72 700 Td [(V) 80 (ar) -20 (nok)] TJ ET", "Varnok"),
}
ROTATIONS = ["1 0 0 1 0 0", "0 1 -1 0 800 0", "-1 0 0 -1 800 800", "0 -1 1 0 0 800"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_positions_become_whitespace_at_any_rotation(layout):
    content, expected = LAYOUTS[layout]
    pages = extract_pdf(build_pdf([f"{matrix} cm {content}" for matrix in ROTATIONS]))
    assert [page.text for page in pages] == [expected] * 4


def test_each_page_has_its_number_and_the_file_metadata():
    info = "/Title (Ports) /Author <FEFF005A006F00EB> /CreationDate (D:20240305093000Z)"
    pages = list(extract_pdf(build_pdf([draw_text("Ilse"), "", PDF_IMAGE], info)))
    metadata = {"title": "Ports", "author": "Zoë", "date": "2024-03-05T09:30:00+00:00"}
    assert [page.metadata for page in pages] == [metadata | {"page": page} for page in (1, 2, 3)]
    assert [len(page.notices) for page in pages] == [0, 0, 1]
    assert "page 3 has an image but no text layer" in pages[2].notices[0][1]


def test_glyph_numbers_are_reported():
    (page,) = extract_pdf(build_pdf([draw_text(r"\001\003\004\005\006")]))
    assert "do not map to Unicode" in page.notices[0][1]


def test_values_of_form_fields_are_read():
    appearance = draw_text("Ilse Varnok", 2, 2)
    data = build_pdf(
        [draw_text("Name:")],
        catalog="/AcroForm << /Fields [5 0 R] >>",
        page_entries="/Annots [5 0 R]",
        extra_objects=[
            "<< /Subtype /Widget /FT /Tx /T (name) /Rect [200 698 300 712] /AP << /N 6 0 R >> >>",
            "<< /Subtype /Form /BBox [0 0 100 14] /Resources << /Font << /F 3 0 R >> >> "
            f"/Length {len(appearance)} >>\nstream\n{appearance}\nendstream",
        ],
    )
    assert [page.text for page in extract_pdf(data)] == ["Name:\tIlse Varnok"]


@pytest.mark.parametrize(
    "data, cause",
    [
        (build_pdf([PDF_IMAGE] * 2), "no text layer"),
        (build_pdf([draw_text("Ilse")], trailer=PDF_ENCRYPTION), "encrypted"),
        (build_pdf([draw_text("Ilse")])[:100], "damaged or truncated"),
        (b"", "not a PDF"),
    ],
    ids=range(4),
)
def test_unreadable_file_names_the_cause(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        list(extract_pdf(data))
