"""The routes that read an index. They are plain functions, which FastAPI runs on threads."""

import sqlite3
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Response

from mbner.indexing import queries
from mbner.indexing.database import MAX_INTEGER
from mbner.indexing.document_pages import read_document_page
from mbner.indexing.edit_log import list_edits
from mbner.indexing.entity_index import EntityIndex
from mbner.indexing.statistics import compute_timeline, count_cooccurrences
from mbner.server.responses import AsciiJsonResponse

PAGE_SIZE = 50

RowId = Annotated[int, Path(ge=0, le=MAX_INTEGER)]
_Offset = Annotated[int, Query(ge=0, le=MAX_INTEGER)]

_LISTED_VARIANT_COUNT = 6
_COOCCURRENCE_COUNT = 12
_CONTEXT_CHARACTERS = 110


def create_query_router(index: EntityIndex) -> APIRouter:
    """Return the routes. Each list has `PAGE_SIZE` rows from `offset`, and `has_more`."""
    router = APIRouter(tags=["index"])

    @router.get("/entities")
    def search_entities(
        query: str = "", label: str | None = None, hidden: bool = False, offset: _Offset = 0
    ) -> Response:
        """List the entities that match `query`, as `mbner names` does."""
        with index.reading() as connection:
            entities = queries.search_entities(
                connection, query, label, hidden=hidden, limit=PAGE_SIZE + 1, offset=offset
            )
            rows = [_describe_listed_entity(connection, entity) for entity in entities]
        return _create_list_response("entities", rows)

    @router.get("/entities/{entity_id}")
    def get_entity(entity_id: RowId) -> Response:
        """Return an entity with its variants and its timeline."""
        with index.reading() as connection:
            entity = _require_entity(connection, entity_id)
            variants = queries.count_variants(connection, entity_id)
            timeline = compute_timeline(connection, entity_id)
        # These are lists of pairs, since JavaScript reorders an object's numeric keys.
        periods = timeline and {"unit": timeline.unit, "counts": list(timeline.counts.items())}
        details = {"variants": list(variants.items()), "timeline": periods}
        return AsciiJsonResponse(entity._asdict() | details)

    @router.get("/entities/{entity_id}/mentions")
    def list_mentions(
        entity_id: RowId,
        variant: str | None = None,
        period: str | None = None,
        with_entity: Annotated[int | None, Query(ge=0, le=MAX_INTEGER)] = None,
        offset: _Offset = 0,
    ) -> Response:
        """List an entity's mentions: all, or of a variant, a date prefix or shared documents."""
        selection = queries.MentionSelection(variant, period, with_entity)
        with index.reading() as connection:
            _require_entity(connection, entity_id)
            mentions = queries.iter_mentions(
                connection,
                entity_id,
                _CONTEXT_CHARACTERS,
                selection,
                limit=PAGE_SIZE + 1,
                offset=offset,
            )
            rows = [mention._asdict() | {"document": str(mention.document)} for mention in mentions]
            other = None if with_entity is None else _require_entity(connection, with_entity)
        return _create_list_response("mentions", rows, with_name=other and other.name)

    @router.get("/entities/{entity_id}/cooccurrences")
    def list_cooccurrences(entity_id: RowId) -> Response:
        """List the entities that share the most documents with an entity."""
        with index.reading() as connection:
            _require_entity(connection, entity_id)
            entities, is_estimate = count_cooccurrences(connection, entity_id, _COOCCURRENCE_COUNT)
        rows = [entity._asdict() | {"shared_count": count} for entity, count in entities]
        return AsciiJsonResponse({"entities": rows, "is_estimate": is_estimate})

    @router.get("/documents/{document_id}")
    def get_document_page(document_id: RowId, start: _Offset = 0) -> Response:
        """Return the page of a document that contains the offset `start`, with its mentions."""
        with index.reading() as connection:
            page = read_document_page(connection, document_id, start)
        if page is None:
            raise HTTPException(404, f"The index has no document with the id {document_id}.")
        mentions = [mention._asdict() for mention in page.mentions]
        # JavaScript rounds an integer above 2^53, so a name is always a string.
        fields = {"name": str(page.name), "end": page.start + len(page.text), "mentions": mentions}
        return AsciiJsonResponse(page._asdict() | fields)

    @router.get("/edits")
    def list_latest_edits(offset: _Offset = 0) -> Response:
        """List the edits, latest first."""
        with index.reading() as connection:
            edits = list_edits(connection, PAGE_SIZE + 1, offset)
        return _create_list_response("edits", [edit._asdict() for edit in edits])

    return router


def _require_entity(connection: sqlite3.Connection, entity_id: int) -> queries.IndexedEntity:
    if (entity := queries.find_entity(connection, entity_id)) is None:
        raise HTTPException(
            404, f"The index has no entity with the id {entity_id}. It may have been merged."
        )
    return entity


def _describe_listed_entity(
    connection: sqlite3.Connection, entity: queries.IndexedEntity
) -> dict[str, Any]:
    variants = queries.count_variants(connection, entity.id)
    listed_variants = list(islice(variants, _LISTED_VARIANT_COUNT))
    return entity._asdict() | {"variants": listed_variants, "variant_count": len(variants)}


def _create_list_response(key: str, rows: list[dict[str, Any]], **fields: object) -> Response:
    paging = {"has_more": len(rows) > PAGE_SIZE, "page_size": PAGE_SIZE}
    return AsciiJsonResponse({key: rows[:PAGE_SIZE]} | paging | fields)
