import csv
import io
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import mbner
from mbner import cli
from mbner.indexing import queries
from support import ROOT

TEXTS = {
    "a": "[Jörg Müller](PER) of [AT&T](ORG) saw [Stanford](LOC). "
    "[Müller](PER) saw [Stanford](LOC).",
    "b": "[Ford](ORG) left [Łódź](LOC) for [北京市](LOC), the [U.S.](LOC) and [Russia](LOC).",
    "=c": "=1+1 [=HYPERLINK\x1b\x07](ORG) owns [100% Oil](ORG) and [MÜLLER](PER).",
}


@pytest.fixture(autouse=True)
def index(index_texts):
    return index_texts(TEXTS)


@pytest.fixture
def run_command(capsys):
    def run_command(*arguments, status=0):
        assert cli.run(arguments) == status
        return capsys.readouterr()

    return run_command


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MULLER", ["Jörg Müller"]),
        ("müller, jorg", ["Jörg Müller"]),
        ("Mu\u0308l", ["Jörg Müller"]),
        ("lodz", ["Łódź"]),
        ("京", ["北京市"]),
        ("ford", ["Ford", "Stanford"]),
        ("us", ["U.S."]),
        ("at&t", ["AT&T"]),
        ("%", ["100% Oil"]),
        *(
            (query, [])
            for query in ("_", "*", '"', "'", ".", "ford OR oil", "' OR 1 --", "\0", "\ud800")
        ),
    ],
)
def test_search_is_literal_and_ignores_case_and_accents(query, expected):
    assert mbner.names("names.db", query).name.tolist() == expected


@pytest.mark.parametrize("first_scan_matches", [1, 4, 1000])
def test_limit_keeps_whole_word_matches_first(index_texts, monkeypatch, first_scan_matches):
    monkeypatch.setattr(queries, "_FIRST_SCAN_MATCHES", first_scan_matches)
    names = ["Oakley", "Soak", "Oak Hill", "Oaken", "Oakum", "Red Oak"]
    index = index_texts({name: f"[{name}](LOC), " * (9 - i) for i, name in enumerate(names)})
    expected = ["Oak Hill", "Red Oak", "Oakley", "Soak", "Oaken", "Oakum"]
    for limit in range(8):
        assert index.names("oak", limit=limit).name.tolist() == expected[:limit]


def test_entity_and_mention_tables():
    (row,) = mbner.names("names.db", label="per").to_dict("records")
    variants = ["Jörg Müller", "MÜLLER", "Müller"]
    assert list(row.values())[1:] == ["Jörg Müller", "PER", 3, 2, variants]
    mentions = mbner.names("names.db", entity_id=row["entity_id"], mentions=True, limit=2)
    assert mentions[["document", "start", "end", "text"]].to_numpy().tolist() == [
        ["a", 0, 11, "Jörg Müller"],
        ["a", 34, 40, "Müller"],
    ]
    assert mentions.context[1] == "Jörg Müller of AT&T saw Stanford. Müller saw Stanford."
    with pytest.warns(mbner.InputWarning, match="The labels are: LOC, ORG, PER"):
        assert list(mbner.names("names.db", label="SHIP").columns) == list(row)


def test_commands_index_and_list_mentions(run_command):
    Path("letter.ner").write_text("[Ann Roe](PER) left.\n")
    assert "1 added" in run_command("index", "letter.ner", "-o", "new.db").err
    stdout = run_command("names", "new.db", "--mentions", "--to", "jsonl").out
    assert list(json.loads(stdout).items())[:7] == [
        *(("entity_id", 1), ("name", "Ann Roe"), ("label", "PER"), ("document", "letter.ner#1")),
        *(("start", 0), ("end", 7), ("text", "Ann Roe")),
    ]
    assert re.search(r"\nAnn Roe +PER +1 +1 +1\b", run_command("names", "new.db").out)
    assert run_command("names", "new.db", "nobody") == ("", "No entity matches.\n")


@pytest.mark.parametrize("options", [(), ("--mentions",)])
def test_output_is_safe_in_terminals_and_spreadsheets(run_command, options):
    for output_format in ("table", "jsonl", "csv"):
        stdout = run_command("names", "names.db", "--to", output_format, *options).out
        assert "HYPERLINK" in stdout
        assert not set(stdout) & {"\x1b", "\x07"}
    cells = [cell for row in csv.reader(io.StringIO(stdout)) for cell in row]
    assert not any(cell.startswith("=") for cell in cells)


def test_output_replaces_only_an_earlier_list(run_command):
    for _ in range(2):
        run_command("names", "names.db", "-o", "names.csv")
    assert Path("names.csv").read_text("utf-8-sig").startswith("entity_id,name,label,mentions,")
    Path("notes.csv").write_text("notes")
    run_command("names", "names.db", "-o", "notes.csv", status=2)
    run_command("names", "names.db", "-o", "names.db", "--to", "csv", status=2)
    assert "no such index" in run_command("names", "missing.db", status=1).err
    assert "--limit must be" in run_command("names", "names.db", "-n", "-1", status=2).err
    assert Path("notes.csv").read_text() == "notes"


def test_docs_describe_every_table_and_column():
    page = (ROOT / "docs" / "index.md").read_text("utf-8")
    with closing(sqlite3.connect("names.db")) as connection:
        columns = connection.execute(
            "SELECT m.name, c.name FROM sqlite_master AS m, pragma_table_info(m.name) AS c "
            "WHERE m.name NOT LIKE 'sqlite%'"
        ).fetchall()
        for statement in re.findall(r"```sql\n(.*?)```", page, re.DOTALL):
            connection.execute(statement)
    for table, column in columns:
        section = page.partition(f"### `{table}`")[2].partition("\n#")[0]
        assert f"`{column}`" in section, (table, column)
