"""`mbner select`."""

from typing import Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.inputs import read_texts
from mbner.cli.option_groups import expand_option_groups
from mbner.errors import UsageError
from mbner.storage.outputs import OutputKind, guard_output
from mbner.utils.formatting import format_count
from mbner.utils.progress import track_progress

# It has no signature: a selection that the user has since annotated looks the same.
SELECTED_SENTENCES = OutputKind("select")


@expand_option_groups
def select_sentences(
    inputs: Annotated[
        list[str], options.make_argument("RAW...", f"Unlabelled text. {options.PATHS_HELP}")
    ],
    *,
    model: options.ModelPath = None,
    sentences: Annotated[
        int | None,
        options.make_option(
            "--sentences", "-n", metavar="N", help="Number of sentences. Default: 100."
        ),
    ] = None,
    max_tokens: Annotated[
        int | None,
        options.make_option("--max-tokens", metavar="N", help="Select at most N tokens."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        options.make_option(
            "--exclude", metavar="CORPUS", help="Skip the sentences of CORPUS. May be repeated."
        ),
    ] = None,
    output: options.Output = None,
    reading: options.TextOptions,
    language: options.TokenizerLanguage = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Choose the sentences to label next.

    The output is JSON Lines: one sentence a record, best first, with the model's entities.
    Without --model, it has no entities, and covers many distinct capitalised words.
    """
    from mbner.formats import list_sources
    from mbner.formats.writing import resolve_output_format
    from mbner.supervision.selection import write_selection

    if output not in (None, "-") and resolve_output_format(output) != "jsonl":
        raise UsageError(f"{output}: the selection is JSON Lines. Give `output` the suffix .jsonl.")
    documents = track_progress(read_texts(inputs, None, output, reading), "Ranking documents")
    with guard_output(output, SELECTED_SENTENCES, [model, *list_sources(exclude or ())]):
        selected = mbner.select(
            documents,
            model,
            sentences=sentences,
            max_tokens=max_tokens,
            exclude=exclude or (),
            language=language,
            jobs=jobs,
        )
        write_selection(selected, output)
    token_count = sum(item.sentence.segments.starts.size for item in selected)
    terminal.print_notice(
        f"Selected {format_count(len(selected), 'sentence')} with "
        f"{format_count(token_count, 'token')}."
    )
