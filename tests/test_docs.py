"""The examples in the README and the manual run, the references are complete, and links resolve."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import mbner
from formats.helpers import build_zip
from mbner import cli, limits
from mbner.cli.application import COMMANDS
from mbner.settings import Settings
from support import CASES, ROOT

PAGES = [
    ROOT / "README.md",
    *(ROOT / directory / "README.md" for directory in ("corpora", "gazetteers", "tests/cases")),
    *sorted((ROOT / "docs").glob("*.md")),
]
REFERENCE_PAGES = [
    "archives", "check", "classic", "commands", "corrections", "documents", "evaluation", "explain",
    "formats", "gazetteers", "index", "models", "rules", "starter", "sweep",
]  # fmt: skip
# These install software, or need a cluster, a download or a person at a web page.
SKIPPED_COMMAND = re.compile(
    r"^(pip|dask|mbner (serve|review)) |make |--scheduler|--encoder|\.reviewed\.mbner"
)


def extract_code_blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)


def run_shell_script(script):
    prelude = f'mbner() {{ "{sys.executable}" -m mbner "$@"; }}\n'
    return subprocess.check_output(["sh", "-e", "-c", prelude + script], encoding="utf-8")


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """A directory with a small file for each input that the reference pages mention."""
    directory = tmp_path_factory.mktemp("examples")
    text = b"Ilse Varnok joined Kestrel Works in Orrin. She flew to Lisbon and Nairobi.\n"
    corpus = (CASES / "train-small.conll").read_bytes()
    contents = {
        **dict.fromkeys(("train.conll", "dev.conll", "test.conll", "deu.train"), corpus),
        **dict.fromkeys(("article.txt", "articles/a.txt", "archive/a.txt"), text),
        **dict.fromkeys(("SHIP.txt", "lists/SHIP.txt"), b"Grey Petrel\n"),
        "corpus/a.conll": corpus,
        "articles.csv": b"body\n" + text,
        "posts.txt.gz": gzip.compress(text),
        "reports/a.md": text,
        "inbox.mbox": b"From a@example.org Mon Jan  1 00:00:00 2001\nSubject: News\n\n" + text,
        "pages.zip": build_zip({"a.html": b"<p>" + text}),
        "fixes.ner": b"The [Tern](SHIP) sank.\n",
        "rules.jsonl": extract_code_blocks("docs/rules.md", "json")[0].encode(),
        "tokens.jsonl": b'{"tokens": ["Bram", "left"], "ner_tags": [1, 0]}',
        "export.jsonl": (CASES / "doccano.jsonl").read_bytes(),
        **{f"brat-directory/{path.name}": path.read_bytes() for path in CASES.glob("brat.*")},
    }
    for name, content in contents.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(content)
    mbner.Tagger.train(directory / "train.conll", gazetteers="none").save(directory / "news.mbner")
    mbner.mine(directory / "archive", directory / "mined", gazetteers="none")
    return directory


@pytest.fixture
def example_files(checkout, example_directory, tmp_path):
    shutil.copytree(example_directory, tmp_path, dirs_exist_ok=True)


def split_commands(block):
    return block.replace("\\\n", "").splitlines()


def run_examples(page):
    """Run the shell and Python examples of `page` in order, and return how many ran."""
    text, namespace, run_count = (ROOT / page).read_text("utf-8"), {}, 0
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            commands = [line for line in split_commands(block) if not SKIPPED_COMMAND.search(line)]
            run_count += len(list(map(run_command_line, commands)))
        elif "import spacy" not in block:  # tests/integrations covers the component.
            exec(block, namespace)
            run_count += 1
    return run_count


def run_command_line(line):
    """Run a plain mbner command in this process, which is faster, and any other in a shell."""
    if line.startswith("mbner ") and not re.search(r"[|>*]", line):
        assert cli.run(shlex.split(line, comments=True)[1:]) == 0, line
    else:
        print(run_shell_script(line), end="")


def to_anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def is_valid_link(page, link):
    relative_path, _, anchor = link.partition("#")
    target = page.parent / relative_path if relative_path else page
    if not anchor or not target.exists():
        return target.exists()
    return anchor in map(
        to_anchor, re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
    )


def test_readme_examples_print_documented_output(checkout, capsys):
    commands = [
        block for block in extract_code_blocks("README.md", "sh") if block.startswith("mbner")
    ]
    (expected_output,) = extract_code_blocks("README.md", "text")
    (example,) = extract_code_blocks("README.md", "python")
    assert run_shell_script("".join(commands)).startswith(expected_output)
    assert ",Port Selwe," in Path("names.csv").read_text("utf-8")
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", example, re.MULTILINE)


def test_tutorial_prints_documented_output(checkout, capfd):
    run_examples("docs/tutorial.md")
    (expected_output,) = extract_code_blocks("docs/tutorial.md", "text")
    assert capfd.readouterr().out.endswith(expected_output)
    assert Path("names.csv").read_text("utf-8").count("\n") > 100


def test_tutorial_without_labels_prints_documented_output(checkout, capfd):
    run_examples("docs/tutorial-no-labels.md")
    (expected_output,) = extract_code_blocks("docs/tutorial-no-labels.md", "text")
    assert expected_output in capfd.readouterr().out
    assert ",Tessaro Capital,ORG," in Path("companies.csv").read_text("utf-8")


def test_python_reference_prints_entities_and_score(example_files, capfd):
    run_examples("docs/python.md")
    stdout = capfd.readouterr().out
    assert stdout.startswith("0 11 Ilse Varnok PER ")
    assert "\n100.0\n" in stdout


@pytest.mark.parametrize("name", REFERENCE_PAGES)
def test_reference_examples_run(example_files, name):
    assert run_examples(f"docs/{name}.md") > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_options_exist(page):
    for block in extract_code_blocks(page, "sh"):
        for line in split_commands(block):
            if match := re.match(r"mbner (\w+) ([^|]*)", line):
                application = typer.Typer()
                application.command()(COMMANDS[match[1]])
                parameters = typer.main.get_command(application).params
                options = {name for p in parameters for name in (*p.opts, *p.secondary_opts)}
                arguments = shlex.split(match[2], comments=True)
                assert {word for word in arguments if re.match(r"--?\w", word)} <= options, line


@pytest.mark.parametrize(
    ("name", "public_names"),
    [
        ("commands", COMMANDS),
        ("python", mbner.__all__),
        ("configuration", Settings.__dataclass_fields__),
    ],
    ids=["commands", "python", "settings"],
)
def test_reference_lists_every_public_name(name, public_names):
    text = (ROOT / "docs" / f"{name}.md").read_text("utf-8")
    assert set(public_names) <= set(re.findall(r"`(\w+)", text))


def test_limits_page_has_every_value():
    text = (ROOT / "docs" / "limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.isupper():
            spellings = [f" {value:,}"]
            if name.endswith("_BYTES"):
                units = {"KB": 10, "MB": 20, "GB": 30}
                spellings += [f" {value / 2**bits:g} {unit}" for unit, bits in units.items()]
            assert any(spelling in text for spelling in spellings), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)]*)\)", text)
    assert [link for link in links if not is_valid_link(page, link)] == []
