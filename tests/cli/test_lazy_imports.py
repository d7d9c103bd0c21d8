"""Each entry point loads only what it needs."""

import subprocess
import sys

import pytest

import mbner
from mbner.cli.application import COMMANDS


def list_loaded_modules(*commands):
    script = (
        "import sys; from mbner import cli\n"
        f"assert not any(cli.run(command) for command in {commands!r})\n"
        "print(*sys.modules)"
    )
    stdout = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(stdout.splitlines()[-1].split())


def test_help_loads_no_numerical_library():
    modules = list_loaded_modules(["--help"], *([name, "--help"] for name in COMMANDS))
    assert "typer" in modules
    assert not modules & {"numpy", "numba", "regex", "rich"}


def test_tagging_loads_no_heavy_library(cases, tmp_path):
    commands = []
    for system in ("standard", "classic", "lookup"):
        mbner.Tagger.train(cases / "train-small.conll", system).save(tmp_path / system)
        commands.append(["tag", "--text", "bram left Orrin.", "-m", str(tmp_path / system)])
    modules = list_loaded_modules(*commands)
    assert "numba" in modules
    assert not modules & {"sklearn", "pandas", "scipy.sparse", "matplotlib", "lightgbm", "dask"}


@pytest.mark.parametrize("name", mbner.__all__)
def test_each_public_name_is_importable_and_documented(name):
    assert getattr(mbner, name).__doc__
