"""`mbner mine`."""

from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import mbner
from mbner.cli import options, terminal
from mbner.cli.option_groups import expand_option_groups

if TYPE_CHECKING:
    from mbner.mining import MiningResult

_MAX_DISPLAYED_NAMES = 4


class _MiningOptions(TypedDict, total=False):
    """Keyword arguments of `mbner.mine`, which has their defaults."""

    seeds: options.SeedDirectories
    gazetteers: options.GazetteerDirectories
    names_from: Annotated[
        list[str] | None,
        options.make_option(
            "--names-from",
            metavar="CORPUS",
            help="Take seed names from this labelled text. May be repeated.",
        ),
    ]
    language: options.Language
    grammar: Annotated[
        str | None,
        options.make_option(
            "--grammar", metavar="FILE", help="Grammar of names. Default: that of --language."
        ),
    ]
    rounds: Annotated[
        int | None,
        options.make_option(
            "--rounds", metavar="N", help="Rounds of conjunction mining. Default: 2."
        ),
    ]
    dimensions: Annotated[
        int | None,
        options.make_option(
            "--dimensions", metavar="N", help="Dimensions of the word vectors, at most 64."
        ),
    ]
    split: options.Split
    seed: options.Seed


@expand_option_groups
def mine_text(
    raw: Annotated[
        list[str], options.make_argument("RAW...", f"Unlabelled text. {options.PATHS_HELP}")
    ],
    *,
    output: options.OutputDirectory,
    mining: _MiningOptions,
    skip_broken: Annotated[
        bool, options.make_option("--skip-broken", help="Skip unreadable files, with a warning.")
    ] = False,
    reading: options.CorpusOptions,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Mine names, capitalisation and word vectors from raw text.

    `mbner train --mined DIR` uses the result.
    """
    arguments: dict[str, Any] = {**mining, **reading}
    result = mbner.mine(
        raw, output, skip_broken=skip_broken, jobs=jobs, scheduler=scheduler, **arguments
    )
    if not quiet:
        _print_summary(result, skip_broken)
    inputs = "--seeds DIR --raw RAW" if mining.get("seeds") else "CORPUS"
    terminal.print_notice(
        f"Wrote {output}. You can edit the lists in {output}/names. "
        f"Use it with: mbner train {inputs} --mined {output} -o MODEL"
    )


def _print_summary(result: "MiningResult", skip_broken: bool) -> None:
    counts = [
        ("Documents", result.documents),
        *([("Broken files skipped", len(result.skipped))] if skip_broken else []),
        ("Tokens", result.tokens),
        ("Conjunctions", result.conjunctions),
        ("Words with case counts", result.words),
        ("Words with a vector", result.vectors),
        ("Names", sum(map(len, result.names.values()))),
    ]
    terminal.print_table((), [(title, f"{count:,}") for title, count in counts])
    if result.names:
        print()
        rows = [
            (
                label,
                ", ".join(name.text for name in names[:_MAX_DISPLAYED_NAMES]),
                f"{len(names):,}",
            )
            for label, names in result.names.items()
        ]
        terminal.print_table(("Label", "Examples", "Names"), rows, left_column_count=2)
