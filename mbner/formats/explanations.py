"""`write_explanations`: write explanations as text, JSON Lines or HTML."""

from collections.abc import Iterable

from mbner.data.explanation import Explanation
from mbner.errors import UsageError
from mbner.formats.writers.registry import WRITERS, load_explanation_writer
from mbner.formats.writing import Target, is_file_target, open_target, resolve_output_format
from mbner.settings import resolve_choice
from mbner.text.document import Document

ExplainedDocument = tuple[Document, list[Explanation]]
"""A tagged document with its explanations."""


def resolve_explanation_format(target: Target, format: str | None = None) -> str:
    """Return `format` if it is specified, else the format of a file's extension, else `text`.

    Raises UsageError if the extension names a format that cannot represent explanations.
    """
    if format is not None:
        format = resolve_choice("format", format, ("text", "jsonl", "json", "html"))
    elif is_file_target(target):
        format = resolve_output_format(target)
    else:
        format = "text"
    format = "jsonl" if format == "json" else format
    if not WRITERS[format].explanation_function:
        raise UsageError(
            f"{target}: {format} output cannot represent explanations. Use the extension .txt, "
            ".jsonl or .html."
        )
    return format


def write_explanations(
    explained: Iterable[ExplainedDocument], target: Target = None, format: str | None = None
) -> None:
    """Write pairs of ``tagger.tag(text)`` and ``tagger.explain(text)``.

    `target` is interpreted as in `mbner.write`, and `format` is "text", "jsonl" or "html".
    """
    format = resolve_explanation_format(target, format)
    if format == "html":  # A page is made to be shared. Other formats keep the ids of `tag`.
        explained = ((document.without_absolute_paths(), items) for document, items in explained)
    writer = load_explanation_writer(format)
    with open_target(target) as output:
        writer(explained, output)
