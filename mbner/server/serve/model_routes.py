"""The routes /tag and /explain."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response

from mbner import limits
from mbner.errors import UsageError
from mbner.explain.explainer import Explainer
from mbner.formats.writers.jsonl import build_span_records
from mbner.server.responses import AsciiJsonResponse
from mbner.server.serve import schemas
from mbner.server.serve.workers import TaggingWorkers


def create_model_router(workers: TaggingWorkers) -> APIRouter:
    """Return the routes that run the tagger of `workers`."""
    router = APIRouter(tags=["model"])

    @router.post("/tag", response_model=schemas.TaggedText | schemas.TaggedBatch)
    async def tag_texts(body: schemas.TagRequest) -> Response:
        """Find the entities in `text`, or in each of `texts`."""
        records = []
        for document in await workers.tag_texts(body.list_texts()):
            spans = build_span_records(e for e in document.entities if e.score >= body.min_score)
            records.append({"text": document.text, "spans": spans})
        return _create_response(records, is_batch=body.text is None)

    @router.post("/explain", response_model=schemas.ExplainedText | schemas.ExplainedBatch)
    async def explain_texts(body: schemas.ExplainRequest) -> Response:
        """Return the stored examples behind each entity, or behind each occurrence of `word`."""
        texts, words = body.list_texts(), [] if body.word is None else [body.word]
        if (character_count := sum(map(len, texts + words))) > limits.MAX_EXPLAINED_CHARACTERS:
            raise HTTPException(
                413,
                f"The request has {character_count:,} characters. The limit for explanations is "
                f"{limits.MAX_EXPLAINED_CHARACTERS:,}.",
            )
        explainer = Explainer(workers.tagger.model, body.examples)
        documents = await workers.tag_texts(texts)

        def explain_documents() -> Response:
            records = [
                {
                    "text": d.text,
                    "spans": [e.to_dict() for e in explainer.explain_document(d, words)],
                }
                for d in documents
            ]
            if words and not any(record["spans"] for record in records):
                raise UsageError(f"The text does not contain {body.word!r:.80}.")
            return _create_response(records, is_batch=body.text is None)

        return await workers.run_function(explain_documents)

    return router


def _create_response(records: list[Any], is_batch: bool) -> Response:
    return AsciiJsonResponse({"documents": records} if is_batch else records[0])
