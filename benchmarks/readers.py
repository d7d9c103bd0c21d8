"""Tokens a second of every reader and writer, on eng.train rewritten in each format.

The peer is the minimal parsing of the same file in Python: splitting each line, or `json.loads`.
Times are CPU time on one thread, the best of three. The run fails if a reader is too slow.
"""

import csv
import io
import json
import sys
import tempfile
import zipfile
import zlib
from collections import deque
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from xml.sax.saxutils import escape

from common import (
    count_tokens,
    format_table,
    get_data_path,
    get_token_spans,
    read_corpus,
    time_function,
    write_report,
)
from document_readers import build_document_table

from mbner import Document, read, write
from mbner.formats import WRITERS
from mbner.schemes import to_tags

MIN_TOKENS_PER_SECOND = 200_000
# With one token a row, the library that parses the workbook needs most of that time budget.
EXEMPT_FORMATS = {"Token table, Excel"}


def split_into_sentences(documents):
    """Yield each sentence as a document, since short records have the most overhead per token."""
    for document in documents:
        tokens, document_spans = document.tokens, get_token_spans(document)
        for offset, sentence_end in pairwise(document.segments.sentences.tolist()):
            spans = [
                (start - offset, end - offset, label)
                for start, end, label in document_spans
                if offset <= start < sentence_end
            ]
            yield Document.from_tokens([tokens[offset:sentence_end]], spans)


def get_tags(document):
    return to_tags(get_token_spans(document), len(document.tokens))


def enumerate_token_rows(document):
    return enumerate(zip(document.tokens, get_tags(document), strict=True), 1)


def to_doccano_record(document):
    return {
        "text": document.text,
        "label": [[entity.start, entity.end, entity.label] for entity in document.entities],
    }


def to_prodigy_record(document):
    starts, ends, _ = document.segments
    tokens = zip(document.tokens, starts.tolist(), ends.tolist(), strict=True)
    return {
        "text": document.text,
        "tokens": [{"text": text, "start": start, "end": end} for text, start, end in tokens],
        "spans": [
            {"start": entity.start, "end": entity.end, "label": entity.label}
            for entity in document.entities
        ],
        "answer": "accept",
    }


def to_label_studio_task(document):
    values = [
        {
            "value": {
                "start": entity.start,
                "end": entity.end,
                "text": entity.text,
                "labels": [entity.label],
            }
        }
        for entity in document.entities
    ]
    return {"data": {"text": document.text}, "annotations": [{"result": values}]}


def insert_markup(document, template, escape_text=str):
    """Return the text with each entity formatted by `template`, from its text and label."""
    pieces, position = [], 0
    for entity in document.entities:
        pieces.append(escape_text(document.text[position : entity.start]))
        pieces.append(template.format(escape_text(entity.text), entity.label))
        position = entity.end
    return "".join(pieces) + escape_text(document.text[position:])


def to_label_studio_row(index, document):
    results = to_label_studio_task(document)["annotations"][0]["result"]
    spans = [result["value"] for result in results]
    return {"id": index + 1, "annotation_id": index + 1, "text": document.text, "label": spans}


def to_label_studio_html_task(document):
    task = to_label_studio_task(document)
    task["data"]["text"] = f"<p>{escape(document.text)}</p>"
    for result in task["annotations"][0]["result"]:
        value = result["value"]
        value |= {"startOffset": value["start"], "endOffset": value["end"]}
        value["start"] = value["end"] = "/p[1]/text()[1]"
    return task


def to_gliner_record(document):
    spans = [[start, end - 1, label] for start, end, label in get_token_spans(document)]
    return {"tokenized_text": document.tokens, "ner": spans}


def to_pubtator_article(index, document):
    title, _, abstract = document.text.partition("\n")
    lines = [f"{index}|t|{title}", f"{index}|a|{' '.join(abstract.splitlines())}"]
    lines += [f"{index}\t{e.start}\t{e.end}\t{e.text}\t{e.label}\t-1" for e in document.entities]
    return "\n".join(lines) + "\n\n"


def format_webanno(sentences):
    lines = ["#FORMAT=WebAnno TSV 3.3", "#T_SP=webanno.custom.NamedEntity|value", ""]
    offset = 0
    for sentence_number, sentence in enumerate(sentences, 1):
        cells = ["_"] * len(sentence.tokens)
        for start, end, label in get_token_spans(sentence):
            cells[start:end] = [f"{label}[{len(lines) + start}]"] * (end - start)
        lines += ["", f"#Text={sentence.text}"]
        for number, (word, cell) in enumerate(zip(sentence.tokens, cells, strict=True), 1):
            lines.append(
                f"{sentence_number}-{number}\t{offset}-{offset + len(word)}\t{word}\t{cell}"
            )
            offset += len(word) + 1
    return "\n".join(lines)


def format_ontonotes(sentences):
    lines = []
    for sentence in sentences:
        cells = ["*"] * len(sentence.tokens)
        for start, end, label in get_token_spans(sentence):
            cells[start] = f"({label}*"
            cells[end - 1] = f"({label})" if end - start == 1 else "*)"
        rows = enumerate(zip(sentence.tokens, cells, strict=True))
        lines += [
            *(f"nw/a  0  {n}  {word}  NN  *  -  -  -  -  {cell}  -" for n, (word, cell) in rows),
            "",
        ]
    return "\n".join(lines)


def write_optional_files(directory, documents, sentences, token_rows):
    """Write the formats that need an extra, if it is installed, and return the path of each."""
    paths = {}
    if find_spec("spacy"):
        from spacy.tokens import Doc, DocBin
        from spacy.vocab import Vocab

        vocab = Vocab()
        docs = (Doc(vocab, sentence.tokens, ents=get_tags(sentence)) for sentence in sentences)
        paths["spaCy DocBin"] = directory / "docs.spacy"
        DocBin(docs=docs).to_disk(paths["spaCy DocBin"])
    if find_spec("openpyxl") and find_spec("python_calamine"):
        from openpyxl import Workbook

        workbook = Workbook(write_only=True)
        sheet = workbook.create_sheet()
        for index, word, tag in [("Sentence", "Word", "Tag"), *token_rows]:
            sheet.append([index, word.replace("=", "-"), tag])  # No word is a formula.
        paths["Token table, Excel"] = directory / "tokens.xlsx"
        workbook.save(paths["Token table, Excel"])
        workbook = Workbook(write_only=True)
        sheet = workbook.create_sheet()
        sheet.append(["id", "text", "label"])
        for index, record in enumerate(map(to_doccano_record, documents)):
            sheet.append([index, record["text"].replace("=", "-"), json.dumps(record["label"])])
        paths["Annotated texts, Excel"] = directory / "texts.xlsx"
        workbook.save(paths["Annotated texts, Excel"])
    return paths


def format_csv(header, rows):
    buffer = io.StringIO()
    csv.writer(buffer).writerows([header, *rows])
    return buffer.getvalue()


def write_input_files(directory, documents):
    """Write the corpus in each format, and return the path of each."""
    sentences = list(split_into_sentences(documents))

    def format_json_lines(to_record):
        return "".join(json.dumps(to_record(sentence)) + "\n" for sentence in sentences)

    def format_columns(row_template):
        lines = []
        for sentence in sentences:
            lines += [
                row_template.format(token_number, *row)
                for token_number, row in enumerate_token_rows(sentence)
            ]
            lines.append("\n")
        return "".join(lines)

    token_rows = [
        (index, *row)
        for index, sentence in enumerate(sentences)
        for _, row in enumerate_token_rows(sentence)
    ]
    tei_paragraphs = (insert_markup(d, '<rs type="{1}">{0}</rs>', escape) for d in documents)
    enamex_texts = (insert_markup(d, '<ENAMEX TYPE="{1}">{0}</ENAMEX>', escape) for d in documents)
    hipe_header = "TOKEN NE-COARSE-LIT NE-COARSE-METO NE-FINE-LIT NE-FINE-METO "
    hipe_header += "NE-FINE-COMP NE-NESTED NEL-LIT NEL-METO MISC\n"
    stories = [escape(document.text) for document in documents]
    files = {
        "CoNLL, 2 columns": ("two.conll", format_columns("{1}\t{2}\n")),
        "Universal NER": ("uner.iob2", format_columns("{0}\t{1}\t{2}\t-\t-\n")),
        "GermEval": ("germeval.tsv", format_columns("{0}\t{1}\t{2}\tO\n")),
        "Nested levels": ("nested.tsv", format_columns("{1}\t{2}\tO\tO\tO\t\n")),
        "HIPE": (
            "hipe.tsv",
            hipe_header.replace(" ", "\t") + format_columns("{1}\t{2}\tO\t{2}\tO\tO\tO\t_\t_\t_\n"),
        ),
        "OntoNotes": ("onto.gold_conll", format_ontonotes(sentences)),
        "WebAnno TSV": ("webanno.tsv", format_webanno(sentences)),
        "CoNLL-U": ("ud.conllu", format_columns("{0}\t{1}\t_\tX\t_\t_\t0\tdep\t_\tNE={2}\n")),
        "Token table": ("tokens.csv", format_csv(("Sentence", "Word", "Tag"), token_rows)),
        "Hugging Face": (
            "hf.jsonl",
            format_json_lines(
                lambda sentence: {"tokens": sentence.tokens, "ner_tags": get_tags(sentence)}
            ),
        ),
        "doccano": ("doccano.jsonl", format_json_lines(to_doccano_record)),
        "Prodigy": ("prodigy.jsonl", format_json_lines(to_prodigy_record)),
        "Label Studio": ("tasks.json", json.dumps(list(map(to_label_studio_task, sentences)))),
        "Label Studio JSON-MIN": (
            "min.json",
            json.dumps([to_label_studio_row(*item) for item in enumerate(sentences)]),
        ),
        "Label Studio HTML": (
            "html.json",
            json.dumps(list(map(to_label_studio_html_task, documents))),
        ),
        "GLiNER": ("gliner.jsonl", format_json_lines(to_gliner_record)),
        "PubTator": (
            "a.pubtator",
            "".join(to_pubtator_article(*item) for item in enumerate(documents)),
        ),
        "TEI": ("tei.xml", f"<TEI><text><p>{'</p><p>'.join(tei_paragraphs)}</p></text></TEI>"),
        "ENAMEX": ("muc.sgm", "".join(f"<DOC>\n{text}\n</DOC>\n" for text in enamex_texts)),
        "Inline": (
            "inline.ner",
            "".join(f"===\n{insert_markup(d, '[{0}]({1})')}\n" for d in documents),
        ),
        "JSON Lines text": (
            "text.jsonl",
            format_json_lines(lambda sentence: {"text": sentence.text}),
        ),
        "CSV text": (
            "text.csv",
            format_csv(("id", "text"), enumerate(sentence.text for sentence in sentences)),
        ),
        "Plain text": ("plain.txt", "\n\n".join(document.text for document in documents)),
        "Reuters SGML": (
            "reut.sgm",
            "".join(f"<REUTERS><TEXT><BODY>{story}</BODY></TEXT></REUTERS>\n" for story in stories),
        ),
    }
    for name, content in files.values():
        (directory / name).write_text(content, encoding="utf-8", newline="")
    for name in ("brat", "texts"):
        (directory / name).mkdir()
    with zipfile.ZipFile(directory / "rcv1.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index, (document, story) in enumerate(zip(documents, stories, strict=True)):
            archive.writestr(f"{index}.xml", f"<newsitem><text><p>{story}</p></text></newsitem>")
            annotations = [
                f"T1\t{entity.label} {entity.start} {entity.end}\t{entity.text}\n"
                for entity in document.entities
            ]
            (directory / f"brat/{index}.ann").write_text("".join(annotations), encoding="utf-8")
            for name in ("brat", "texts"):
                (directory / f"{name}/{index}.txt").write_text(document.text, encoding="utf-8")
    paths = {format_name: directory / name for format_name, (name, _) in files.items()}
    paths |= write_optional_files(directory, documents, sentences, token_rows)
    multi_file_inputs = {
        "Directory of texts": "texts",
        "brat": "brat",
        "RCV1 in a zip file": "rcv1.zip",
    }
    return paths | {
        format_name: directory / name for format_name, name in multi_file_inputs.items()
    }


def parse_minimally(path):
    if path.suffix == ".spacy":
        return zlib.decompress(path.read_bytes())
    if path.suffix in (".zip", ".xlsx"):
        with zipfile.ZipFile(path) as archive:
            return [archive.read(name).decode().split() for name in archive.namelist()]
    parse = json.loads if ".json" in path.suffix else str.split
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open(encoding="utf-8") as lines:
            deque(map(parse, lines), 0)


def count_entities(path):
    return sum(len(document.entities) for document in read(path, notices=lambda notice: None))


def main():
    documents = read_corpus("eng.train")
    token_count = count_tokens(documents)
    reader_rows, writer_rows, slow_formats = [], [], []
    with tempfile.TemporaryDirectory() as directory_name:
        paths = {"CoNLL, 4 columns": get_data_path("eng.train")} | write_input_files(
            Path(directory_name), documents
        )
        for format_name, path in paths.items():
            reader_seconds = time_function(partial(count_entities, path), 3).cpu_seconds
            peer_seconds = time_function(partial(parse_minimally, path), 3).cpu_seconds
            reader_rows.append(
                (
                    format_name,
                    f"{count_entities(path):,}",
                    f"{token_count / reader_seconds:,.0f}",
                    f"{reader_seconds / peer_seconds:.1f}",
                )
            )
            if (
                token_count / reader_seconds < MIN_TOKENS_PER_SECOND
                and format_name not in EXEMPT_FORMATS
            ):
                slow_formats.append(format_name)
        document_table = build_document_table(Path(directory_name), documents)
        for format_name in WRITERS:
            seconds = time_function(
                partial(write, documents, Path(directory_name, "out"), format_name), 3
            ).cpu_seconds
            writer_rows.append((format_name, f"{token_count / seconds:,.0f}"))
    write_report(
        "readers",
        format_table(
            ("Reader", "Entities", "Tokens a second", "Time over bare parsing"), reader_rows
        ),
        document_table,
        format_table(("Writer", "Tokens a second"), writer_rows),
    )
    if slow_formats:
        sys.exit(f"Below {MIN_TOKENS_PER_SECOND:,} tokens a second: {', '.join(slow_formats)}.")


if __name__ == "__main__":
    main()
