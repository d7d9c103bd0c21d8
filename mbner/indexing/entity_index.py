"""The public interface to an existing index: `names`, and `EntityIndex` for the edits."""

import operator
import sqlite3
import sys
import threading
import warnings
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbner.errors import InputWarning, MbnerError, UsageError
from mbner.indexing import edits, queries
from mbner.indexing.database import check_index_file, open_database, run_transaction
from mbner.indexing.edit_log import Edit, list_edits
from mbner.indexing.regrouping import needs_regrouping, regroup_variants
from mbner.utils.files import PathLike
from mbner.utils.locking import lock_file

if TYPE_CHECKING:
    import pandas as pd

ENTITY_FIELDS = ("entity_id", "name", "label", "mentions", "documents", "variants")
MENTION_FIELDS = (
    *("entity_id", "name", "label", "document", "start", "end", "text"),
    *("score", "context", "date", "source"),
)

_CONTEXT_CHARACTERS = 60  # On each side of a mention.


class EntityIndex:
    """An index that `mbner.index` wrote. It holds no open file, and threads may share it.

    Entities are specified by the `entity_id` of `names`. An edit is on disk when its method
    returns, and applies again after every later indexing run.
    """

    def __init__(self, path: PathLike) -> None:
        check_index_file(path)
        self._display_path, self.path = path, Path(path).absolute()
        self._edit_lock = threading.RLock()
        with open_database(path) as connection:
            is_outdated = needs_regrouping(connection)
        if is_outdated:
            try:
                with self.editing():  # It completes an interrupted run.
                    pass
            except (MbnerError, OSError):
                warnings.warn(
                    f"{path}: an indexing run has not finished, so the entities and their counts "
                    "are those of the last complete run.",
                    InputWarning,
                    stacklevel=2,
                )

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection that sees one consistent state of the index."""
        with open_database(self.path) as connection, run_transaction(connection, write=False):
            yield connection

    @contextmanager
    def editing(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a write transaction. Raises MbnerError during an indexing run."""

        def raise_busy_error() -> None:
            raise MbnerError(
                f"{self._display_path}: another process is updating the index. Try again when it "
                "has finished."
            )

        with (
            self._edit_lock,
            lock_file(self.path, raise_busy_error),
            open_database(self.path) as connection,
        ):
            regroup_variants(connection)
            with run_transaction(connection):
                yield connection

    def names(
        self,
        query: str | None = None,
        *,
        label: str | None = None,
        mentions: bool = False,
        entity_id: int | None = None,
        hidden: bool = False,
        limit: int | None = None,
    ) -> "pd.DataFrame":
        """Return the entities, or their mentions, as `mbner.names` does."""
        import pandas as pd

        rows = self.iter_rows(
            query, label=label, mentions=mentions, entity_id=entity_id, hidden=hidden, limit=limit
        )
        return pd.DataFrame(list(rows), columns=list(MENTION_FIELDS if mentions else ENTITY_FIELDS))

    def iter_rows(
        self,
        query: str | None = None,
        *,
        label: str | None = None,
        mentions: bool = False,
        entity_id: int | None = None,
        hidden: bool = False,
        limit: int | None = None,
    ) -> Generator[dict[str, Any], None, None]:
        """Yield the rows of `names` one at a time, as dictionaries."""
        if limit is not None and limit < 0:
            raise UsageError(f"`limit` must be at least 0, got {limit}.")
        if entity_id is not None and (query or label):
            raise UsageError("Specify either `entity_id`, or `query` and `label`, not both.")
        with self.reading() as connection:
            if entity_id is not None:
                entities = [queries.get_entity(connection, operator.index(entity_id))]
            else:
                label = label and _resolve_label(connection, label, hidden)
                entities = queries.search_entities(
                    connection, query or "", label or None, hidden=hidden, limit=limit
                )
            rows = (_iter_mention_rows if mentions else _iter_entity_rows)(connection, entities)
            yield from islice(rows, limit and min(limit, sys.maxsize))

    def merge(self, entity_id: int, *other_ids: int) -> int:
        """Merge `other_ids` into `entity_id`, which keeps its name and label. Return its id."""
        with self.editing() as connection:
            ids = map(operator.index, (entity_id, *other_ids))
            return edits.merge_entities(connection, next(ids), ids).entity_id

    def split(
        self,
        entity_id: int,
        variants: Collection[str] = (),
        *,
        documents: Collection[str | int] = (),
    ) -> int:
        """Move `variants`, or the mentions in `documents`, to a new entity. Return its id.

        A short form moves with the full name that it stands for in its document.
        """
        variants = [variants] if isinstance(variants, str) else list(variants)
        documents = [documents] if isinstance(documents, str | int) else list(documents)
        if bool(variants) == bool(documents):
            raise UsageError("Specify either `variants` or `documents`.")
        entity_id = operator.index(entity_id)
        with self.editing() as connection:
            if variants:
                return edits.split_variants(connection, entity_id, variants).entity_id
            document_ids = _find_document_ids(connection, entity_id, documents)
            return edits.split_documents(connection, entity_id, document_ids).entity_id

    def rename(self, entity_id: int, name: str) -> None:
        """Set the entity's name."""
        with self.editing() as connection:
            edits.rename_entity(connection, operator.index(entity_id), name)

    def relabel(self, entity_id: int, label: str) -> None:
        """Set the entity's label, which may be a new one."""
        with self.editing() as connection:
            edits.relabel_entity(connection, operator.index(entity_id), label)

    def hide(self, entity_id: int, hidden: bool = True) -> None:
        """Exclude the entity from results or, if `hidden` is False, include it again."""
        with self.editing() as connection:
            edits.hide_entity(connection, operator.index(entity_id), hidden)

    def undo(self) -> Edit:
        """Undo the latest edit, and return it. Repeated calls go back through all edits."""
        with self.editing() as connection:
            return edits.undo_edit(connection)

    def list_edits(self) -> list[Edit]:
        """Return the edits, latest first. Each has `time`, `action` and `description`."""
        with self.reading() as connection:
            return list_edits(connection)

    def __repr__(self) -> str:
        return f"EntityIndex({str(self._display_path)!r})"


def names(
    index: PathLike,
    query: str | None = None,
    *,
    label: str | None = None,
    mentions: bool = False,
    entity_id: int | None = None,
    hidden: bool = False,
    limit: int | None = None,
) -> "pd.DataFrame":
    """Return the entities of an index, commonest first, or their mentions.

    Parameters
    ----------
    index : path
        A file that `mbner.index` wrote.
    query : str, optional
        Words that the entity's name or variants contain, without regard to case and accents.
    label : str, optional
        Only entities with this label.
    mentions : bool
        Return one row for each mention, with its document, offsets and context.
    entity_id : int, optional
        Only this entity.
    hidden : bool
        Return the hidden entities instead of the others.
    limit : int, optional
        The maximum number of rows.

    Returns
    -------
    pandas.DataFrame
        Its columns are `ENTITY_FIELDS` or, with `mentions`, `MENTION_FIELDS`.
    """
    return EntityIndex(index).names(
        query, label=label, mentions=mentions, entity_id=entity_id, hidden=hidden, limit=limit
    )


def _resolve_label(connection: sqlite3.Connection, label: str, hidden: bool) -> str:
    """Return the index's spelling of `label`. Warn if no entity has it."""
    labels = queries.count_labels(connection, hidden)
    if label in labels:
        return label
    if match := next((other for other in labels if other.casefold() == label.casefold()), None):
        return match
    message = f"No entity has the label {label!r:.80}. The labels are: {', '.join(labels)}."
    warnings.warn(message, InputWarning, stacklevel=2)
    return label


def _iter_entity_rows(
    connection: sqlite3.Connection, entities: Iterable[queries.IndexedEntity]
) -> Iterator[dict[str, Any]]:
    for entity in entities:
        variants = list(queries.count_variants(connection, entity.id))
        yield dict(zip(ENTITY_FIELDS, (*entity[:5], variants), strict=True))


def _iter_mention_rows(
    connection: sqlite3.Connection, entities: Iterable[queries.IndexedEntity]
) -> Iterator[dict[str, Any]]:
    for entity in entities:
        for mention in queries.iter_mentions(connection, entity.id, _CONTEXT_CHARACTERS):
            context = " ".join(f"{mention.before}{mention.text}{mention.after}".split())
            values = (
                *(*entity[:3], mention.document, mention.start, mention.end, mention.text),
                *(mention.score, context, mention.date, mention.source),
            )
            yield dict(zip(MENTION_FIELDS, values, strict=True))


def _find_document_ids(
    connection: sqlite3.Connection, entity_id: int, documents: Iterable[str | int]
) -> set[int]:
    """Return the row ids of those documents of the entity whose names are `documents`."""
    entity, selected_names = queries.get_entity(connection, entity_id), set(map(str, documents))
    rows = connection.execute(
        f"SELECT id, name FROM documents WHERE id IN ({queries.ENTITY_DOCUMENTS})", [entity_id]
    )
    names_by_id = {row_id: str(name) for row_id, name in rows if str(name) in selected_names}
    if unknown_names := selected_names.difference(names_by_id.values()):
        raise UsageError(f"{entity.name!r} is not mentioned in {min(unknown_names)!r:.80}.")
    return set(names_by_id)
