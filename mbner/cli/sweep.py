"""`mbner sweep`."""

from typing import Annotated, Any

import mbner
from mbner.cli import options, terminal
from mbner.cli.option_groups import expand_option_groups

_MAX_DISPLAYED_ROWS = 10


def _make_grid_option(name: str, example: str) -> Any:
    return options.make_option(name, metavar="LIST", help=f"Values to try, such as {example}.")


@expand_option_groups
def sweep_settings(
    corpus: options.Corpus,
    *,
    output: options.OutputDirectory,
    dev: Annotated[
        str | None, options.make_option("--dev", metavar="FILE", help="Labelled text to score on.")
    ] = None,
    folds: Annotated[
        int | None,
        options.make_option(
            "--folds", metavar="N", help="Cross-validation folds, without --dev. Default: 5."
        ),
    ] = None,
    k: Annotated[str | None, _make_grid_option("-k", "1,3,5")] = None,
    metric: Annotated[str | None, _make_grid_option("--metric", "overlap,mvdm,learned")] = None,
    weighting: Annotated[str | None, _make_grid_option("--weighting", "gain_ratio,none")] = None,
    votes: Annotated[str | None, _make_grid_option("--votes", "majority,exponential")] = None,
    search: Annotated[
        int,
        options.make_option(
            "--search",
            metavar="TRIALS",
            help="After the grid, tune features, metrics and parameters jointly. Default: 0.",
        ),
    ] = 0,
    settings: options.FixedSettingOptions,
    resources: options.ResourceOptions,
    reading: options.CorpusOptions,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Score a grid of settings, on a development set or by cross-validation.

    Writes results.csv, f1.png and best.toml, a file for `train --config`. An interrupted sweep
    resumes when it is run again.
    """
    result = mbner.sweep(
        corpus,
        output,
        dev=dev,
        folds=folds,
        k=k,
        metric=metric,
        weighting=weighting,
        votes=votes,
        search=search,
        jobs=jobs,
        scheduler=scheduler,
        **settings,
        **resources,
        **reading,
    )
    setting_columns = ["metric", "weighting", "votes", "k", *(["trial"] if search else [])]
    score_columns = ["precision", "recall", "f1"]
    rows = [
        [*row[setting_columns], *(f"{score:.2f}" for score in row[score_columns])]
        for _, row in result.table.nlargest(_MAX_DISPLAYED_ROWS, "f1").iterrows()
    ]
    terminal.print_table([*setting_columns, "precision", "recall", "F1"], rows, left_column_count=3)
    terminal.print_notice(
        f"Scored {len(result.table)} settings. Wrote results.csv, f1.png and best.toml to {output}."
    )
