"""A disk cache of a teacher's spans, so that an interrupted run labels nothing twice.

It stores digests, token indices and labels, and no text.
"""

import json
import sqlite3
import warnings

from mbner.supervision.distillation.passages import compute_passage_digest
from mbner.text.document import Document
from mbner.utils.files import get_cache_directory, remove_oldest_files

_MAX_CACHED_TEACHERS = 10
_BUSY_TIMEOUT_SECONDS = 30
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS passages (digest BLOB PRIMARY KEY, spans TEXT);
"""


class LabelCache:
    """The spans of one teacher, by passage. If the cache fails, it warns once and stays empty."""

    def __init__(self, teacher_digest: str) -> None:
        self._path = get_cache_directory() / f"teacher-labels-{teacher_digest}.sqlite"
        self._database: sqlite3.Connection | None = None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            self._database = sqlite3.connect(
                self._path, _BUSY_TIMEOUT_SECONDS, isolation_level=None
            )
            self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            self._disable_cache(error)
        remove_oldest_files(self._path.parent.glob("teacher-labels-*.sqlite"), _MAX_CACHED_TEACHERS)

    def find_labelled(self, passage: Document) -> Document | None:
        """Return `passage` with its cached entities, or None."""
        rows = self._execute_query("SELECT spans FROM passages WHERE digest = ?", passage)
        if not rows:
            return None
        return passage.with_entities([passage.make_entity(*s) for s in json.loads(rows[0][0])])

    def add_labelled(self, passage: Document) -> None:
        """Store the entities of `passage`. They survive the death of the process."""
        spans = [(e.start_token, e.end_token, e.label, e.score) for e in passage.entities]
        self._execute_query("REPLACE INTO passages VALUES (?, ?)", passage, json.dumps(spans))

    def close(self) -> None:
        """Close the database."""
        if self._database is not None:
            self._database.close()
            self._database = None

    def _execute_query(self, query: str, passage: Document, *values: str) -> list[tuple[str]]:
        if self._database is None:
            return []
        try:
            parameters = compute_passage_digest(passage), *values
            return self._database.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            self._disable_cache(error)
            return []

    def _disable_cache(self, error: Exception) -> None:
        self.close()
        warnings.warn(
            f"{self._path}: the teacher's labels cannot be cached ({error}), so an interrupted run "
            "will not resume. Delete that file, or set MBNER_CACHE to a writable directory.",
            stacklevel=2,
        )
