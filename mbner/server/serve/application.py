"""The application of `mbner serve`, for a model, an index or both."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPBearer

from mbner import limits
from mbner.formats.writers.label_colours import LabelColours
from mbner.indexing import queries
from mbner.indexing.edit_log import list_edits
from mbner.indexing.entity_index import EntityIndex
from mbner.indexing.regrouping import needs_regrouping
from mbner.pipeline.tagger import Tagger
from mbner.server.access import AccessPolicy
from mbner.server.application import create_application, mount_page
from mbner.server.responses import AsciiJsonResponse
from mbner.server.serve.edit_routes import create_edit_router
from mbner.server.serve.model_routes import create_model_router
from mbner.server.serve.query_routes import create_query_router
from mbner.server.serve.schemas import ErrorMessage
from mbner.server.serve.workers import TaggingWorkers
from mbner.utils.parallel import resolve_job_count

_HEALTH_PATH = "/health"
_WARM_UP_TEXT = "Ann Roe left Paris."


def create_serve_application(
    tagger: Tagger | None, index: EntityIndex | None, access: AccessPolicy, jobs: int | None = None
) -> FastAPI:
    """Return the application with the routes of `tagger`, on `jobs` threads, and of `index`."""
    application = create_application(
        "mbner",
        access,
        max_body_bytes=limits.MAX_API_REQUEST_BYTES,
        public_paths=[_HEALTH_PATH],
        generate_unique_id_function=lambda route: route.name,
    )
    # AccessGuard checks the token. HTTPBearer only declares it in the OpenAPI description.
    security = [] if access.token is None else [Depends(HTTPBearer(auto_error=False))]
    router = APIRouter(
        dependencies=[Depends(_check_content_type), *security],
        responses={"4XX": {"model": ErrorMessage, "description": "The request was rejected."}},
    )
    job_count = resolve_job_count(jobs)
    if tagger is not None:
        tagger.tag(_WARM_UP_TEXT)  # The first call loads the kernels.
        router.include_router(create_model_router(TaggingWorkers(tagger, job_count)))
    if index is not None:
        router.include_router(create_query_router(index), prefix="/api")
        router.include_router(create_edit_router(index), prefix="/api")

    @router.get("/api/summary")
    def get_summary() -> Response:
        """Return the model's labels, the index's totals, and the colours of all labels."""
        return AsciiJsonResponse(_build_summary(tagger, index))

    @application.get(_HEALTH_PATH)
    async def check_health() -> dict[str, str]:
        """Respond once the model is loaded. This needs no token."""
        return {"status": "ok"}

    application.include_router(router)
    mount_page(application, "serve", Path(__file__).with_name("static"))
    return application


async def _check_content_type(request: Request) -> None:
    content_type = request.headers.get("content-type", "").lower()
    if request.method == "POST" and not content_type.startswith("application/json"):
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")


def _build_summary(tagger: Tagger | None, index: EntityIndex | None) -> dict[str, Any]:
    labels = set(() if tagger is None else tagger.labels)
    summary: dict[str, Any] = {"model": tagger and {"labels": sorted(labels)}, "index": None}
    if index is not None:
        with index.reading() as connection:
            visible, hidden = (queries.count_labels(connection, flag) for flag in (False, True))
            summary["index"] = queries.count_totals(connection)._asdict() | {
                "name": index.path.name,
                "label_counts": list(visible.items()),
                "hidden_label_counts": list(hidden.items()),
                "latest_edit": next((edit._asdict() for edit in list_edits(connection, 1)), None),
                "is_updating": needs_regrouping(connection),
            }
        labels.update(visible, hidden)
    colours = LabelColours()
    summary["labels"] = [{"name": n, "colour": colours.get_colour(n)} for n in sorted(labels)]
    return summary
