import json

import pytest

from mbner.rules import Rules


@pytest.fixture
def read_records(tmp_path, monkeypatch):
    """Return a function that writes its arguments to rules.jsonl and reads that file."""
    monkeypatch.chdir(tmp_path)

    def write_and_read(*records):
        (tmp_path / "rules.jsonl").write_text("\n".join(map(json.dumps, records)), "utf-8")
        return Rules.read("rules.jsonl")

    return write_and_read
