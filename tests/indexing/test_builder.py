import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import mbner
from marked_text import parse_marked_text
from mbner import Document, limits
from mbner.formats.readers import text as text_reader
from mbner.indexing.dates import extract_date
from mbner.utils.locking import lock_file
from support import ROOT, STORED


def write_files(texts):
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def format_records(texts):
    return "".join(json.dumps({"id": key, "text": text}) + "\n" for key, text in texts.items())


def get_counts(path="names.db"):
    table = mbner.names(path)
    return {row.name: (row.mentions, row.documents) for row in table.itertuples()}


def list_documents(path="names.db"):
    return sorted(set(mbner.names(path, mentions=True).document))


def run_query(sql, path="names.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


@pytest.fixture
def tagged_texts(monkeypatch):
    """The texts that any model has been asked to tag."""
    texts, pipe = [], mbner.Tagger.pipe

    def record_texts(self, documents, **options):
        return pipe(self, (texts.append(d.text) or d for d in documents), **options)

    monkeypatch.setattr(mbner.Tagger, "pipe", record_texts)
    return texts


def test_second_run_tags_only_new_and_changed_documents(tagger, tagged_texts):
    write_files({"a/1.txt": "Ann Roe left. Roe sang.", "a/2.txt": "Roe is in Orrin."})
    assert mbner.index("a", "names.db", tagger) == (2, 0, 0, 0, 0, 2, 4, 2)
    ids = mbner.names("names.db").entity_id.tolist()
    tagged_texts.clear()
    write_files({"a/2.txt": "Orrin is far.", "a/3.txt": "Ann Roe and Ann Roe."})
    assert mbner.index("a", "names.db", tagger)[:3] == (1, 1, 1)
    assert tagged_texts == ["Orrin is far.", "Ann Roe and Ann Roe."]
    assert get_counts() == {"Ann Roe": (4, 2), "Orrin": (1, 1)}
    assert mbner.names("names.db").entity_id.tolist() == ids
    content = Path("names.db").read_bytes()
    tagger.save("model")
    assert mbner.index(["a", "a/1.txt"], "names.db", "model")[:3] == (0, 0, 3)
    assert Path("names.db").read_bytes() == content


def test_new_model_tags_again_but_a_missing_model_does_not(tagger, train_lookup_model):
    write_files({"1.txt": "Ann Roe sailed the Petrel."})
    mbner.index("1.txt", "names.db", tagger)
    assert mbner.index("1.txt", "names.db").unchanged == 1
    assert mbner.index("1.txt", "names.db", train_lookup_model(SHIP=["Petrel"])).updated == 1
    assert get_counts() == {"Petrel": (1, 1)}


def test_starter_model_tags_only_unlabelled_documents(tagger, tagged_texts, monkeypatch):
    monkeypatch.setattr("mbner.pipeline.starter.load_starter_model", lambda _: tagger.model)
    write_files({"a/1.ner": "[Bram](PER) left Orrin.", "a/2.html": "<p>Orrin is far.</p>"})
    mbner.index("a", "names.db")
    assert tagged_texts == ["Orrin is far."]
    assert get_counts() == {"Bram": (1, 1), "Orrin": (1, 1)}
    mbner.index("a/1.ner", "other.db", tagger)
    with pytest.warns(mbner.InputWarning, match="another model tagged other documents"):
        mbner.index("a/2.html", "other.db")


def test_changed_spans_and_metadata_are_stored():
    mbner.index(parse_marked_text("[Roe](PER) Orrin", 1), "names.db")
    for date in ("1923-04-05", "1924-01-02"):
        document = parse_marked_text("Roe [Orrin](LOC)", 1, metadata={"date": date})
        assert mbner.index(document, "names.db").updated == 1
        rows = run_query("SELECT name, document, date FROM entity_mentions")
        assert rows == [("Orrin", 1, date)]


def test_documents_are_removed_only_by_prune(tagger):
    write_files(
        {"a/1.txt": "Orrin", "a/2.txt": "Roe hid a secret", "b.jsonl": format_records({1: "Roe"})}
    )
    mbner.index(["a", "b.jsonl"], "names.db", tagger)
    Path("a/2.txt").unlink()
    write_files({"b.jsonl": format_records({2: "Orrin too"})})
    assert mbner.index("a", "names.db", tagger)[3:6] == (0, 2, 3)
    assert mbner.index("b.jsonl", "names.db", tagger)[3:6] == (0, 3, 4)
    assert mbner.index(["a", "b.jsonl"], "names.db", tagger, prune=True)[3:6] == (2, 0, 2)
    assert get_counts() == {"Orrin": (2, 2)}
    assert b"secret" not in Path("names.db").read_bytes()


def test_shortened_file_loses_its_last_positions(tagger):
    write_files({"1.txt": "Roe\nOrrin\nOrrin"})
    mbner.index("1.txt", "names.db", tagger, split="line")
    assert mbner.index(list(mbner.read("1.txt", split="line"))[:1], "names.db", tagger).removed == 0
    write_files({"1.txt": "Orrin"})
    assert mbner.index("1.txt", "names.db", tagger, split="line").removed == 2
    assert get_counts() == {"Orrin": (1, 1)}


def test_equal_ids_are_separate_documents_unless_exported_again(tagger):
    first = format_records({1: "Roe"}) + format_records({1: "Roe too"})
    write_files({"a.jsonl": first, "b.jsonl": format_records({1: "Roe also"}), "c.jsonl": first})
    for path, document_count in (("a.jsonl", 2), ("b.jsonl", 3), ("c.jsonl", 3)):
        assert mbner.index(path, "names.db", tagger).documents == document_count


def test_standard_input_adds_to_earlier_runs(tagger, monkeypatch):
    for text in (b"Roe", b"Orrin", b"Roe"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
        mbner.index("-", "names.db", tagger)
    assert get_counts() == {"Roe": (1, 1), "Orrin": (1, 1)}


@pytest.mark.parametrize("is_near_index", [True, False])
def test_ids_do_not_depend_on_working_directory(tagger, tmp_path, monkeypatch, is_near_index):
    monkeypatch.setenv("HOME", str(tmp_path if is_near_index else tmp_path / "out"))
    write_files({"data/letters/1923/1.txt": "Roe", "out/empty": ""})
    with zipfile.ZipFile("data/letters/box.zip", "w") as archive:
        archive.writestr("x/2.txt", "Orrin")
    index = tmp_path / "out" / "names.db"
    mbner.index("data/letters", index, tagger)
    for directory, path in (
        ("data/letters", "."),
        ("data/letters/1923", "1.txt"),
        ("out", "../data"),
        ("out", tmp_path / "data" / "letters" / "box.zip"),
    ):
        monkeypatch.chdir(tmp_path / directory)
        assert mbner.index(path, index, tagger)[:2] == (0, 0)
    prefix, _, first_id = list_documents(index)[0].rpartition("/letters/")
    assert first_id == "1923/1.txt"
    assert prefix == "../data" if is_near_index else prefix.startswith("dir-")
    assert os.fsencode(tmp_path.name) not in index.read_bytes()


def test_absolute_path_in_an_id_is_not_stored(tmp_path):
    mbner.index(parse_marked_text("[Roe](PER)", str(tmp_path / "a" / "1.txt")), "names.db")
    assert list_documents() == ["a/1.txt"]


def test_moved_files_are_not_counted_twice(tagger, tagged_texts):
    write_files({"a/1.txt": "Roe", "c/1.txt": "Roe"})
    mbner.index("a", "names.db", tagger)
    Path("a").rename("b")
    assert mbner.index("b", "names.db", tagger)[:2] == (0, 1)
    assert tagged_texts == ["Roe"]
    mbner.index("c", "names.db", tagger)
    assert list_documents() == ["b/1.txt", "c/1.txt"]


@pytest.mark.filterwarnings("error")
def test_index_inside_its_input_directory_is_not_reported(tagger):
    write_files({"1.txt": "Roe"})
    assert [mbner.index(".", "names.db", tagger).added for _ in range(2)] == [1, 0]


def test_long_file_is_one_document_with_exact_offsets(tagger, monkeypatch):
    monkeypatch.setattr(text_reader, "MAX_DOCUMENT_CHARACTERS", 5000)
    monkeypatch.setattr(text_reader, "MAX_PART_CHARACTERS", 5000)
    text = "Ann Roe is in Orrin 😀.\n" * 1000
    write_files({"1.txt": text})
    mbner.index("1.txt", "names.db", tagger)
    assert get_counts() == {"Ann Roe": (1000, 1), "Orrin": (1000, 1)}
    for row in mbner.names("names.db", mentions=True).itertuples():
        assert text[row.start : row.end] == row.text == row.name
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 10_000)
    with pytest.raises(mbner.InputError, match=r"1\.txt: .* limit for an index"):
        mbner.index("1.txt", "names.db", tagger)


def test_unencodable_values_keep_their_offsets():
    metadata = {"a": "\ud800", "b": float("nan")}
    document = parse_marked_text("\ud800\0 [Ro\udc00e](PER)", 2**70, metadata=metadata)
    mbner.index([document, Document("", "empty", entities=[])], "names.db")
    (row,) = mbner.names("names.db", mentions=True).itertuples()
    assert (row.document, row.start, row.text) == (str(2**70), 3, "Ro\ufffde")
    assert json.loads(run_query("SELECT metadata FROM documents")[0][0]) == metadata | {"b": None}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1923-04-05T23:30:00-05:00", "1923-04-05"),
        ("1923/04/05", "1923-04-05"),
        (19230405, "1923-04-05"),
        ("5.4.1923", "1923-04-05"),
        ("Thu, 05 Apr 1923 10:00:00 +0100", "1923-04-05"),
        ("April 1923", "1923-04"),
        ("25/04/1923", "1923-04-25"),
        ("05/04/1923", "1923"),
        ("circa 1923", "1923"),
        ("1923-13-45", "1923"),
        (1923, "1923"),
        ("unknown", None),
        (1712345678, None),
        (None, None),
    ],
)
def test_date_has_only_its_certain_fields(value, expected):
    assert extract_date({"Publication Date": value}) == expected


def test_only_an_index_is_updated(tagger):
    write_files({"1.txt": "Roe", "notes.db": "notes", "bad.jsonl": "{"})
    run_query("CREATE TABLE documents (id)", "other.db")
    tagger.save("model")
    for output in ("notes.db", "other.db", "model"):
        content = Path(output).read_bytes()
        with pytest.raises(mbner.UsageError, match="is not an index"):
            mbner.index("1.txt", output, tagger)
        with pytest.raises(mbner.InputError, match="not an mbner index"):
            mbner.names(output)
        assert Path(output).read_bytes() == content
    for output in ("1.txt", "names.csv"):
        with pytest.raises(mbner.UsageError, match="an index is a database"):
            mbner.index("1.txt", output, tagger)
    for path in ("missing.txt", "bad.jsonl"):
        with pytest.raises(mbner.InputError, match=path):
            mbner.index(path, "names.db", tagger)
    assert not list(Path().glob("*names.db*"))


def test_newer_and_damaged_indexes_are_rejected():
    shutil.copy(STORED / "index-1.db", "names.db")
    Path("short.db").write_bytes(Path("names.db").read_bytes()[:5000])
    run_query("PRAGMA user_version = 99")
    with pytest.raises(mbner.InputError, match="schema version 99"):
        mbner.index([], "names.db")
    with pytest.raises(mbner.InputError, match=r"short\.db: the index is damaged"):
        mbner.names("short.db")


def test_stored_index_of_version_1_opens_and_updates():
    shutil.copy(STORED / "index-1.db", "names.db")
    assert get_counts() == {"Dr Roe": (3, 2), "John Smith": (1, 1), "Smith (cook)": (1, 1)}
    mbner.index(parse_marked_text("[A. Roe](PER) left [Orrin](LOC)", "new"), "names.db")
    assert get_counts()["Dr Roe"] == (4, 3)
    assert mbner.names("names.db", hidden=True).mentions.tolist() == [2]


_KILLED_RUN = """
import os, signal, sqlite3, sys
import mbner
from marked_text import parse_marked_text
from mbner.indexing import database, store, variant_rows

store._COMMIT_INTERVAL_SECONDS = database._CACHE_KIB = 0
insert_new_variants = variant_rows.VariantIds.insert_new_variants

def kill_within_transaction(self):
    insert_new_variants(self)
    if self._connection.execute("SELECT count(*) FROM documents").fetchone()[0] == 6:
        os.kill(os.getpid(), signal.SIGKILL)

variant_rows.VariantIds.insert_new_variants = kill_within_transaction
mbner.index((parse_marked_text(f"[Roe](PER) {i}", i) for i in range(9)), "names.db")
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="there is no SIGKILL")
def test_killed_run_leaves_a_valid_index_and_resumes():
    environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"}
    process = subprocess.run([sys.executable, "-c", _KILLED_RUN], env=environment)
    assert process.returncode == -signal.SIGKILL
    assert get_counts() == {"Roe": (5, 5)}
    assert run_query("PRAGMA integrity_check") == [("ok",)]
    documents = [parse_marked_text(f"[Roe](PER) {i}", i) for i in range(9)]
    assert mbner.index(documents, "names.db")[:3] == (4, 0, 5)
    assert get_counts() == {"Roe": (9, 9)}


def test_interrupted_run_keeps_its_documents_and_prunes_nothing(index_texts):
    index = index_texts({"old": "[Roe](PER)"})

    def iter_documents():
        yield parse_marked_text("[Roe](PER) again", "new")
        yield parse_marked_text("The reader looks one document ahead.", "next")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mbner.index(iter_documents(), "names.db", prune=True)
    with ThreadPoolExecutor(1) as pool, lock_file("names.db"):  # As while a run is under way.
        with pytest.warns(mbner.InputWarning, match="has not finished"):
            assert pool.submit(get_counts).result() == {"Roe": (1, 1)}
        with pytest.raises(mbner.MbnerError, match="another process is updating"):
            pool.submit(index.hide, 1).result()
    assert get_counts() == {"Roe": (2, 2)}


def test_result_does_not_depend_on_workers(tagger):
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    documents = [Document("Ann Roe is in Orrin. " * 100 + "Roe" * (i % 2), i) for i in range(80)]
    mbner.index(documents, "1.db", tagger, jobs=1)
    mbner.index(documents, "2.db", tagger, jobs=2)
    options = {"n_workers": 1, "processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(protocol="tcp://", **options) as cluster:
        mbner.index(documents, "3.db", tagger, scheduler=cluster.scheduler_address)
    results = [run_query("SELECT * FROM entity_mentions", f"{i}.db") for i in (1, 2, 3)]
    assert len(results[0]) == 16_040
    assert results[0] == results[1] == results[2]
