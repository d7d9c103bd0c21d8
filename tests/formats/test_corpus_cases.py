"""Each case of a published corpus or of an annotation tool gives the result in its README."""

import pytest

from formats.helpers import list_entities
from mbner import read

FIVE_ENTITIES = [
    ("Ilse Varnok", "PER"), ("Kestrel Works", "ORG"), ("Orrin", "LOC"),
    ("Bram Tolvey", "PER"), ("Dunmarrow", "LOC"),
]  # fmt: skip
OUTER_ENTITIES = [("Ilse Varnok", "PER"), ("Orrin Harbour Trust", "ORG"), *FIVE_ENTITIES[3:]]
LISBON = [("Lisbon", "LOC")]

# By file: the number of documents, the entities, and the kinds of the notices.
CASES = {
    "webanno.tsv": (1, FIVE_ENTITIES, []),
    "enamex.txt": (1, FIVE_ENTITIES, []),
    "ontonotes.gold_conll": (1, FIVE_ENTITIES, []),
    "misc-tag-key.conllu": (1, FIVE_ENTITIES, []),
    "tei.xml": (1, FIVE_ENTITIES, []),
    "gliner.json": (2, FIVE_ENTITIES, []),
    "ner-annotator.json": (2, FIVE_ENTITIES, []),
    "span-pairs.json": (2, FIVE_ENTITIES, []),
    "docbin.spacy": (2, FIVE_ENTITIES, []),
    "outer-inner-tags.csv": (1, OUTER_ENTITIES, ["nested"]),
    "nested-levels.tsv": (1, OUTER_ENTITIES, ["nested"]),
    "hipe.tsv": (2, [
        ("Ilse Varnok", "pers"), ("Orrin", "loc"), ("Dunmarrow", "loc"), ("Bram Tolvey", "pers"),
    ], ["other-annotation"]),
    "dataturks.json": (1, [
        ("Ilse Varnok", "Name"), ("Kestrel Works", "Employer"), ("Orrin", "Location"),
    ], []),
    "cluener.json": (2, [("洛岑薇", "name"), ("澜屿港", "address"), ("青隼盐业", "company")], []),
    "pubtator.txt": (1, [
        ("Velorazine", "Chemical"), *[("marsh fever", "Disease")] * 2, ("velorazine", "Chemical"),
    ], []),
    "comment-with-tab.conll": (1, [
        ("ilse varnok", "Artist"), ("orrin", "HumanSettlement"), ("kestrel works", "PrivateCorp"),
    ], []),
    "sentence-header-lines.dev": (1, [
        ("한누리별", "PS"), ("솔내포", "LC"), ("가람 소금 공사", "OG"),
    ], []),
    "label-with-space.conll": (1, [
        ("Ilse Varnok", "Ship Owner"), ("Bram", "Ship Cook"), ("Orrin", "Port"),
    ], []),
    "label-with-space-dense.conll": (1, [
        ("Ilse Varnok", "Ship Owner"), ("Bram Tolvey", "Ship Cook"),
    ], []),
    "token-with-space.bio": (1, [("Port Orrin", "LOC"), ("Ilse Varnok", "PER")], ["joined"]),
    "inline-label-with-space.ner": (1, [("Ilse Varnok", "PER"), ("Grey Petrel", "Ship Name")], []),
    "label-studio-html.json": (1, [("Ilse Varnok", "PER"), ("Orrin", "LOC")], []),
    "label-studio-min-unannotated.json": (1, LISBON, ["skipped"]),
    "label-studio-min-two-annotations.json": (1, LISBON, ["other-annotation"]),
    "label-studio-class-named-label.csv": (1, LISBON, []),
    "label-studio-per-region.json": (1, LISBON, []),
    "doccano-members.zip": (1, [("Ilse", "PER"), *LISBON], []),
    "prodigy-binary.jsonl": (1, [("Ilse", "PER"), *LISBON], []),
    "stanza-multiword.conllu": (1, [("Universidad del Valle", "ORG")], []),
    "nametag.conllu": (1, [("Ilse Varnok", "PER"), ("Bram", "PER")], []),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_case_gives_expected_entities_and_notices(cases, notices, name):
    if name.endswith(".spacy"):
        pytest.importorskip("spacy")
    documents = list(read(cases / name, notices=notices.append))
    actual = len(documents), list_entities(documents), [notice.kind for notice in notices]
    assert actual == CASES[name]
    assert all(document.labelled for document in documents)
    # Without annotations, the text is the same, and no annotation reaches the metadata.
    unlabelled = list(read(cases / name, annotations=False, notices=notices.append))
    assert not any(document.labelled for document in unlabelled)
    if name != "label-studio-min-unannotated.json":
        assert [(d.text, d.metadata) for d in unlabelled] == [
            (d.text, d.metadata) for d in documents
        ]


@pytest.mark.parametrize(
    "name, format",
    [
        ("webanno.tsv", "tsv"),
        ("ontonotes.gold_conll", "conll"),
        ("nametag.conllu", "conll"),
        ("tei.xml", "xml"),
        ("hipe.tsv", "hipe"),
        ("docbin.spacy", "spacy"),
    ],
)
def test_general_format_name_selects_its_variant(cases, notices, name, format):
    if name.endswith(".spacy"):
        pytest.importorskip("spacy")
    documents = read(cases / name, format=format, notices=notices.append)
    assert list_entities(documents) == CASES[name][1]


@pytest.mark.parametrize("name", [name for name in CASES if not name.endswith((".zip", ".spacy"))])
def test_case_is_recognised_with_bom_and_crlf(cases, read_content, name):
    content = b"\xef\xbb\xbf" + (cases / name).read_bytes().replace(b"\n", b"\r\n")
    assert list_entities(read_content(name, content)) == CASES[name][1]
