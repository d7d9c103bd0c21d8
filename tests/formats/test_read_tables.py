"""Tables of texts, their metadata, and Excel workbooks."""

import csv
import io
from datetime import date

import pytest

from formats.helpers import list_entities
from mbner import Document, InputError, InputWarning, write


def build_workbook(rows_by_sheet, cells=()):
    pytest.importorskip("python_calamine")
    workbook = pytest.importorskip("openpyxl").Workbook()
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for reference in cells:
            sheet[reference] = 1
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "rows, expected",
    [
        ('1\t"Go\n2\the said"\n3\tfine\n', ['"Go', 'he said"', "fine"]),
        ('1\t"Go\n\n2\tfine\n3\t"Stop\n', ['"Go', "fine", '"Stop']),
        ('1\t"Go\n\nnow"\n2\tfine\n', ["Go\n\nnow", "fine"]),
    ],
)
def test_stray_quote_in_tsv_merges_no_rows(read_content, rows, expected):
    assert [document.text for document in read_content("a.tsv", "id\ttext\n" + rows)] == expected


def test_other_columns_are_metadata(read_content):
    content = ",Date,Text,Entities,Date\n0,1987,Bram left,\"[(0, 4, 'PER')]\",[sic]\n1,,Go,,\n"
    for annotations in (True, False):
        first, second = read_content("a.csv", content, annotations=annotations)
        assert (first.metadata, second.metadata) == ({"Date": "1987", "Date_5": "[sic]"}, {})
        assert list_entities([first]) == [("Bram", "PER")] * annotations


def test_csv_output_appends_metadata_columns():
    def make_document(**metadata):
        document = Document.from_tokens([["Bram"]], [(0, 1, "PER")])
        document.metadata = metadata
        return document

    documents = [make_document(date="=1", label=[1]), *[make_document(page=-2)] * 99]
    with pytest.warns(InputWarning, match="no column for the field 'late'"):
        write([*documents, make_document(late=1)], output := io.StringIO(), "csv")
    rows = list(csv.reader(io.StringIO(output.getvalue())))
    assert [row[6:] for row in rows[:3]] == [
        ["context", "date", "metadata_label", "page"],
        ["Bram", "'=1", "[1]", ""],
        ["Bram", "", "", "-2"],
    ]


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_worksheets_are_read_like_csv_files(read_content, notices):
    texts = [["Report"], [], [None, "ID", "Text", "Date"]]
    texts += [[None, 7, '"Go",\n\the said', date(1987, 2, 26)], [None, 8.0, 1.5, None]]
    tokens = [["Word", "Tag"], ["Bram", "B-PER"], [1987, "O"], [], [True, "O"], ['"', "O"]]
    content = build_workbook({"texts": texts, "notes": [["Ask Bram", 1]], "tokens": tokens})
    first, second, third = read_content("a.xlsx", content)
    assert (first.id, first.text, first.line) == ("7", '"Go",\n\the said', 4)
    assert (first.metadata, second.id, second.text, second.line) == (
        {"Date": "1987-02-26"},
        "8",
        "1.5",
        5,
    )
    assert third.sentences == [["Bram", "1987"], ["TRUE", '"']]
    assert list_entities([third]) == [("Bram", "PER")]
    assert [(notice.kind, notice.file[-12:]) for notice in notices] == [("skipped", "a.xlsx/notes")]


def test_unreadable_workbook_is_an_error(read_content):
    contents = {
        "no column has the heading 'text'": build_workbook({"a": [["story"], ["Bram left"]]}),
        "limit of 20,000,000 cells": build_workbook({"a": [["text"]]}, cells=["XFD1048576"]),
        "encrypted": b"\xd0\xcf\x11\xe0",
        "cannot be read": b"PK\x03\x04",
    }
    for message, content in contents.items():
        with pytest.raises(InputError, match=message):
            read_content("a.xlsx", content)
