"""The text layer of a PDF, page by page. There is no OCR."""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from statistics import mode
from typing import Any

import pypdfium2
from pypdfium2 import raw as pdfium

from mbner.formats.extraction.base import ExtractedText, ExtractionError, clean_metadata
from mbner.formats.extraction.dates import parse_pdf_date
from mbner.formats.extraction.pdf_layout import PositionedWord, lay_out_words

_LINE_END_HYPHEN = "\x02"  # PDFium puts it in place of the hyphen and the line break.
_WORD = re.compile(r"[^\x02 \xa0\t\r\n]+\x02?")
_POSSIBLE_FOOTNOTE_MARK = re.compile(r"(?<=[^\W\d])\d[\d,]{0,8}[.,;:]?$")
_MAX_FOOTNOTE_MARK_HEIGHT_RATIO = 0.85
# What a font without a Unicode mapping yields: its glyph numbers.
_UNMAPPED_CHARACTER = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_MAX_UNMAPPED_FRACTION = 0.1
_OCR_ADVICE = "Add one with an OCR program, such as OCRmyPDF."


def extract_pdf(data: bytes, encoding: str | None = None) -> Iterator[ExtractedText]:
    """Yield each page. One without text has a notice if it has an image, which may be a scan."""
    has_text = False
    with closing(_open_document(data)) as document:
        metadata = clean_metadata(
            title=document.get_metadata_value("Title"),
            author=document.get_metadata_value("Author"),
            subject=document.get_metadata_value("Subject"),
            date=parse_pdf_date(document.get_metadata_value("CreationDate")),
        )
        is_form = document.get_formtype() != pdfium.FORMTYPE_NONE
        for index in range(len(document)):
            if is_form:
                with closing(document[index]) as page:  # Moves the fields' values into the page.
                    pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
            with closing(document[index]) as page:
                text = lay_out_words(list(_iter_words(_load_text_page(page))))
                problem = _describe_text_layer_problem(page, text)
            has_text = has_text or bool(text)
            notices = [("no-text-layer", f"page {index + 1} {problem}")] if problem else []
            yield ExtractedText(text, metadata | {"page": index + 1}, notices)
    if not has_text:
        raise ExtractionError(f"the PDF has no text layer, so it may be a scan. {_OCR_ADVICE}")


def _open_document(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError:
        if pdfium.FPDF_GetLastError() in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            message = "the PDF is encrypted. Save a copy without a password."
        else:
            message = "this is not a PDF, or it is damaged or truncated."
        raise ExtractionError(message) from None


def _describe_text_layer_problem(page: pypdfium2.PdfPage, text: str) -> str | None:
    if len(_UNMAPPED_CHARACTER.findall(text)) > _MAX_UNMAPPED_FRACTION * len(text):
        return f"has no usable text layer: its fonts do not map to Unicode. {_OCR_ADVICE}"
    if not text and any(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])):
        return f"has an image but no text layer. {_OCR_ADVICE}"
    return None


def _load_text_page(page: pypdfium2.PdfPage) -> pypdfium2.PdfTextPage:
    """Analyse `page` with most of its text upright: otherwise PDFium reorders the lines."""
    text_page = page.get_textpage()
    count = text_page.count_chars()
    sample = [_count_quarter_turns(text_page, index) for index in range(0, count, count // 20 + 1)]
    if sample and (rotation := -90 * mode(sample) % 360) != page.get_rotation():
        page.set_rotation(rotation)
        return page.get_textpage()
    return text_page


def _count_quarter_turns(text_page: Any, index: int) -> int:
    """Return the clockwise rotation of the character at `index`, from 0 to 3."""
    return round(pdfium.FPDFText_GetCharAngle(text_page, index) / (math.pi / 2)) % 4


def _iter_words(text_page: pypdfium2.PdfTextPage) -> Iterator[PositionedWord]:
    """Yield the words in PDFium's reading order. A footnote mark is a word of its own."""
    handle, box = text_page.raw, pdfium.FS_RECTF()
    # Unlike that of `get_text_range`, this text has exactly one character for each index.
    code_points = map(partial(pdfium.FPDFText_GetUnicode, handle), range(text_page.count_chars()))
    characters = "".join(chr(point) if point < 0x110000 else "\ufffd" for point in code_points)

    def locate_word(start: int, end: int) -> PositionedWord:
        pdfium.FPDFText_GetLooseCharBox(handle, start, box)
        left, right, bottom, top = box.left, box.right, box.bottom, box.top
        pdfium.FPDFText_GetLooseCharBox(handle, end - 1, box)
        quarter_turns = _count_quarter_turns(handle, start)
        if quarter_turns % 2:
            sign = 1 if quarter_turns == 1 else -1
            extent = min(bottom, box.bottom), max(top, box.top)
            bottom, height = min(sign * left, sign * right), right - left
        else:
            extent = min(left, box.left), max(right, box.right)
            bottom, height = -top if quarter_turns else bottom, top - bottom
        text = characters[start:end].replace(_LINE_END_HYPHEN, "-")
        if not text.isascii():  # Joins surrogate pairs.
            text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
        return PositionedWord(text, *extent, bottom, max(height, 0.1))

    for match in _WORD.finditer(characters):
        start, end = match.span()
        word = locate_word(start, end)
        if digits := _POSSIBLE_FOOTNOTE_MARK.search(characters, start, end):
            mark = locate_word(digits.start(), end)
            if mark.height < _MAX_FOOTNOTE_MARK_HEIGHT_RATIO * word.height:
                yield locate_word(start, digits.start())
                word = mark
        yield word
