"""Sweeps: scores, output files and resumption."""

import random

import pandas as pd
import pytest

import mbner
from mbner import Document, Tagger, UsageError, cli
from mbner.learners.exact.memory import ExactMemory
from mbner.systems.registry import resolve_settings
from mbner.tuning import runner

OPTIONS = {"system": "classic", "gazetteers": "none", "restore_case": False}


@pytest.fixture(scope="module")
def train_and_dev():
    """Training and development documents, with ambiguous names and noisy context words."""
    rng = random.Random(0)

    def make_document():
        sentences, spans = [], []
        for sentence_start in range(0, 24, 6):
            label_index = rng.randrange(2)
            typical_words = [["said", "Mr", "to"], ["in", "near", "to"]][label_index]
            context_word = rng.choice(typical_words * 2 + ["said", "in"])
            name = rng.choice("BDKLM") + rng.choice(
                ["a", "ia", "on", "burg"][label_index : label_index + 3]
            )
            noise = rng.choices(["the", "old", "ship", "Then", "May", "left"], k=4)
            sentences.append([*noise[:2], context_word, name, *noise[2:]])
            spans.append((sentence_start + 3, sentence_start + 4, ["PER", "LOC"][label_index]))
        return Document.from_tokens(sentences, spans)

    return [make_document() for _ in range(15)], [make_document() for _ in range(25)]


def record_calls(monkeypatch, target, name, fail_after=None):
    """Patch `target.name` to record its calls, and to raise after `fail_after` of them."""
    calls, original = [], getattr(target, name)

    def record_call(*arguments, **options):
        if len(calls) == fail_after:
            raise KeyboardInterrupt
        calls.append(arguments)
        return original(*arguments, **options)

    monkeypatch.setattr(target, name, record_call)
    return calls


@pytest.mark.parametrize(("system", "metric"), [("classic", "overlap,mvdm"), ("standard", "mvdm")])
def test_shared_search_matches_separately_trained_models(
    train_and_dev, monkeypatch, system, metric
):
    train, dev = train_and_dev
    options = OPTIONS | {"system": system}
    searches = record_calls(monkeypatch, ExactMemory, ExactMemory.search_ranks.__name__)
    table = mbner.sweep(
        train, dev=dev, k=[1, 4], metric=metric, votes="majority, inverse_linear", **options
    ).table
    assert len(table) == 4 * len(searches) == 4 * len(metric.split(","))
    assert table["f1"].nunique() > 1
    for row in table.itertuples():
        tagger = Tagger.train(train, k=row.k, metric=row.metric, votes=row.votes, **options)
        assert (row.gold, row.predicted, row.correct) == mbner.evaluate(dev, tagger).overall


def test_cross_validation_matches_evaluate(train_and_dev):
    train, dev = train_and_dev
    result = mbner.sweep(train + dev, folds=3, k=3, metric="mvdm", seed=2, **OPTIONS)
    assert result.counts == mbner.evaluate(train + dev, folds=3, seed=2, **OPTIONS).overall


def test_grid_ignores_weighting_for_learned_metric(train_and_dev):
    train, dev = train_and_dev
    options = OPTIONS | {"system": "standard"}
    grid = {"k": [1, 4], "weighting": "none,gain_ratio", "votes": "majority"}
    table = mbner.sweep(train, dev=dev, search=1, **grid, **options).table
    assert table["trial"].tolist() == [0, 0, 1]
    taggers = [Tagger.train(train, k=k, votes="majority", **options) for k in (1, 4)]
    assert table["f1"][:2].tolist() == [mbner.evaluate(dev, tagger).f1 for tagger in taggers]


def test_best_toml_reproduces_best_trial_for_any_job_count(train_and_dev, tmp_path):
    train, dev = train_and_dev
    options = {"dev": dev, "k": [1, 3], "search": 22, **OPTIONS}
    result = mbner.sweep(train, tmp_path, jobs=1, **options)
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["trial"].tolist() == [0] * 4 + list(range(1, 23))
    assert result.counts.f1 > table["f1"][:4].max() + 0.01
    tagger = Tagger.train(train, config=tmp_path / "best.toml", gazetteers="none")
    assert tagger.settings == result.best
    assert mbner.evaluate(dev, tagger).overall == result.counts
    assert (tmp_path / "f1.png").read_bytes().startswith(b"\x89PNG")
    assert mbner.sweep(train, jobs=2, **options).table.equals(result.table)


def test_interrupted_sweep_resumes_only_with_same_data(train_and_dev, tmp_path, monkeypatch):
    train, dev = train_and_dev
    options = {"k": [1, 3], "search": 6, "jobs": 1, **OPTIONS}
    with monkeypatch.context() as patch:
        uninterrupted_calls = record_calls(patch, runner, "_score_task")
        uninterrupted = mbner.sweep(train, dev=dev, **options)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        record_calls(patch, runner, "_score_task", fail_after=4)
        mbner.sweep(train, tmp_path, dev=dev, **options)
    with (tmp_path / "progress.jsonl").open("a") as journal_file:
        journal_file.write('\n{"truncated": [1, ')
    calls = record_calls(monkeypatch, runner, "_score_task")
    assert mbner.sweep(train, tmp_path, dev=dev, **options).table.equals(uninterrupted.table)
    assert len(calls) == len(uninterrupted_calls) - 4
    other_data = mbner.sweep(train, tmp_path, dev=dev[1:], **options | {"search": 0})
    assert other_data.counts.gold < uninterrupted.counts.gold


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": "1,x"}, "k`? must be an? (whole number|integer)"),
        ({"k": ","}, "list for `k` is empty"),
        ({"metric": "overlap,mdvm"}, "Did you mean 'mvdm'"),
        ({"system": "lookup"}, "`system` must be classic or standard"),
        ({"dev": "dev.conll", "folds": 3}, "not both"),
    ],
)
def test_sweep_rejects_invalid_arguments_before_reading(options, message):
    with pytest.raises(UsageError, match=message):
        mbner.sweep("absent.conll", **options)


def test_sweep_command_writes_and_prints_results(cases, tmp_path, capsys):
    arguments = f"--system classic --folds 2 -k 1,3,3 --metric MVDM --gazetteers none -o {tmp_path}"
    assert cli.run(["sweep", str(cases / "train-small.conll"), *arguments.split()]) == 0
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["k"].tolist() == [1, 3]
    assert f"{table['f1'].max():.2f}" in capsys.readouterr().out.splitlines()[1]


@pytest.mark.parametrize("name", ["results.csv", "best.toml", "f1.png", "progress.jsonl"])
def test_sweep_keeps_a_file_of_the_user(name, tmp_path):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(UsageError, match=name):
        mbner.sweep("absent.conll", tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: '{"mine": 1}'}


def test_sweep_replaces_its_report_unless_it_was_edited(train_and_dev, tmp_path):
    train, dev = train_and_dev
    for k in (1, 3):
        mbner.sweep(train, tmp_path, dev=dev, k=k, metric="overlap", **OPTIONS)
        assert pd.read_csv(tmp_path / "results.csv")["k"].tolist() == [k]
    edited = (tmp_path / "best.toml").read_text().replace("k = 3", "k = 9")
    (tmp_path / "best.toml").write_text(edited)
    with pytest.raises(UsageError, match=r"best\.toml has changed"):
        mbner.sweep(train, tmp_path, dev=dev, k=1, **OPTIONS)
    assert (tmp_path / "best.toml").read_text() == edited


def test_setting_needs_to_apply_to_only_one_metric_of_the_grid(train_and_dev, tmp_path):
    train, dev = train_and_dev
    options = {"dev": dev, "k": 3, "generalise": True, **OPTIONS}
    result = mbner.sweep(train, tmp_path, metric="learned,mvdm", **options)
    assert result.table["metric"].tolist() == ["learned", "mvdm"]
    assert result.best.generalise == (result.best.metric == "mvdm")
    assert resolve_settings(tmp_path / "best.toml") == result.best
    with pytest.raises(UsageError, match="`generalise` does not apply to the metric learned"):
        mbner.sweep(train, metric="learned", **options)


def test_sweep_warns_if_the_development_set_is_training_text(train_and_dev):
    train, _ = train_and_dev
    with pytest.warns(mbner.InputWarning, match="in 20 of 20 sentences"):
        mbner.sweep(train, dev=train[:5], k=1, metric="overlap", **OPTIONS)
