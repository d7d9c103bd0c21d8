import json
import random
import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbner import Document, InputError, InputWarning, ModelError, UsageError, mine
from mbner.cli import run
from mbner.mining import chunking, sparse_counts
from mbner.mining.sparse_counts import SparseCountAccumulator, SparseCounts
from mbner.resources.mined import MinedData
from mbner.storage.state import StateReader
from mbner.text.words import Words

LOCATIONS = ["France", "Spain", "Velm", "Orrin", "Tessel"]
PEOPLE = ["Holt", "Quill", "McKay", "Varnok"]
SENTENCE_TEMPLATES = [
    "Ships sailed from {} and {} on time.",
    "The apple crop in {} beat that of {}.",
    "Then Mr {2} and {3} said that Apple shares rose.",
    '"It is late," {2} told us.',
]
FAST_OPTIONS = {"gazetteers": "none", "dimensions": 8, "jobs": 1}


def generate_paragraph(rng):
    return " ".join(
        rng.choice(SENTENCE_TEMPLATES).format(*rng.sample(LOCATIONS, 2), *rng.sample(PEOPLE, 2))
        for _ in range(3)
    )


@pytest.fixture
def raw_directory(tmp_path):
    rng, directory = random.Random(0), tmp_path / "raw"
    directory.mkdir()
    for index in range(6):
        paragraphs = (generate_paragraph(rng) for _ in range(20))
        (directory / f"{index}.txt").write_text("\n\n".join(paragraphs))
    return directory


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "mined"


def read_all_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def hash_folded(*words):
    return Words.from_strings(words).folded_hashes


def test_case_counts_distinguish_free_positions(output_directory):
    texts = [
        "APPLE SOARS\n\nApple fell. An apple fell on Apple Corp and McKay. "
        "He said: Apple Corp won.",
        "We like Apple Corp and an apple.",
    ]
    mine([Document(text) for text in texts], output_directory, **FAST_OPTIONS)
    mined = MinedData.read(output_directory)
    total_counts = mined.case_counts.get_total_counts(hash_folded("apple", "pear"))
    assert total_counts.tolist() == [[2, 4, 1, 0], [0, 0, 0, 0]]
    free_counts = mined.case_counts.get_free_counts(hash_folded("APPLE", "mckay"))
    assert free_counts.tolist() == [[2, 2, 0, 0], [0, 0, 0, 1]]
    pair_counts = mined.case_counts.get_pair_counts(
        hash_folded("apple", "an"), hash_folded("corp", "apple")
    )
    assert pair_counts.tolist() == [[[0, 2, 0, 0], [0, 3, 0, 0]], [[1, 0, 0, 0], [2, 0, 0, 0]]]
    assert list(mined.case_counts.mixed_case_spellings.values()) == ["McKay"]
    words = Words.from_strings(["apple", "Fell", "an", "Pear"])
    assert mined.is_mostly_capitalised(words).tolist() == [True, False, False, False]


def test_words_in_similar_contexts_get_similar_vectors(raw_directory, output_directory):
    mine(raw_directory, output_directory, **FAST_OPTIONS)
    vectors = MinedData.read(output_directory).vectors
    matrix = vectors.embed_words(Words.from_strings(LOCATIONS + PEOPLE))
    similarity = matrix @ matrix.T
    assert min(similarity[:5, :5].min(), similarity[5:, 5:].min()) > similarity[:5, 5:].max()


def test_output_is_independent_of_jobs_and_file_order(raw_directory, tmp_path, monkeypatch):
    paths = sorted(raw_directory.iterdir())
    mine(paths, tmp_path / "serial", **FAST_OPTIONS)
    monkeypatch.setattr(chunking, "CHUNK_CHARACTERS", 4000)
    monkeypatch.setattr(sparse_counts, "_MIN_MERGE_ELEMENTS", 10)
    monkeypatch.setattr("mbner.utils.parallel._MIN_ITEMS_FOR_PROCESSES", 2)
    result = mine(paths[::-1], tmp_path / "parallel", **FAST_OPTIONS | {"jobs": 3})
    assert result.names and result.vectors
    assert read_all_files(tmp_path / "serial") == read_all_files(tmp_path / "parallel")


def test_long_document_is_split_between_paragraphs(raw_directory, tmp_path, monkeypatch):
    mine(raw_directory, tmp_path / "unsplit", **FAST_OPTIONS)
    monkeypatch.setattr(chunking, "CHUNK_CHARACTERS", 600)
    mine(raw_directory, tmp_path / "split", **FAST_OPTIONS)
    for file_name in ("capitalisation.tsv", "bigrams.tsv", "vectors.txt", "names/PER.txt"):
        expected = (tmp_path / "unsplit" / file_name).read_bytes()
        assert (tmp_path / "split" / file_name).read_bytes() == expected


@given(st.lists(st.lists(st.integers(-5, 5))))
def test_accumulator_matches_counter(key_lists):
    accumulator = SparseCountAccumulator(column_count=1)
    for key_list in key_lists:
        accumulator.add_counts(SparseCounts.from_occurrences(np.array(key_list, np.int64)))
    keys, rows = accumulator.compute_total()
    expected = Counter(key for key_list in key_lists for key in key_list)
    assert list(zip(keys, rows[:, 0], strict=True)) == sorted(expected.items())


@pytest.mark.parametrize("text", ["a", ". .", "1 2 3", "昨天到了。", "# A\tb", "İ and ǅ\ud800"])
def test_degenerate_text_produces_readable_directory(output_directory, text):
    documents = [Document(""), Document(text)]
    mine(documents, output_directory, **FAST_OPTIONS)
    assert MinedData.read(output_directory).labels == []
    documents.append(Document.from_tokens([["# a", "b\tc", "", " "]] * 3))
    documents.append(Document.from_tokens([["We", "saw", *text.split()]] * 3))
    mine(documents, output_directory, **FAST_OPTIONS)
    assert (
        MinedData.read(output_directory).case_counts.get_total_counts(hash_folded("saw"))[0, 0] == 3
    )


def test_unreadable_document_is_skipped(tmp_path):
    (raw := tmp_path / "raw").mkdir()
    (raw / "a.eml").write_text("Content-Type: application/pkcs7-mime\n\nx")
    (raw / "b.html").write_text("<p>We met Ilse Varnok in Orrin.")
    with pytest.warns(InputWarning, match=r"a\.eml:1: the message is encrypted"):
        assert len(mine(raw, tmp_path / "mined", **FAST_OPTIONS).skipped) == 1


def test_malformed_file_raises_unless_skip_broken(raw_directory, output_directory, tmp_path):
    mine(raw_directory, output_directory, **FAST_OPTIONS)
    expected = read_all_files(output_directory)
    (raw_directory / "3b.jsonl").write_text('{"text": "Half a file."}\n{"text": ')
    with pytest.raises(InputError, match=r"3b\.jsonl:2"):
        mine(raw_directory, output_directory, **FAST_OPTIONS)
    assert read_all_files(output_directory) == expected
    with pytest.warns(InputWarning, match=r"3b\.jsonl:2"):
        result = mine(raw_directory, output_directory, skip_broken=True, **FAST_OPTIONS)
    assert len(result.skipped) == 1
    assert read_all_files(output_directory) == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mined", "raw"]


def test_output_inside_input_directory_is_not_mined(raw_directory):
    first_result = mine(raw_directory, raw_directory / "mined", **FAST_OPTIONS)
    assert mine(raw_directory, raw_directory / "mined", **FAST_OPTIONS) == first_result


def test_user_files_are_never_overwritten(raw_directory, output_directory):
    with pytest.raises(InputError, match="not a mined directory"):
        mine(raw_directory, raw_directory, **FAST_OPTIONS)
    for file_name in ("notes.md", "names/PER.txt"):
        shutil.rmtree(output_directory, ignore_errors=True)
        mine(raw_directory, output_directory, **FAST_OPTIONS)
        (output_directory / file_name).write_text("User content")
        with pytest.raises(InputError, match="would be lost"):
            mine(raw_directory, output_directory, **FAST_OPTIONS)
        assert (output_directory / file_name).read_text() == "User content"


def test_invalid_arguments_leave_no_output(raw_directory, output_directory):
    with pytest.raises(InputError, match="no text"):
        mine([Document(" ")], output_directory, **FAST_OPTIONS)
    with pytest.raises(UsageError, match="`rounds` must be an integer between 1 and 20, got 0"):
        mine(raw_directory, output_directory, rounds=0)
    assert not output_directory.exists()


def test_read_accepts_valid_edits_and_rejects_invalid_ones(raw_directory, output_directory):
    mine(raw_directory, output_directory, **FAST_OPTIONS)
    name_list = b"\xef\xbb\xbf# comment\r\n\r\nGrey Petrel\r\n"
    (output_directory / "names" / "SHIP.txt").write_bytes(name_list)
    assert MinedData.read(output_directory).names.gazetteers.lists["SHIP"] == ["Grey Petrel"]
    table = "# word\napple\t1\t2\t3\t4\t1\t2\tthree\t4\n"
    (output_directory / "capitalisation.tsv").write_text(table)
    with pytest.raises(InputError, match=r"capitalisation\.tsv:2: 'three'"):
        MinedData.read(output_directory)
    manifest = {"format": "mbner-mined", "version": 99}
    (output_directory / "mined.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="version 99"):
        MinedData.read(output_directory)
    with pytest.raises(InputError, match="not a mined directory"):
        MinedData.read(raw_directory)


def test_state_round_trips_and_shapes_are_validated(raw_directory, output_directory):
    mine(raw_directory, output_directory, **FAST_OPTIONS)
    state = MinedData.read(output_directory).to_state()
    np.testing.assert_equal(MinedData.from_state(StateReader(state)).to_state(), state)
    state["cases"]["counts"] = state["cases"]["counts"][1:]
    with pytest.raises(ModelError, match="cases/counts"):
        MinedData.from_state(StateReader(state))


def test_mine_command_writes_directory_and_prints_names(raw_directory, output_directory, capsys):
    assert run(["mine", str(raw_directory), "-o", str(output_directory), "--dimensions", "4"]) == 0
    assert "Velm" in capsys.readouterr().out
    assert MinedData.read(output_directory).vectors.dimensions == 4
