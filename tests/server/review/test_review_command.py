"""`mbner review` as a process."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

import mbner
from mbner import cli

pytest.importorskip("fastapi", reason="the server extra is not installed")


@contextmanager
def run_review(arguments):
    """Yield the URL that the command prints, and then kill the command."""
    command = [sys.executable, "-m", "mbner", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_the_same_command_resumes_after_a_kill(labels_path, open_page, capsys):
    from playwright.sync_api import expect

    # The labels file is inside the archive's directory, and must not be reviewed itself.
    labels_path.with_name("log.txt").write_text("We left Orrin. We saw Skarvik.")
    arguments = [
        "review",
        str(labels_path.parent),
        "-o",
        str(labels_path),
        "--labels",
        "PORT, SHIP",
    ]
    arguments += ["--port", "0"]
    with run_review(arguments) as url:
        page = open_page(url)
        first_text = page.locator("#sentence").text_content()
        assert url.startswith("http://127.0.0.1:")
        assert page.request.get(url.partition("?")[0] + "api/status").status == 401
        assert cli.run(arguments) == 1
        assert "Another `mbner review` is writing" in capsys.readouterr().err
        page.keyboard.press("Enter")
        expect(page.locator("#sentence")).not_to_have_text(first_text)
    expect(page.locator(".banner")).to_contain_text("The server is not responding.")
    assert [document.text for document in mbner.read(labels_path)] == [first_text]

    with run_review(arguments) as url:
        page = open_page(url)
        expect(page.locator("#progress")).to_contain_text("1answered0partial0skippedOf 2 sentences")
        page.locator("#sentence").wait_for()
        page.keyboard.press("Enter")
        expect(page.get_by_text("The archive is exhausted")).to_be_visible()
    texts = [document.text for document in mbner.read(labels_path)]
    assert sorted(texts) == ["We left Orrin.", "We saw Skarvik."]


@pytest.mark.parametrize(
    ("output", "expected_message"),
    [("log.jsonl", "is also an input"), ("labels.csv", "--output must be a file whose name ends")],
)
def test_a_wrong_output_is_rejected(tmp_path, monkeypatch, capsys, output, expected_message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.jsonl").write_text('{"text": "We left Orrin."}\n')
    assert cli.run(["review", "log.jsonl", "-o", output, "--labels", "PORT", "--port", "0"]) == 2
    assert expected_message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["log.jsonl"]
