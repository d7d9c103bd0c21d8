"""`sweep`: score a grid of settings, and optionally run a joint search from the best one."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mbner.data.corpus import COLUMNS
from mbner.errors import InputError, UsageError
from mbner.evaluation.folds import Fold, select_fold_documents, split_folds
from mbner.evaluation.gold import DocumentSource, load_labelled_documents, split_options
from mbner.evaluation.overlap import measure_overlap
from mbner.evaluation.scoring import EntityCounts
from mbner.pipeline.training import read_resources
from mbner.pipeline.unannotated import select_annotated_documents
from mbner.resources.collection import Resources
from mbner.resources.gazetteers import GazetteerPaths
from mbner.settings import METRICS, Settings, read_settings, resolve_choice, validate_options
from mbner.systems.exact import resolve_feature_metrics
from mbner.systems.registry import (
    SETTING_SCOPES,
    SYSTEMS,
    build_system_context,
    fill_default_settings,
    resolve_variants,
)
from mbner.text.document import Document
from mbner.tuning.report import build_results_table, check_report_replaceable, write_report
from mbner.tuning.runner import SweepRunner, check_journal
from mbner.utils.files import PathLike

_JOURNAL_FILENAME = "progress.jsonl"
_DEFAULT_FOLD_COUNT = 5
_EXACT_K_VALUES = (1, 3, 5, 7, 9, 11, 15, 21)
_LEARNED_K_VALUES = (8, 16, 32, 64)


class SweepResult(NamedTuple):
    """The `table` of results, as in results.csv, and the `best` settings with their `counts`."""

    table: pd.DataFrame
    best: Settings
    counts: EntityCounts


def sweep(
    corpus: DocumentSource,
    output: PathLike | None = None,
    *,
    dev: DocumentSource | None = None,
    folds: int | None = None,
    k: Iterable[int] | int | str | None = None,
    metric: Iterable[str] | str | None = None,
    weighting: Iterable[str] | str | None = None,
    votes: Iterable[str] | str | None = None,
    search: int = 0,
    gazetteers: GazetteerPaths = None,
    mined: PathLike | None = None,
    vectors: PathLike | None = None,
    encoder: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> SweepResult:
    """Score every combination of `k`, `metric`, `weighting` and `votes`, as `mbner.evaluate` would.

    All values of `k` and `votes` share one model and one neighbour search.

    Parameters
    ----------
    corpus : iterable of Document, or paths
        The labelled training text.
    output : path, optional
        The directory for results.csv, f1.png and best.toml. Each score is also journalled there,
        so an interrupted sweep resumes when it is run again. Files that a sweep did not write,
        or that were edited since, are never replaced.
    dev : iterable of Document, or paths
        The labelled development set. Without it, `corpus` is cross-validated.
    folds : int, default 5
    k, metric, weighting, votes : list, or comma-separated str
        The grid. By default `k` takes several values; `classic` tries overlap and MVDM, and
        `standard` the learned metric; `weighting` and `votes` have their training defaults.
    search : int
        The number of trials of a joint search over the features, their metrics and the
        parameters, starting from the best point of the grid.
    jobs : int, optional
        The number of threads; by default one per core. The result does not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the scoring.
    **options
        Options of `mbner.read` and of `Tagger.train`, such as `system` and `config`.

    Returns
    -------
    SweepResult
        Among settings with equal F1, the first in the table is the best.
    """
    read_options, training_options = split_options(options)
    training_options["language"] = read_options.get("language")
    grid = _build_grid(training_options, k, metric, weighting, votes)
    _validate_arguments(output, dev, folds, search)
    read_options["language"] = grid[0].language
    documents = load_labelled_documents(corpus, read_options)
    resources = read_resources(grid, gazetteers, mined, vectors, encoder).with_encoder_caching()
    if dev is None:
        documents = select_fold_documents(documents, grid[0], resources)
        fold_count = _DEFAULT_FOLD_COUNT if folds is None else folds
        splits = list(split_folds(documents, fold_count, resources, grid[0].seed))
    else:
        documents = select_annotated_documents(documents, grid[0], resources)
        splits = [Fold(documents, load_labelled_documents(dev, read_options), resources)]
        measure_overlap(splits[0].test, documents)
    journal_path = None if output is None else Path(output, _JOURNAL_FILENAME)
    runner = SweepRunner(splits, journal_path, jobs, scheduler)
    results = list(zip(grid, runner.score_settings(grid), strict=True))
    if search:
        results += _search_from_best(runner, results, documents, resources, search)
    table = build_results_table(results, len(grid))
    best, counts = max(results, key=lambda result: result[1].f1)
    if output is not None:
        write_report(Path(output), table, best)
    return SweepResult(table, best, counts)


def _parse_values(parameter: str, values: Any, default: Iterable[Any]) -> list[Any]:
    """Convert a scalar, an iterable or a comma-separated string to a non-empty list."""
    if values is None:
        return list(default)
    if isinstance(values, str):
        items = values.replace(",", " ").split()
        values = [int(item) if item.isdecimal() else item for item in items]
    values = list(values) if isinstance(values, Iterable) else [values]
    if not values:
        raise UsageError(
            f"The list for `{parameter}` is empty. Specify one or more comma-separated values."
        )
    return values


def _build_grid(
    options: dict[str, Any], k_values: Any, metrics: Any, weightings: Any, vote_rules: Any
) -> list[Settings]:
    """Return the distinct settings of the grid."""
    config = options.pop("config", None)
    base = fill_default_settings(
        read_settings(config, SYSTEMS) | validate_options(options, SYSTEMS)
    )
    if base.system not in SETTING_SCOPES["metric"]:
        raise UsageError(
            f"`system` must be classic or standard for a sweep, got {base.system!r}, which has "
            "no k or metric."
        )
    default_metrics = ("learned",) if base.metric == "learned" else ("overlap", "mvdm")
    variants = []
    for value in _parse_values("metric", metrics, default_metrics):
        metric = resolve_choice("metric", value, METRICS)
        default_k_values = _LEARNED_K_VALUES if metric == "learned" else _EXACT_K_VALUES
        for weighting, rule, k in product(
            _parse_values("weighting", weightings, [None]),
            _parse_values("votes", vote_rules, [None]),
            _parse_values("k", k_values, default_k_values),
        ):
            variant = {"metric": metric, "weighting": weighting, "votes": rule, "k": k}
            variant = validate_options(variant, SYSTEMS)
            if metric == "learned":  # This metric has no `weighting` to vary.
                variant.pop("weighting", None)
            variants.append(options | variant)
    return list({repr(s): s for s in resolve_variants(config, variants)}.values())


def _validate_arguments(
    output: PathLike | None, dev: object, folds: int | None, search: int
) -> None:
    if dev is not None and folds is not None:
        raise UsageError("Specify either `dev` or `folds`, not both.")
    if search < 0:
        raise UsageError(f"`search` is the number of trials and must be at least 0, got {search}.")
    if output is None:
        return
    if Path(output).exists() and not Path(output).is_dir():
        raise InputError(f"{output} is a file. Specify a directory as `output`.")
    check_report_replaceable(Path(output))
    check_journal(Path(output, _JOURNAL_FILENAME))


def _search_from_best(
    runner: SweepRunner,
    grid_results: list[tuple[Settings, EntityCounts]],
    documents: list[Document],
    resources: Resources,
    trial_count: int,
) -> list[tuple[Settings, EntityCounts]]:
    """Run the joint search from the best grid point, with the grid's `k` and `votes` values."""
    from mbner.tuning.joint_search import run_joint_search  # Deferred: it imports Optuna.

    initial = max(grid_results, key=lambda result: result[1].f1)[0]
    same_metric = [settings for settings, _ in grid_results if settings.metric == initial.metric]
    k_values = list(dict.fromkeys(settings.k or 1 for settings in same_metric))
    vote_rules = list(dict.fromkeys(settings.votes or "majority" for settings in same_metric))
    columns = [name for name in COLUMNS if any(name in document.columns for document in documents)]
    metric_by_feature = resolve_feature_metrics(build_system_context(initial, resources), columns)
    return list(
        run_joint_search(runner, initial, metric_by_feature, k_values, vote_rules, trial_count)
    )
