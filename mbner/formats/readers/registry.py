"""The table of input formats. To add a format, write its module and add an entry here.

A format that must be recognised by its content also needs a rule in `detection`.
"""

from collections.abc import Callable, Iterator
from functools import cache
from os.path import splitext
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from mbner.errors import UsageError
from mbner.formats.stream import InputStream

if TYPE_CHECKING:
    from mbner.text.document import Document

Reader = Callable[[InputStream], Iterator["Document"]]


class ReaderSpec(NamedTuple):
    """An input format.

    Attributes
    ----------
    function : str
        The format's `Reader` in this package, as "module:function". It is imported on first use,
        so that reading one format does not load the dependencies of the others.
    extensions : tuple of str
        The file extensions that indicate the format.
    aliases : tuple of str
        Other values of the `format` option that select it.
    also_reads : tuple of str or None
        Other formats whose files are read from a directory or a zip file when this format is
        requested. None stands for an unknown extension.
    variants : tuple of str
        More specific formats that are used, if they are detected, when this one is requested.
    """

    function: str
    extensions: tuple[str, ...]
    aliases: tuple[str, ...] = ()
    also_reads: tuple[str | None, ...] = ()
    variants: tuple[str, ...] = ()


READERS = {
    "conll": ReaderSpec(
        "conll:read_conll",
        (
            *(".conll", ".conll03", ".conll2003", ".train", ".testa", ".testb"),
            *(".iob", ".iob1", ".iob2", ".bio", ".bioes", ".bmes"),
        ),
        aliases=("germeval", "iob", "iob2", "uner", "universal-ner"),
        also_reads=(None, "text", "csv", "ontonotes"),
        variants=("conllu", "ontonotes", "webanno"),
    ),
    "conllu": ReaderSpec("conllu:read_conllu", (".conllu",)),
    "ontonotes": ReaderSpec(
        "ontonotes:read_ontonotes",
        (".gold_conll", ".v4_gold_conll"),
        aliases=("conll2012",),
        also_reads=("conll",),
    ),
    "webanno": ReaderSpec("webanno:read_webanno", (), aliases=("inception",), also_reads=("csv",)),
    "jsonl": ReaderSpec(
        "jsonl:read_jsonl",
        (".jsonl", ".ndjson", ".json"),
        aliases=(
            "json",
            "doccano",
            "label-studio",
            "prodigy",
            "spacy",
            "huggingface",
            "hf",
            "gliner",
        ),
        variants=("docbin",),
    ),
    "docbin": ReaderSpec("docbin:read_docbin", (".spacy",)),
    "csv": ReaderSpec(
        "csv:read_csv",
        (".csv", ".tsv"),
        aliases=("tsv", "hipe"),
        also_reads=("text",),
        variants=("webanno", "xlsx"),
    ),
    "xlsx": ReaderSpec("xlsx:read_xlsx", (".xlsx", ".xlsm"), aliases=("excel",)),
    "brat": ReaderSpec("brat:read_brat", (".ann",)),
    "pubtator": ReaderSpec("pubtator:read_pubtator", (".pubtator",), also_reads=("text",)),
    "enamex": ReaderSpec(
        "enamex:read_enamex",
        (".enamex",),
        aliases=("muc",),
        also_reads=(None, "text", "reuters", "rcv1"),
    ),
    "tei": ReaderSpec("tei:read_tei", (".tei",), also_reads=("rcv1",)),
    "inline": ReaderSpec(
        "inline:read_inline", (".ner",), aliases=("ner",), also_reads=("text", "markdown")
    ),
    "text": ReaderSpec(
        "text:read_text",
        (".txt", ".text"),
        aliases=("txt",),
        also_reads=(None, "markdown", "html", "email"),
    ),
    "html": ReaderSpec(
        "documents:read_html",
        (".html", ".htm", ".xhtml"),
        aliases=("htm",),
        also_reads=(None, "text"),
    ),
    "markdown": ReaderSpec(
        "documents:read_markdown", (".md", ".markdown"), aliases=("md",), also_reads=("text",)
    ),
    "email": ReaderSpec(
        "documents:read_email",
        (".eml", ".mbox", ".mbx"),
        aliases=("eml", "mbox", "maildir"),
        also_reads=(None, "text"),
    ),
    "pdf": ReaderSpec("documents:read_pdf", (".pdf",)),
    "docx": ReaderSpec("documents:read_docx", (".docx", ".docm"), aliases=("word",)),
    "reuters": ReaderSpec(
        "reuters:read_reuters", (".sgm", ".sgml"), aliases=("sgml",), variants=("enamex",)
    ),
    "rcv1": ReaderSpec("rcv1:read_rcv1", (".xml",), aliases=("xml",), variants=("tei", "enamex")),
}
"""The input formats, by name."""

DOCUMENT_FORMATS = ("html", "markdown", "email", "pdf", "docx")
"""The formats whose text is extracted from markup or a binary file. They have no annotations."""

_FORMAT_BY_ALIAS = {alias: name for name, spec in READERS.items() for alias in spec.aliases}
_FORMAT_BY_EXTENSION = {
    extension: name for name, spec in READERS.items() for extension in spec.extensions
}


@cache
def load_reader(format: str) -> Reader:
    """Import and return the reader of `format`, a key of `READERS`."""
    return resolve_name(f"{__package__}.{READERS[format].function}")


def resolve_input_format(format: str | None) -> str | None:
    """Return the key of `READERS` that `format` names, in any letter case or by an alias."""
    if format is None:
        return None
    name = _FORMAT_BY_ALIAS.get(format.lower(), format.lower())
    if name not in READERS:
        raise UsageError(f"Unknown input format {format!r}. Choose from {', '.join(READERS)}.")
    return name


def get_extension(path: str) -> str:
    """Return the lower-case extension of `path`, ignoring a final `.gz`."""
    return splitext(path.lower().removesuffix(".gz"))[1]  # noqa: PTH122 (Path is slow)


def get_format_by_extension(extension: str) -> str | None:
    """Return the input format that `extension` indicates, or None if it is unknown."""
    return _FORMAT_BY_EXTENSION.get(extension)
