"""Column files and token tables, in the layouts that users save."""

import gzip
import io
import json
import subprocess
import sys

import pytest

from formats.helpers import list_entities
from mbner import InputError, read
from mbner.formats import read_pairs

ROWS = [("Ilse", "B-PER"), ("Varnok", "I-PER"), ("left", "O"), ("Orrin", "B-LOC"), (".", "O")]
WORDS = [word for word, _ in ROWS]
ENTITIES = [("Ilse Varnok", "PER"), ("Orrin", "LOC")]


def format_rows(template, line_ending="\n"):
    """Format `ROWS` with a template in which {0} is the word, {1} the tag and {n} the number."""
    return "".join(template.format(*row, n=n) + line_ending for n, row in enumerate(ROWS, 1))


@pytest.mark.parametrize(
    "file_name, content",
    [
        ("train.txt", format_rows("{0} {1}")),
        ("train", format_rows("{0}\t{1}", "\r")),
        ("tag-first.bio", format_rows("{1}\t{0}")),
        ("numbered.txt", format_rows("{n} {0} NN {1}")),
        ("numbered.csv", "#;Blatt;[2011]\n" + format_rows("{n}.0;{0};{1};O")),
        ("aligned.conll", format_rows("  {0:12} NN   {1}")),
        ("header.conll", "word tag\n" + format_rows("{0} {1}")),
        ("header.txt", "Token\tNER\n" + format_rows("{0}\t{1}")),
        ("title.csv", "sep=;\nExport;;\n;;\nTAG;Note;WORD\n" + format_rows("{1};;{0}") + ";;\n"),
        ("unknown-heading.csv", "Word,Annotation\n" + format_rows("{0},{1}")),
        ("two-tags.csv", "Word,Tag,NER\n" + format_rows("{0},NN,{1}")),
        ("text-heading.csv", "sentence_id,text,label\n" + format_rows("7,{0},{1}")),
        ("no-header.csv", format_rows("7,{0},{1}")),
        ("quoted.tsv", format_rows('"{0}"\t"{1}"')),
        ("ud.txt", format_rows("{n}\t{0}\t_\tX\t_\t_\t0\tdep\t_\tNE={1}")),
        ("packed.conll.gz", gzip.compress(format_rows("{0} {1}").encode())),
        ("hf.json", json.dumps([{"words": WORDS, "tags": [tag for _, tag in ROWS]}], indent=1)),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_token_layouts_give_the_same_document(read_content, notices, file_name, content):
    (document,) = read_content(file_name, content)
    assert (document.sentences, list_entities([document]), notices) == ([WORDS], ENTITIES, [])


def test_byte_order_marks_of_concatenated_files_are_ignored(read_content):
    (document,) = read_content("a.conll", "\ufeffBram O\n\ufeff\n\ufeffIlse O\n")
    assert document.sentences == [["Bram"], ["Ilse"]]
    assert read_content("a.conll", "# sent_id = 1\n\ufeff") == []


def test_id_columns_delimit_sentences_and_documents(read_content):
    content = "doc_id,sentence_id,word,tag\na,1,Bram,B-PER\n,,,\na,1,left,O\na,2,Go,O\nb,2,Ah,O\n"
    actual = [(document.id, document.sentences) for document in read_content("a.csv", content)]
    assert actual == [("a", [["Bram", "left"], ["Go"]]), ("b", [["Ah"]])]


@pytest.mark.parametrize(
    "prose",
    [
        "Vitamin O\n",
        "Plan B\nSide A\nSo did I\n",
        "Ilse Varnok\nBram Tolvey\nKestrel Works\n",
        "Orrin 3\nDunmarrow 1\nTessel 0\n",
        "Der U-Boot\nEine E-Mail kam gestern an\nNichts weiter geschah hier heute\n",
        "The word, tag and label\nare three, common nouns\n",
        "| tokens | label |\n|---|---|\n| 2:4 | PER |\n",
        "[1] Notes\n=== Orrin ===\n",
    ],
)
def test_prose_is_not_detected_as_columns(read_content, prose):
    (document,) = read_content("a.txt", prose)
    assert (document.text, document.segmentation) == (prose, None)


@pytest.mark.parametrize("tag", ["", " O", " _", " ???", " B-", " B- PER", " 7", " I-LOC B-LOC"])
def test_reading_without_annotations_ignores_tags(read_content, tag):
    for row_count in (2, 4):  # `tag` is in half of the rows, then in all of them.
        lines = [f"Bram NNP I-NP{tag if i < row_count else ' O'}\n" for i in range(4)]
        (document,) = read_content("a.conll", "".join(lines), annotations=False)
        assert (document.tokens, document.labelled) == (["Bram"] * 4, False)
        assert document.columns == {"pos": ["NNP"] * 4, "chunk": ["I-NP"] * 4}


def test_reading_without_annotations_accepts_missing_tags(read_content):
    (document,) = read_content("a.conll", "Bram B-PER\nleft\nus\n.\n", annotations=False)
    assert document.tokens == ["Bram", "left", "us", "."]
    (document,) = read_content("a.conll", "Port Orrin B-LOC\nwoke O\n. O\n", annotations=False)
    assert document.tokens == ["Port Orrin", "woke", "."]


@pytest.mark.parametrize(
    "row, message",
    [
        ("Bram PER", "malformed tag 'PER'"),
        ("Bram 0", "malformed tag '0'"),
        ("Bram", "has no tag"),
        ("Port B-LOC Orrin I-LOC", "4 columns, not 2"),
    ],
)
def test_malformed_row_is_an_error_or_a_notice_if_lenient(read_content, notices, row, message):
    content = format_rows("{0} {1}") + "\n\n" + row + "\n"
    with pytest.raises(InputError, match=f"a.conll:8: .*{message}"):
        read_content("a.conll", content)
    assert list_entities(read_content("a.conll", content, lenient=True)) == ENTITIES
    assert [(notice.kind, notice.line) for notice in notices] == [("malformed-tag", 8)]


def test_token_with_a_space_is_not_split_into_token_and_label(read_content):
    with pytest.raises(InputError, match=":3: the token 'Port Orrin' has no tag"):
        read_content("a.tsv", "Bram\tPERSON\nleft\tO\nPort Orrin\t\n.\tO\n")


def test_labels_are_normalised_and_case_variants_are_reported(read_content, notices):
    content = "a\tB-CAF\xc9\nb\tI-CAFE\u0301\nc\tB-PER\nd\tB-Per\n"
    assert list_entities(read_content("a.conll", content)) == [
        ("a b", "CAF\xc9"),
        ("c", "PER"),
        ("d", "Per"),
    ]
    assert [(notice.kind, notice.line) for notice in notices] == [("similar-label", 4)]


def test_label_names_resolve_integer_tags(read_content):
    (document,) = read_content(
        "a.conll", "x 1 Bram\ny 0 left\n", columns="_,tag,word", label_names="O,B-P"
    )
    assert list_entities([document]) == [("Bram", "P")]
    with pytest.raises(InputError, match=":2: the tag '2' has no name"):
        read_content("a.conll", "Bram 1\nleft 2\n", label_names="O,B-P")


def test_predicted_column_is_not_read_as_nested_entities(read_content):
    assert (
        list_entities(read_content("a.conll", format_rows("{n} {0} O {1}"), predicted=True))
        == ENTITIES
    )


def test_strict_reading_keeps_iob1_entities(tmp_path):
    (tmp_path / "a").write_text("Bram I-PER B-PER\nleft O O\nOrrin I-LOC B-LOC\n")
    ((gold, predicted),) = read_pairs(tmp_path / "a", strict=True)
    assert gold.entities == predicted.entities != []


def test_columns_are_detected_on_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(format_rows("{0} {1}").encode())))
    assert list_entities(read("-")) == ENTITIES


def test_package_imports_no_numpy_and_reading_columns_no_numba(cases):
    code = (
        "import sys, mbner.formats; assert 'numpy' not in sys.modules; "
        "list(mbner.formats.read(sys.argv[1])); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, cases / "train-small.conll"], check=True)
