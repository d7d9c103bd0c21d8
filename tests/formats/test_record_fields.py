"""Metadata, and the fields that qualify an annotation for training."""

import io
import json
from dataclasses import replace

import pytest

from mbner import Document, InputError, read, write
from mbner.text.document import RejectedSpan

DOCUMENT = Document.from_tokens([["Bram", "left", "Orrin"]], [(0, 1, "PER")], id=1)
FIELDS = {
    "metadata": {"date": "1987-02-26", "text": "other", "pages": [1, 2], "weight": 75},
    "partial": True,
    "rejected": (RejectedSpan(5, 9), RejectedSpan(10, 15, "PER")),
    "annotated_labels": ("PER",),
    "weight": 0.25,
    "provenance": "silver",
}


def write_to_string(documents, format):
    write(documents, output := io.StringIO(), format)
    return output.getvalue()


@pytest.mark.parametrize("names", [[], *([name] for name in FIELDS), list(FIELDS)])
def test_jsonl_round_trips_non_default_fields(tmp_path, names):
    expected = replace(DOCUMENT, **{name: FIELDS[name] for name in names})
    write([expected], path := tmp_path / "a.jsonl")
    assert json.loads(path.read_text()).keys() == {"id", "text", "spans", *names}
    (actual,) = read(path)
    assert all(getattr(actual, name) == getattr(expected, name) for name in FIELDS)
    (unlabelled,) = read(path, annotations=False)
    assert (unlabelled.metadata, unlabelled.partial) == (expected.metadata, False)


@pytest.mark.parametrize(
    "fields",
    [
        {"partial": "yes"},
        {"weight": 2},
        {"weight": True},
        {"provenance": "bronze"},
        {"annotated_labels": "PER"},
        {"annotated_labels": [""]},
        {"rejected": [[0, 4]]},
        {"rejected": [{"start": 0, "end": 40}]},
        {"rejected": [{"start": 0, "end": 4, "label": " "}]},
    ],
    ids=str,
)
def test_invalid_training_field_is_an_error(read_content, fields):
    with pytest.raises(InputError, match=rf"a\.jsonl:1: .*{next(iter(fields))}"):
        read_content("a.jsonl", [{"text": "Bram left", "spans": [], **fields}])


def test_training_keys_of_an_unlabelled_record_are_metadata(read_content):
    metadata = {"weight": 75, "provenance": "Orrin archive", "date": None}
    (document,) = read_content("a.jsonl", [{"id": 1, "text": "Bram left", **metadata}])
    assert (document.metadata, document.weight) == (metadata, 1)


def test_non_finite_metadata_is_written_as_null():
    output = write_to_string([Document("a", metadata={"x": [float("nan")]})], "jsonl")
    assert json.loads(output)["metadata"] == {"x": [None]}


@pytest.mark.parametrize("format", ["conll", "inline", "text"])
def test_unknown_tokens_are_never_written_as_outside(format):
    with pytest.raises(InputError, match="partly annotated"):
        write_to_string([replace(DOCUMENT, partial=True)], format)
    restricted = replace(DOCUMENT, annotated_labels=["PER"])
    assert write_to_string([restricted], format) == write_to_string([DOCUMENT], format)
    other = Document.from_tokens([["Orrin"]], [(0, 1, "LOC")])
    with pytest.raises(InputError, match="'LOC' and another is not annotated for it"):
        write_to_string([restricted, other], format)


def test_news_stories_have_an_iso_date(read_content):
    sgml = "<REUTERS><DATE> 2-MAR-1987 15:01:01.79</DATE><TEXT>a</TEXT></REUTERS>"
    assert read_content("a.sgm", sgml)[0].metadata == {"date": "1987-03-02"}
    xml = '<newsitem date="1996-08-20"><text>a</text></newsitem>'
    assert read_content("a.xml", xml)[0].metadata == {"date": "1996-08-20"}
