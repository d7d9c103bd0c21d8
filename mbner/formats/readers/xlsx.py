"""Excel workbooks, which need the `documents` extra. Each worksheet is read like a CSV file."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, time
from functools import lru_cache, partial, reduce

from mbner import limits
from mbner.errors import InputError, describe_missing_extra
from mbner.formats.files import load_zip_archive
from mbner.formats.readers.csv import read_csv
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_NON_EMPTY_CELL = re.compile(rb"""\br\s*=\s*["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*+(?<!/)>""")
# A worksheet without a reference past T999999 is within the limit.
_DISTANT_CELL = re.compile(rb"""r\s*=\s*["'](?![A-T]\d{1,6}["'])[A-Za-z]""")
_LINE_BREAK = re.compile(r"[\t\n\r\0]")


def read_xlsx(stream: InputStream) -> Iterator[Document]:
    """Yield the documents of each visible worksheet. A line number is a row number.

    A worksheet that is not a table of texts or tokens is skipped, unless all of them are.
    """
    sheets = _load_sheets(stream)
    header_errors: list[tuple[InputStream, InputError]] = []
    for name, rows in sheets.items():
        sheet_name = f"{stream.name}/{name}" if len(sheets) > 1 else stream.name
        sheet = stream.make_text_stream(sheet_name, _format_tsv(rows))
        try:
            documents = read_csv(sheet, rows)
        except InputError as error:
            header_errors.append((sheet, error))
            continue
        yield from documents
    if header_errors and len(header_errors) == len(sheets):
        raise header_errors[0][1]
    for sheet, header_error in header_errors:
        reason = str(header_error).removeprefix(f"{sheet.name}:1: ")
        sheet.report_notice("skipped", 1, f"this worksheet is not read: {reason}")


def _format_tsv(rows: list[list[str]]) -> str:
    """Return one line for each row, with spaces for the tabs and line breaks within cells."""
    if _LINE_BREAK.search("".join(map("".join, rows))):
        rows = [[_LINE_BREAK.sub(" ", cell) for cell in row] for row in rows]
    return "\n".join(map("\t".join, rows))


def _load_sheets(stream: InputStream) -> dict[str, list[list[str]]]:
    """Return the cells of each visible, non-empty worksheet, by its name."""
    try:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
    except ImportError:
        message = describe_missing_extra("reading a workbook", "documents")
        raise stream.make_error(1, message) from None

    data = stream.read_bytes(limits.MAX_BINARY_CORPUS_BYTES)
    if not data.startswith(b"PK"):
        message = "this is not an .xlsx workbook, or it is encrypted. Save it without a password."
        raise stream.make_error(1, message)
    try:
        _check_sheet_sizes(stream, load_zip_archive(stream.name, io.BytesIO(data)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        load_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=False)
        sheets = {
            sheet.name: load_sheet(sheet.name).to_python(skip_empty_area=False)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        }
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in the Rust library is not an Exception.
        raise stream.make_error(1, f"the workbook cannot be read: {error}.") from None
    return {
        name: [[cell if type(cell) is str else _format_cell(cell) for cell in row] for row in rows]
        for name, rows in sheets.items()
        if rows
    }


def _check_sheet_sizes(stream: InputStream, archive: zipfile.ZipFile) -> None:
    """Reject a worksheet whose cell references span more than `limits.MAX_SHEET_CELLS`."""
    for member in archive.infolist():
        if not any(map(_DISTANT_CELL.search, _iter_overlapping_chunks(archive, member))):
            continue
        row_count = column_count = 0
        for chunk in _iter_overlapping_chunks(archive, member):
            if references := _NON_EMPTY_CELL.findall(chunk):
                letters, digits = zip(*references, strict=True)
                row_count = max(row_count, *map(int, set(digits)))
                column_count = max(column_count, *map(_parse_column_number, set(letters)))
        if row_count * column_count > limits.MAX_SHEET_CELLS:
            raise stream.make_error(
                row_count,
                f"a worksheet spans {row_count:,} rows and {column_count:,} columns, more than the "
                f"limit of {limits.MAX_SHEET_CELLS:,} cells. Delete stray cells, or use CSV.",
            )


def _iter_overlapping_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield the content of `member` in chunks that overlap by more than the length of a tag."""
    with archive.open(member) as file:
        previous = b""
        while chunk := file.read(1 << 20):
            yield previous[-1000:] + chunk
            previous = chunk


def _parse_column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters.upper(), 0)


@lru_cache(1024, typed=True)
def _format_cell(value: object) -> str:
    """Return a number as a spreadsheet displays it by default, and a date in ISO format."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}" if not value.is_integer() or abs(value) > 1e18 else str(int(value))
    return value.isoformat() if isinstance(value, date | time) else str(value)
