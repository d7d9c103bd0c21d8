"""Library messages name Python parameters; the command line prints its own options instead."""

import warnings

import pytest

from mbner import InputWarning, UsageError, cli

COMMAND_ARGUMENTS = {
    "eval": ["eval", "gold.conll"],
    "mine": ["mine", "raw.txt", "-o", "mined"],
    "sweep": ["sweep", "gold.conll", "-o", "sweep"],
}
LIBRARY_FUNCTIONS = {"eval": "mbner.evaluate", "mine": "mbner.mine", "sweep": "mbner.sweep"}


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("eval", "`min_score` must be at most 1.", "--min-score must be at most 1."),
        ("eval", "Set `format` (or `k`), not `model`.", "Set --from (or -k), not --model."),
        ("eval", 'Use `columns="word,tag"`.', "Use --columns word,tag."),
        ("eval", 'Use `columns=["word", "tag"]`.', "Use --columns word,tag."),
        ("eval", "Use `text_column='Body text'`.", "Use --text-column 'Body text'."),
        ("eval", "Use `folds=5` or `encoding=NAME`.", "Use --folds 5 or --encoding NAME."),
        ("eval", "Use `strict=True`.", "Use --strict."),
        ("eval", "Use `restore_case=False`.", "Use --no-restore-case."),
        ("eval", "`gold` is empty.", "GOLD is empty."),
        ("eval", "The token '`' needs `columns`.", "The token '`' needs --columns."),
        ("sweep", "Use `k=[1, 3]`.", "Use -k 1,3."),
        ("mine", 'Use `names_from=["a", "b"]`.', "Use --names-from a --names-from b."),
        ("mine", "`min_score` is not an option here.", None),
        ("eval", "Run `mbner train` or `pip install k`; see `decay`.", None),
        ("eval", "`strict=False` and `jobs=None` are the defaults.", None),
        ("eval", "The token '`k`' has no tag.", None),
    ],
)
def test_errors_and_warnings_name_options(command, message, expected, monkeypatch, capsys):
    def warn_and_fail(*_, **__):
        warnings.warn(message, InputWarning, stacklevel=1)
        raise UsageError(message)

    monkeypatch.setattr(LIBRARY_FUNCTIONS[command], warn_and_fail)
    assert cli.run(COMMAND_ARGUMENTS[command]) == 2
    expected = expected or message
    assert capsys.readouterr().err == f"Warning: {expected}\nError: {expected}\n"
