"""The routes that edit an index. Each responds with the entry of the log, once it is on disk."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import Field

from mbner import limits
from mbner.errors import UsageError
from mbner.indexing import edits
from mbner.indexing.database import MAX_INTEGER
from mbner.indexing.edit_log import Edit
from mbner.indexing.entity_index import EntityIndex
from mbner.server.responses import AsciiJsonResponse
from mbner.server.serve.query_routes import RowId
from mbner.server.serve.schemas import StrictBody

_RowIds = Annotated[
    list[Annotated[int, Field(ge=0, le=MAX_INTEGER)]], Field(max_length=limits.MAX_REQUEST_ITEMS)
]


class MergeRequest(StrictBody):
    """The entities that join the one in the path."""

    entity_ids: _RowIds


class SplitRequest(StrictBody):
    """What moves to the new entity: either variants, or the mentions in some documents."""

    variants: Annotated[list[str], Field(max_length=limits.MAX_REQUEST_ITEMS)] | None = None
    document_ids: _RowIds | None = None


class RenameRequest(StrictBody):
    """The new name."""

    name: str


class RelabelRequest(StrictBody):
    """The new label."""

    label: str


class HideRequest(StrictBody):
    """Whether results exclude the entity."""

    hidden: bool = True


class UndoRequest(StrictBody):
    """The latest edit that the client knows of. The request fails if there is a later one."""

    edit_id: int


def create_edit_router(index: EntityIndex) -> APIRouter:
    """Return the routes."""
    router = APIRouter(tags=["index"])

    def apply_edit(function: Callable[..., Edit], *arguments: Any) -> Response:
        with index.editing() as connection:
            return AsciiJsonResponse(function(connection, *arguments)._asdict())

    @router.post("/entities/{entity_id}/merge")
    def merge_entities(entity_id: RowId, body: MergeRequest) -> Response:
        return apply_edit(edits.merge_entities, entity_id, body.entity_ids)

    @router.post("/entities/{entity_id}/split")
    def split_entity(entity_id: RowId, body: SplitRequest) -> Response:
        if bool(body.variants) == bool(body.document_ids):
            raise UsageError("Specify either `variants` or `document_ids`.")
        if body.variants:
            return apply_edit(edits.split_variants, entity_id, body.variants)
        return apply_edit(edits.split_documents, entity_id, body.document_ids)

    @router.post("/entities/{entity_id}/rename")
    def rename_entity(entity_id: RowId, body: RenameRequest) -> Response:
        return apply_edit(edits.rename_entity, entity_id, body.name)

    @router.post("/entities/{entity_id}/relabel")
    def relabel_entity(entity_id: RowId, body: RelabelRequest) -> Response:
        return apply_edit(edits.relabel_entity, entity_id, body.label)

    @router.post("/entities/{entity_id}/hide")
    def hide_entity(entity_id: RowId, body: HideRequest) -> Response:
        return apply_edit(edits.hide_entity, entity_id, body.hidden)

    @router.post("/undo")
    def undo_edit(body: UndoRequest) -> Response:
        return apply_edit(edits.undo_edit, body.edit_id)

    return router
