"""`convert`: read corpora and write them in another format."""

from dataclasses import replace
from typing import Any

from mbner.formats.reading import read
from mbner.formats.sources import Paths, list_sources, normalize_paths
from mbner.formats.writing import Target, is_file_target, write
from mbner.storage.outputs import CONVERTED_CORPUS, guard_output


def convert(paths: Paths, output: Target = None, to: str | None = None, **options: Any) -> int:
    """Rewrite corpora in another format, and return the document count.

    `output` and `to` are the `target` and `format` of `write`, except that the default format
    on a terminal is `jsonl`, as on any other stream. `options` are those of `read`. In `conll`
    output, an IOB2 tag replaces the input's tag.

    Raises UsageError if `output` is an existing file other than an unedited output of `convert`.
    """
    paths = normalize_paths(paths)
    documents = (replace(document, rows=None) for document in read(paths, **options))
    output_path = output if is_file_target(output) else None
    if output_path is None:
        to = to or "jsonl"
    # A generator: the inputs are listed only if `output` exists.
    inputs = (source for path in paths for source in list_sources(path, options.get("format")))
    with guard_output(output_path, CONVERTED_CORPUS, inputs):
        return write(documents, output, to, language=options.get("language", "en"))
