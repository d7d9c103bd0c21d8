"""`mbner truecase`."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, TextIO

import mbner
from mbner.cli import options
from mbner.cli.inputs import load_model, read_texts
from mbner.cli.option_groups import expand_option_groups
from mbner.errors import UsageError
from mbner.settings import resolve_choice
from mbner.storage.outputs import TRUECASED_TEXT, guard_output
from mbner.utils.escaping import escape_control_characters

if TYPE_CHECKING:
    from mbner import Document


@expand_option_groups
def truecase_text(
    inputs: options.Inputs = None,
    *,
    text: options.Text = None,
    model: options.ModelPath = None,
    corpus: Annotated[
        list[str] | None,
        options.make_option("--corpus", metavar="PATH", help="Correctly cased text to train on."),
    ] = None,
    mined: options.MinedDirectory = None,
    normalise: Annotated[
        bool,
        options.make_option(
            "--normalise", help="Also undo capitalisation that is due to position."
        ),
    ] = False,
    output: options.Output = None,
    to: Annotated[
        str | None,
        options.make_option(
            "--to", metavar="FORMAT", help="Output format: text, or jsonl with document ids."
        ),
    ] = None,
    reading: options.TextOptions,
    language: options.Language = None,
    quiet: options.Quiet = False,
) -> None:
    """Restore letter case in headlines, and in text that is all upper case or all lower case.

    Uses the case model in --model, or trains one on --corpus and --mined. Only the case of letters
    changes.
    """
    from mbner.formats import list_sources
    from mbner.formats.writing import open_target

    default_format = "jsonl" if output and output.lower().endswith(".jsonl") else "text"
    as_json = resolve_choice("output format", to or default_format, ("text", "jsonl")) == "jsonl"
    if model is not None and (corpus or mined):
        raise UsageError("Specify either --model, or --corpus and --mined, not both.")
    documents = read_texts(inputs, text, output, reading)
    with guard_output(
        output,
        TRUECASED_TEXT,
        [model, *(list_sources(corpus, annotations=False) if corpus else ())],
    ):
        if corpus or mined:
            encoding = reading.get("encoding")
            texts = mbner.read(corpus, encoding=encoding, annotations=False) if corpus else ()
            truecaser = mbner.Truecaser.train(texts, mined=mined, language=language or "en")
        else:
            truecaser = mbner.Truecaser.from_model(load_model(model), language)
        restore_case = partial(truecaser.truecase, normalise=normalise)
        with open_target(output) as file:
            _write_documents(documents, restore_case, file, as_json)


def _write_documents(
    documents: Iterable["Document"],
    restore_case: Callable[["Document"], str],
    file: TextIO,
    as_json: bool,
) -> None:
    """Write each document, ending in a newline. A long document is streamed part by part."""
    from mbner.formats.parts import group_parts

    is_terminal = file.isatty()
    for parts in group_parts(documents):
        text = ""
        for part_index, part in enumerate(parts):
            text = restore_case(part)
            if as_json:
                text = json.dumps(text, ensure_ascii=is_terminal)[1:-1]
                if part_index == 0:
                    text = f'{{"id": {json.dumps(part.id, ensure_ascii=False)}, "text": "{text}'
            if is_terminal:
                text = "\n".join(map(escape_control_characters, text.expandtabs().splitlines()))
            file.write(text)
        if as_json:
            file.write('"}\n')
        elif not text.endswith("\n"):
            file.write("\n")
