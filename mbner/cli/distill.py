"""`mbner distill`."""

import math
import time
from functools import partial
from typing import TYPE_CHECKING, Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.inputs import print_waiting_notice, read_texts
from mbner.cli.option_groups import expand_option_groups
from mbner.storage.outputs import check_model_output
from mbner.utils.progress import track_progress

if TYPE_CHECKING:
    from mbner.supervision.distillation import LabellingProgress

_NOTICE_INTERVAL_SECONDS = 30


@expand_option_groups
def distill_model(
    inputs: Annotated[
        list[str], options.make_argument("RAW...", f"Unlabelled text. {options.PATHS_HELP}")
    ],
    *,
    teacher: Annotated[
        str,
        options.make_option(
            "--teacher",
            metavar="MODEL|NAME",
            help="An mbner model, or a token classifier from the Hugging Face Hub or a directory.",
        ),
    ],
    output: Annotated[
        str, options.make_option("--output", "-o", metavar="MODEL", help="Output model file.")
    ],
    corpus: Annotated[
        list[str] | None,
        options.make_option("--corpus", metavar="CORPUS", help="Gold text. May be repeated."),
    ] = None,
    max_tokens: Annotated[
        int | None,
        options.make_option(
            "--max-tokens", metavar="N", help="The teacher labels N tokens. Default: 300000."
        ),
    ] = None,
    reading: options.TextOptions,
    language: options.Language = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Train a fast model on text that a slow, accurate teacher labels.

    After an interruption, the same command resumes. The model file contains the labelled text.
    """
    from mbner.formats import list_sources
    from mbner.pipeline.saving import save_model
    from mbner.supervision.distillation.distiller import DEFAULT_MAX_TOKENS

    check_model_output(output, [teacher, *list_sources(corpus or ())])
    result = mbner.distill(
        track_progress(read_texts(inputs, None, output, reading), "Reading documents"),
        teacher,
        corpus=corpus or (),
        max_tokens=DEFAULT_MAX_TOKENS if max_tokens is None else max_tokens,
        language=language,
        jobs=jobs,
        on_progress=_ProgressPrinter().print_progress,
    )
    save_model(result.student.model, output, on_wait=partial(print_waiting_notice, output))
    if result.cached_tokens:
        terminal.print_notice(f"Reused the labels of {result.cached_tokens:,} tokens.")
    if result.agreement is None:
        terminal.print_notice("The held-out text has no entities, so agreement is not measured.")
    else:
        terminal.print_notice(
            f"Student and teacher agree with F1 {result.agreement:.1f} on "
            f"{result.held_out_tokens:,} held-out tokens."
        )
    terminal.print_notice(f"Trained on {result.silver_tokens:,} silver tokens. Wrote {output}.")


class _ProgressPrinter:
    """Prints the remaining time as lines, which also reach a log file."""

    def __init__(self) -> None:
        self._next_time = -math.inf

    def print_progress(self, progress: "LabellingProgress") -> None:
        """Print `progress`, unless the last notice is recent or the sample is below 1%."""
        labelled_tokens, total_tokens, seconds = progress
        if time.monotonic() >= self._next_time and 100 * labelled_tokens >= total_tokens:
            self._next_time = time.monotonic() + _NOTICE_INTERVAL_SECONDS
            duration = f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
            terminal.print_notice(
                f"Labelled {labelled_tokens:,} of {total_tokens:,} tokens; "
                f"about {duration} remaining."
            )
