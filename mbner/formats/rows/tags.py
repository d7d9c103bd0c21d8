"""Conversion of a column of tags to a document's entities."""

from collections.abc import Container, Sequence
from unicodedata import normalize

from mbner.formats.notices import quote_value
from mbner.formats.stream import InputStream
from mbner.schemes import TaggedSpan, are_bare_labels, decode_tags, detect_scheme
from mbner.text.document import Document, Entity

_SCHEME_SAMPLE_SPANS = 200


class TagAnnotator:
    """Annotates the documents of one file from one tag column, detecting its scheme as it reads.

    Attributes
    ----------
    detected_scheme : str
        The scheme of the first spans in `sample_tags` and in the documents.
    required_scheme : str or None
        The scheme to validate against instead of `detected_scheme`.
    """

    def __init__(self, stream: InputStream, sample_tags: Sequence[str] = ()) -> None:
        self._stream = stream
        self._has_bare_labels: bool | None = None  # None until a span has been decoded.
        self._sample_spans: list[TaggedSpan] = []
        self.detected_scheme = "IOB2"
        strict = stream.options.strict
        self.required_scheme = strict if isinstance(strict, str) else None
        if sample_tags and not sample_tags[0].isdecimal():
            self._decode_tags(sample_tags, ())

    def annotate_document(
        self, document: Document, tags: Sequence[str], nested_columns: Sequence[Sequence[str]] = ()
    ) -> None:
        """Add the entities of `tags` to `document`. Report those of `nested_columns` as omitted."""
        starts, ends, sentence_bounds = document.segments
        tags = self._resolve_integer_tags(document, tags)
        if not "".join(tags).isascii():
            tags = [normalize("NFC", tag) for tag in tags]
        spans, malformed_indices = self._decode_tags(tags, set(sentence_bounds.tolist()))
        text = document.text
        for index in malformed_indices:
            message = self._describe_malformed_tag(text[starts[index] : ends[index]], tags[index])
            self._stream.report_malformed("malformed-tag", document.get_line(index), message)
        scheme = self.required_scheme or self.detected_scheme
        known_labels = self._stream.labels
        for span in spans:
            start, end = starts.item(span.start), ends.item(span.end - 1)
            entity = Entity(start, end, text[start:end], span.label, 1.0, span.start, span.end)
            if not span.is_well_formed(scheme):
                self._report_ill_formed(document, entity, tags, scheme)
                if self._stream.options.strict:
                    continue
            if span.label not in known_labels:
                self._stream.register_label(span.label, document.get_line(span.start))
            document.entities.append(entity)
        document.labelled = True
        for nested_tags in nested_columns:
            if nested_tags.count("O") < len(nested_tags):
                self._report_nested_entities(document, nested_tags)

    def _decode_tags(
        self, tags: Sequence[str], sentence_starts: Container[int]
    ) -> tuple[list[TaggedSpan], list[int]]:
        """Call `decode_tags`, and update `detected_scheme` until the sample is large enough."""
        has_bare_labels = self._has_bare_labels
        if has_bare_labels is None:
            has_bare_labels = are_bare_labels(tags)
        spans, malformed_indices = decode_tags(tags, sentence_starts, has_bare_labels)
        if spans and len(self._sample_spans) < _SCHEME_SAMPLE_SPANS:
            self._has_bare_labels = has_bare_labels
            self._sample_spans += spans[:_SCHEME_SAMPLE_SPANS]
            self.detected_scheme = detect_scheme(self._sample_spans)
        return spans, malformed_indices

    def _resolve_integer_tags(self, document: Document, tags: Sequence[str]) -> Sequence[str]:
        """Replace each integer tag with its name in the `label_names` option."""
        label_names = self._stream.options.label_names
        if not tags or (label_names is None and not all(map(str.isdecimal, tags))):
            return tags
        if label_names is None:
            raise self._stream.make_error(
                document.line,
                "the tags are numbers and the label names are missing. Specify them in the data "
                'set\'s order, as in `label_names="O,B-PER,I-PER"`.',
            )
        if self._has_bare_labels is None:
            self._has_bare_labels = are_bare_labels(label_names)
        name_by_tag = {str(index): name for index, name in enumerate(label_names)}
        for token, tag in enumerate(tags):
            if tag not in name_by_tag and tag.isdecimal():
                raise self._stream.make_error(
                    document.get_line(token),
                    f"the tag {quote_value(tag)} has no name: `label_names` covers 0 to "
                    f"{len(label_names) - 1}. Specify every name, in the data set's order.",
                )
        return [name_by_tag.get(tag, tag) for tag in tags]

    def _describe_malformed_tag(self, word: str, tag: str) -> str:
        subject = f"the token {quote_value(word)}"
        if not tag:
            return f"{subject} has no tag. Give it one, or O if it is not part of a name."
        expected = "a label without a prefix" if self._has_bare_labels else "a tag such as B-PER"
        return (
            f"{subject} has the malformed tag {quote_value(tag)}. Expected {expected}, or the "
            "letter O. Correct it or, if the tags are in another column, specify `columns`."
        )

    def _report_ill_formed(
        self, document: Document, entity: Entity, tags: Sequence[str], scheme: str
    ) -> None:
        entity_tags = quote_value(" ".join(tags[entity.start_token : entity.end_token]))
        outcome = "discarded" if self._stream.options.strict else "kept"
        self._stream.report_notice(
            "ill-formed",
            document.get_line(entity.start_token),
            f"{quote_value(entity.text)} has the tags {entity_tags}, which {scheme} does not "
            f"allow. It is {outcome}.",
        )

    def _report_nested_entities(self, document: Document, nested_tags: Sequence[str]) -> None:
        spans, _ = decode_tags(nested_tags, (), are_bare_labels(nested_tags))
        for span in spans:
            name = quote_value(document.make_entity(span.start, span.end, span.label).text)
            message = f"the nested entity {name} ({quote_value(span.label)}) is omitted."
            self._stream.report_notice("nested", document.get_line(span.start), message)
