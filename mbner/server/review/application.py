"""The review's web application: the page, and the routes that change answers, labels or the model.

The routes are plain functions, so that FastAPI runs them on threads while they wait for the disk.
"""

from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from pydantic import BaseModel

from mbner import limits
from mbner.server.access import AccessPolicy
from mbner.server.application import create_application, mount_page
from mbner.server.responses import AsciiJsonResponse, create_error_response
from mbner.server.review.answers import Answer
from mbner.server.review.payloads import describe_next_task, describe_status
from mbner.server.review.queries import create_query_router
from mbner.server.review.sentences import LabelledRange
from mbner.server.review.session import ReviewSession
from mbner.server.review.store import ConflictError, SpanDecision


class _SpanBody(BaseModel):
    start: int
    end: int
    label: str

    def to_range(self) -> LabelledRange:
        return LabelledRange(self.start, self.end, self.label)


class _ActionBody(BaseModel):
    """The page chooses `action_id`. A request that repeats one changes nothing."""

    action_id: str


class _SentenceActionBody(_ActionBody):
    key: str


class _AnswerBody(_SentenceActionBody):
    """`labels` are those that the page offered, and `version` is that of the answer it showed."""

    index: int | None = None
    spans: list[_SpanBody]
    labels: list[str]
    version: str | None = None
    is_held_out: bool = False
    overwrite: bool = False


class _DecisionBody(_SpanBody):
    key: str
    index: int | None = None
    is_accepted: bool


class _DecisionsBody(_ActionBody):
    decisions: list[_DecisionBody]
    is_held_out: bool = False


class _LabelBody(BaseModel):
    name: str
    previous_name: str | None = None


def create_review_application(session: ReviewSession, access: AccessPolicy) -> FastAPI:
    """Return the application that serves `session`."""
    application = create_application(
        "mbner review", access, max_body_bytes=limits.MAX_REVIEW_REQUEST_BYTES, openapi_url=None
    )
    application.exception_handler(ConflictError)(_report_conflict)
    application.include_router(create_query_router(session), prefix="/api")
    application.include_router(_create_action_router(session), prefix="/api")
    mount_page(application, "review", Path(__file__).with_name("static"))
    return application


async def _report_conflict(request: Request, error: ConflictError) -> Response:
    return create_error_response(409, str(error))


def _create_action_router(session: ReviewSession) -> APIRouter:
    """Each response has the new status and the next task, and follows the write to disk."""
    router, store = APIRouter(), session.store

    def acknowledge_action() -> Response:
        return AsciiJsonResponse({"status": describe_status(session)} | describe_next_task(session))

    @router.post("/answer")
    def save_answer(body: _AnswerBody) -> Response:
        answer = Answer(
            session.find_sentence(body.key, body.index),
            tuple(sorted(span.to_range() for span in body.spans)),
            annotated_labels=tuple(body.labels),
            is_held_out=body.is_held_out,
        )
        previous = store.snapshot.answers.get(body.key)
        version = previous.version if body.overwrite and previous else body.version
        store.save_answer(body.action_id, answer, version)
        return acknowledge_action()

    @router.post("/decisions")
    def save_decisions(body: _DecisionsBody) -> Response:
        decisions = [
            SpanDecision(session.find_sentence(d.key, d.index), d.to_range(), d.is_accepted)
            for d in body.decisions
        ]
        store.save_decisions(body.action_id, decisions, body.is_held_out)
        return acknowledge_action()

    @router.post("/skip")
    def skip_sentence(body: _SentenceActionBody) -> Response:
        store.skip_sentence(body.action_id, body.key)
        return acknowledge_action()

    @router.post("/restore-skipped")
    def restore_skipped() -> Response:
        store.restore_skipped()
        return acknowledge_action()

    @router.post("/delete")
    def delete_answer(body: _SentenceActionBody) -> Response:
        store.delete_answer(body.action_id, body.key)
        return acknowledge_action()

    @router.post("/undo")
    def undo_action(body: _ActionBody) -> Response:
        store.undo_action(body.action_id)
        return acknowledge_action()

    @router.post("/label")
    def save_label(body: _LabelBody) -> Response:
        if body.previous_name is None:
            store.add_label(body.name)
        else:
            store.rename_label(body.previous_name, body.name)
        return acknowledge_action()

    @router.post("/save-model")
    def start_saving_model() -> Response:
        session.saving.trigger()
        return acknowledge_action()

    return router
