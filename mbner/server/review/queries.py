"""The routes that change nothing."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Response

from mbner.errors import UsageError
from mbner.explain.explainer import Explainer
from mbner.pipeline.streaming import tag_stream
from mbner.server.responses import AsciiJsonResponse
from mbner.server.review import payloads
from mbner.server.review.answers import Answer
from mbner.server.review.search import PhraseMatch, iter_matches
from mbner.server.review.sentence_queue import build_tasks, tokenize_sentence
from mbner.server.review.sentences import LabelledRange
from mbner.server.review.session import ReviewSession
from mbner.server.review.store import StoreSnapshot

PAGE_SIZE = 50

_MAX_MATCHES = 1000
_EXAMPLE_COUNT = 4

_Offset = Annotated[int, Query(ge=0)]
_Phrase = Annotated[str, Query(max_length=500)]


def create_query_router(session: ReviewSession) -> APIRouter:
    """Return the routes. `key` and `index` identify a sentence, as `find_sentence` takes them."""
    router, store, archive = APIRouter(), session.store, session.archive

    @router.get("/status")
    def get_status() -> Response:
        return AsciiJsonResponse(payloads.describe_status(session))

    @router.get("/next")
    def get_next_task() -> Response:
        return AsciiJsonResponse(payloads.describe_next_task(session))

    @router.get("/task")
    def get_task(key: str, index: int | None = None) -> Response:
        (task,) = build_tasks([session.find_sentence(key, index)], session.suggestion_model)
        return AsciiJsonResponse(payloads.describe_task(session, task))

    @router.get("/explanation")
    def explain_span(key: str, start: int, end: int, index: int | None = None) -> Response:
        text, model = session.find_sentence(key, index).text, session.suggestion_model
        if model is None:
            raise UsageError("There is no model yet.")
        (tagged,) = tag_stream(model, [tokenize_sentence(text, model, archive.language)], jobs=1)
        for explanation in Explainer(model, _EXAMPLE_COUNT).explain_document(tagged):
            if (explanation.start, explanation.end) == (start, end):
                return AsciiJsonResponse(payloads.describe_explanation(explanation))
        raise UsageError("The model has been updated, and no longer suggests this.")

    @router.get("/search")
    def search_archive(query: _Phrase, offset: _Offset = 0) -> Response:
        matches = list(islice(iter_matches(archive, query, whole_words=False), _MAX_MATCHES + 1))
        page, snapshot = matches[offset : offset + PAGE_SIZE], store.snapshot
        rows = [payloads.describe_match(match, snapshot) for match in page]
        return AsciiJsonResponse(_describe_page(session, rows, len(matches)))

    @router.get("/occurrences")
    def list_occurrences(name: _Phrase, label: str, except_key: str = "") -> Response:
        """List the undecided occurrences, those to accept by default first."""
        snapshot = store.snapshot
        undecided = (
            match
            for match in iter_matches(archive, name)
            if match.sentence.key != except_key and not _is_decided(match, label, snapshot)
        )
        matches = list(islice(undecided, _MAX_MATCHES + 1))
        flagged = [(_is_likely_occurrence(match, name, snapshot), match) for match in matches]
        rows = [
            payloads.describe_match(match, snapshot) | {"is_likely": is_likely}
            for is_likely, match in sorted(flagged, key=lambda pair: not pair[0])[:PAGE_SIZE]
        ]
        return AsciiJsonResponse(_describe_page(session, rows, len(matches)))

    @router.get("/similar-names")
    def list_similar_names(label: str) -> Response:
        if not archive.is_complete:
            return AsciiJsonResponse({"rows": [], "is_pending": True})
        names_by_label, is_pending = session.similar_names.request_value()
        snapshot = store.snapshot
        rows = [
            payloads.describe_match(match, snapshot) | {"name": text, "count": count}
            for text, count, match in (names_by_label or {}).get(label, ())
            if not _is_decided(match, label, snapshot)
        ]
        return AsciiJsonResponse({"rows": rows, "is_pending": is_pending})

    @router.get("/answers")
    def list_answers(query: _Phrase = "", label: str = "", offset: _Offset = 0) -> Response:
        """List the doubted answers, then the complete and the partial ones, each newest first."""
        found, is_pending = session.doubts.request_value()
        doubts, phrase = found or {}, " ".join(query.casefold().split())
        answers = [
            answer
            for answer in reversed(list(store.snapshot.answers.values()))
            if (not label or any(span.label == label for span in answer.spans))
            and phrase in " ".join(answer.sentence.text.casefold().split())
        ]
        answers.sort(key=lambda a: (-doubts[a].score if a in doubts else 0, a.is_partial))
        rows = [
            payloads.describe_answer(a) | {"doubt": doubts[a]._asdict() if a in doubts else None}
            for a in answers[offset : offset + PAGE_SIZE]
        ]
        page = {"rows": rows, "total": len(answers), "page_size": PAGE_SIZE}
        return AsciiJsonResponse(page | {"is_pending": is_pending})

    return router


def _describe_page(
    session: ReviewSession, rows: list[payloads.Payload], match_count: int
) -> payloads.Payload:
    return {
        "rows": rows,
        "total": min(match_count, _MAX_MATCHES),
        "page_size": PAGE_SIZE,
        "has_more": match_count > _MAX_MATCHES or not session.archive.is_complete,
    }


def _is_decided(match: PhraseMatch, label: str, snapshot: StoreSnapshot) -> bool:
    answer = snapshot.answers.get(match.sentence.key)
    span = LabelledRange(match.start, match.end, label)
    return answer is not None and span in (*answer.spans, *answer.rejected)


def _is_likely_occurrence(match: PhraseMatch, name: str, snapshot: StoreSnapshot) -> bool:
    """Whether `match` is spelt as `name` is, and accepting it would contradict no answer."""
    answer = snapshot.answers.get(match.sentence.key) or Answer(match.sentence)
    span = LabelledRange(match.start, match.end, "")
    is_open = answer.is_partial and not any(map(span.overlaps, answer.spans))
    return is_open and match.has_spelling_of(name)
