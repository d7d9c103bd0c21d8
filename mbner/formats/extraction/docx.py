"""The text of a Word document, with its tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package

from mbner import limits
from mbner.formats.extraction.base import (
    OLE_SIGNATURE,
    ExtractedText,
    ExtractionError,
    clean_metadata,
)
from mbner.formats.extraction.text_builder import (
    BLOCK,
    CELL,
    LINE,
    SPACE,
    TextBuilder,
    is_footnote_mark,
)

_LIBXML2_NO_MEMORY = 2
_SECONDARY_PART_TYPES = (
    RELATIONSHIP_TYPE.FOOTNOTES,
    RELATIONSHIP_TYPE.ENDNOTES,
    RELATIONSHIP_TYPE.HEADER,
    RELATIONSHIP_TYPE.FOOTER,
)
_PARAGRAPH, _RUN_PROPERTIES, _TEXT = qn("w:p"), qn("w:rPr"), qn("w:t")
_TEXT_BOX, _HYPHEN, _VALUE = qn("w:txbxContent"), qn("w:noBreakHyphen"), qn("w:val")
_HIDDEN, _VERTICAL_ALIGNMENT = qn("w:vanish"), qn("w:vertAlign")
_OMITTED_TAGS = frozenset(
    (
        *map(qn, ("w:del", "w:moveFrom", "w:pPr", "w:rPr", "w:rt", "w:sdtPr", "w:tblPr", "w:tcPr")),
        # A second copy of a drawing, for old versions of Word.
        "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
    )
)
_SEPARATOR_BY_TAG = {
    **dict.fromkeys(map(qn, ("w:br", "w:cr")), LINE),
    **dict.fromkeys(map(qn, ("w:tab", "w:ptab")), CELL),
    qn("w:sym"): SPACE,
}


def extract_docx(data: bytes, encoding: str | None = None) -> Iterator[ExtractedText]:
    """Yield the body, followed by the footnotes, endnotes, headers and footers."""
    package = _open_package(data)
    main_part: Any = package.main_document_part
    if "wordprocessingml" not in main_part.content_type:
        raise ExtractionError(f"this is not a Word document, but {main_part.content_type}.")
    body = _get_root_element(main_part)
    secondary_texts = [
        _extract_part_text(_get_root_element(relationship.target_part))
        for part_type in _SECONDARY_PART_TYPES
        for relationship in main_part.rels.values()
        if relationship.reltype == part_type and not relationship.is_external
    ]
    # Sections often repeat the same header.
    texts = [_extract_part_text(body), *dict.fromkeys(secondary_texts)]
    notices = []
    if next(body.iter(qn("w:altChunk")), None) is not None:
        message = "the document embeds other files, which are not read. Save it again in Word."
        notices.append(("attachment", message))
    yield ExtractedText(BLOCK.join(filter(None, texts)), _extract_metadata(package), notices)


def _open_package(data: bytes) -> Package:
    if data.startswith(OLE_SIGNATURE):
        raise ExtractionError(
            "the document is encrypted, or has the old .doc format. Save it as .docx without a "
            "password."
        )
    file = io.BytesIO(data)
    if not zipfile.is_zipfile(file):
        raise ExtractionError("this is not a .docx file, or it is truncated.")
    archive = zipfile.ZipFile(file)
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_DOCUMENT_BYTES:
        raise ExtractionError(
            f"the document decompresses to more than {limits.MAX_DOCUMENT_BYTES >> 20} MB, which "
            "is the limit. Save it as plain text."
        )
    if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):
        raise ExtractionError(
            "the document is in Strict Open XML, which is not read. Save it as a Word Document."
        )
    try:
        return Package.open(file)
    except SyntaxError as error:
        if getattr(error, "code", None) == _LIBXML2_NO_MEMORY:
            raise MemoryError from None
        raise


def _get_root_element(part: Any) -> Any:
    """Return the XML of `part`. python-docx parses only the kinds of part that it can edit."""
    return part.element if hasattr(part, "element") else parse_xml(part.blob)


def _extract_part_text(root: Any) -> str:
    builder = TextBuilder()
    text_boxes = [root]
    for text_box in text_boxes:  # The list grows: a text box is anchored within a sentence.
        _add_children(text_box, builder, text_boxes, depth=1)
    return builder.build_text()


def _add_children(parent: Any, builder: TextBuilder, text_boxes: list[Any], depth: int) -> None:
    """Add the text under `parent` to `builder`, except that of text boxes, which are collected."""
    if depth > limits.MAX_NESTING_DEPTH:
        raise ExtractionError(
            f"XML elements are nested more than {limits.MAX_NESTING_DEPTH} deep, which is the "
            "limit. Save the document as plain text."
        )
    for element in parent:
        tag = element.tag
        if tag == _TEXT:
            builder.add_text(element.text or "")
        elif tag == _RUN_PROPERTIES:  # The first child of a run.
            if _is_hidden(element):
                return
            if _is_superscript(element) and is_footnote_mark(parent.findtext(_TEXT, "")):
                builder.add_separator(SPACE)
        elif tag == _HYPHEN:
            builder.add_text("-")
        elif tag in _SEPARATOR_BY_TAG:
            builder.add_separator(_SEPARATOR_BY_TAG[tag])
        elif tag == _TEXT_BOX:
            text_boxes.append(element)
        elif tag not in _OMITTED_TAGS:
            _add_children(element, builder, text_boxes, depth + 1)
            if tag == _PARAGRAPH:  # Also a list item, and the content of every table cell.
                builder.add_separator(BLOCK)


def _is_hidden(run_properties: Any) -> bool:
    element = run_properties.find(_HIDDEN)
    return element is not None and element.get(_VALUE) not in ("0", "false", "off")


def _is_superscript(run_properties: Any) -> bool:
    element = run_properties.find(_VERTICAL_ALIGNMENT)
    return element is not None and element.get(_VALUE) == "superscript"


def _extract_metadata(package: Package) -> dict[str, Any]:
    # For a document without properties, python-docx would invent a title and a date.
    if all(rel.reltype != RELATIONSHIP_TYPE.CORE_PROPERTIES for rel in package.rels.values()):
        return {}
    properties = package.core_properties
    return clean_metadata(
        title=properties.title,
        author=properties.author,
        subject=properties.subject,
        date=properties.created and properties.created.isoformat(),
    )
