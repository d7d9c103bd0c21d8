"""The rule for unreadable documents: each is skipped with a notice, unless nothing else is read."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from mbner.formats.extraction.base import ExtractionError
from mbner.formats.notices import MAX_EXAMPLES_PER_KIND, Notice, NoticeHandler

_Item = TypeVar("_Item")
_FAILURE_KINDS = ("unreadable", "missing-extra")


class UnreadableInputGuard:
    """Forwards notices to `on_notice`, but defers those of failures until a document is read."""

    def __init__(self, on_notice: NoticeHandler) -> None:
        self._on_notice = on_notice
        self._deferred_notices: list[Notice] = []
        self._has_document = False

    def add_notice(self, notice: Notice) -> None:
        """Forward or defer `notice`. This method is a `NoticeHandler`."""
        if notice.kind in _FAILURE_KINDS and not self._has_document:
            self._deferred_notices.append(notice)
        else:
            self._on_notice(notice)

    def require_documents(self, documents: Iterable[_Item]) -> Iterator[_Item]:
        """Yield `documents`. If there are only failures, raise them as an ExtractionError."""
        for document in documents:
            if not self._has_document:
                self._has_document = True
                for notice in self._deferred_notices:
                    self._on_notice(notice)
            yield document
        if self._deferred_notices and not self._has_document:
            lines = list(map(str, self._deferred_notices[:MAX_EXAMPLES_PER_KIND]))
            if (count := len(self._deferred_notices)) > 1:
                lines.insert(0, f"None of the {count:,} documents can be read.")
            raise ExtractionError("\n  ".join(lines))
