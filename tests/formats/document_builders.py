"""Minimal PDF and Word files, written from the specifications without the libraries under test."""

import zlib

from formats.helpers import build_zip

PDF_IMAGE = "q 99 0 0 99 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q"
PDF_ENCRYPTION = (
    f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'00' * 32}> /U <{'00' * 32}> >> "
    "/ID [<00> <00>]"
)
_RELATIONSHIP_TYPE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_WORD_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_WORD_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def draw_text(text, x=72, y=700, size=10):
    """Return the PDF operators that draw `text` in Helvetica."""
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def draw_lines(*lines, y=700):
    return "".join(draw_text(line, y=y - 12 * index) for index, line in enumerate(lines))


def build_pdf(pages, info="", trailer="", catalog="", page_entries="", extra_objects=()):
    """Return a PDF. Each of `pages` is a string of operators, or their deflated bytes.

    `extra_objects` are numbered from 5.
    """
    first_page = 5 + len(extra_objects)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< {info} >>",
        *extra_objects,
    ]
    for page in pages:
        content = page if isinstance(page, bytes) else zlib.compress(page.encode("cp1252"))
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 800 800] {page_entries} "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(content)} /Filter /FlateDecode >>\n"
            f"stream\n{content.decode('latin-1')}\nendstream",
        ]
    pdf, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for object_number, body in enumerate(objects, 1):
        table += f"{len(pdf):010} 00000 n \n"
        pdf += f"{object_number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 4 0 R {trailer} >>\n"
    return f"{pdf}{table}{trailer}startxref\n{len(pdf)}\n%%EOF\n".encode("latin-1")


def format_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def format_paragraph(text):
    return f"<w:p>{format_run(text)}</w:p>"


def build_docx(body, **content_by_part):
    """Return a Word file. `content_by_part` has the XML of parts such as footnotes or header1."""
    types = (
        f'<Override PartName="/document.xml" ContentType="{_WORD_CONTENT_TYPE}.document.main+xml"/>'
    )
    files = {"document.xml": f"<w:document {_WORD_NAMESPACES}><w:body>{body}</w:body></w:document>"}
    targets = []
    for name, content in content_by_part.items():
        kind = name.rstrip("0123456789")
        types += f'<Override PartName="/{name}.xml" ContentType="{_WORD_CONTENT_TYPE}.{kind}+xml"/>'
        files[f"{name}.xml"] = f"<w:{kind} {_WORD_NAMESPACES}>{content}</w:{kind}>"
        targets.append((kind, name))
    namespace = "http://schemas.openxmlformats.org/package/2006/content-types"
    files["[Content_Types].xml"] = f'<Types xmlns="{namespace}">{types}</Types>'
    files["_rels/.rels"] = _format_relationships([("officeDocument", "document")])
    files["_rels/document.xml.rels"] = _format_relationships(targets)
    return build_zip(files)


def _format_relationships(targets):
    items = "".join(
        f'<Relationship Id="{name}" Type="{_RELATIONSHIP_TYPE}/{kind}" Target="{name}.xml"/>'
        for kind, name in targets
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{items}</Relationships>'
