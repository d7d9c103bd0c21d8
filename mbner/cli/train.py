"""`mbner train`."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from mbner.cli import options, terminal
from mbner.cli.inputs import print_waiting_notice
from mbner.cli.option_groups import expand_option_groups
from mbner.errors import UsageError
from mbner.storage.outputs import check_model_output
from mbner.systems.registry import resolve_settings
from mbner.utils.formatting import format_count

if TYPE_CHECKING:
    from mbner.pipeline.model import Model

_MAX_DISPLAYED_NAMES = 12


@expand_option_groups
def run_training(
    corpus: Annotated[
        list[str] | None,
        options.make_argument(
            "[CORPUS...]", "Labelled text: files, directories, or - for standard input."
        ),
    ] = None,
    *,
    output: Annotated[
        str, options.make_option("--output", "-o", metavar="MODEL", help="Output model file.")
    ],
    setting_options: options.SettingOptions,
    resources: options.ResourceOptions,
    reading: options.CorpusOptions,
    silver: Annotated[
        list[str] | None,
        options.make_option(
            "--silver",
            metavar="FILE",
            help="Output of any tagger, to train on with less weight. May be repeated.",
        ),
    ] = None,
    seeds: options.SeedDirectories = None,
    raw: Annotated[
        list[str] | None,
        options.make_option(
            "--raw", metavar="RAW", help="Unlabelled text for --seeds. May be repeated."
        ),
    ] = None,
    rules: options.RuleFiles = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Train a model on labelled text, or on seed names and unlabelled text.

    The model file contains the training text, so share it only as you would share the corpus.
    If --output is a model with corrections, they are kept.
    """
    from mbner.formats import list_sources
    from mbner.pipeline.saving import save_model
    from mbner.pipeline.training import read_resources, train_model

    start_time = time.perf_counter()
    settings = resolve_settings(**setting_options)
    if raw and not seeds:
        raise UsageError(
            "`raw` needs `seeds`. To use unlabelled text without them, run 'mbner mine' and "
            "specify `mined`."
        )
    corpus_paths = list_sources(corpus or (), reading.get("format"))
    check_model_output(
        output, [*corpus_paths, resources.get("vectors"), setting_options.get("config")]
    )
    inputs = corpus or (), settings, read_resources([settings], **resources)
    arguments: dict[str, Any] = {"silver": silver or (), "rules": rules or (), **reading}
    if seeds:
        from mbner.supervision.seeds.training import train_seed_model

        model, new_names = train_seed_model(seeds, raw or None, *inputs, jobs=jobs, **arguments)
        _print_new_names(new_names.names, resources.get("mined"))
    else:
        model = train_model(*inputs, jobs=jobs, **arguments)
    save_model(model, output, on_wait=partial(print_waiting_notice, output))
    terminal.print_notice(
        f"Trained {settings.system} on {_describe_training_data(model)} "
        f"in {time.perf_counter() - start_time:.1f} s. Wrote {output}."
    )


def _describe_training_data(model: "Model") -> str:
    if not len(model.training):
        name_count = model.resources.gazetteers.entries.size
        return f"{format_count(name_count, 'listed name')} ({', '.join(model.labels)})"
    label_counts = model.training.label_counts
    return (
        f"{model.training.token_bounds[-1]:,} tokens with "
        f"{sum(label_counts.values()):,} entities ({', '.join(label_counts)})"
    )


def _print_new_names(names_by_label: Mapping[str, Sequence[str]], mined: str | None) -> None:
    for label, names in names_by_label.items():
        if names:
            terminal.print_notice(
                f"{label}: {format_count(len(names), 'name')} besides the seeds, such as "
                f"{', '.join(names[:_MAX_DISPLAYED_NAMES])}."
            )
    if mined is None and any(names_by_label.values()):
        terminal.print_notice(
            "To see and edit these lists, run 'mbner mine RAW --seeds DIR -o mined', and train "
            "with --mined mined."
        )
