"""Notices: what a reader repaired or omitted, with its file and line."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from mbner.errors import InputWarning

NOTICE_KINDS = {
    "malformed-tag": "Malformed or missing tags read as O",
    "ill-formed": "Ill-formed tag sequences",
    "similar-label": "Labels that differ only in case or punctuation",
    "joined": "Rows whose token contains a space",
    "malformed-span": "Malformed spans dropped",
    "converted": "Texts whose offsets were converted",
    "trimmed": "Spans trimmed of whitespace",
    "widened": "Spans widened to word boundaries",
    "duplicate": "Duplicate spans counted once",
    "overlap": "Overlapping spans dropped",
    "discontinuous": "Discontinuous spans dropped",
    "nested": "Nested entities omitted",
    "other-annotation": "Annotations omitted in favour of another",
    "skipped": "Records skipped",
    "skipped-file": "Files skipped",
    "unreadable": "Unreadable documents skipped",
    "missing-extra": "Files skipped because an extra is not installed",
    "no-text-layer": "PDF pages without a text layer",
    "attachment": "Attachments not read",
    "undecodable": "Messages that are not fully decoded",
}
"""The heading of each notice kind in a summary."""

MAX_EXAMPLES_PER_KIND = 5

# `mbner check` lists the notices of a labelled corpus, but not these, which are for raw text.
_FULLY_LISTED_KINDS = ("unreadable", "no-text-layer")
_UNLISTED_KINDS = ("missing-extra", "attachment", "undecodable")


class Notice(NamedTuple):
    """One repair or omission. `kind` is a key of `NOTICE_KINDS`."""

    kind: str
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


NoticeHandler = Callable[[Notice], object]


class NoticeSummary:
    """Counts notices by kind, and stores the first few of each kind as examples."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[Notice]] = defaultdict(list)

    def add_notice(self, notice: Notice) -> None:
        """Count `notice`. This method is the default `NoticeHandler`."""
        self._counts[notice.kind] += 1
        if self._counts[notice.kind] <= MAX_EXAMPLES_PER_KIND or notice.kind in _FULLY_LISTED_KINDS:
            self._examples[notice.kind].append(notice)

    def emit_warnings(self) -> None:
        """Emit one `InputWarning` for each kind that occurred."""
        for kind, count in self._counts.items():
            lines = [f"{NOTICE_KINDS[kind]}: {count}", *map(str, self._examples[kind])]
            if omitted_count := count - len(self._examples[kind]):
                advice = "" if kind in _UNLISTED_KINDS else ", which `mbner check` lists"
                lines.append(f"and {omitted_count} more{advice}.")
            warnings.warn("\n  ".join(lines), InputWarning, stacklevel=3)


def quote_value(value: object) -> str:
    """Return the `repr` of an input value for a message, truncated to at most 62 characters."""
    quoted = repr(value[:80] if isinstance(value, str) else value)
    return quoted if len(quoted) <= 62 else quoted[:58] + "..."
