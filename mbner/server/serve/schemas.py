"""The bodies of the API's requests and responses, from which the OpenAPI description derives."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from mbner import limits
from mbner.errors import UsageError
from mbner.explain.explainer import DEFAULT_EXAMPLE_COUNT


class StrictBody(BaseModel):
    """A request body that allows no unknown key, and converts no value to another type."""

    model_config = ConfigDict(extra="forbid", strict=True)


class _TextsBody(StrictBody):
    text: Annotated[str | None, Field(description="One document.")] = None
    texts: Annotated[
        list[str] | None,
        Field(max_length=limits.MAX_REQUEST_ITEMS, description="A batch, instead of `text`."),
    ] = None

    def list_texts(self) -> list[str]:
        """Return the documents of either field. Raises UsageError unless exactly one is set."""
        if self.text is not None and self.texts is None:
            return [self.text]
        if self.texts is not None and self.text is None:
            return self.texts
        raise UsageError("Specify either `text`, a string, or `texts`, a list of strings.")


class TagRequest(_TextsBody):
    """The text to tag."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Ann Roe is in Paris."}]})

    min_score: Annotated[
        float, Field(ge=0, le=1, description="Omit entities with a lower score.")
    ] = 0.0


class ExplainRequest(_TextsBody):
    """The text whose entities to explain."""

    model_config = TagRequest.model_config

    word: Annotated[
        str | None, Field(description="Explain this word or phrase instead, whether tagged or not.")
    ] = None
    examples: Annotated[
        int, Field(ge=0, le=DEFAULT_EXAMPLE_COUNT, description="The most examples per token.")
    ] = DEFAULT_EXAMPLE_COUNT


class TaggedSpan(BaseModel):
    """An entity. `start` and `end` count code points, and `end` is exclusive."""

    start: int
    end: int
    text: str
    label: str
    score: float


class TaggedText(BaseModel):
    """The result for `text`."""

    text: str
    spans: list[TaggedSpan]


class TaggedBatch(BaseModel):
    """The results for `texts`, in order."""

    documents: list[TaggedText]


class ExplainedSpan(BaseModel):
    """A span of `mbner explain --json`. `label` and `score` are null for an untagged word."""

    start: int
    end: int
    text: str
    label: str | None
    score: float | None
    reason: str
    correction: dict[str, Any] | None
    tokens: list[dict[str, Any]]
    mention: dict[str, Any] | None


class ExplainedText(BaseModel):
    """The result for `text`."""

    text: str
    spans: list[ExplainedSpan]


class ExplainedBatch(BaseModel):
    """The results for `texts`, in order."""

    documents: list[ExplainedText]


class ErrorMessage(BaseModel):
    """Why a request was rejected."""

    detail: str
