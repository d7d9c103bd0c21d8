"""Entities in running text: TEI, ENAMEX, PubTator, and notations that must be rejected."""

import pytest

from formats.helpers import list_entities
from mbner import InputError
from mbner.formats import stream

MUC_DOCUMENT = """<DOC>
<DOCNO> 17 </DOCNO>
<HL> Salt &amp; <ENAMEX TYPE="ORGANIZATION">Kestrel</ENAMEX> </HL>
<TEXT><p><ENAMEX
 STATUS=OPT TYPE=PERSON>Ilse
Varnok</ENAMEX> paid < <NUMEX TYPE='MONEY'>$5</NUMEX>.</p></TEXT>
</DOC>
"""


def format_tei(body):
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body>{body}</body></text></TEI>'


@pytest.mark.parametrize(
    "body, expected_text, expected_entities",
    [
        (
            "<head>To <placeName><settlement>Orrin</settlement></placeName></head>"
            "<p>\n  <persName> <forename>Ilse</forename>\n"
            "  <name>Varnok</name> </persName>s ship</p>",
            "To Orrin\n\nIlse Varnok s ship",
            [("Orrin", "LOC"), ("Ilse Varnok", "PER")],
        ),
        (
            '<p>At <name type="port">Dun\n <lb break="no"/>\n marrow</name><lb/>quay<fw>7</fw></p>',
            "At Dunmarrow quay",
            [("Dunmarrow", "port")],
        ),
        (
            "<p><orgName>Kestrel <note>See <name>Bram</name>.</note><choice>\n<abbr>Wks</abbr>\n"
            "<expan>Works</expan></choice></orgName> closed.</p>",
            "Kestrel Works closed.\n\nSee Bram.",
            [("Kestrel Works", "ORG"), ("Bram", "ENTITY")],
        ),
        (
            '<p><s><rs type="PERS"><w>Ilse</w><w>Varnok</w></rs><pc>.</pc></s><s><w>Go</w></s></p>',
            "Ilse Varnok. Go",
            [("Ilse Varnok", "PERS")],
        ),
    ],
)
def test_tei_text_and_entities(read_content, notices, body, expected_text, expected_entities):
    (document,) = read_content("a.xml", format_tei(body))
    assert (document.text, list_entities([document])) == (expected_text, expected_entities)
    assert notices == []


def test_tei_corpus_has_one_document_for_each_text(read_content):
    texts = format_tei("<p><orgName><placeName>Orrin</placeName> Trust</orgName></p>")
    texts += format_tei("<p>Nobody.</p>")
    documents = read_content("a.xml", f"<teiCorpus>{texts}</teiCorpus>".encode("utf-16"))
    assert [(d.labelled, list_entities([d])) for d in documents] == [
        (True, [("Orrin Trust", "ORG")]),
        (True, []),
    ]


def test_tei_without_inline_entities_is_unlabelled_or_an_error(read_content):
    assert not read_content("a.xml", format_tei("<p>Bram left.</p>"))[0].labelled
    with pytest.raises(InputError, match="stand-off"):
        read_content("a.xml", format_tei('<p>Bram</p><spanGrp><span target="#w1"/></spanGrp>'))


@pytest.mark.parametrize("name", ["a.txt", "a.sgm", "a.xml", "a.name"])
def test_muc_documents_are_recognised_by_content(read_content, name):
    first, second = read_content(name, MUC_DOCUMENT * 2)
    assert (first.id, first.text) == ("17", "Salt & Kestrel\n\nIlse\nVarnok paid < $5.")
    assert list_entities([second]) == [
        ("Kestrel", "ORGANIZATION"),
        ("Ilse\nVarnok", "PERSON"),
        ("$5", "MONEY"),
    ]
    assert second.line == 8


def test_enamex_tag_may_span_two_chunks(read_content, monkeypatch):
    expected = list_entities(read_content("a.enamex", MUC_DOCUMENT * 9))
    for chunk_bytes in range(100, 110):
        monkeypatch.setattr(stream, "_CHUNK_BYTES", chunk_bytes)
        assert list_entities(read_content("a.enamex", MUC_DOCUMENT * 9)) == expected


@pytest.mark.parametrize(
    "markup",
    [
        '<b_enamex type="PER">Bram<e_enamex> left <b_enamex type="SHIP">Petrel<e_enamex>',
        "<START:PER> Bram <END> left <START:SHIP> Petrel <END>",
        "<ROOT>\n<PER>Bram</PER> left <SHIP>Petrel</SHIP>\n</ROOT>",
        "[Bram](PER) left [Petrel](SHIP)",
    ],
)
def test_markup_in_a_text_file_is_annotation(read_content, markup):
    (document,) = read_content("a.txt", markup)
    assert document.text == "Bram left Petrel"
    assert list_entities([document]) == [("Bram", "PER"), ("Petrel", "SHIP")]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.txt", 'a\n<ENAMEX TYPE="PER">Bram left', ":2: .* has no end tag"),
        ("a.txt", '<ENAMEX TYPE="A">a</ENAMEX>\nb</ENAMEX>', ":2: .* has no start tag"),
        ("a.txt", '<ENAMEX TYPE="">Bram</ENAMEX>', ":1: .* empty or invalid label"),
        ("a.ner", "[Bram]() left", ":1: .* not a valid"),
        ("a.txt", "1|t|Bram\n1|a|left\n1\t0\t4\tIlse\tPER\n", ":3: .* should cover 'Ilse'"),
        ("a.txt", "1|t|Bram\n1|a|left\n2\t0\t4\tBram\tPER\n", ":3: .* not a mention"),
        ("a.txt", "Bram/PERSON left/O us/O ./O\n", ":1: .* tags attached to the words"),
        ("a.txt", "Bram|NNP|I-PER left|VBD|O us|PRP|O\n", ":1: .* tags attached to the words"),
        ("a.txt", "Hm.\n[PER Bram] left [LOC Orrin].\n", ":2: .* entities in brackets"),
        ("a.txt", "T1\tPER 0 4\tBram\nT2\tLOC 5 7\tOr\n", ":1: .* brat annotations"),
    ],
)
def test_markup_that_is_not_understood_is_an_error(read_content, name, content, message):
    with pytest.raises(InputError, match=name + message):
        read_content(name, content)
    assert read_content(name, content, format="text")[0].text == content
    assert not read_content(name, content, annotations=False)[0].labelled


@pytest.mark.parametrize(
    "text",
    [
        "See [the terms](LICENSE) and [the site](https://example.org).",
        "I/O and N/O are <b>bold</b>; take I-95 or\nthe B-52\nto the B-Jugend.\nOr I-95",
    ],
)
def test_prose_with_similar_markup_stays_plain_text(read_content, text):
    (document,) = read_content("a.txt", text)
    assert (document.text, document.labelled) == (text, False)


def test_pubtator_relations_and_quoted_mentions(read_content):
    content = (
        '1|t|Fever " plus "\n1|a|Salt.\n1\t0\t14\tFever   plus  \tDisease\tD1\n'
        "1\t15\t19\tSalt\tChemical\t-1\n1\tCID\tD2\tD1\n\n2|t|Nothing.\n2|a|\n"
    )
    documents = read_content("a.txt", content)
    assert list_entities(documents) == [('Fever " plus "', "Disease"), ("Salt", "Chemical")]
    assert [(document.id, document.labelled) for document in documents] == [
        ("1", True),
        ("2", True),
    ]
    assert not read_content("a.txt", "2|t|Nothing.\n2|a|At all.\n")[0].labelled
