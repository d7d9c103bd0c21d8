"""`index`: tag the new and changed documents of an input, store them, and update the entities."""

import os
import sqlite3
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mbner.errors import InputWarning, UsageError
from mbner.indexing.annotator import INPUT_PREFIX, MODEL_PREFIX, RecordAnnotator
from mbner.indexing.database import check_index_output, create_database, open_database
from mbner.indexing.queries import count_totals
from mbner.indexing.records import DocumentRecord, RecordReader
from mbner.indexing.regrouping import regroup_variants
from mbner.indexing.source_names import SourceNamer
from mbner.indexing.store import DocumentStore, StoredDocument
from mbner.pipeline.inputs import DocumentsOrPaths
from mbner.pipeline.tagger import Tagger
from mbner.text.languages import resolve_language_code
from mbner.utils.files import PathLike
from mbner.utils.locking import lock_file
from mbner.utils.parallel import resolve_job_count
from mbner.utils.progress import track_progress


class IndexSummary(NamedTuple):
    """What a run did with the documents, and the totals of the index afterwards.

    `absent` counts the documents that were not in the input, and are still in the index.
    """

    added: int
    updated: int
    unchanged: int
    removed: int
    absent: int
    documents: int
    mentions: int
    entities: int


def index(
    inputs: DocumentsOrPaths,
    output: PathLike,
    model: Tagger | PathLike | None = None,
    *,
    prune: bool = False,
    min_score: float = 0.0,
    language: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_notice: Callable[[str], object] | None = None,
    **read_options: Any,
) -> IndexSummary:
    """Add documents and their entities to the index `output`, creating it if necessary.

    Only documents that are new, changed, or were tagged by another `model` are tagged. The user's
    edits are kept. After an interruption, the same call continues where this one stopped.

    Parameters
    ----------
    inputs : iterable of Document, or paths
    output : path
        An index, or a file that does not exist. Any other file raises `UsageError`.
    model : Tagger or path, optional
        By default a labelled document keeps its spans, and the starter model tags the others.
    prune : bool
        Remove the documents that are not in `inputs`. By default they stay.
    min_score, jobs, scheduler
        As for `Tagger.pipe`.
    language : str, optional
        The language for tokenising; by default the model's.
    on_notice : callable, optional
        Called with a message before the starter model is used, or another process is waited for.
    **read_options
        Passed to `mbner.read`.
    """
    if not 0 <= min_score <= 1:
        raise UsageError(f"`min_score` must be between 0 and 1, got {min_score}.")
    check_index_output(output)
    notify = on_notice or (lambda message: None)
    language = language and resolve_language_code(language)
    reader = RecordReader(
        inputs, output, annotations=model is None, language=language or "en", **read_options
    )
    tagger = Tagger.load(model) if isinstance(model, str | os.PathLike) else model
    annotator = RecordAnnotator(
        tagger, min_score, language, resolve_job_count(jobs), scheduler, notify
    )
    with lock_file(output, lambda: notify(f"Waiting for another process to edit {output}.")):
        is_new = not check_index_output(output)
        if is_new:
            create_database(output)
        is_empty_after_error = False
        try:
            with open_database(output) as connection:
                try:
                    return _update_index(connection, output, reader, annotator, prune)
                except BaseException:
                    is_empty_after_error = is_new and not count_totals(connection).documents
                    raise
        finally:
            if is_empty_after_error:
                Path(output).resolve().unlink()


def _update_index(
    connection: sqlite3.Connection,
    output: PathLike,
    reader: RecordReader,
    annotator: RecordAnnotator,
    prune: bool,
) -> IndexSummary:
    counts = _store_documents(connection, output, reader, annotator, prune)
    regroup_variants(connection)
    if annotator.has_used_starter:
        _warn_about_mixed_models(connection)
    return IndexSummary._make((*counts, *count_totals(connection)))


def _store_documents(
    connection: sqlite3.Connection,
    output: PathLike,
    reader: RecordReader,
    annotator: RecordAnnotator,
    prune: bool,
) -> tuple[int, ...]:
    """Store the input. Return the counts of added, updated, unchanged, removed and absent ones."""
    store = DocumentStore(connection)
    namer = SourceNamer(output, store.sources)
    counts: Counter[str] = Counter()

    def iter_untagged() -> Iterator[tuple[DocumentRecord, StoredDocument]]:
        for record in track_progress(reader.iter_records(namer), "Indexing documents"):
            stored = store.match_record(record, reader.input_sources, namer)
            annotator_id = annotator.get_annotator_id(record, stored)
            if (stored.digest, stored.annotator) == (record.digest, annotator_id):
                previous = stored.source, stored.name, stored.metadata
                if previous == (record.source, record.name, record.metadata_json):
                    counts["unchanged"] += 1
                else:
                    counts["updated"] += 1
                    store.add_document(record, stored, None)
                continue
            counts["updated" if stored.digest else "added"] += 1
            stored = stored._replace(annotator=annotator_id)
            if annotator_id.startswith(INPUT_PREFIX):
                store.add_document(record, stored, annotator.join_entities(record.parts))
            else:
                yield record, stored

    try:
        for record, stored, entities in annotator.tag_records(iter_untagged()):
            store.add_document(record, stored, entities)
    finally:
        store.commit_documents()
    removal_counts = store.remove_absent_documents(reader.read_sources, prune)
    return counts["added"], counts["updated"], counts["unchanged"], *removal_counts


def _warn_about_mixed_models(connection: sqlite3.Connection) -> None:
    if connection.execute(
        "SELECT * FROM documents WHERE annotator LIKE ?", [f"{MODEL_PREFIX}%"]
    ).fetchone():
        warnings.warn(
            "The starter model tagged this input, and another model tagged other documents of the "
            "index. To use that one throughout, run again with `model`.",
            InputWarning,
            stacklevel=4,
        )
