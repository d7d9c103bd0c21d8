"""`mbner convert`."""

from typing import Annotated

import mbner
from mbner.cli import options, terminal
from mbner.cli.option_groups import expand_option_groups
from mbner.utils.formatting import format_count


class _ConversionOptions(options.CorpusOptions, options.TextOptions):
    """The keyword arguments of `mbner.read` for input that may be labelled or plain."""


@expand_option_groups
def convert_documents(
    paths: Annotated[list[str], options.make_argument("INPUT...", options.PATHS_HELP)],
    *,
    to: Annotated[
        str | None,
        options.make_option(
            "--to",
            metavar="FORMAT",
            help="Output format: conll, jsonl, inline, csv, html or text. "
            "Default: by the extension of --output, or jsonl.",
        ),
    ] = None,
    output: options.Output = None,
    reading: _ConversionOptions,
    language: options.Language = None,
    quiet: options.Quiet = False,
) -> None:
    """Convert labelled or plain text to another format."""
    document_count = mbner.convert(paths, output, to, language=language or "en", **reading)
    if output not in (None, "-"):
        terminal.print_notice(f"Wrote {format_count(document_count, 'document')} to {output}.")
