"""`mbner forget`."""

from typing import Annotated

from mbner.cli import options, terminal
from mbner.cli.inputs import edit_model
from mbner.utils.files import check_output_is_not_input


def forget_source(
    source: Annotated[
        str, options.make_argument("SOURCE", "A file that `mbner info` lists, or its directory.")
    ],
    model: options.ModelPath = None,
    output: options.ModelOutput = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Remove corrections or a training file from a model, including their text.

    If a training file is removed, the model is retrained on the remaining ones.
    """
    check_output_is_not_input(output, [source])
    with edit_model(model, output) as tagger:
        previous_sources = tagger.model.sources
        tagger.forget(source, jobs=jobs)
        remaining_sources = tagger.model.sources
    removed = [name for name in previous_sources if name not in remaining_sources]
    description = removed[0] if len(removed) == 1 else f"{len(removed):,} files"
    terminal.print_notice(f"Forgot {description}. Wrote {output or model}.")
