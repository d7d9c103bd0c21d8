"""mbner as a spaCy pipeline component, which spaCy discovers through the package's entry point."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

if TYPE_CHECKING:
    from mbner.pipeline.tagger import Tagger
    from mbner.text.document import Document

_MODEL_FILE_NAME = "model.mbner"


@Language.factory(
    "mbner",
    default_config={"model": None, "min_score": 0.0, "overwrite": False},
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
)
def make_component(
    nlp: Language, name: str, model: str | Path | None, min_score: float, overwrite: bool
) -> "MbnerComponent":
    """Create the component for ``nlp.add_pipe("mbner", config={"model": path})``.

    Parameters
    ----------
    model : path or None
        None means the starter model.
    min_score : float
        Omit entities with a lower score.
    overwrite : bool
        Whether mbner's entities replace existing entities that they overlap, or are dropped.
    """
    return MbnerComponent(model, min_score, overwrite)


class MbnerComponent:
    """Sets `doc.ents`, and each entity's score in `span._.mbner_score`.

    mbner uses its own tokeniser, and its entities are expanded to spaCy's token boundaries. The
    model is loaded lazily, so a saved pipeline, which contains a copy, needs no other file.
    """

    def __init__(self, model: str | Path | None, min_score: float, overwrite: bool) -> None:
        self._model_path, self._min_score, self._overwrite = model, min_score, overwrite
        self._tagger: Tagger | None = None

    @property
    def tagger(self) -> "Tagger":
        """The underlying `Tagger`, which accepts corrections through `learn`."""
        # spaCy imports this module for every pipeline, with or without mbner in it.
        from mbner.pipeline.tagger import Tagger

        if self._tagger is None:
            self._tagger = (
                Tagger.starter() if self._model_path is None else Tagger.load(self._model_path)
            )
        return self._tagger

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's labels, or () until it is loaded: spaCy reads them before `from_disk`."""
        return () if self._tagger is None else self._tagger.labels

    def __call__(self, doc: Doc) -> Doc:
        return self._set_entities(doc, self.tagger.tag(doc.text, min_score=self._min_score))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Tag lazily and in order. `batch_size` is ignored: mbner batches by token count."""
        pending_docs: deque[Doc] = deque()

        def iterate_texts() -> Iterator[str]:
            for doc in docs:
                pending_docs.append(doc)
                yield doc.text

        for tagged in self.tagger.pipe(iterate_texts(), jobs=1, min_score=self._min_score):
            yield self._set_entities(pending_docs.popleft(), tagged)

    def _set_entities(self, doc: Doc, tagged: "Document") -> Doc:
        scores = {}
        for entity in tagged.entities:
            span = doc.char_span(entity.start, entity.end, entity.label, alignment_mode="expand")
            if span is not None:
                scores[span] = entity.score
        predicted_spans, existing_spans = filter_spans(scores), list(doc.ents)
        if self._overwrite:
            existing_spans = _drop_overlapping_spans(existing_spans, predicted_spans)
        else:
            predicted_spans = _drop_overlapping_spans(predicted_spans, existing_spans)
        doc.set_ents([*existing_spans, *predicted_spans])
        for span in predicted_spans:
            span._.mbner_score = scores[span]
        return doc

    def to_disk(self, path: Path, **_: Any) -> None:
        """Save an exact copy of the model, without the corrections of any that it replaces."""
        self.tagger.model.save(Path(path, _MODEL_FILE_NAME))

    def from_disk(self, path: Path, **_: Any) -> Self:
        """Load the copy that `to_disk` saved."""
        from mbner.pipeline.tagger import Tagger

        self._tagger = Tagger.load(Path(path, _MODEL_FILE_NAME))
        return self

    def to_bytes(self, **_: Any) -> bytes:
        """Return the content of the model file, for `nlp.to_bytes`."""
        return self.tagger.model.to_bytes()

    def from_bytes(self, data: bytes, **_: Any) -> Self:
        """Load the model that `to_bytes` returned."""
        from mbner.pipeline.model import Model
        from mbner.pipeline.tagger import Tagger

        self._tagger = Tagger(Model.from_bytes(data))
        return self


def _drop_overlapping_spans(spans: list[Span], preferred_spans: list[Span]) -> list[Span]:
    """Return the `spans` that share no token with any of `preferred_spans`."""
    covered_tokens = {token.i for span in preferred_spans for token in span}
    return [span for span in spans if covered_tokens.isdisjoint(range(span.start, span.end))]


Span.set_extension("mbner_score", default=None, force=True)
