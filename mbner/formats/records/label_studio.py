"""Label Studio's exports: tasks in full JSON, and one row per annotation in JSON-MIN and CSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from mbner.formats.notices import quote_value
from mbner.formats.records.fields import (
    TEXT_KEYS,
    Record,
    extract_text,
    get_first_value,
    is_record_list,
)
from mbner.formats.records.span_values import LABEL_STUDIO_KEYS, parse_spans
from mbner.formats.spans.character_span import CharacterSpan
from mbner.formats.stream import InputStream

ANNOTATION_ID_KEY = "annotation_id"
"""The key that identifies a row of a JSON-MIN or CSV export. It is empty if there is none."""

ROW_KEYS = frozenset((ANNOTATION_ID_KEY, "annotator", "created_at", "updated_at", "lead_time"))

_FILE_REFERENCE = re.compile(r"(/data/(upload|local-files)/|(https?|s3|gs|azure-blob)://)\S*")
_HTML_START = re.compile(r"\s*<(?:!doctype|html|body|div|p|h[1-6]|article|table|ul)[\s>]", re.I)

NumberedRecord = tuple[int, int, Record]
"""A record's 1-based position in its file, its line number, and the record."""


def select_task_rows(
    stream: InputStream, records: Iterable[NumberedRecord]
) -> Iterator[NumberedRecord]:
    """Yield the earliest annotation of each task of a JSON-MIN or CSV export, and other records."""
    seen_tasks: set[object] = set()

    def get_task_key(item: NumberedRecord) -> object:
        ordinal, _, record = item
        if ANNOTATION_ID_KEY not in record or not record.get("id"):
            return ordinal
        text = get_first_value(record, (stream.options.text_column or "text", *TEXT_KEYS))
        return str(record["id"]), hash(str(text))

    def get_annotation_order(item: NumberedRecord) -> tuple[bool, int, str]:
        annotation_id = str(item[2][ANNOTATION_ID_KEY] or "")
        return not annotation_id, len(annotation_id), annotation_id

    for task_key, group in groupby(records, get_task_key):
        if isinstance(task_key, int):
            yield next(group)
            continue
        if len(rows := list(group)) > 1:
            rows.sort(key=get_annotation_order)
        if task_key not in seen_tasks:
            seen_tasks.add(task_key)
            yield rows.pop(0)
        for _, line, record in rows if stream.options.annotations else ():
            message = (
                f"task {quote_value(record['id'])} has several annotations; the first is used."
            )
            stream.report_notice("other-annotation", line, message)


def extract_task_text(stream: InputStream, fields: Record, line: int) -> str:
    """Return the only string among a task's `fields`, or else the one under a text key."""
    strings = [v for key, v in fields.items() if isinstance(v, str) and key not in ROW_KEYS]
    if len(strings) == 1 and not stream.options.text_column:
        return strings[0]
    return extract_text(stream, fields, line)


def parse_task(
    stream: InputStream, task: Record, text: str, line: int, task_id: str | int
) -> tuple[str, list[CharacterSpan] | None] | None:
    """Return the visible text and the spans of a task of the full export, or None to skip it.

    The spans are None if the task is unlabelled. Its "predictions" are not gold, and are ignored.
    """
    annotations = get_first_value(task, ("annotations", "completions"))
    if not stream.options.annotations or annotations is None:
        return parse_regions(stream, text, [], line, task_id)[0], None
    span_values = _select_span_values(stream, annotations, line, task_id)
    return None if span_values is None else parse_regions(stream, text, span_values, line, task_id)


def parse_regions(
    stream: InputStream, text: str, values: list[Any], line: int, task_id: str | int
) -> tuple[str, list[CharacterSpan]]:
    """Return the visible text of a task, which may be HTML, and the spans of its regions."""
    is_html = any("startOffset" in value for value in values if isinstance(value, dict))
    if (is_html and is_record_list(values)) or (not values and _HTML_START.match(text)):
        from mbner.formats.records.label_studio_html import convert_html_spans  # Imports lexbor.

        _reject_file_reference(stream, text, [], line, task_id)
        text, values = convert_html_spans(stream, text, values, line)
    spans = parse_spans(stream, values, line)
    _reject_file_reference(stream, text, spans, line, task_id)
    return text, spans


def _select_span_values(
    stream: InputStream, annotations: Any, line: int, task_id: str | int
) -> list[Any] | None:
    """Return the spans of the ground truth or else the first completed annotation, or None."""
    if not is_record_list(annotations) or not all(
        is_record_list(annotation.get("result", [])) for annotation in annotations
    ):
        message = f"the annotations of task {task_id} are not in Label Studio's format."
        raise stream.make_error(line, message)
    completed = [
        annotation
        for annotation in annotations
        if not (annotation.get("was_cancelled") or annotation.get("skipped"))
    ]
    if not completed:
        status = "was skipped" if annotations else "has not been annotated"
        stream.report_notice("skipped", line, f"task {task_id} {status}.")
        return None
    if len(completed) > 1:
        stream.report_notice(
            "other-annotation",
            line,
            f"task {task_id} has {len(completed)} annotations; the ground truth or first is used.",
        )
    selected = max(completed, key=lambda annotation: bool(annotation.get("ground_truth")))
    values = [result.get("value") for result in selected.get("result", [])]
    regions = [v for v in values if isinstance(v, dict) and ("labels" in v or "start" in v)]
    labelled = [value for value in regions if not value.keys().isdisjoint(LABEL_STUDIO_KEYS)]
    if len(labelled) == len(regions):
        return regions
    # A per-region choice or comment repeats the offsets of a labelled region, and is no entity.
    labelled_offsets = set(map(_format_offsets, labelled))
    return labelled + [value for value in regions if _format_offsets(value) not in labelled_offsets]


def _format_offsets(value: Record) -> str:
    return repr([value.get(key) for key in ("start", "end", "startOffset", "endOffset")])


def _reject_file_reference(
    stream: InputStream, text: str, spans: list[CharacterSpan], line: int, task_id: str | int
) -> None:
    """Raise InputError if `text` is an upload path, or a URL that is shorter than its spans."""
    if not _FILE_REFERENCE.fullmatch(text):
        return
    if text[0] == "/" or any(span.end > len(text) for span in spans):
        consequence = f", so {spans[0].describe_offsets()} cannot be read" if spans else ""
        raise stream.make_error(
            line,
            f"task {task_id} holds a reference to an uploaded file ({quote_value(text)}) and not "
            f"its text{consequence}. Import the texts themselves into Label Studio, and export "
            "again.",
        )
