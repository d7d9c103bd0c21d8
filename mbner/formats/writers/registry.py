"""The table of output formats. To add a format, write its module and add an entry here."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, TextIO

from mbner.formats.readers.registry import READERS

if TYPE_CHECKING:
    from mbner.data.explanation import Explanation
    from mbner.text.document import Document

Writer = Callable[[Iterable["Document"], TextIO], None]
ExplanationWriter = Callable[[Iterable[tuple["Document", list["Explanation"]]], TextIO], None]


class WriterSpec(NamedTuple):
    """An output format. Functions are named as "module:function", and imported on first use.

    Attributes
    ----------
    function : str
        The format's `Writer`, in this package.
    extensions : tuple of str
        The file extensions that select the format.
    explanation_function : str or None
        The format's `ExplanationWriter`, if it can represent explanations.
    requires_tokens : bool
        Whether documents must be tokenised before they are written.
    implies_outside : bool
        Whether the format states that all text outside the entities is O, so that it cannot
        represent a partial annotation.
    """

    function: str
    extensions: tuple[str, ...]
    explanation_function: str | None = None
    requires_tokens: bool = False
    implies_outside: bool = False


WRITERS = {
    "jsonl": WriterSpec(
        "jsonl:write_jsonl",
        READERS["jsonl"].extensions,
        explanation_function="jsonl:write_jsonl_explanations",
    ),
    "conll": WriterSpec(
        "conll:write_conll",
        (*READERS["conll"].extensions, ".tsv"),
        requires_tokens=True,
        implies_outside=True,
    ),
    "inline": WriterSpec("inline:write_inline", READERS["inline"].extensions, implies_outside=True),
    "csv": WriterSpec("csv:write_csv", (".csv",)),
    "html": WriterSpec(
        "html:write_html", (".html", ".htm"), explanation_function="html:write_html_explanations"
    ),
    "text": WriterSpec(
        "text:write_text",
        (".txt", ".text", ".md"),
        explanation_function="text_explanations:write_text_explanations",
        implies_outside=True,
    ),
}
"""The output formats, by name."""

UNWRITTEN_EXTENSIONS = frozenset(
    (
        *(extension for spec in READERS.values() for extension in spec.extensions),
        *(".xls", ".ods", ".doc", ".docx", ".odt", ".rtf", ".pdf", ".eml", ".mbox", ".xmi"),
        *(".yaml", ".yml", ".toml", ".parquet", ".arrow", ".feather", ".db", ".sqlite", ".pkl"),
        *(".mbner", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"),
    )
).difference(*(spec.extensions for spec in WRITERS.values()))
"""The extensions of known formats that have no writer."""


def load_writer(format: str) -> Writer:
    """Import and return the writer of `format`, a key of `WRITERS`."""
    return resolve_name(f"{__package__}.{WRITERS[format].function}")


def load_explanation_writer(format: str) -> ExplanationWriter:
    """Import and return the explanation writer of `format`, which must have one."""
    return resolve_name(f"{__package__}.{WRITERS[format].explanation_function}")
