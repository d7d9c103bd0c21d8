"""Conversion of key-value records to documents, detecting each record's layout by its keys."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mbner.formats.notices import quote_value
from mbner.formats.records import label_studio, prodigy, token_records
from mbner.formats.records.fields import (
    GLINER_TOKEN_KEY,
    ID_KEYS,
    TAG_KEYS,
    TOKEN_KEYS,
    Record,
    extract_id,
    extract_metadata,
    extract_text,
    extract_token_offsets,
)
from mbner.formats.records.span_layouts import (
    extract_span_values,
    find_annotation_keys,
    is_tag_sequence,
    make_layout_error,
)
from mbner.formats.records.span_values import parse_spans
from mbner.formats.records.training_fields import (
    TRAINING_KEYS,
    apply_training_fields,
    has_training_fields,
)
from mbner.formats.rows.documents import build_token_document
from mbner.formats.rows.tags import TagAnnotator
from mbner.formats.stream import InputStream
from mbner.text.document import Document, Segmentation

if TYPE_CHECKING:
    from mbner.formats.spans.annotator import SpanAnnotator

# The keys that are never metadata: other levels of annotation, and the tools' bookkeeping.
_STRUCTURAL_KEYS = frozenset(
    (
        *(*TOKEN_KEYS, "pos_tags", "chunk_tags", "sents", "relations", "Comments", "no_missing"),
        *("_input_hash", "_task_hash", "_view_id", "_session_id", "_annotator_id", "_is_binary"),
        "_timestamp",
    )
)
_PRODIGY_ANSWERS = ("accept", "reject", "ignore")
_WORD = re.compile(r"\S+")
_CHARACTER = re.compile(r"\S")


class RecordParser:
    """Converts the records of one file to documents."""

    def __init__(self, stream: InputStream) -> None:
        self._stream = stream
        self._options = stream.options
        self._tag_annotator = TagAnnotator(stream)
        self._binary_answers: dict[object, prodigy.BinaryAnswers] = {}
        self._complete_inputs: set[object] = set()  # The Prodigy texts that have been yielded.

    @cached_property
    def _span_annotator(self) -> "SpanAnnotator":
        # Imported here because the tokeniser loads numba, which reading raw text does not need.
        from mbner.formats.spans.annotator import SpanAnnotator

        return SpanAnnotator(self._stream)

    def parse_records(self, records: Iterable[tuple[int, Record]]) -> Iterator[Document]:
        """Yield the documents of (line number, record) pairs. Prodigy's binary ones come last."""
        numbered = ((ordinal, *pair) for ordinal, pair in enumerate(records, 1))
        for ordinal, line, record in label_studio.select_task_rows(self._stream, numbered):
            if (document := self._parse_record(record, line, ordinal)) is not None:
                yield document
        for input_key, answers in self._binary_answers.items():
            document = answers.document
            if input_key in self._complete_inputs:
                message = "this binary answer is omitted: its text is also annotated in full."
                self._stream.report_notice("other-annotation", document.line, message)
                continue
            accepted, rejected = list(answers.iter_spans(True)), list(answers.iter_spans(False))
            self._span_annotator.annotate_document(document, accepted, answers.token_offsets)
            answers.mark_as_partial(self._span_annotator.validate_spans(document.text, rejected))
            yield document

    def _parse_record(self, record: Record, line: int, ordinal: int) -> Document | None:
        """Return the document of the file's `ordinal`th record, or None if it yields none."""
        stream = self._stream
        document_id = extract_id(stream, record, line, ordinal)
        if isinstance(record.get("data"), dict):
            return self._parse_label_studio_task(record, line, document_id)
        annotation_keys = find_annotation_keys(record)
        tokens = None if self._options.text_column else token_records.find_tokens(record)
        if tokens is not None:
            document = self._parse_token_record(record, annotation_keys, tokens, line, document_id)
            lists = [key for key, value in record.items() if isinstance(value, list)]
            annotation_keys += [key for key in lists if len(record[key]) == len(tokens)]
            document.metadata = self._extract_metadata(record, annotation_keys, document.text)
            return document
        if label_studio.ANNOTATION_ID_KEY in record:
            text = label_studio.extract_task_text(stream, record, line)
            if not text.strip() and not any(isinstance(v, list) and v for v in record.values()):
                # A row of totals that a spreadsheet user added, for example.
                stream.report_notice("skipped", line, "this row has no text.")
                return None
        else:
            text = extract_text(stream, record, line)
        document = Document(text, document_id, source=stream.name, line=line)
        document.metadata = self._extract_metadata(record, annotation_keys, text)
        if not self._options.annotations:
            return self._parse_text_only(record, document)
        return document if self._annotate_text(record, annotation_keys, document) else None

    def _extract_metadata(self, record: Record, used_keys: list[str], text: str) -> dict[str, Any]:
        options = self._options
        id_key = options.id_column or next((key for key in ID_KEYS if key in record), None)
        excluded_keys = {id_key or "id", options.text_column or "text", *used_keys}
        if excluded_keys.issuperset(record):
            return {}
        excluded_keys |= _STRUCTURAL_KEYS
        if has_training_fields(record):
            excluded_keys |= TRAINING_KEYS
        if record.get("answer") in _PRODIGY_ANSWERS:
            excluded_keys.add("answer")
        if label_studio.ANNOTATION_ID_KEY in record:
            excluded_keys |= label_studio.ROW_KEYS | {k for k in record if record[k] is text}
        return extract_metadata(record, excluded_keys, text)

    def _parse_text_only(self, record: Record, document: Document) -> Document | None:
        """Give `document` the record's own tokens. Return None for a repeated Prodigy text."""
        if prodigy.is_binary_answer(record):
            input_key = prodigy.get_input_key(record, document.text)
            if input_key in self._complete_inputs:
                return None
            self._complete_inputs.add(input_key)
        if label_studio.ANNOTATION_ID_KEY in record:
            document.text, _ = label_studio.parse_regions(
                self._stream, document.text, [], document.line, document.id
            )
        if offsets := extract_token_offsets(document.text, record.get("tokens")):
            from mbner.formats.spans.segmentation import segment_text  # Imports numba.

            document.segmentation = segment_text(document.text, self._options.language, offsets)
        return document

    def _annotate_text(self, record: Record, keys: list[str], document: Document) -> bool:
        """Apply the annotation under `keys`, if any. Return False to omit the document."""
        stream, line = self._stream, document.line
        answer, is_binary = record.get("answer"), prodigy.is_binary_answer(record)
        if "_input_hash" in record and answer not in (None, *_PRODIGY_ANSWERS):
            expected = ", ".join(_PRODIGY_ANSWERS)
            raise stream.make_error(
                line, f"'answer' must be one of {expected}, got {quote_value(answer)}."
            )
        if answer in ("reject", "ignore") and not is_binary:
            stream.report_notice("skipped", line, f"this record has the answer {answer!r}.")
            return False
        span_values = extract_span_values(stream, record, keys, line)
        if label_studio.ANNOTATION_ID_KEY in record:
            if record[label_studio.ANNOTATION_ID_KEY] in (None, "") and not span_values:
                stream.report_notice("skipped", line, f"task {document.id} has not been annotated.")
                return False
            document.text, spans = label_studio.parse_regions(
                stream, document.text, span_values or [], line, document.id
            )
        elif span_values is None and (keys or answer != "accept"):
            self._annotate_without_spans(record, keys, document)
            return True
        else:
            spans = parse_spans(stream, span_values or [], line)
        token_offsets = extract_token_offsets(document.text, record.get("tokens"))
        if is_binary:
            input_key = prodigy.get_input_key(record, document.text)
            new_answers = prodigy.BinaryAnswers(document, token_offsets)
            answers = self._binary_answers.get(input_key, new_answers)
            if answers.add_answer(record, spans):
                self._binary_answers[input_key] = answers
            else:
                stream.report_notice("skipped", line, "this answer rejects no single span.")
            return False
        if "_input_hash" in record:
            self._complete_inputs.add(prodigy.get_input_key(record, document.text))
        self._span_annotator.annotate_document(document, spans, token_offsets)
        if has_training_fields(record):
            apply_training_fields(stream, record, document)
        return True

    def _annotate_without_spans(self, record: Record, keys: list[str], document: Document) -> None:
        """Apply tags of the text's words or characters, and reject any other annotation."""
        stream, line = self._stream, document.line
        if not keys:
            if record.keys() >= {"start", "end", "label"}:
                raise stream.make_error(
                    line,
                    "this record is one mention, with a start, an end and a label, not an "
                    "annotated text. Use records that have the whole text and a list of spans.",
                )
            return
        key = next((key for key in TAG_KEYS if key in keys and is_tag_sequence(record[key])), None)
        if key is not None:
            tags = record[key].split() if isinstance(record[key], str) else record[key]
            for unit in (_WORD, _CHARACTER):
                offsets = [match.span() for match in unit.finditer(document.text)]
                if len(offsets) == len(tags):
                    starts, ends = np.array(offsets, np.int64).T.copy()
                    document.segmentation = Segmentation(starts, ends, np.array([0, len(tags)]))
                    self._apply_tags(document, tags)
                    return
        raise make_layout_error(stream, record, key or keys[0], line)

    def _parse_token_record(
        self, record: Record, keys: list[str], words: list[Any], line: int, document_id: str | int
    ) -> Document:
        """Convert a record that has a list of tokens, and possibly annotation under `keys`."""
        stream = self._stream
        if not set(map(type, words)) <= {str}:
            raise stream.make_error(line, "the tokens must be one list of strings.")
        document = build_token_document(stream, document_id, words, [0, len(words)], line)
        pos = record.get("pos_tags")
        if isinstance(pos, list) and len(pos) == len(words) and set(map(type, pos)) == {str}:
            document.columns = {"pos": pos}
        if not self._options.annotations:
            return document
        if (tags := token_records.find_tags(record, words)) is not None:
            self._apply_tags(document, tags)
        elif (span_values := extract_span_values(stream, record, keys, line)) is not None:
            if span_values and GLINER_TOKEN_KEY not in record:
                raise stream.make_error(
                    line,
                    "this record has spans but no text. Add the text that their offsets refer to, "
                    "or one tag for each token under 'ner_tags'.",
                )
            spans = parse_spans(stream, span_values, line)
            spans = token_records.convert_token_spans(stream, document, spans)
            self._span_annotator.annotate_tokenized_document(document, spans)
        elif keys := keys or token_records.find_other_tag_keys(record, len(words)):
            raise stream.make_error(
                line,
                f"this record has annotation under the unknown key {quote_value(keys[0])}. If it "
                "is one entity tag for each token, rename it to 'ner_tags'.",
            )
        return document

    def _apply_tags(self, document: Document, tags: list[Any]) -> None:
        token_count = document.segments.starts.size
        if len(tags) != token_count:
            self._stream.report_malformed(
                "malformed-tag",
                document.line,
                f"this record has {token_count} tokens but {len(tags)} tags. Give each token one.",
            )
            tags = ["O"] * token_count
        tags = ["" if tag is None else str(tag) for tag in tags]
        self._tag_annotator.annotate_document(document, tags)

    def _parse_label_studio_task(
        self, task: Record, line: int, document_id: str | int
    ) -> Document | None:
        data = task["data"]
        task_text = label_studio.extract_task_text(self._stream, data, line)
        parsed_task = label_studio.parse_task(self._stream, task, task_text, line, document_id)
        if parsed_task is None:
            return None
        text, spans = parsed_task
        document = Document(text, document_id, source=self._stream.name, line=line)
        document.metadata = {key: value for key, value in data.items() if value is not task_text}
        if spans is not None:
            self._span_annotator.annotate_document(document, spans)
        return document
