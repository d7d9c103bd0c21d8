"""Unlabelled text: text columns, plain text, Reuters-21578 and RCV1."""

import pytest

from formats.helpers import build_zip

RCV1_STORY = """<?xml version="1.0" encoding="iso-8859-1" ?>
<newsitem itemid="23"><title>UK: Zoë wins</title><headline>Zoë wins</headline>
<text>\n<p>Bram &amp; Ilse left.</p>\n<p>Orrin slept.</p>\n</text>
<copyright>(c) Orrin Press</copyright></newsitem>"""


@pytest.mark.parametrize(
    "file_name, content, options",
    [
        ("a.csv", 'id,text\r\n7,"Bram, ""B""\r\nleft"\r\n,\r\n8,NA\r\n', {}),
        (
            "a.csv",
            'News\n\nKey;Story\n7;"Bram, ""B""\r\nleft"\n8;NA',
            {"text_column": "story", "id_column": "Key"},
        ),
        ("a.jsonl", [{"id": "7", "body": 'Bram, "B"\r\nleft'}, {"id": "8", "body": "NA"}], {}),
    ],
)
def test_text_and_id_columns_are_read(read_content, file_name, content, options):
    documents = read_content(file_name, content, **options)
    actual = [(document.id, document.text) for document in documents]
    assert actual == [("7", 'Bram, "B"\r\nleft'), ("8", "NA")]


def test_unquoted_cells_keep_quotes_and_commas(read_content):
    assert read_content("a.tsv", 'id\ttext\n1\t"Go," he said\n')[0].text == '"Go," he said'
    assert read_content("a.csv", "text\nOne, two\n")[0].text == "One, two"


@pytest.mark.parametrize(
    "split, expected",
    [
        ("paragraph", [(2, "One\r\ntwo"), (6, "Three")]),
        ("line", [(2, "One"), (3, "two"), (6, "Three")]),
    ],
)
def test_split_yields_units_with_their_line_numbers(read_content, split, expected):
    documents = read_content("a.txt", "\r\nOne\r\ntwo\r\n \r\n\r\nThree\r\n", split=split)
    assert [(document.line, document.text) for document in documents] == expected


def test_reuters_markup_and_signature_are_removed(read_content):
    content = (
        b'<REUTERS NEWID="2">\n<PLACES><D>usa</D></PLACES><TEXT>&#2;\n<TITLE>ORRIN &lt;ORR> UP'
        b"</TITLE>\n<DATELINE>  TESSEL, May 2 - </DATELINE><BODY>Zo\xeb &amp;\nSons left.\n"
        b"    So did Bram.\n Reuter\n&#3;</BODY></TEXT>\n</REUTERS>\n"
    )
    (story,) = read_content("a.sgm", content)
    assert story.id == "2"
    assert story.text == "ORRIN <ORR> UP\n\nTESSEL, May 2 -\n\nZoë &\nSons left.\n\nSo did Bram."


def test_rcv1_is_read_from_a_zip_file(read_content):
    members = {
        "day/23newsML.xml": RCV1_STORY.encode("latin-1"),
        "__MACOSX/day/._23newsML.xml": b"\0",
    }
    (story,) = read_content("a.zip", build_zip(members))
    assert (story.id, story.text) == ("23", "Zoë wins\n\nBram & Ilse left.\n\nOrrin slept.")
    assert story.source.endswith("a.zip/day/23newsML.xml")
