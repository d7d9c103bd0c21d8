"""`mbner index`."""

import sys
import time
from typing import Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.option_groups import expand_option_groups
from mbner.errors import UsageError
from mbner.utils.formatting import format_count


@expand_option_groups
def index_documents(
    inputs: options.Inputs = None,
    *,
    model: options.ModelPath = None,
    output: Annotated[
        str,
        options.make_option("--output", "-o", metavar="INDEX", help="Index to create or update."),
    ],
    prune: Annotated[
        bool, options.make_option("--prune", help="Remove the documents that are not in the input.")
    ] = False,
    min_score: options.MinScore = 0.0,
    reading: options.TextOptions,
    language: options.TokenizerLanguage = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Build or update an index of the entities in an archive.

    Only new and changed documents are tagged. Without -m, labelled documents keep their spans, and
    the starter model tags the others.
    """
    if not inputs and sys.stdin.isatty():
        raise UsageError("There is no input. Specify a file or a directory.")
    start_time = time.perf_counter()
    summary = mbner.index(
        inputs or ["-"],
        output,
        model,
        prune=prune,
        min_score=min_score,
        language=language,
        jobs=jobs,
        scheduler=scheduler,
        on_notice=terminal.print_notice,
        **reading,
    )
    terminal.print_notice(
        f"Documents: {summary.added:,} added, {summary.updated:,} updated, "
        f"{summary.unchanged:,} unchanged, {summary.removed:,} removed, "
        f"in {time.perf_counter() - start_time:.1f} s."
    )
    if summary.absent:
        terminal.print_notice(
            f"Kept {format_count(summary.absent, 'document')} that this input does not have. "
            "--prune removes such documents."
        )
    terminal.print_notice(
        f"{output}: {format_count(summary.entities, 'name')} with "
        f"{format_count(summary.mentions, 'mention')} in "
        f"{format_count(summary.documents, 'document')}."
    )
