import random
import re

import pytest

from mbner import limits
from mbner.formats.extraction.base import ExtractionError
from mbner.formats.extraction.html import extract_html, parse_html


@pytest.mark.parametrize(
    "markup, expected",
    [
        ("<p>Ilse <b>Var</b><i>nok</i> <!-- Bram -->left</p>", "Ilse Varnok left"),
        ("<p>Ilse\r\n   Varnok</p>", "Ilse Varnok"),
        ("Rotter<wbr>dam &amp; Zo&euml;&nbsp;Tolvey&#146;s", "Rotterdam & Zoë\xa0Tolvey’s"),
        ("<h1>Orrin</h1>Ilse<div>Bram</div>Maria<hr>Peter", "Orrin||Ilse||Bram||Maria||Peter"),
        ("<ul><li>Orrin<ol><li>Lisbon</ol><li>Berlin</ul>", "Orrin||Lisbon||Berlin"),
        ("<table><tr><th>A<th>B<tr><td>Ilse<td>&nbsp;<td>Orrin</table>", "A\tB||Ilse\tOrrin"),
        ("Ilse Varnok <br>\n Orrin<br><br>Bram", "Ilse Varnok|Orrin||Bram"),
        ("<pre>Ilse\tOrrin\n<b>Bram</b></pre>a\nb", "Ilse\tOrrin|Bram||a b"),
        ("<a href=1>Orrin</a><a href=2>Lis</a><a href=2>bon</a>", "Orrin\tLisbon"),
        ("<span style='display: block'>Ilse</span>Bram", "Ilse||Bram"),
        ("<select><option>Orrin<option>Lisbon</select>", "Orrin||Lisbon"),
        ("Orrin<sup>4</sup> Berlin<sup><a href=#n>b</a></sup>", "Orrin 4 Berlin b"),
        ("M<sup>me</sup> Tolvey", "Mme Tolvey"),
        ("<ruby>東<rp>(<rt>とう<rp>)</ruby>京", "東京"),
        ("<del>Bram</del><ins>Ilse</ins>", "Ilse"),
        ("<html><head><title/><script src='a.js'/></head><body>Ilse</body></html>", "Ilse"),
        ("<svg><title>Icon</title><text>Orrin</text><text>Berlin</text></svg>", "Orrin||Berlin"),
        ("<div hidden=until-found>Ilse</div>", "Ilse"),
        ("<frameset><frame src=a.html></frameset>", ""),
        ("", ""),
    ],
)
def test_structure_becomes_whitespace(markup, expected):
    assert parse_html(markup).text == expected.replace("|", "\n")


@pytest.mark.parametrize(
    "invisible",
    [
        "<script>Bram()</script>",
        "<style>p { font-family: Bram }</style>",
        "<template><p>Bram</p></template>",
        "<noscript>Bram</noscript>",
        "<iframe src=a.html>Bram</iframe>",
        "<dialog>Bram</dialog>",
        "<span hidden><b>Bram</b></span>",
        "<span style='color: red; DISPLAY : none'>Bram</span>",
        "<span style='visibility:hidden'>Bram</span>",
        "<img alt=Bram title=Bram>",
        "<!--[if mso]><p>Bram</p><![endif]-->",
    ],
)
def test_invisible_content_is_omitted(invisible):
    assert parse_html(f"<div>Ilse {invisible} left</div>").text == "Ilse left"


def test_inline_markup_at_any_offset_leaves_text_unchanged():
    generator = random.Random(0)
    text = "Zoë Varnok sailed from Orrin to Dunmarrow."
    for _ in range(100):
        start, end = sorted(generator.sample(range(len(text) + 1), 2))
        tag = generator.choice(["a", "b", "em", "font", "span", "o:p", "my-element"])
        assert (
            parse_html(f"{text[:start]}<{tag}>{text[start:end]}</{tag}>{text[end:]}").text == text
        )


def test_title_author_and_date_are_metadata():
    page = parse_html(
        "<title> Harbour\n news</title><meta name=Author content='Zo&euml; Varnok'>"
        "<meta name=date content=yesterday><meta name=empty content>"
        "<meta property=article:published_time content=2024-03-05T09:30:00Z><p>Text"
    )
    assert page.text == "Text"
    assert page.metadata == {
        "title": "Harbour news",
        "author": "Zoë Varnok",
        "date": "2024-03-05T09:30:00+00:00",
    }
    assert parse_html("<svg><title>Icon</title></svg>").metadata == {}


@pytest.mark.parametrize(
    "declaration, encoding, text",
    [
        ("", "utf-8", "Zoë"),
        ("<meta charset=latin1>", "utf-8-sig", "Zoë"),
        ("", "utf-16", "Zoë"),
        ("<meta charset=utf-16>", "utf-8", "Zoë"),
        ("<meta charset='ISO-8859-1'>", "cp1252", "Škoda’s"),
        ("<!-- <meta charset=utf-8> --><meta charset=koi8-r>", "koi8-r", "Москва"),
        ('<meta http-equiv=Content-Type content="text/html; charset=gb2312">', "gbk", "洛镕"),
        ('<?xml version="1.0" encoding="iso-8859-2"?>', "iso-8859-2", "Łódź"),
        ("<meta charset=base64>", "utf-8", "Zoë"),
    ],
)
def test_declared_encoding_is_used(declaration, encoding, text):
    (page,) = extract_html(f"{declaration}<p>{text}".encode(encoding))
    assert page.text == text


def test_wrong_encoding_is_rejected_unless_specified():
    data = "<meta charset=utf-8>\n<p>Zoë left".encode("cp1252")
    with pytest.raises(ExtractionError, match=re.escape("line 2 is not UTF-8 (byte 0xEB)")):
        list(extract_html(data))
    with pytest.raises(ExtractionError, match="NUL byte"):
        list(extract_html("<p>Ilse".encode("utf-16-le")))
    assert next(extract_html(data, "cp1252")).text == "Zoë left"


def test_nesting_limit_applies_to_block_elements():
    assert parse_html("<div>" * limits.MAX_HTML_NESTING_DEPTH + "Ilse").text == "Ilse"
    assert parse_html("<div></div><font>" * 6_000 + "Ilse").text == "Ilse"
    with pytest.raises(ExtractionError, match="nested more than 5,000 deep"):
        parse_html("<div>" * 1_000_000)
