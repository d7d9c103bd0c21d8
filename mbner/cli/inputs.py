"""Loading of the input text and the model, for the commands that tag or edit a model."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import mbner
from mbner.cli import options, terminal
from mbner.errors import UsageError
from mbner.storage.outputs import check_model_output
from mbner.utils.files import check_output_is_not_input

if TYPE_CHECKING:
    from mbner import Document, Tagger


def read_texts(
    inputs: list[str] | None, text: str | None, output: str | None, reading: options.TextOptions
) -> "Iterable[Document]":
    """Return the documents of `text`, `inputs` or standard input, without their annotations.

    Raises UsageError if `output` is one of the input files.
    """
    from mbner.formats import list_sources

    if text is not None:
        if inputs:
            raise UsageError(
                f"Specify either --text or input files, not both. If {inputs[0]!r} is part of "
                "the text, put the whole text in quotes."
            )
        return [mbner.Document(text, id="text")]
    if not inputs and sys.stdin.isatty():
        raise UsageError('There is no input. Specify a file, a directory or --text "...".')
    paths = inputs or ["-"]
    check_output_is_not_input(output, list_sources(paths, reading.get("format"), annotations=False))
    return mbner.read(paths, annotations=False, **reading)


def tokenize_documents(
    documents: "Iterable[Document]", language: str | None, tagger: "Tagger"
) -> "Iterable[Document]":
    """Tokenise plain text by the rules of `language`. If it is None, leave that to `tagger`."""
    if language is None:
        return documents
    return (
        replace(
            document, segmentation=document.segmentation or tagger.tokenize(document.text, language)
        )
        for document in documents
    )


def load_model(path: str | None) -> "Tagger":
    """Load the model at `path`, or the starter model if `path` is None."""
    from mbner.pipeline import starter

    if path is not None:
        return mbner.Tagger.load(path)
    return mbner.Tagger(starter.load_default_model(terminal.print_notice))


@contextmanager
def edit_model(path: str | None, output: str | None) -> "Iterator[Tagger]":
    """Yield the model at `path` under a file lock, and save it if the block succeeds.

    It is saved to `output`, or to `path` if `output` is None. Another model at `output` keeps its
    corrections, as in `Tagger.save`.
    """
    from mbner.utils.locking import lock_file

    target = output or path
    if target is None:
        raise UsageError(
            "Specify a model with -m, or a file for a copy of the starter model with -o."
        )
    if path is not None and not Path(path).is_file():
        load_model(path)  # Raises, before the lock creates the directories of a mistyped path.
    if output is not None:
        check_model_output(output)
    with lock_file(target, partial(print_waiting_notice, target)):
        if path is None and Path(target).exists():
            raise UsageError(
                f"{target} exists, and a copy of the starter model would replace it. "
                f"To edit it, specify -m {target}."
            )
        tagger = load_model(path)
        yield tagger
        if path is not None and Path(path).resolve() == Path(target).resolve():
            tagger.model.save(target)
        else:
            tagger.save(target)


def print_waiting_notice(path: str) -> None:
    """Report that another process holds the edit lock of `path`."""
    terminal.print_notice(f"Waiting for another process to edit {path}.")
