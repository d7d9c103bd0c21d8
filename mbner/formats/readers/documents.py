"""HTML, Markdown, e-mail, PDF and Word files, whose text `mbner.formats.extraction` extracts.

A file or message that cannot be read is a notice, so that it does not end a run over an archive.
"""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec

from mbner import limits
from mbner.errors import InputError, describe_missing_extra
from mbner.formats.extraction.base import ExtractedText, ExtractionError
from mbner.formats.extraction.mailbox import is_mailbox, iter_messages
from mbner.formats.extraction.worker import WORKER
from mbner.formats.readers.text import read_text
from mbner.formats.stream import InputStream
from mbner.text.document import Document

_MAIL_EXTRACTOR = "mail:extract_mail"


def read_html(stream: InputStream) -> Iterator[Document]:
    """Yield the visible text of the page."""
    return _read_file(stream, "html:extract_html", limits.MAX_MARKUP_BYTES)


def read_markdown(stream: InputStream) -> Iterator[Document]:
    """Yield the rendered text of the file."""
    return _read_file(stream, "markdown:extract_markdown", limits.MAX_MARKUP_BYTES)


def read_pdf(stream: InputStream) -> Iterator[Document]:
    """Yield each page that has text."""
    if _require_module(stream, "pypdfium2"):
        yield from _read_file(stream, "pdf:extract_pdf", limits.MAX_DOCUMENT_BYTES)


def read_docx(stream: InputStream) -> Iterator[Document]:
    """Yield the text of the Word document."""
    if _require_module(stream, "docx"):
        yield from _read_file(stream, "docx:extract_docx", limits.MAX_DOCUMENT_BYTES)


def read_email(stream: InputStream) -> Iterator[Document]:
    """Yield the message of an .eml file, or each message of a mailbox."""
    if not stream.head:
        return
    if not is_mailbox(stream.head):
        yield from _read_file(stream, _MAIL_EXTRACTOR, limits.MAX_DOCUMENT_BYTES)
        return
    for ordinal, (line, data) in enumerate(iter_messages(stream.iter_bytes()), 1):
        if data is None:
            limit = f"{limits.MAX_DOCUMENT_BYTES:,} bytes, which is the limit"
            stream.report_notice("unreadable", line, f"this message has more than {limit}.")
            continue
        for extracted in _extract_texts(stream, line, _MAIL_EXTRACTOR, data):
            yield from _make_documents(stream, line, stream.make_default_id(ordinal), extracted)


def _require_module(stream: InputStream, module: str) -> bool:
    """Return whether `module` of the documents extra is installed, and report it if not."""
    if find_spec(module) is not None:
        return True
    message = describe_missing_extra("reading this file", "documents")
    stream.report_notice("missing-extra", 1, message)
    return False


def _read_file(stream: InputStream, extractor: str, max_bytes: int) -> Iterator[Document]:
    try:
        data = stream.read_bytes(max_bytes)
    except InputError as error:  # It is too large, or its compression is damaged.
        cause = str(error).removeprefix(stream.name).partition(" ")[2]
        stream.report_notice("unreadable", 1, cause)
        return
    for extracted in _extract_texts(stream, 1, extractor, data):
        page = extracted.metadata.get("page")
        if page is None:
            yield from _make_documents(stream, 1, stream.name, extracted)
        elif extracted.text:
            yield from _make_documents(stream, 1, stream.make_default_id(page), extracted)


def _extract_texts(
    stream: InputStream, line: int, extractor: str, data: bytes
) -> list[ExtractedText]:
    """Run `extractor` on `data`, which starts at `line`, and report its notices or its failure."""
    try:
        texts = WORKER.run_extractor(extractor, data, stream.options.encoding)
    except ExtractionError as error:
        stream.report_notice("unreadable", line, str(error))
        return []
    for extracted in texts:
        for kind, message in extracted.notices:
            stream.report_notice(kind, line, message)
    return texts


def _make_documents(
    stream: InputStream, line: int, document_id: str, extracted: ExtractedText
) -> Iterator[Document]:
    """Yield `extracted` as one document, or as the units of the `split` option."""
    text, metadata = extracted.text, extracted.metadata
    if stream.options.split in (None, "file"):
        yield Document(text, document_id, source=stream.name, line=line, metadata=metadata)
        return
    for unit in read_text(stream.make_text_stream(document_id, text.replace("\0", "\ufffd"))):
        yield replace(unit, source=stream.name, line=line, multiline=False, metadata=metadata)
