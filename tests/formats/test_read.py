"""What all readers share: the registry, sources, options, errors and notices."""

import gzip

import pytest

from mbner import InputError, InputWarning, UsageError, read
from mbner.formats import READERS, list_sources
from mbner.formats.readers.registry import load_reader


@pytest.mark.parametrize("format", READERS)
def test_registered_reader_is_importable(format):
    assert load_reader(format).__name__ == f"read_{format}"


def test_no_extension_or_alias_is_registered_twice():
    names = [*READERS]
    for spec in READERS.values():
        names += spec.extensions + spec.aliases
    assert len(names) == len(set(names))


def test_directory_expands_to_its_data_files(tmp_path):
    expected = ["a/z.txt", "b.ann", "c.JSONL.gz", "licensed-pubs.txt"]
    for name in [*expected, "b.txt", "README.md", "LICENSE.txt", ".a.txt", ".git/a.txt", "a.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list_sources(tmp_path) == [str(tmp_path / name) for name in expected]
    assert list_sources([tmp_path / "b.ann", tmp_path / "b.txt"]) == [str(tmp_path / "b.ann")]
    with pytest.raises(InputError, match="no such file"):
        read([tmp_path, tmp_path / "absent"])
    with pytest.raises(InputError, match="no file of a known format"):
        read(tmp_path, format="reuters")


@pytest.mark.parametrize(
    "option",
    [{"format": "rtf"}, {"encoding": "rot13"}, {"split": "word"}, {"columns": "pos,tag"}],
)
def test_invalid_option_raises_usage_error(cases, option):
    with pytest.raises(UsageError):
        read(cases / "train-small.conll", **option)


@pytest.mark.parametrize(
    "file_name, content, message",
    [
        (
            "a.csv",
            "id,story\n1,Bram left us\n",
            ":1: no column has the heading 'text'.*`text_column`",
        ),
        ("a.csv", "id,text\n1,Bram, left\n", ":2: this row has 3 cells"),
        ("a.csv", 'id,text\n1,"Bram\n2,left\n', ":2: .* opens a quote"),
        ("a.jsonl", '{"text": "a"}\n\n{"story": "b"}\n', ":3: .*'story'.*`text_column`"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}\n', ":2: .* not valid JSON"),
        ("a.json", '[{"text": "a"},\n', ":2: .* no closing ]"),
        ("a.jsonl", '{"tokens": ["a"], "ner_tags": []}', ":1: .* 1 tokens but 0 tags"),
        ("a.txt", "Bram".encode("utf-16"), ":1: .*`encoding="),
        ("a.txt", "Bram".encode("utf-16-le"), ":1: .*`encoding="),
        ("a.txt.gz", gzip.compress(b"Bram")[:-6], ": the file cannot be read"),
        ("a.zip", "Bram", ": the zip file cannot be read"),
        ("a.sgm", "<REUTERS>\n<REUTERS></REUTERS>", ":1: this story lacks"),
        ("a.xml", "<newsitem>\n<p></newsitem>", ":2: this is not well-formed"),
        ("a.xml", "<html/>", ":1: the root element is 'html'"),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_error_states_location_and_cause(read_content, file_name, content, message):
    with pytest.raises(InputError, match=file_name + message):
        read_content(file_name, content)


def test_notices_are_summarised_in_one_warning(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "answer": "reject"}\n' * 8)
    with pytest.warns(InputWarning, match=r"(?s)skipped: 8.*a\.jsonl:5: .*3 more") as caught:
        list(read(tmp_path))
    assert len(caught) == 1
