"""The rules of the annotation tools' exports, and records whose annotation is not understood."""

import json
import sys
import zlib

import pytest

from formats.helpers import build_zip, list_entities
from mbner import InputError, limits, read
from mbner.text.document import RejectedSpan

TEXT = "Bram left Orrin"
BRAM, ORRIN = {"start": 0, "end": 4, "label": "PER"}, {"start": 10, "end": 15, "label": "LOC"}


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "labels": ["B-PER", "O", "O"]},
        {"text": TEXT, "tags": "B-PER O O"},
        {"text": TEXT, "entities": "[(0, 4, 'PER')]"},
        {"text": TEXT, "mentions": [{"begin": 0, "end": 4, "entity_type": "PER"}], "label": "news"},
        {"text": TEXT.split(), "ner": ["B-PER", "O", "O"]},
        {"tokens": TEXT.split(), "tags": ["news"], "labels": ["B-PER", "O", "O"]},
        {"text": TEXT, "tokenized_text": TEXT.split(), "ner": [[0, 0, "PER"]]},
        {"version": 1, "data": [{"text": TEXT, "spans": [BRAM]}]},
        {"classes": ["PER"], "annotations": [None, [TEXT, {"entities": [[0, 4, "PER"]]}]]},
        {"story": TEXT, "annotation_id": 1, "x": [{"start": 0, "end": 4, "labels": ["PER"]}]},
    ],
)
def test_record_layouts_give_the_same_entity(read_content, record):
    assert list_entities(read_content("a.json", [record])) == [("Bram", "PER")]


@pytest.mark.parametrize(
    "record, message",
    [
        ({"text": TEXT, "names": [BRAM]}, "unknown layout under 'names'"),
        ({"text": TEXT, "gold": [[0, 4, "PER"]]}, "unknown layout under 'gold'"),
        ({"text": TEXT, "entities": ["Bram"]}, "unknown layout under 'entities'"),
        ({"text": TEXT, "entities": {"PER": "Bram"}}, "unknown layout under 'entities'"),
        ({"text": TEXT, "label": {"PER": ["Bram"]}}, "needs a start"),
        ({"text": TEXT, "labels": ["B-PER", "O"]}, "unknown layout under 'labels'"),
        ({"text": TEXT, "spans": [BRAM | {"label": " "}]}, "empty or invalid label"),
        ({"text": TEXT, "_input_hash": 1, "answer": "Reject"}, "'answer' must be one of"),
        ({"text": "Bram", **BRAM}, "one mention"),
        ({"tokens": ["a", "b"], "gold": ["B-PER", "O"]}, "unknown key 'gold'"),
        ({"tokens": ["a", "b"], "fine_ner_tags": [1, 0]}, "unknown key 'fine_ner_tags'"),
        ({"tokens": ["a", "b"], "entities": [[0, 1, "PER"]]}, "spans but no text"),
        ({"tokenized_text": ["a", "b"], "ner": [[1, 2, "PER"]]}, "out of range for 2 tokens"),
    ],
)
def test_annotation_that_is_not_understood_is_an_error(read_content, record, message):
    with pytest.raises(InputError, match=rf"a\.jsonl:1: .*{message}"):
        read_content("a.jsonl", [record])
    assert not read_content("a.jsonl", [record], annotations=False)[0].labelled


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": []},
        {"text": TEXT, "label": {}},
        {"tokenized_text": TEXT.split(), "ner": []},
    ],
)
def test_empty_span_list_is_labelled_and_complete(read_content, record):
    (document,) = read_content("a.jsonl", [record])
    assert (document.labelled, document.partial, document.entities) == (True, False, [])


def make_answer(answer, spans, input_hash=1, **fields):
    record = {"text": TEXT, "spans": spans, "answer": answer, "_input_hash": input_hash}
    return record | {"_view_id": "ner", **fields}


def test_prodigy_binary_answers_are_merged_into_a_partial_document(read_content, notices):
    records = [
        make_answer("accept", [ORRIN | {"label": "PER"}]),
        make_answer("accept", [BRAM], 2, no_missing=True),
        make_answer("reject", [ORRIN | {"label": "PER"}]),
        make_answer("reject", [BRAM, ORRIN]),
        make_answer("ignore", [ORRIN]),
        make_answer("accept", [BRAM]),
        make_answer("reject", [BRAM], 3),
        make_answer("accept", [ORRIN], 3, _view_id="ner_manual"),
    ]
    actual = [(list_entities([d]), d.partial, d.rejected) for d in read_content("a.jsonl", records)]
    assert actual == [
        ([("Orrin", "LOC")], False, ()),
        ([("Bram", "PER")], True, (RejectedSpan(10, 15, "PER"),)),
        ([("Bram", "PER")], False, ()),
    ]
    assert [notice.line for notice in notices] == [4, 5, 7]


@pytest.mark.parametrize("is_zip", [True, False])
def test_doccano_members_give_one_document_for_each_text(tmp_path, notices, is_zip):
    def format_member(*span_lists):
        records = (
            {"id": index, "text": TEXT, "label": spans, "Comments": []}
            for index, spans in enumerate(span_lists)
        )
        return "\n".join(map(json.dumps, records))

    bram, orrin = [[0, 4, "PER"]], [[10, 15, "LOC"]]
    files = {"a.jsonl": format_member([], bram, []), "b.jsonl": format_member(orrin, orrin, [])}
    for name, content in {"a.zip": build_zip(files)}.items() if is_zip else files.items():
        (tmp_path / name).write_bytes(content if is_zip else content.encode())
    documents = list(read(tmp_path, notices=notices.append))
    assert [list_entities([d]) for d in documents] == [[("Orrin", "LOC")], [("Bram", "PER")], []]
    assert [(notice.kind, notice.line) for notice in notices] == [("other-annotation", 2)]


def test_label_studio_csv_follows_the_rules_of_the_full_export(read_content, notices):
    spans = '"[{""start"": 0, ""end"": 4, ""labels"": [""%s""]}]"'
    content = (
        f"annotation_id,id,names,text,topic\n10,1,{spans % 'LOC'},{TEXT},a\n"
        f"9,1,{spans % 'PER'},{TEXT},b\n,2,,Unseen,\n11,3,,Nobody,\n12,1,,{TEXT},c\n"
    )
    documents = read_content("a.csv", content)
    assert [(list_entities([d]), d.labelled, d.metadata) for d in documents] == [
        ([("Bram", "PER")], True, {"topic": "b"}),
        ([], True, {}),
    ]
    assert [notice.line for notice in notices] == [2, 4, 6]


@pytest.mark.parametrize("annotations", [True, False])
@pytest.mark.parametrize("totals_row", ["Total,,,", "Total,1,1,", ",Total,1, "])
def test_label_studio_row_without_text_is_skipped(read_content, notices, totals_row, annotations):
    content = f"annotation_id,id,label,text\n10,1,,{TEXT}\n{totals_row}\n"
    documents = read_content("a.csv", content, annotations=annotations)
    assert [document.text for document in documents] == [TEXT]
    assert [(notice.kind, notice.line) for notice in notices] == [("skipped", 3)]


def make_task(text, *values):
    return {"data": {"text": text}, "annotations": [{"result": [{"value": v} for v in values]}]}


def test_label_studio_html_spans_are_located_by_xpath_or_global_offsets(read_content):
    markup = "<h1>News</h1><p>a &lt; <i>Ilse</i>\n  Varnok<br>Orrin</p><script>x</script>"
    by_xpath = {"start": "/p[1]/i[1]/text()[1]", "startOffset": 0, "text": "Ilse Varnok"}
    by_xpath |= {"end": "/p[1]/text()[2]", "endOffset": 9, "hypertextlabels": ["PER"]}
    by_offsets = {"start": "/x", "startOffset": 0, "globalOffsets": {"start": 22, "end": 27}}
    by_offsets |= {"text": "Orrin", "labels": ["LOC"]}
    tasks = [make_task(markup, by_xpath, by_offsets), make_task(markup)]
    annotated, empty = read_content("a.json", tasks)
    assert annotated.text == empty.text == "News\n\na < Ilse Varnok\nOrrin"
    assert list_entities([annotated]) == [("Ilse Varnok", "PER"), ("Orrin", "LOC")]
    with pytest.raises(InputError, match="'Bram' of this HTML task"):
        read_content("a.json", [make_task(markup, by_offsets | {"text": "Bram"})])


def test_label_studio_region_without_a_label_is_an_error(read_content):
    with pytest.raises(InputError, match="needs a start, an end and a label"):
        read_content("a.json", [make_task(TEXT, {"start": 0, "end": 4, "taxonomy": [["a"]]})])


def test_docbin_keeps_missing_annotation_sentences_and_span_groups(read_content):
    spacy = pytest.importorskip("spacy")
    from spacy.tokens import Doc, DocBin, Span

    vocab, words = spacy.vocab.Vocab(), ["Bram", "\n", "left", "Orrin"]
    raw, partial, grouped = (Doc(vocab, words) for _ in range(3))
    complete = Doc(vocab, words, sent_starts=[1, -1, 1, -1], ents=["B-PERSON", "O", "O", "O"])
    partial.set_ents([Span(partial, 0, 1, "PER")], outside=[partial[2:3]], default="missing")
    grouped.spans["sc"] = [Span(grouped, 3, 4, "LOC")]
    documents = read_content("a.spacy", DocBin(docs=[raw, complete, partial, grouped]).to_bytes())
    assert {document.text for document in documents} == {raw.text}
    assert documents[1].sentences == [["Bram"], ["left", "Orrin"]]
    assert [(d.labelled, d.partial, d.rejected, list_entities([d])) for d in documents] == [
        (False, False, (), []),
        (True, False, (), [("Bram", "PERSON")]),
        (True, True, (RejectedSpan(7, 11),), [("Bram", "PER")]),
        (True, False, (), [("Orrin", "LOC")]),
    ]


def test_invalid_docbin_is_an_error(read_content, monkeypatch):
    pytest.importorskip("spacy")
    monkeypatch.setattr(limits, "COMPRESSION_RATIO_EXEMPT_BYTES", 1000)
    for content in (b"Bram", zlib.compress(b"Bram")):
        with pytest.raises(InputError, match="not a valid spaCy DocBin"):
            read_content("a.spacy", content)
    with pytest.raises(InputError, match="decompresses to more than"):
        read_content("a.spacy", zlib.compress(bytes(5_000_000)))


@pytest.mark.parametrize(
    "name, module, extra",
    [("a.spacy", "spacy.attrs", "spacy"), ("a.xlsx", "python_calamine", "documents")],
)
def test_missing_extra_is_named(read_content, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"\.\[{extra}\]"):
        read_content(name, b"")
