"""`mbner tag`."""

import sys
from typing import Annotated

import mbner
from mbner.cli import options
from mbner.cli.inputs import load_model, read_texts, tokenize_documents
from mbner.cli.option_groups import expand_option_groups
from mbner.storage.outputs import TAGGED_TEXT, guard_output
from mbner.utils.progress import track_progress


@expand_option_groups
def tag_documents(
    inputs: options.Inputs = None,
    *,
    text: options.Text = None,
    model: options.ModelPath = None,
    output: options.Output = None,
    to: Annotated[
        str | None,
        options.make_option(
            "--to", metavar="FORMAT", help="Output format: jsonl, conll, inline, csv, html or text."
        ),
    ] = None,
    min_score: options.MinScore = 0.0,
    reading: options.TextOptions,
    language: options.TokenizerLanguage = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Find the named entities in text.

    On a terminal, the output is highlighted text. Otherwise its format follows the extension of
    --output, or is JSON Lines.
    """
    documents = read_texts(inputs, text, output, reading)
    with guard_output(output, TAGGED_TEXT, [model]):
        tagger = load_model(model)
        documents = tokenize_documents(documents, language, tagger)
        documents = tagger.pipe(documents, jobs=jobs, min_score=min_score, scheduler=scheduler)
        # A progress bar would be interleaved with output on the same terminal.
        if output is not None or not sys.stdout.isatty():
            documents = track_progress(documents, "Tagging documents")
        mbner.write(documents, output, format=to)
