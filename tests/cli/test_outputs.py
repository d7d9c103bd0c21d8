"""Which existing files a command replaces."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from mbner import InputWarning, Tagger, UsageError
from mbner.storage import container

TEXT_COMMANDS = [
    "tag small.conll -m model",
    "explain small.conll -m model",
    "convert small.conll",
    "features small.conll --gazetteers none",
    "truecase small.conll -m model",
]
TRAIN = "train small.conll --system classic --gazetteers none"
MODEL_COMMANDS = [TRAIN, "learn ship.ner -m model", "learn ship.ner", "forget small.conll -m model"]


@pytest.fixture(autouse=True)
def correction_files(run_command):
    Path("ship.ner").write_text("The [Tern](SHIP) sank.\n")
    Path("bird.ner").write_text("An [Auk](BIRD) flew by.\n")


def read_files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def read_corrections(path):
    return list(Tagger.load(path).info()["corrections"])


def replace_text(path, old, new):
    """Edit a file as editors do that rename a new one, which has no extended attributes."""
    Path("edited").write_bytes(Path(path).read_bytes().replace(old, new))
    Path("edited").replace(path)


@pytest.mark.parametrize("command", TEXT_COMMANDS + MODEL_COMMANDS)
@pytest.mark.parametrize("name", ["gold.conll", "gold.jsonl", "results.csv", "extension.zip"])
def test_file_of_the_user_is_not_replaced(run_command, command, name):
    shutil.copy("small.conll", "gold.conll")
    spans = [{"start": 0, "end": 4, "text": "Bram", "label": "PER", "score": 1.0}]
    Path("gold.jsonl").write_text(json.dumps({"id": 1, "text": "Bram", "spans": spans}))
    Path("results.csv").write_text("document,total\nmine,3\n")
    with zipfile.ZipFile("extension.zip", "w") as archive:
        archive.writestr("manifest.json", '{"version": 1}')
    original_files = read_files()
    assert name in run_command(f"{command} -o {name}", status=2).err
    assert read_files() == original_files


@pytest.mark.parametrize("command", TEXT_COMMANDS)
def test_text_output_does_not_replace_a_model(run_command, command):
    shutil.copy("model", "other")
    assert "other is a model" in run_command(f"{command} -o other", status=2).err
    assert Path("other").read_bytes() == Path("model").read_bytes()


@pytest.mark.parametrize("command", TEXT_COMMANDS)
@pytest.mark.parametrize("name", ["out.jsonl", "out.txt"])
def test_own_output_is_replaced_unless_it_was_edited(run_command, command, name):
    Path(name).touch()
    run_command(f"{command} -o {name}")
    previous = Path(name).read_bytes()
    replace_text("small.conll", b"Orrin", b"Velmar")
    run_command(f"{command} -o {name}")
    assert Path(name).read_bytes() != previous
    other_command = next(other for other in TEXT_COMMANDS if other != command)
    assert "not known to be output" in run_command(f"{other_command} -o {name}", status=2).err
    replace_text(name, b"e", b"a")
    original_files = read_files()
    assert "has changed since" in run_command(f"{command} -o {name}", status=2).err
    assert read_files() == original_files


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("tag", name) for name in ("out.jsonl", "out.jsonl.gz", "out.csv", "out.html")),
        *(("explain", name) for name in ("out.jsonl", "out.txt", "out.html")),
    ],
)
def test_output_without_a_record_is_recognised_by_its_content(run_command, command, name):
    command_line = f"{command} -m model --text"
    run_command(command_line, "Later, Mara Tolvey left Dunholm for Orrin.", "-o", f"first-{name}")
    Path(name).write_bytes(previous := Path(f"first-{name}").read_bytes())
    run_command(command_line, "Bram Tolvey left.", "-o", name)
    assert Path(name).read_bytes() != previous


def test_rerun_needs_no_cache_where_extended_attributes_work(run_command, monkeypatch):
    try:
        os.setxattr("small.conll", "user.test", b"1")
    except (AttributeError, OSError):
        pytest.skip("the file system has no extended attributes")
    monkeypatch.setenv("MBNER_CACHE", "small.conll/not-a-directory")
    for word in ("Bram", "Ilse"):
        run_command("tag -m model -o out.conll --text", word)
        assert Path("out.conll").read_text().startswith(word)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (TRAIN, ["bird.ner"]),
        ("learn ship.ner -m model", ["bird.ner", "ship.ner"]),
    ],
)
def test_replaced_model_keeps_its_corrections(run_command, command, expected):
    run_command("learn bird.ner -m model -o corrected")
    for _ in range(2):
        stderr = run_command(f"{command} -o corrected --quiet").err
        assert "Kept 1 corrected sentence of the previous corrected, from bird.ner" in stderr
        assert read_corrections("corrected") == expected
    assert Tagger.load("corrected").tag("An Auk flew by.").entities[0].label == "BIRD"
    assert not list(Path().glob(".*"))


def test_forgotten_corrections_are_not_restored_from_the_replaced_model(run_command):
    run_command("learn ship.ner -m model")
    run_command("learn bird.ner -m model -o other")
    run_command("forget ship.ner -m model -o other")
    assert read_corrections("other") == ["bird.ner"]
    Tagger.load("model").forget("ship.ner").save("model")
    assert read_corrections("model") == []
    assert not list(Path().glob(".*"))


def test_save_follows_the_same_rules(run_command):
    tagger = Tagger.load("model")
    with pytest.raises(UsageError, match="not a model"):
        tagger.save("ship.ner")
    run_command("learn ship.ner -m model")
    Path("ship.ner").write_text("The [Tern](BOAT) sank.\nThe [Skua](BOAT) sank.\n")
    with pytest.warns(InputWarning, match="Kept 1 corrected sentence"):
        tagger.learn("ship.ner").save("model")
    with Tagger.editing("model") as saved:
        assert saved.info()["corrections"] == {"ship.ner": 3}
        assert saved.tag("The Tern sank.").entities[0].label == "BOAT"
        saved.save("model")  # The lock is reentrant.


def test_damaged_model_is_replaced_unless_it_has_corrections(run_command):
    Path("truncated").write_bytes(Path("model").read_bytes()[:500])
    run_command(f"{TRAIN} -o truncated")
    assert Tagger.load("truncated").labels == ("LOC", "ORG", "PER")
    state = Tagger.load("model").learn("ship.ner").model.to_state()
    container.save_state(state | {"system": {}}, "damaged")
    original_files = read_files()
    assert "cannot be kept" in run_command(f"{TRAIN} -o damaged", status=2).err
    assert read_files() == original_files


def test_deleting_the_lock_file_keeps_processes_exclusive():
    Path("counter").write_text("0")
    script = (
        "from pathlib import Path; from mbner.utils.locking import lock_file\n"
        "for _ in range(300):\n"
        "    with lock_file(path := Path('counter')):\n"
        "        path.write_text(str(int(path.read_text()) + 1))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert Path("counter").read_text() == "1200"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["names.jsonl", "names.csv", "names.html"])
def test_tag_can_be_rerun_with_its_output_in_the_input_directory(run_command, name):
    Path("docs").mkdir()
    Path("docs/a.txt").write_text("Later, Mara Tolvey left Dunholm for Orrin.")
    run_command(f"tag docs -m model -o docs/{name}")
    previous = Path("docs", name).read_bytes()
    run_command(f"tag docs -m model -o docs/{name}")
    assert Path("docs", name).read_bytes() == previous
