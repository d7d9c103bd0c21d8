"""Documents and their entities, with their source file and line."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from mbner.errors import InputError
from mbner.utils.arrays import Int64Array
from mbner.utils.source_paths import remove_absolute_path

GOLD, SILVER = PROVENANCES = "gold", "silver"

_NO_TOKEN = -1
_UNSPECIFIED: Any = None  # A default that `Document.__post_init__` replaces.


class Entity(NamedTuple):
    """A named entity in a document.

    `start` and `end` count code points in the document's text; `start_token` and `end_token`
    count tokens from the start of the document. Both spans are half-open. `score` is between
    0 and 1, and is 1 for an annotation. The token indices are -1 until the text is tokenised.
    """

    start: int
    end: int
    text: str
    label: str
    score: float
    start_token: int
    end_token: int


class RejectedSpan(NamedTuple):
    """A half-open range of code points that is not an entity with `label`.

    With the label "O", the range is no part of any entity.
    """

    start: int
    end: int
    label: str = "O"


class Segmentation(NamedTuple):
    """The token offsets and sentence boundaries of a text.

    Token i is ``text[starts[i]:ends[i]]``. Sentence j is the half-open token range from
    ``sentences[j]`` to ``sentences[j + 1]``. No sentence is empty.
    """

    starts: Int64Array
    ends: Int64Array
    sentences: Int64Array


@dataclass(slots=True, eq=False, repr=False)
class Document:
    """A text with its tokens and entities.

    Attributes
    ----------
    text : str
        The input text, never normalised.
    id : str or int
        The id of the input record, or one derived from its location.
    segmentation : Segmentation or None
        None for plain text, which a tagger tokenises with the rules of its own language.
    entities : list of Entity
        Sorted and non-overlapping. Each covers whole tokens of one sentence. The constructor
        also takes character spans, as (start, end, label) in any order.
    labelled : bool
        Whether `entities` is an annotation or a prediction, so that an empty list means that
        the text has no entities. By default, whether `entities` was passed.
    columns : mapping of str to list of str
        One value per token for each of "lemma", "pos" and "chunk" that the input has.
    source : str
        The path of the input file, as the user specified it.
    line : int
        The line of `source` on which the document starts.
    lines : ndarray of int64 or None
        The line number of each token, in formats with one token per line.
    multiline : bool
        Whether the line breaks in `text` are those of `source`.
    rows : list of str or None
        The input row of each token, which `conll` output reproduces.
    metadata : mapping of str to JSON value
        The other fields of the input record, such as a date. Tagging passes them through.
    partial : bool
        Whether the tokens outside `entities` and `rejected` are unknown, rather than O.
    rejected : sequence of RejectedSpan
        In a partial annotation, the spans that are known not to be entities.
    annotated_labels : sequence of str or None
        The labels that the text was annotated for. It is no evidence against any other label.
        None lets training infer them from the document's source.
    weight : float
        The document's weight in training, between 0 and 1.
    provenance : {"gold", "silver"}
        "silver" marks labels that a tagger or a seed list assigned.
    """

    text: str
    id: str | int = ""
    segmentation: Segmentation | None = None
    entities: list[Entity] = _UNSPECIFIED
    labelled: bool = _UNSPECIFIED
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    source: str = ""
    line: int = 1
    lines: Int64Array | None = None
    multiline: bool = False
    rows: Sequence[str] | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    partial: bool = False
    rejected: Sequence[RejectedSpan] = ()
    annotated_labels: Sequence[str] | None = None
    weight: float = 1.0
    provenance: str = GOLD

    def __post_init__(self) -> None:
        if self.labelled is None:
            self.labelled = self.entities is not None
        if self.entities is None:
            self.entities = []
        elif type(self.entities) is not list or self.has_character_spans:
            self.entities, self.labelled = self._convert_character_spans(self.entities), True

    @property
    def has_character_spans(self) -> bool:
        """Whether any of `entities` is not yet aligned with tokens."""
        return any(type(e) is not Entity or e.start_token == _NO_TOKEN for e in self.entities)

    def _convert_character_spans(self, spans: Iterable[Any]) -> list[Entity]:
        """Validate and sort `spans`. In a tokenised text, each covers every token it touches."""
        entities = sorted(set(map(self._convert_character_span, spans)))
        for first, second in pairwise(entities):
            if second.start < first.end:
                raise InputError(
                    f"{self.format_location()}: the entities {first.text!r} ({first.label}) and "
                    f"{second.text!r} ({second.label}) overlap. Keep one of them."
                )
        return entities

    def _convert_character_span(self, span: Any) -> Entity:
        score = 1.0
        if isinstance(span, Entity):
            span, score = (span.start, span.end, span.label), span.score
        try:
            start, end, label = span
            start, end = operator.index(start), operator.index(end)
        except (TypeError, ValueError):
            raise InputError(
                f"{self.format_location()}: each of `entities` must be (start, end, label) with "
                f"character offsets, got {span!r:.80}."
            ) from None
        self.check_label(label)
        if not 0 <= start < end <= len(self.text) or self.text[start:end].isspace():
            raise InputError(
                f"{self.format_location()}: the span {start}:{end} ({label}) is empty or out of "
                f"range for a text of {len(self.text)} characters."
            )
        if self.segmentation is None:
            return Entity(start, end, self.text[start:end], label, score, _NO_TOKEN, _NO_TOKEN)
        starts, ends, _ = self.segmentation
        start_token, end_token = ends.searchsorted(start, "right"), starts.searchsorted(end)
        return self.make_entity(int(start_token), int(end_token), label, score)

    def check_label(self, label: object) -> None:
        """Raise InputError unless `label` is a string that is not blank."""
        if not isinstance(label, str) or not label.strip():
            raise InputError(
                f"{self.format_location()}: a label must be a non-empty string, got {label!r:.80}."
            )

    @classmethod
    def from_tokens(
        cls,
        sentences: Iterable[Sequence[str]],
        spans: Iterable[tuple[int, int, str]] | None = None,
        *,
        id: str | int = "",
        source: str = "",
        columns: Mapping[str, Sequence[str]] | None = None,
    ) -> Self:
        """Build a document from tokenised `sentences`. Tokens are never split or merged.

        The text joins tokens with spaces and sentences with newlines. If `spans` is not None, the
        document is labelled with them. Each span is (start_token, end_token, label), with token
        indices relative to the whole document.

        >>> Document.from_tokens([["Bram", "left", "."]], [(0, 1, "PER")]).entities[0].text
        'Bram'
        """
        non_empty_sentences = list(filter(len, sentences))
        if str in map(type, non_empty_sentences):
            raise InputError(
                "`sentences` must be a list of sentences, each a list of tokens, as in "
                '[["Bram", "left", "."]]. Got a string in place of a sentence.'
            )
        sentence_bounds = np.array([0, *accumulate(map(len, non_empty_sentences))], np.int64)
        tokens = chain.from_iterable(non_empty_sentences)
        lengths = np.fromiter(map(len, tokens), np.int64, sentence_bounds[-1])
        ends = np.add.accumulate(lengths) + np.arange(lengths.size)
        text = "\n".join(map(" ".join, non_empty_sentences))
        segmentation = Segmentation(ends - lengths, ends, sentence_bounds)
        document = cls(text, id, segmentation, source=source, columns=columns or {})
        if spans is not None:
            document.entities = [document.make_entity(*span) for span in sorted(spans)]
            document.labelled = True
            for entity in document.entities:
                document.check_label(entity.label)
        return document

    @property
    def segments(self) -> Segmentation:
        """The segmentation. Raises InputError if the document is not tokenised."""
        if self.segmentation is None:
            raise InputError(f"{self.format_location()}: the text has not been tokenised yet.")
        return self.segmentation

    @property
    def tokens(self) -> list[str]:
        """The text of each token."""
        starts, ends, _ = self.segments
        text = self.text
        return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    @property
    def sentences(self) -> list[list[str]]:
        """The tokens of each sentence."""
        tokens = self.tokens
        return [tokens[start:end] for start, end in pairwise(self.segments.sentences.tolist())]

    def make_entity(
        self, start_token: int, end_token: int, label: str, score: float = 1.0
    ) -> Entity:
        """Return the entity for the half-open token range from `start_token` to `end_token`."""
        starts, ends, _ = self.segments
        if not 0 <= start_token < end_token <= starts.size:
            raise InputError(
                f"{self.format_location()}: the span {start_token}:{end_token} ({label}) is empty "
                f"or out of range for a document of {starts.size} tokens."
            )
        start, end = int(starts[start_token]), int(ends[end_token - 1])
        return Entity(start, end, self.text[start:end], label, score, start_token, end_token)

    def with_entities(self, entities: list[Entity]) -> "Document":
        """Return a shallow copy with `entities` as its complete annotation, of default weight."""
        return Document(
            self.text,
            self.id,
            self.segmentation,
            entities,
            True,
            self.columns,
            self.source,
            self.line,
            self.lines,
            self.multiline,
            self.rows,
            self.metadata,
        )

    def without_absolute_paths(self) -> Self:
        """Return the document with the `source` and `id` that a model or a page may store.

        `mbner.utils.source_paths` describes them. A second call changes nothing.
        """
        source = remove_absolute_path(str(self.source))
        document_id = remove_absolute_path(self.id) if isinstance(self.id, str) else self.id
        if source == self.source and document_id == self.id:
            return self
        return replace(self, source=source, id=document_id)

    def get_line(self, token_index: int) -> int:
        """Return the line number in `source` of the token at `token_index`."""
        if self.lines is not None:
            return int(self.lines[token_index])
        if self.multiline:
            return self.line + self.text.count("\n", 0, int(self.segments.starts[token_index]))
        return self.line

    def format_location(self, token_index: int | None = None) -> str:
        """Return "file:line" of the token at `token_index`, or of the document if it is None."""
        if not self.source:
            return f"document {self.id!r}" if self.id != "" else "document"
        line = self.line if token_index is None else self.get_line(token_index)
        return f"{self.source}:{line}"

    def __repr__(self) -> str:
        preview = self.text if len(self.text) <= 60 else self.text[:57] + "..."
        return f"Document({preview!r}, id={self.id!r}, entities={len(self.entities)})"
