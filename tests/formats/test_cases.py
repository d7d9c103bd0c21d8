"""Each reading case in tests/cases gives the result that its README states."""

from bisect import bisect_right

import pytest

from formats.helpers import read_ignoring_notices
from mbner import InputError, InputWarning, read
from mbner.formats import read_pairs

SCHEME_CASE_ENTITIES = [
    (1, 2, 4, "Ilse Varnok", "PER"),
    (1, 4, 5, "Bram", "PER"),
    (1, 6, 7, "Orrin", "LOC"),
    (2, 0, 3, "Kestrel Salt Works", "ORG"),
]
SPACING_CASE_ENTITIES = [(1, 0, 2, "Ilse Varnok", "PER"), (2, 2, 3, "Orrin", "LOC")]

# By file: the length of each sentence, and each entity's sentence, tokens, text and label.
TOKEN_CASES = {
    **{f"scheme-{scheme}.conll": ([8, 5], SCHEME_CASE_ENTITIES)
       for scheme in ("iob1", "iob2", "bioes", "bilou")},
    **{f"{stem}.conll": ([4, 3], SPACING_CASE_ENTITIES)
       for stem in ("bom-crlf", "no-final-newline", "mixed-separators")},
    "scheme-io.tsv": ([8], [
        (1, 0, 2, "Ilse Varnok", "PERSON"),
        (1, 3, 5, "Kestrel Works", "ORGANIZATION"),
        (1, 6, 7, "Orrin", "LOCATION"),
    ]),
    "label-hyphens.conll": ([10], [
        (1, 0, 2, "Ilse Varnok", "person-ship-owner"),
        (1, 3, 5, "Grey Tides", "WORK-OF-ART"),
        (1, 7, 9, "Orrin Way", "B-ROAD"),
    ]),
    "hash-tokens.conll": ([6, 4], [(1, 4, 5, "Bram", "PER"), (2, 0, 1, "#Orrin", "LOC")]),
    "docstart.conll": ([3, 3, 3, 3], [
        (1, 0, 1, "Bram", "PER"),
        (2, 0, 1, "Orrin", "LOC"),
        (3, 0, 1, "Ilse", "PER"),
        (4, 0, 1, "Dunmarrow", "LOC"),
    ]),
    "spaces-in-tokens.tsv": ([6], [
        (1, 0, 1, "Port Orrin", "LOC"), (1, 4, 5, "J.\xa0Tolvey", "PER"),
    ]),
    "spreadsheet.csv": ([11, 3], [
        (1, 0, 2, "Nan Null", "PER"), (1, 9, 10, "Süderholt", "LOC"), (2, 0, 1, "Bram", "PER"),
    ]),
    "germeval.tsv": ([10], [
        (1, 1, 3, "Ruderclub Süderholt", "ORG"),
        (1, 5, 6, "Orriner", "LOCderiv"),
        (1, 7, 9, "Ilse Varnok", "PER"),
    ]),
    "ner-in-misc.conllu": ([7, 3], [
        (1, 0, 2, "Ilse Varnok", "PER"),
        (1, 5, 6, "Tesselsee", "GPE_LOC"),
        (2, 0, 1, "Bram", "PER"),
    ]),
    "correction.conll": ([7], [(1, 4, 6, "Grey Petrel", "SHIP")]),
}  # fmt: skip

# By file: each entity's record, offsets, text and label, and each notice's kind and line.
OFFSET_CASES = {
    "offsets-utf16.jsonl": (
        [(1, 3, 14, "Ilse Varnok", "PER"), (1, 23, 28, "Orrin", "LOC")], [("converted", 1)],
    ),
    **{f"offsets-crlf.{suffix}": (
        [(1, 0, 11, "Ilse Varnok", "PER"), (1, 20, 24, "Bram", "PER"), (1, 35, 40, "Orrin", "LOC")],
        [("converted", 2)],
    ) for suffix in ("ann", "txt")},
    "spans-misaligned.jsonl": ([
        (1, 7, 18, "Ilse Varnok", "PER"),
        (2, 11, 16, "Orrin", "LOC"),
        (3, 15, 20, "Orrin", "LOC"),
        (3, 21, 30, "Dunmarrow", "LOC"),
    ], [("trimmed", 1), ("widened", 2)]),
    "spans-overlap.jsonl": (
        [(1, 4, 23, "Orrin Harbour Trust", "ORG"), (1, 30, 34, "Bram", "PER")],
        [("overlap", 1), ("duplicate", 1)],
    ),
    "scripts.jsonl": ([
        (1, 0, 12, "मीरवा तोलानी", "PER"),
        (2, 0, 12, "O\u0323\u0300s\u0323u\u0301nle\u0323\u0301", "PER"),
        (3, 2, 5, "洛岑薇", "PER"),
    ], []),
    "brat.ann": ([
        (1, 0, 11, "Ilse Varnok", "PER"),
        (1, 19, 32, "Kestrel\nWorks", "ORG"),
        (1, 36, 41, "Orrin", "LOC"),
        (1, 65, 77, "South Tessel", "LOC"),
    ], [("discontinuous", 4)]),
}  # fmt: skip

# By file: the number of records that are skipped.
EXPORT_CASES = {
    "doccano.jsonl": 0,
    "doccano-relations.jsonl": 0,
    "label-studio.json": 1,
    "label-studio.conll": 0,
    "prodigy.jsonl": 2,
    "hf-strings.jsonl": 0,
    "hf-integers.jsonl": 0,
    "universal-ner.iob2": 0,
}

ERROR_CASES = {
    "bad-missing-tag.conll": r":2: the token 'Varnok' has no tag",
    "bad-encoding.conll": r":3: .* not UTF-8 \(byte 0xEB\).*`encoding=",
    "bad-span-range.jsonl": r":2: span 0 to 40 runs past the end of a 12-character text",
    "label-studio-no-text.json": r":2: task 1 holds a reference .* span 120 to 131",
    "hf-integers.jsonl": r":1: the tags are numbers and the label names are missing",
}


def summarize_sentences(documents):
    """Return the sentence lengths, and the entities with token offsets within their sentence."""
    lengths, entities = [], []
    for document in documents:
        bounds = document.segments.sentences.tolist()
        for entity in document.entities:
            ordinal = bisect_right(bounds, entity.start_token)
            first_token = bounds[ordinal - 1]
            start, end = entity.start_token - first_token, entity.end_token - first_token
            entities.append((len(lengths) + ordinal, start, end, entity.text, entity.label))
        lengths += map(len, document.sentences)
    return lengths, entities


@pytest.mark.parametrize("name", TOKEN_CASES)
def test_token_file_gives_expected_entities(cases, name):
    notices = []
    assert summarize_sentences(read(cases / name, notices=notices.append)) == TOKEN_CASES[name]
    assert [notice.kind for notice in notices] == (["nested"] if name == "germeval.tsv" else [])


@pytest.mark.parametrize("name", OFFSET_CASES)
def test_span_file_gives_expected_entities_and_notices(cases, name):
    notices = []
    documents = list(read(cases / name, notices=notices.append))
    actual = [
        (ordinal, *entity[:4])
        for ordinal, document in enumerate(documents, 1)
        for entity in document.entities
    ]
    assert (actual, [(notice.kind, notice.line) for notice in notices]) == OFFSET_CASES[name]


@pytest.mark.parametrize("name", EXPORT_CASES)
def test_tool_exports_give_the_same_entities(cases, name):
    notices = []
    label_names = "O,B-PER,I-PER,B-ORG,I-ORG,B-LOC,I-LOC" if "integers" in name else None
    documents = list(read(cases / name, label_names=label_names, notices=notices.append))
    entities = [entity for document in documents for entity in document.entities]
    assert [(entity.start_token, entity.end_token, *entity[:4]) for entity in entities] == [
        (0, 2, 0, 11, "Ilse Varnok", "PER"),
        (3, 5, 19, 32, "Kestrel Works", "ORG"),
        (6, 7, 36, 41, "Orrin", "LOC"),
    ]
    assert summarize_sentences(documents)[0] == [8, 4]
    assert all(document.labelled for document in documents)
    assert [notice.kind for notice in notices] == ["skipped"] * EXPORT_CASES[name]


@pytest.mark.parametrize("name", ERROR_CASES)
def test_malformed_file_raises_expected_error(cases, name):
    with pytest.raises(InputError, match=name + ERROR_CASES[name]):
        list(read(cases / name))


def test_encoding_option_decodes_cp1252(cases):
    actual = summarize_sentences(read(cases / "bad-encoding.conll", encoding="cp1252"))
    assert actual == ([5], [(1, 2, 4, "Zoë Varnok", "PER")])


def test_docstart_separates_documents(cases):
    assert [len(document.sentences) for document in read(cases / "docstart.conll")] == [2, 1, 1]


def test_spreadsheet_cells_are_read_as_strings(cases):
    (document,) = read(cases / "spreadsheet.csv")
    assert document.tokens[3:8] == ['"', "NA", '"', ";", "null"]


def test_conllu_offsets_index_the_reconstructed_text(cases):
    (document,) = read(cases / "ner-in-misc.conllu")
    assert document.text == "Ilse Varnok wohnt am Tesselsee.\nBram rudert."
    assert document.entities[1][:2] == (21, 30)
    assert document.get_line(document.entities[1].start_token) == 9


def test_warning_identifies_dropped_span(cases):
    with pytest.warns(InputWarning) as caught:
        list(read(cases / "spans-overlap.jsonl"))
    assert "spans-overlap.jsonl:1: 'Orrin' (4, 9, LOC)" in str(caught[0].message)


@pytest.mark.parametrize("strict, counts", [(False, (3, 3, 2)), (True, (3, 2, 1))])
def test_read_pairs_returns_gold_and_predicted_entities(cases, strict, counts):
    notices = []
    (pair,) = read_pairs(cases / "score-illegal-i.conll", strict=strict, notices=notices.append)
    gold, predicted = (set(document.entities) for document in pair)
    assert (len(gold), len(predicted), len(gold & predicted)) == counts
    assert [(notice.kind, notice.line) for notice in notices] == [("ill-formed", 1)]


@pytest.mark.parametrize("name", ["hard-wrapped.txt", "case-lost.txt", "long-sentence.txt"])
def test_plain_text_is_read_unmodified(cases, name):
    (document,) = read(cases / name)
    assert (document.text, document.id) == ((cases / name).read_bytes().decode(), str(cases / name))
    assert not document.labelled


@pytest.mark.parametrize(
    "name, encoding, counts, columns",
    [
        ("conll2003-en/eng.testa", None, (216, 51_362, 5_942), {"pos", "chunk"}),
        ("conll2003-de/deu.train", "latin-1", (553, 206_931, 11_851), set()),
        ("conll2003-de/deu.testb", "latin-1", (155, 51_943, 3_673), {"lemma", "pos", "chunk"}),
        ("conll2002-nl/ned.testa", None, (74, 37_687, 2_616), {"pos"}),
        ("wikigold", None, (145, 39_007, 3_558), set()),
        ("uner-en-pud", None, (397, 21_176, 1_075), set()),
    ],
)
def test_public_corpus_has_expected_counts(data_dir, name, encoding, counts, columns):
    documents = read_ignoring_notices(data_dir / name, encoding=encoding)
    token_count = sum(len(document.tokens) for document in documents)
    entity_count = sum(len(document.entities) for document in documents)
    assert (len(documents), token_count, entity_count) == counts
    assert documents[0].columns.keys() == columns


def test_reuters_distribution_yields_every_story_in_order(data_dir):
    ids = [document.id for document in read(data_dir / "reuters21578")]
    assert ids == [str(number) for number in range(1, 21_579)]
