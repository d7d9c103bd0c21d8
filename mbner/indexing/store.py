"""Writing of documents and their mentions, and the comparison of the input with the index."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from mbner.indexing.database import IN_LIST, encode_list, replace_surrogates, run_transaction
from mbner.indexing.dates import extract_date
from mbner.indexing.edit_log import read_edit_state
from mbner.indexing.records import DocumentRecord, compute_digest
from mbner.indexing.source_names import SourceNamer, get_container
from mbner.indexing.texts import split_text
from mbner.indexing.variant_rows import VariantIds
from mbner.text.document import Entity
from mbner.variants.document_links import link_mentions

_COMMIT_INTERVAL_SECONDS = 2.0
_MAX_BUFFERED_CHARACTERS = 20_000_000
_STORED_COLUMNS = "id, uid, source, name, digest, annotator, metadata, is_positional"

_MentionRow = tuple[int, int, int, float, int]


class StoredDocument(NamedTuple):
    """The columns of a row of `documents` that decide whether it must be written again."""

    id: int
    uid: str
    source: str
    name: str | int
    digest: str
    annotator: str
    metadata: str
    is_positional: bool


class DocumentStore:
    """Buffers the changes of one run, and commits whole documents every few seconds."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        (self._max_stored_id,) = connection.execute(
            "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'documents'"
        ).fetchone()
        self._next_id = self._max_stored_id + 1
        sources = connection.execute("SELECT DISTINCT source FROM documents")
        self.sources: list[str] = [source for (source,) in sources]
        self._matched_ids: set[int] = set()
        self._movable_documents: dict[str, list[StoredDocument]] | None = None
        self._buffer: list[tuple[DocumentRecord, StoredDocument, list[_MentionRow] | None]] = []
        self._buffered_characters = 0
        self._commit_time = time.monotonic() + _COMMIT_INTERVAL_SECONDS

    @cached_property
    def _variant_ids(self) -> VariantIds:
        return VariantIds(self._connection, read_edit_state(self._connection).scoped_keys)

    def match_record(
        self, record: DocumentRecord, input_sources: set[str], namer: SourceNamer
    ) -> StoredDocument:
        """Return the stored version of `record`, or a new row with an empty `digest`."""
        identity = record.source, record.name, record.occurrence
        row = self._connection.execute(
            f"SELECT {_STORED_COLUMNS} FROM documents WHERE (source, name, occurrence) = (?, ?, ?)",
            identity,
        ).fetchone()
        stored = row and StoredDocument(*row)
        if stored is None or stored.id in self._matched_ids:
            stored = self._find_moved_document(record, input_sources, namer)
        if stored is None:
            uid = compute_digest(repr(identity))
            stored = StoredDocument(self._next_id, uid, *identity[:2], "", "", "", False)
            self._next_id += 1
        self._matched_ids.add(stored.id)
        return stored

    def _find_moved_document(
        self, record: DocumentRecord, input_sources: set[str], namer: SourceNamer
    ) -> StoredDocument | None:
        """Find the same text with the same id in another file, or in a file that is gone."""
        if self._movable_documents is None:
            self._movable_documents = defaultdict(list)
            rows = self._connection.execute(
                f"SELECT {_STORED_COLUMNS} FROM documents WHERE id <= ? ORDER BY id DESC",
                [self._max_stored_id],
            )
            for stored in map(StoredDocument._make, rows):
                if get_container(stored.source) not in input_sources:
                    name = None if stored.is_positional else stored.name
                    self._movable_documents[f"{stored.digest}{name!r}"].append(stored)
        name = None if record.is_positional else record.name
        candidates = self._movable_documents.get(f"{record.digest}{name!r}", [])
        while candidates:
            stored = candidates.pop()
            if stored.id not in self._matched_ids and (
                not stored.is_positional or namer.is_missing(stored.source)
            ):
                return stored
        return None

    def add_document(
        self, record: DocumentRecord, stored: StoredDocument, entities: Sequence[Entity] | None
    ) -> None:
        """Write `record` to the row `stored`. With `entities` None, its text and mentions stay."""
        # Linking here, not at the commit, overlaps with the tagging of the following documents.
        rows = None if entities is None else self._build_mention_rows(record, stored, entities)
        self._buffer.append((record, stored, rows))
        self._buffered_characters += len(record.text)
        if (
            self._buffered_characters > _MAX_BUFFERED_CHARACTERS
            or time.monotonic() > self._commit_time
        ):
            self.commit_documents()

    def _build_mention_rows(
        self, record: DocumentRecord, stored: StoredDocument, entities: Sequence[Entity]
    ) -> list[_MentionRow]:
        entities = _replace_entity_surrogates(entities)
        variant_ids = self._variant_ids.get_ids(link_mentions(record.text, entities), stored.uid)
        return [
            (stored.id, entity.start, entity.end, entity.score, variant_id)
            for entity, variant_id in zip(entities, variant_ids, strict=True)
        ]

    def commit_documents(self) -> None:
        """Write the buffered documents in one transaction."""
        buffer, self._buffer, self._buffered_characters = self._buffer, [], 0
        if not buffer:
            return
        document_rows, text_rows, mention_rows, replaced_ids = [], [], [], []
        for record, stored, rows in buffer:
            document_rows.append(_build_document_row(record, stored))
            if rows is None:
                continue
            if stored.digest:
                replaced_ids.append(stored.id)
            text_rows += [(stored.id, *chunk) for chunk in split_text(record.text)]
            mention_rows += rows
        connection = self._connection
        with run_transaction(connection):
            connection.executemany(
                f"INSERT OR REPLACE INTO documents VALUES ({', '.join('?' * 11)})", document_rows
            )
            if text_rows or replaced_ids:
                self._delete_content(replaced_ids)
                self._variant_ids.insert_new_variants()
                connection.executemany("INSERT INTO texts VALUES (?, ?, ?)", text_rows)
                connection.executemany("INSERT INTO mentions VALUES (?, ?, ?, ?, ?)", mention_rows)
        self._commit_time = time.monotonic() + _COMMIT_INTERVAL_SECONDS

    def remove_absent_documents(self, read_sources: set[str], prune: bool) -> tuple[int, int]:
        """Remove documents that were not in the input. Return the counts of removed and kept ones.

        Without `prune`, only a position that no longer exists in one of `read_sources` is removed.
        """
        rows = self._connection.execute("SELECT id, source, is_positional FROM documents")
        absent_rows = [row for row in rows if row[0] not in self._matched_ids]
        removed_ids = [
            document_id
            for document_id, source, is_positional in absent_rows
            if prune or (is_positional and source in read_sources)
        ]
        if removed_ids:
            with run_transaction(self._connection):
                self._delete_content(removed_ids)
                self._connection.execute(
                    f"DELETE FROM documents WHERE id {IN_LIST}", [encode_list(removed_ids)]
                )
        return len(removed_ids), len(absent_rows) - len(removed_ids)

    def _delete_content(self, document_ids: Iterable[int]) -> None:
        """Delete the text and mentions of the documents, and mark the entities as out of date."""
        parameters = [encode_list(document_ids)]
        self._connection.execute(f"DELETE FROM texts WHERE document_id {IN_LIST}", parameters)
        self._connection.execute(f"DELETE FROM mentions WHERE document_id {IN_LIST}", parameters)
        self._connection.execute("UPDATE state SET needs_regrouping = 1")


def _build_document_row(record: DocumentRecord, stored: StoredDocument) -> tuple[object, ...]:
    return (
        *(stored.id, extract_date(record.parts[0].metadata), record.name, record.source),
        *(record.occurrence, record.is_positional, stored.uid, len(record.text), record.digest),
        *(stored.annotator, record.metadata_json),
    )


def _replace_entity_surrogates(entities: Sequence[Entity]) -> list[Entity]:
    return [
        entity
        if entity.text.isascii() and entity.label.isascii()
        else entity._replace(
            text=replace_surrogates(entity.text), label=replace_surrogates(entity.label)
        )
        for entity in entities
    ]
