"""Detection of a file's format from its extension and, if that is ambiguous, its first lines."""

import re

from mbner.formats.extraction.base import OLE_SIGNATURE
from mbner.formats.extraction.mailbox import is_mailbox
from mbner.formats.notices import quote_value
from mbner.formats.readers.conll import is_column_file
from mbner.formats.readers.conllu import is_conllu_file
from mbner.formats.readers.ontonotes import is_ontonotes_file
from mbner.formats.readers.registry import READERS, get_extension, get_format_by_extension
from mbner.formats.readers.token_headers import is_tagged_token_table
from mbner.formats.stream import InputStream

_JSON_START = re.compile(r'(\[\s*)?\{\s*"[^"]*"\s*:|(\[\s*){1,2}"(?:[^"\\]|\\.)*+"\s*,\s*\{\s*"')
_REUTERS_START = re.compile(r"<!DOCTYPE lewis|<REUTERS ")
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<\?xml[^<>]*>|<!--[^<>]*>)*+<(?:!DOCTYPE\s+)?html[\s>]", re.IGNORECASE
)
# Header lines, up to one that only a mail program writes: a letter may also start with "From:".
_MAIL_START = re.compile(
    rb"(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+){1,200}?(?:Message-ID|MIME-Version|Received):",
    re.IGNORECASE,
)
_TEI_ROOT = re.compile(r"<(?:\w+:)?(?:TEI|teiCorpus)[\s>.]")
_WEBANNO_HEADER = re.compile(r'^"?#FORMAT=WebAnno TSV 3', re.MULTILINE)
_PUBTATOR_START = re.compile(r"^\d+\|t\||^([^\s|]+)\|t\|.*\n+\1(?:\|a\||\t\d)", re.MULTILINE)
_ENAMEX_TAG = re.compile(r"<(?:B_)?(?:ENAMEX|TIMEX|NUMEX)\s|<START:[\w-]+> ", re.IGNORECASE)
_COMMON_LABEL = r"(?:PER|PERSON|LOC|LOCATION|ORG|ORGANI[SZ]ATION|MISC|GPE)"
_LABEL_ELEMENT = re.compile(rf"<({_COMMON_LABEL})>[^<>\n]++</\1>")
_INLINE_LABEL = re.compile(r"\]\([A-Z][A-Z_-]*\)")
_INLINE_ENTITY = re.compile(r"\[[^\[\]]++\]\([A-Z][\w -]*+\)")
_MARKDOWN_LINK = re.compile(r"\]\([^()\s]*[/#.]")
_ATTACHED_TAG = rf"[/|\\](?:[BI]-[A-Za-z]\w+|O|{_COMMON_LABEL})"
_FIELD, _SEPARATOR = r"[^\s,;|]{1,100}+", r"[\t ,;|]"
# Notations that no reader supports, by their description in the error.
_UNSUPPORTED_NOTATIONS = {
    "tags attached to the words": re.compile(rf"{_ATTACHED_TAG}(?= \S{{1,100}}{_ATTACHED_TAG}\s)"),
    "entities in brackets": re.compile(
        rf"\[{_COMMON_LABEL}[ :][^\[\]\n]{{1,100}}\]|<[^<>\s][^<>\n]{{0,100}}:(?:PS|LC|OG)>"
    ),
    "tags in rows of irregular length": re.compile(
        rf"^(?:{_FIELD}{_SEPARATOR}){{1,4}}[BI]-[A-Z]{{3}}\w*+(?:{_SEPARATOR}{_FIELD})?$"
        r"|^[^\t\n].{0,200}\t[BI]-[A-Za-z]{3}\S*+(?:\t|$)",
        re.MULTILINE,
    ),
    "brat annotations": re.compile(r"^T\d+\t\S+ \d+ \d+\t", re.MULTILINE),
}
_MIN_NOTATION_MATCHES = 2
_HEAD_CHARACTERS = 20_000


def select_format(stream: InputStream, requested_format: str | None) -> str:
    """Return `requested_format`, unless it is None or `stream` is in a variant of it."""
    if requested_format is None:
        detected_format = detect_format(stream)
        if detected_format in ("text", "markdown") and stream.options.annotations:
            _reject_unsupported_annotation(stream)
        return detected_format
    variants = READERS[requested_format].variants
    if variants and not stream.options.columns and (detected := detect_format(stream)) in variants:
        return detected
    return requested_format


def detect_format(stream: InputStream) -> str:
    """Return the key of `READERS` for `stream`, without consuming it."""
    extension_format = get_format_by_extension(get_extension(stream.name))
    if extension_format in (None, "rcv1") and (document_format := _detect_document_format(stream)):
        extension_format = document_format
    if extension_format == "markdown":
        text_format = _detect_format_by_content(stream, "text")
        return extension_format if text_format == "text" else text_format
    if extension_format == "html" and stream.options.annotations:
        return "enamex" if _ENAMEX_TAG.search("\n".join(stream.sample_lines)) else extension_format
    return _detect_format_by_content(stream, extension_format)


def _detect_document_format(stream: InputStream) -> str | None:
    """Return the format whose signature starts `stream`. Reject those of unsupported documents."""
    head = stream.head
    if head.startswith((OLE_SIGNATURE, b"{\\rtf")):
        raise stream.make_error(
            1,
            "this is an RTF, .doc, .xls or Outlook .msg file, which mbner does not read. Save it "
            "as .docx, .xlsx or .eml.",
        )
    if head.startswith(b"%PDF-"):
        return "pdf"
    if head.startswith(b"PK\3\4") and b"document.xml" in head:
        return "docx"
    if _HTML_START.match(head):
        return "html"
    return "email" if is_mailbox(head) or _MAIL_START.match(head) else None


def _detect_format_by_content(stream: InputStream, extension_format: str | None) -> str:
    """Return `extension_format`, or a more specific format that the first lines indicate."""
    if extension_format in ("rcv1", "reuters"):
        markup_format = _detect_markup_format(stream, _get_head(stream))
        return markup_format if markup_format in ("tei", "enamex") else extension_format
    if extension_format not in (None, "text", "conll", "csv"):
        return extension_format
    head = _get_head(stream)
    if "#FORMAT" in head and _WEBANNO_HEADER.search(head):
        return "webanno"
    if extension_format in (None, "text") and (markup := _detect_markup_format(stream, head)):
        return markup
    if "|t|" in head and _PUBTATOR_START.search(head):
        return "pubtator"
    if is_conllu_file(stream):
        return "conllu"
    options = stream.options
    if not options.columns and is_ontonotes_file(stream):
        return "ontonotes"
    if extension_format == "csv" or is_tagged_token_table(stream):
        return "csv"
    if extension_format == "conll" or options.columns or is_column_file(stream):
        return "conll"
    if extension_format is None and (options.text_column or options.id_column):
        return "csv"
    if options.annotations and stream.has_sibling(".txt", ".ann"):
        return "brat"
    return _detect_annotated_text(stream) or "text"


def _get_head(stream: InputStream) -> str:
    return "\n".join([line[:1000] for line in stream.sample_lines[:50]]).lstrip()


def _detect_markup_format(stream: InputStream, head: str) -> str | None:
    """Return the format whose characteristic markup is in `head`, the file's first lines."""
    if _JSON_START.match(head):
        return "jsonl"
    if head.startswith("<"):
        if _REUTERS_START.match(head):
            return "reuters"
        if head.startswith(("<?xml", "<newsitem")) and "<newsitem" in head:
            return "rcv1"
        if _TEI_ROOT.search(head):
            return "tei"
        if _ENAMEX_TAG.search("\n".join(stream.sample_lines)):
            return "enamex"
    elif stream.head.startswith((b"\xff\xfe<\0", b"\xfe\xff\0<")):  # XML in UTF-16.
        return "tei" if _TEI_ROOT.search(stream.head[:20_000].decode("utf-16", "ignore")) else None
    if head.startswith("=== ") and _INLINE_LABEL.search(head):
        return "inline"
    return None


def _detect_annotated_text(stream: InputStream) -> str | None:
    """Return the format of running text with entity markup, if `stream` has any.

    Markup that ordinary text may also contain counts only if annotations are requested.
    """
    use_annotations = stream.options.annotations
    has_tags, has_links = b"<" in stream.head, use_annotations and b"](" in stream.head
    sample = "\n".join(stream.sample_lines) if has_tags or has_links else ""
    if _ENAMEX_TAG.search(sample) or (use_annotations and _LABEL_ELEMENT.search(sample)):
        return "enamex"
    is_inline = has_links and _INLINE_ENTITY.search(sample) and not _MARKDOWN_LINK.search(sample)
    is_markdown = get_format_by_extension(get_extension(stream.name)) == "markdown"
    return "inline" if is_inline and not is_markdown else None


def _reject_unsupported_annotation(stream: InputStream) -> None:
    """Raise InputError if the start of an apparently plain text has entity annotation."""
    sample = "\n".join(stream.sample_lines)[:_HEAD_CHARACTERS]
    for description, pattern in _UNSUPPORTED_NOTATIONS.items():
        matches = list(pattern.finditer(sample))
        if len(matches) >= _MIN_NOTATION_MATCHES:
            line = sample.count("\n", 0, matches[0].start()) + 1
            raise stream.make_error(
                line,
                f"this file seems to be annotated with {description}, which mbner does not read: "
                f"{quote_value(stream.sample_lines[line - 1])}. Convert it to one token and its "
                'tag on each line or, if it is plain text, specify `format="text"`.',
            )
