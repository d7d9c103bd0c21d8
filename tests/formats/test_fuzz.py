"""Randomly corrupted files give valid documents or an InputError, and no other exception."""

import contextlib
import gzip
import io
import json
import random
from itertools import pairwise

from formats.helpers import build_zip
from mbner import InputError, write
from mbner.formats import READERS

# The formats that tests/cases lacks.
EXTRA_SAMPLES = {
    "a.ner": b"=== a\n\n[Ilse Varnok](PER) left [Orrin](LOC).\n",
    "a.csv": b'id,text,label\n1,"Bram, ""B""\nleft","[[0, 4, ""PER""]]"\n',
    "b.csv": b"1,Bram,B-PER\n1,left,O\n1,us,O\n2,Go,O\n",
    "a.sgm": b'<REUTERS NEWID="1"><TEXT><TITLE>A &lt;B></TITLE><BODY>C&#3;</BODY></TEXT></REUTERS>',
    "a.xml": b'<?xml version="1.0" encoding="utf-8"?><newsitem><text><p>A</p></text></newsitem>',
    "a.txt.gz": gzip.compress(b"Bram left.\n\nSo did Ilse.", mtime=0),
}
EXTRA_SAMPLES["a.zip"] = build_zip({"a.xml": EXTRA_SAMPLES["a.xml"]})
INSERTED_BYTES = [
    b"\n", b"\t", b" ", b"\r", b'"', b",", b"#", b"-1", b"9" * 30, b"[", b"]", b"{}", b"[]",
    b"null", b"1e999", b"\xff", b"\\ud800", b"-DOCSTART-", b"\xef\xbb\xbf", b"\xc2\xb2", b"O",
]  # fmt: skip
JSON_VALUES = [
    None, True, -1, 10**30, 1.5, float("nan"), "", " ", "\ud800", [], [[]], [{}], {}, ["a"],
]  # fmt: skip
READ_OPTIONS = [
    {},
    {},
    {"annotations": False},
    {"lenient": True},
    {"strict": True},
    {"label_names": "O,B-A"},
    {"columns": "word,pos,tag"},
    {"split": "paragraph"},
    {"text_column": "text", "id_column": "id"},
    {"encoding": "utf-16"},
]


def mutate_bytes(content, rng):
    """Replace one to four slices of `content` with nothing, another slice or other bytes."""
    data = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start, length = rng.randint(0, len(data)), rng.choice([0, 1, 1, 3, 20, 500])
        other_slice = data[rng.randint(0, len(data)) :][: rng.randint(0, 30)]
        replacements = [b"", other_slice, rng.randbytes(1), *rng.sample(INSERTED_BYTES, 3)]
        data[start : start + length] = rng.choice(replacements)
    return bytes(data)


def mutate_json(value, rng):
    """Randomly delete keys of `value`, and replace its items with `JSON_VALUES`."""
    if rng.random() < 0.04:
        return rng.choice(JSON_VALUES)
    if isinstance(value, dict):
        return {key: mutate_json(item, rng) for key, item in value.items() if rng.random() > 0.03}
    return [mutate_json(item, rng) for item in value] if isinstance(value, list) else value


def mutate_file(name, content, rng):
    mutated = mutate_bytes(content, rng)
    if ".json" in name and rng.random() < 0.6:
        records = content.splitlines() if content.count(b"}\n{") else [content]
        return "\n".join(json.dumps(mutate_json(json.loads(record), rng)) for record in records)
    return mutated


def assert_valid_document(document):
    if document.segmentation is None:
        assert not document.entities
        return
    starts, ends, sentences = (values.tolist() for values in document.segments)
    offsets = [0, *(offset for token in zip(starts, ends, strict=True) for offset in token)]
    assert [*offsets, len(document.text)] == sorted([*offsets, len(document.text)])
    assert sentences == sorted(set(sentences))
    assert (sentences[0], sentences[-1]) == (0, len(starts))
    assert all(len(values) == len(starts) for values in document.columns.values())
    assert all(left.end_token <= right.start_token for left, right in pairwise(document.entities))
    for entity in document.entities:
        assert entity == document.make_entity(
            entity.start_token, entity.end_token, entity.label, entity.score
        )
        assert not any(entity.start_token < bound < entity.end_token for bound in sentences)


def test_corrupt_file_gives_valid_documents_or_input_error(cases, tmp_path, read_content):
    rng = random.Random(2)
    paths = [path for path in sorted(cases.iterdir()) if path.suffix not in (".md", ".spacy")]
    samples = {path.name: path.read_bytes() for path in paths} | EXTRA_SAMPLES
    for name, content in samples.items():  # A brat file needs its sibling.
        (tmp_path / name).write_bytes(content)
    success_count = 0
    for _ in range(2000):
        name = rng.choice(list(samples))
        content = mutate_file(name, samples[name], rng)
        options = rng.choice(READ_OPTIONS) | {"format": rng.choice([None] * 30 + list(READERS))}
        with contextlib.suppress(InputError):
            documents = read_content(name, content, **options)
            for document in documents:
                assert_valid_document(document)
            success_count += 1
            for format in ("jsonl", "csv", "conll", "text", "inline"):
                write(documents, io.StringIO(), format)
        (tmp_path / name).unlink()  # Faster than overwriting, as in `read_content`.
        (tmp_path / name).write_bytes(samples[name])
    assert 400 < success_count < 1600
