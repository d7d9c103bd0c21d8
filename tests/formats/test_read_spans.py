"""Formats with character spans: JSON records, brat and inline markup."""

import json

import pytest

from formats.helpers import list_entities
from mbner import InputError, read


def test_reading_without_annotations_ignores_spans(read_content):
    (document,) = read_content("a.jsonl", [{"text": "Bram", "label": [[0, 99]]}], annotations=False)
    assert (document.segmentation, document.labelled) == (None, False)


@pytest.mark.parametrize(
    "record",
    [
        {"labels": [[0, 4, "PER"]]},
        {"entities": [[0.0, "4", " PER"]]},
        {"ents": [{"start": 0, "end": 4, "label": "PER"}], "spans": {}},
        {"ents": [], "spans": {"sc": [{"start": 0, "end": 4, "label": "PER"}]}},
        {"custom": [{"start": 0, "end": 4, "text": "Bram", "labels": ["PER"]}], "annotation_id": 1},
        {"annotations": [{"start_offset": 0, "end_offset": 4, "label": 1}]},
    ],
)
def test_span_layouts_give_the_same_entity(read_content, notices, record):
    documents = read_content("a.jsonl", [{"text": "Bram left."} | record], label_names="LOC,PER")
    assert (list_entities(documents), notices) == ([("Bram", "PER")], [])


def test_spacy_pairs_are_read_from_lines_and_arrays(read_content):
    pair = ["Bram left.", {"entities": [[0, 4, "PER"]]}]
    for content in ([pair, pair], json.dumps([pair, pair])):
        assert list_entities(read_content("a.json", content)) == [("Bram", "PER")] * 2


def test_classification_labels_leave_a_document_unlabelled(read_content):
    assert not read_content("a.jsonl", [{"text": "Bram left.", "label": ["sport"]}])[0].labelled


def test_label_studio_ground_truth_takes_precedence(read_content, notices):
    def make_annotation(label, is_ground_truth):
        value = {"start": 0, "end": 4, "labels": [label]}
        results = [{"value": value}, {"value": {"choices": []}}]
        return {"ground_truth": is_ground_truth, "result": results}

    annotations = [make_annotation("LOC", False), make_annotation("PER", True)]
    tasks = [{"data": {"story": "Bram left."}, "annotations": value} for value in (annotations, [])]
    assert list_entities(read_content("a.json", json.dumps(tasks))) == [("Bram", "PER")]
    assert [notice.kind for notice in notices] == ["other-annotation", "skipped"]


@pytest.mark.parametrize(
    "text, span, expected_text, notice_kinds",
    [
        ("Zoë Müller met Bram today", (17, 21), "Bram", ["converted"]),
        ("One\nTwo\nBram left", (10, 14), "Bram", ["converted"]),
        ("🎉 Bram left", (2, 6), "Bram", []),
        ("서울에 갔다", (0, 2), "서울", []),
        ("#visitOrrin now", (6, 11), "Orrin", []),
        ("Zoe\u0308 left", (0, 3), "Zoe\u0308", ["widened"]),
        ("See Orrin. Then Bram left.", (4, 20), "Orrin. Then Bram", []),
        ("Bram  left", (4, 6), None, ["malformed-span"]),
    ],
)
def test_span_offsets_are_converted_and_aligned(
    read_content, notices, text, span, expected_text, notice_kinds
):
    (document,) = read_content("a.jsonl", [{"text": text, "label": [[*span, "X"]]}])
    assert [entity.text for entity in document.entities] == (
        [expected_text] if expected_text else []
    )
    assert [notice.kind for notice in notices] == notice_kinds
    assert len(document.sentences) == text.count("\n") + 1


def test_detected_utf16_offsets_apply_to_later_text_without_spaces(read_content):
    records = [{"text": "🎉🎉 Bram left", "label": [[5, 9, "PER"]]}]
    records += [{"text": "🎉昨天洛岑薇到了", "label": [[4, 7, "PER"]]}]
    assert list_entities(read_content("a.jsonl", records)) == [("Bram", "PER"), ("洛岑薇", "PER")]


def test_brat_counts_byte_order_mark_and_rejects_wrong_or_missing_text(
    read_content, notices, tmp_path
):
    (tmp_path / "a.txt").write_bytes("\ufeffBram left.".encode())
    assert list_entities(read_content("a.ann", "T1\tPER 1 5\tBram\n")) == [("Bram", "PER")]
    assert len(list(read(tmp_path, notices=notices.append))) == 1
    with pytest.raises(InputError, match=r"a\.ann:1: span T1, 0 to 4 should cover 'Ilse'"):
        read_content("a.ann", "T1\tPER 0 4\tIlse\n")
    with pytest.raises(InputError, match=r"b\.txt: the file cannot be read"):
        read_content("b.ann", "")


def test_inline_markup_is_removed_from_the_text(read_content):
    first, second = read_content(
        "a.ner", "=== one\n\nHm [sic].\n\n[Ilse\nVarnok](PER)'s \\[x\\](A)\n===\nNo."
    )
    assert (first.id, first.text) == ("one", "Hm [sic].\n\nIlse\nVarnok's [x](A)")
    assert list_entities([first]) == [("Ilse\nVarnok", "PER")]
    assert first.get_line(first.entities[0].start_token) == 5
    assert (second.line, second.labelled, second.entities) == (8, True, [])


@pytest.mark.parametrize("markup", ["Bram](PER)", "[Bram] (PER)", "[Bram](PER", "[Bram(PER)"])
def test_malformed_inline_markup_is_rejected(read_content, markup):
    with pytest.raises(InputError, match=r"a\.ner:3: "):
        read_content("a.ner", f"=== a\n[Ilse](PER) met\n{markup} in [Orrin](LOC).\n")
