import shutil

import pytest

from mbner import cli


@pytest.fixture(scope="session")
def model_path(cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "small.mbner"
    options = ["--system", "classic", "--gazetteers", "none", "-o", str(path)]
    assert cli.run(["train", str(cases / "train-small.conll"), *options]) == 0
    return path


@pytest.fixture
def run_command(capsys, model_path, cases, tmp_path, monkeypatch):
    """Run a command line in a directory that contains the files `model` and `small.conll`.

    The function asserts the exit status, and returns the captured output.
    """
    monkeypatch.chdir(tmp_path)
    shutil.copy(model_path, "model")
    shutil.copy(cases / "train-small.conll", "small.conll")

    def run_command(command_line, *extra_arguments, status=0):
        capsys.readouterr()
        assert cli.run([*command_line.split(), *map(str, extra_arguments)]) == status
        return capsys.readouterr()

    return run_command
