"""The output files of a sweep: the results table, the plot and the best settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import tomli_w
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mbner.evaluation.scoring import EntityCounts
from mbner.settings import METRICS, VOTES, Settings
from mbner.storage.outputs import SWEEP_REPORT, check_output, guard_output
from mbner.systems.registry import resolve_settings
from mbner.utils.files import write_file_atomically

_LINE_STYLES = dict(zip(VOTES, ["-", "--", ":", "-."], strict=True))


def build_results_table(
    results: Sequence[tuple[Settings, EntityCounts]], grid_size: int
) -> pd.DataFrame:
    """Return one row per result. Results after the first `grid_size` are search trials, from 1."""
    rows = []
    for trial, (settings, counts) in enumerate(results, 1 - grid_size):
        row = {name: getattr(settings, name) for name in ("metric", "weighting", "votes", "k")}
        row |= counts.to_dict()
        if len(results) > grid_size:
            row |= {
                "trial": max(trial, 0),
                "mvdm_threshold": settings.mvdm_threshold,
                "generalise": settings.generalise,
                "feature_metrics": " ".join(map(":".join, settings.feature_metrics.items())),
            }
        rows.append(row)
    return pd.DataFrame(rows)


def plot_results(table: pd.DataFrame) -> Figure:
    """Plot F1 against k for each pair of `metric` and `votes`, with its best `weighting`."""
    figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    is_trial = table.get("trial", pd.Series(0, table.index)) > 0
    for (metric, votes), rows in table[~is_trial].groupby(["metric", "votes"], sort=False):
        weighting = rows["weighting"][rows["f1"].idxmax()]
        curve = rows[rows["weighting"] == weighting].sort_values("k")
        label_parts = [metric, votes]
        if rows["weighting"].nunique() > 1:
            label_parts.append(weighting)
        axes.plot(
            curve["k"],
            curve["f1"],
            color=f"C{METRICS.index(metric)}",
            linestyle=_LINE_STYLES[votes],
            marker=".",
            label=", ".join(label_parts).replace("_", " "),
        )
    if is_trial.any():
        best = table.loc[table["f1"][is_trial].idxmax()]
        axes.plot(best["k"], best["f1"], "k*", markersize=10, label="best trial of the search")
    axes.set(xlabel="k", ylabel="F1")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    return figure


def check_report_replaceable(output_directory: Path) -> None:
    """Raise UsageError if `write_report` would replace a file that the user made or edited."""
    for name in ("results.csv", "f1.png", "best.toml"):
        check_output(output_directory / name, SWEEP_REPORT)


@contextmanager
def _write_report_file(path: Path) -> Iterator[Path]:
    with guard_output(path, SWEEP_REPORT), write_file_atomically(path) as temporary_path:
        yield temporary_path


def write_report(output_directory: Path, table: pd.DataFrame, best: Settings) -> None:
    """Write results.csv, f1.png and best.toml to `output_directory`, each atomically."""
    check_report_replaceable(output_directory)  # A file may have been edited during the sweep.
    with _write_report_file(output_directory / "results.csv") as path:
        table.to_csv(path, index=False, float_format="%.4f", lineterminator="\n")
    with _write_report_file(output_directory / "f1.png") as path:
        plot_results(table).savefig(path, format="png")
    defaults = resolve_settings(system=best.system, metric=best.metric).to_dict()
    grid_names = ("system", "metric", "k", "weighting", "votes")
    config = {
        name: value
        for name, value in best.to_dict().items()
        if name in grid_names or value != defaults.get(name)
    }
    with _write_report_file(output_directory / "best.toml") as path:
        path.write_text(
            f"# F1 {table['f1'].max():.2f} in the sweep. Pass this to `mbner train --config`,\n"
            "# with the sweep's --gazetteers, --mined and --vectors.\n" + tomli_w.dumps(config),
            encoding="utf-8",
        )
