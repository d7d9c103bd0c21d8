import io
import json
import re
import sys
from pathlib import Path

import numba
import pytest

from mbner.cli import progress_bars, terminal
from mbner.formats.writers.registry import WRITERS
from mbner.utils.progress import track_progress

SENTENCE = "Ilse Varnok joined Kestrel Works in Orrin."


def test_tag_prints_json_lines(run_command):
    record = json.loads(run_command("tag -m model --text", SENTENCE).out)
    assert record["text"] == SENTENCE
    assert [(span["start"], span["end"], span["label"]) for span in record["spans"]] == [
        (0, 11, "PER"),
        (19, 32, "ORG"),
        (36, 41, "LOC"),
    ]


@pytest.mark.parametrize("command", ["tag", "explain", "truecase"])
def test_malformed_annotation_in_raw_text_is_ignored(run_command, command):
    Path("spans.jsonl").write_text('{"text": "Bram Tolvey left.", "label": [[0, 99, "PER"]]}')
    assert "Tolvey" in run_command(f"{command} spans.jsonl -m model").out


@pytest.mark.parametrize("command", ["tag", "convert"])
def test_help_lists_every_output_format(run_command, command):
    option_help = run_command(f"{command} --help").out.rpartition("Output format:")[2]
    assert [name for name in WRITERS if name not in option_help] == []


def test_tag_reads_standard_input(run_command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{SENTENCE}\n".encode() * 2)))
    records = map(json.loads, run_command("tag -m model --split line").out.splitlines())
    assert [len(record["spans"]) for record in records] == [3, 3]


@pytest.mark.parametrize("output", ["out.conll", "out.jsonl"])
def test_eval_scores_a_model_and_its_predictions_equally(run_command, output):
    Path("gold.conll").write_text(Path("small.conll").read_text().replace("-ORG", "-LOC"))
    run_command("tag gold.conll -m model -o", output)
    reports = [json.loads(run_command("eval gold.conll --json --predicted", output).out)]
    if output == "out.conll":
        reports.append(json.loads(run_command("eval out.conll --json").out))
    expected = json.loads(run_command("eval gold.conll -m model --json").out)
    assert (expected["f1"], expected["labels"]["LOC"]["precision"]) == (80, 100)
    assert all(report["labels"] == expected["labels"] for report in reports)


def test_eval_lists_errors_and_names_its_rule(run_command, cases):
    stdout = run_command("eval --errors --strict", cases / "score-illegal-i.conll").out
    assert "score-illegal-i.conll:1: missed: expected Ilse Varnok (PER); found nothing" in stdout
    assert re.search(r"overall +50.00 +33.33 +40.00 +3 +2 +1\n", stdout)
    assert "Rule: strict" in stdout


def test_eval_cross_validates_with_the_options_of_train(run_command):
    report = json.loads(run_command("eval small.conll --folds 2 --system lookup --json").out)
    assert report["gold"] == 10


def test_options_override_config_and_appear_in_info(run_command):
    Path("config.toml").write_text('system = "classic"\nk = 5\nvotes = "inverse_distance"\n')
    captured = run_command(
        "train small.conll -o new --config config.toml -k 2 --language de --quiet"
    )
    assert captured.out == captured.err == ""
    model_info = json.loads(run_command("info new --json").out)
    expected_settings = {"k": 2, "votes": "inverse_distance", "language": "de"}
    assert expected_settings.items() <= model_info["settings"].items()
    assert model_info["sources"] == {"small.conll": 1}
    assert re.search(r"labels +LOC 4, ORG 2, PER 4\n", run_command("info new").out)


@pytest.mark.parametrize(
    ("command_line", "status", "message"),
    [
        ("train absent.conll -o new", 1, "absent.conll"),
        ("train empty.conll -o new", 1, "empty.conll"),
        ("train plain.conll -o new", 1, "plain.conll:1: the corpus has no entities"),
        ("train small.conll -o new --config absent.toml", 1, "absent.toml: No such file"),
        ("train small.conll -o new --system clasic", 2, "Did you mean 'classic'"),
        ("train small.conll -o new -k 0", 2, "k must be an integer between 1"),
        ("train small.conll -o new --jobs 0", 2, "--jobs must be 1 or more"),
        ("train small.conll -o new --language elvish", 2, "elvish"),
        ("train small.conll -o ./small.conll", 2, "also an input"),
        ("train small.conll -o plain.conll --vectors plain.conll", 2, "also an input"),
        ("train small.conll", 2, "--output"),
        ("tag small.conll -m model -o small.conll", 2, "also an input"),
        ("tag small.conll -m model -o model", 2, "also an input"),
        ("tag -m model --text Bram left", 2, "in quotes"),
        ("tag -m model --text Bram --to xml", 2, "jsonl"),
        ("tag -m model --text Bram --min-score 90", 2, "between 0 and 1"),
        ("tag -m small.conll --text Bram", 1, "small.conll: this is not an mbner model"),
        ("tag -m absent --text Bram", 1, "absent: no such model file"),
        ("eval small.conll -m model --folds 2", 2, "only one of"),
        ("eval empty.conll -m model", 1, "empty.conll"),
        ("info .", 1, "a directory"),
        ("tga", 2, "No such command"),
    ],
)
def test_failure_reports_message_and_status_and_modifies_no_file(
    run_command, command_line, status, message
):
    Path("empty.conll").write_text("\n")
    Path("plain.conll").write_text("Nothing O\nhappened O\n")
    original_files = {path: path.read_bytes() for path in Path().iterdir()}
    captured = run_command(command_line, status=status)
    assert message in captured.err
    assert captured.out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_files


@pytest.mark.parametrize("command", ["tag -m model", "explain -m model", "convert"])
def test_invalid_output_format_is_not_attributed_to_the_input_option(run_command, command):
    stderr = run_command(f"{command} small.conll --to xml", status=2).err
    assert "xml" in stderr
    assert "--from" not in stderr


def test_memory_error_is_reported_without_traceback(run_command, monkeypatch):
    monkeypatch.setattr("mbner.pipeline.model.Model.predict", lambda *_: bytearray(1 << 62))
    assert "Out of memory" in run_command("tag -m model --text Bram", status=1).err


def test_warnings_omit_source_code_location_and_ignore_quiet(run_command, cases):
    captured = run_command(
        "train -o new --system lookup --quiet", cases / "spans-overlap.jsonl"
    ).err
    assert captured.startswith("Warning: ")
    assert "spans-overlap.jsonl:1" in captured
    assert ".py" not in captured


def test_control_characters_in_user_text_are_escaped(run_command):
    label = "[bold]\x1b[2J"
    Path("hostile.conll").write_text(f"Bram\x1b[31m B-{label} O\nleft O O\n")
    run_command("train hostile.conll -o hostile --system classic --columns word,tag,_")
    for captured in (
        run_command("eval hostile.conll --errors"),
        run_command("info hostile"),
        run_command("info", label, status=1),
    ):
        assert "\x1b" not in captured.out + captured.err
        assert r"[bold]\x1b[2J" in captured.out + captured.err


def test_compilation_is_announced_once(capsys):
    with terminal.report_to_stderr(quiet=False):
        numba.njit(lambda: 1)()
        numba.njit(lambda: 2)()
    assert capsys.readouterr().err.count("Compiling") == 1


def test_progress_bar_appears_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress_bars, "DISPLAY_DELAY_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal, quiet in ((True, False), (True, True), (False, False)):
        monkeypatch.setattr(sys.stderr, "isatty", lambda result=is_terminal: result)
        with terminal.report_to_stderr(quiet):
            assert list(track_progress("abc", "[Letters]", 3)) == ["a", "b", "c"]
        assert ("[Letters]" in capsys.readouterr().err) == (is_terminal and not quiet)


def test_repeated_gazetteers_add_up_and_info_shows_the_licences(run_command):
    for label in ("SHIP", "BIRD"):
        Path(label).mkdir()
        Path(label, f"{label}.txt").write_text("Tern\n")
    command_line = "train small.conll -o new --system lookup --gazetteers SHIP --gazetteers BIRD"
    run_command(command_line)
    model_info = json.loads(run_command("info new --json").out)
    assert {"SHIP", "BIRD", "LOC.cities"} < model_info["gazetteers"].keys()
    assert "Princeton" in model_info["licences"]["LICENSE-WordNet.txt"]
    assert re.search(r"licence .*GeoNames.*CC BY 4\.0", run_command("info new").out)
    run_command(f"{command_line} --gazetteers none")
    model_info = json.loads(run_command("info new --json").out)
    assert (model_info["gazetteers"], model_info["licences"]) == ({"BIRD": 1, "SHIP": 1}, {})


def test_eval_reports_the_overlap_with_training_text_and_corrections(run_command):
    captured = run_command("eval small.conll -m model")
    assert "Also in the training text: 7 of 7 sentences, with 10 of 10 entities" in captured.out
    assert "overstate" in captured.err
    Path("gold.ner").write_text(
        "Rain fell on [Orrin](LOC) and on [Dunmarrow](LOC). The [Tern](SHIP) sank. We left."
    )
    Path("fixes.ner").write_text("THE [TERN](SHIP) SANK .")
    report = json.loads(run_command("eval gold.ner -m model --json").out)
    expected = {"sentences": 1, "total_sentences": 3, "entities": 2, "total_entities": 3}
    assert report["overlap"] == expected
    run_command("learn fixes.ner -m model")
    report = json.loads(run_command("eval gold.ner -m model --json").out)
    assert report["overlap"] == expected | {"sentences": 2, "entities": 3}
    Path("new.ner").write_text("They saw [Velmar](LOC).")
    captured = run_command("eval new.ner -m model")
    assert "training" not in captured.out + captured.err


@pytest.mark.parametrize("command", ["train -o new", "eval --folds 2", "sweep -o new"])
@pytest.mark.parametrize("options", ["--stemmer german", "--vectors words.txt --system classic"])
def test_option_that_does_not_apply_is_refused(run_command, command, options):
    stderr = run_command(f"{command} small.conll {options}", status=2).err
    assert f"{options.split()[0]} does not apply" in stderr
