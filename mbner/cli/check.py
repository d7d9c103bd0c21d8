"""`mbner check`."""

import json
import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Context

import mbner
from mbner.cli import options, terminal
from mbner.cli.option_groups import expand_option_groups
from mbner.cli.option_names import rewrite_parameter_names
from mbner.utils.escaping import escape_control_characters

if TYPE_CHECKING:
    from mbner.evaluation.checks import Finding


@expand_option_groups
def check_corpus(
    context: Context,
    corpus: options.Corpus,
    *,
    suspects: Annotated[
        int,
        options.make_option(
            "--suspects", metavar="N", help="Number of suspect labels to list. Default: 100."
        ),
    ] = 100,
    as_json: options.Json = False,
    gazetteers: options.GazetteerDirectories = None,
    encoder: options.Encoder = None,
    reading: options.CorpusOptions,
    language: options.Language = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """List a corpus's errors, and the labels most likely to be wrong.

    Errors are malformed tags, misaligned and overlapping spans, duplicates, and labels that differ
    only in case. A label is suspect if the examples from other documents outvote it.
    """
    findings = mbner.check(
        corpus,
        suspects=suspects,
        gazetteers=gazetteers,
        encoder=encoder,
        language=language,
        seed=seed,
        jobs=jobs,
        **reading,
    )
    # Some findings are the messages of readers, which name Python parameters.
    parameters = context.command.params
    if as_json:
        records = [finding.to_dict() for finding in findings]
        for record in records:
            record["message"] = rewrite_parameter_names(record["message"], parameters)
        print(json.dumps(records, indent=2))
    else:
        for finding in findings:
            print(escape_control_characters(rewrite_parameter_names(str(finding), parameters)))
            _print_sentences(finding)
    kind_counts = Counter(finding.kind for finding in findings)
    summary = ", ".join(f"{count:,} {kind}" for kind, count in kind_counts.items())
    terminal.print_notice(f"Found {summary or 'nothing'}.")


def _print_sentences(finding: "Finding") -> None:
    """Print the finding's mention and its nearest example, if it has them, in their sentences."""
    from mbner.formats.writers.terminal import format_in_context, should_use_colour

    use_colour = should_use_colour(sys.stdout)
    if (mention := finding.mention) is not None:
        print("   ", format_in_context(mention.sentence, mention.start, mention.end, use_colour))
    if (example := finding.example) is not None:
        citation = escape_control_characters(f"{example.tag} at {example.place}:")
        sentence = format_in_context(example.sentence, example.start, example.end, use_colour)
        print("    like", citation, sentence)
