"""The readers of HTML, Markdown, e-mail, PDF and Word files: one table of `readers.py`.

The peer is the plain text that the same library gives, without block boundaries or limits.
mbner's time includes its extraction process, which starts anew for each measurement.
"""

import ctypes
import email.policy
import mailbox
import os
import textwrap
from contextlib import closing
from email.message import EmailMessage
from functools import partial
from html import escape
from importlib.util import find_spec

from common import count_tokens, format_table, time_function
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from mbner import read
from mbner.formats.extraction.worker import WORKER

LINES_PER_PAGE = 55


def wrap_text(text):
    return textwrap.wrap(text, 78, break_on_hyphens=False)


def write_html(path, texts):
    paragraphs = (f"<p>{escape(line)}</p>\n" for text in texts for line in text.split("\n"))
    path.write_text("".join(paragraphs), encoding="utf-8")


def write_markdown(path, texts):
    path.write_text("\n\n".join("\n".join(wrap_text(text)) for text in texts), encoding="utf-8")


def write_mailbox(path, texts):
    with closing(mailbox.mbox(path)) as box:
        for text in texts:
            message = EmailMessage()
            message["From"], message["Date"] = "Zoë <zoe@example.org>", "5 Mar 2024 09:30 +0000"
            message.set_content("\n".join(wrap_text(text)))
            box.add(message)


def write_pdf(path, texts):
    import pypdfium2
    from pypdfium2 import raw as pdfium

    lines = [line for text in texts for line in wrap_text(text)]
    pdf = pypdfium2.PdfDocument.new()
    for start in range(0, len(lines), LINES_PER_PAGE):
        page = pdf.new_page(595, 842)
        for index, line in enumerate(lines[start : start + LINES_PER_PAGE]):
            text_object = pdfium.FPDFPageObj_NewTextObj(pdf, b"Helvetica", 10)
            buffer = ctypes.create_string_buffer(f"{line}\0".encode("utf-16-le"))
            pdfium.FPDFText_SetText(text_object, ctypes.cast(buffer, pdfium.FPDF_WIDESTRING))
            pdfium.FPDFPageObj_Transform(text_object, 1, 0, 0, 1, 72, 770 - 12 * index)
            pdfium.FPDFPage_InsertObject(page, text_object)
        page.gen_content()
    pdf.save(path)


def write_docx(path, texts):
    import docx

    document = docx.Document()
    for text in texts:
        document.add_paragraph(text)
    document.save(path)


def parse_html(path):
    return LexborHTMLParser(path.read_bytes()).text()


def parse_markdown(path):
    return MarkdownIt().render(path.read_text("utf-8"))


def parse_mailbox(path):
    factory = partial(email.message_from_binary_file, policy=email.policy.default)
    with closing(mailbox.mbox(path, factory)) as box:
        return [(message["From"], message.get_body().get_content()) for message in box]


def parse_pdf(path):
    import pypdfium2

    return [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(path)]


def parse_docx(path):
    import docx

    return [paragraph.text for paragraph in docx.Document(path).paragraphs]


def measure_reader(path):
    """Return the CPU seconds that this process and the extraction process need to read `path`."""
    start = os.times()
    list(read(path))
    WORKER.stop_process()  # A child's time is counted when it ends.
    return sum(os.times()[:4]) - sum(start[:4])


def build_document_table(directory, documents):
    """Write `documents` in each format under `directory`, and return the table of times."""
    formats = {
        "HTML": ("a.html", write_html, parse_html),
        "Markdown": ("a.md", write_markdown, parse_markdown),
        "mbox": ("a.mbox", write_mailbox, parse_mailbox),
    }
    if find_spec("pypdfium2") and find_spec("docx"):
        formats["PDF"] = ("a.pdf", write_pdf, parse_pdf)
        formats["Word"] = ("a.docx", write_docx, parse_docx)
    rows = []
    for format_name, (file_name, write_file, parse_file) in formats.items():
        path = directory / file_name
        write_file(path, [document.text for document in documents])
        seconds = min(measure_reader(path) for _ in range(3))
        peer_seconds = time_function(partial(parse_file, path), 3).cpu_seconds
        tokens_per_second = count_tokens(documents) / seconds
        rows.append((format_name, f"{tokens_per_second:,.0f}", f"{seconds / peer_seconds:.1f}"))
    return format_table(("Document reader", "Tokens a second", "Time over the library"), rows)
