"""The threads that tag for the API, and the joining of waiting requests into one batch."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple, TypeVar

from mbner.pipeline.tagger import Tagger
from mbner.text.document import Document

T = TypeVar("T")

_BATCH_CHARACTERS = 100_000


class _WaitingRequest(NamedTuple):
    texts: list[str]
    future: Future[list[Document]]


class TaggingWorkers:
    """Runs `tagger` on `jobs` threads, in the order of the requests.

    A call to the tagger has a fixed cost, so a free thread takes all waiting requests, up to
    `_BATCH_CHARACTERS`. A document's entities do not depend on the rest of its batch.
    """

    def __init__(self, tagger: Tagger, jobs: int) -> None:
        self.tagger = tagger
        self._executor = ThreadPoolExecutor(jobs, "tagging")
        self._waiting: deque[_WaitingRequest] = deque()
        self._lock = threading.Lock()

    async def tag_texts(self, texts: list[str]) -> list[Document]:
        """Return the result of `Tagger.tag` for each of `texts`."""
        request = _WaitingRequest(texts, Future())
        self._waiting.append(request)
        self._executor.submit(self._tag_waiting_requests)  # It may find none left.
        return await asyncio.wrap_future(request.future)

    async def run_function(self, function: Callable[[], T]) -> T:
        """Return the result of calling `function` on one of the threads."""
        return await asyncio.wrap_future(self._executor.submit(function))

    def _take_requests(self) -> list[_WaitingRequest]:
        requests, character_count = [], 0
        with self._lock:
            while self._waiting and character_count < _BATCH_CHARACTERS:
                request = self._waiting.popleft()
                if request.future.set_running_or_notify_cancel():
                    requests.append(request)
                    character_count += sum(map(len, request.texts))
        return requests

    def _tag_waiting_requests(self) -> None:
        requests = self._take_requests()
        try:
            texts = [text for request in requests for text in request.texts]
            documents = iter(list(self.tagger.pipe(texts, jobs=1)))
        except Exception as error:
            for request in requests:
                request.future.set_exception(error)
        else:
            for request in requests:
                request.future.set_result(list(islice(documents, len(request.texts))))
