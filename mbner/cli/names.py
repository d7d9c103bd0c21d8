"""`mbner names`."""

import sys
from collections.abc import Iterable
from contextlib import closing, redirect_stdout
from itertools import chain, islice
from typing import Annotated, Any

from mbner.cli import options, terminal
from mbner.errors import UsageError
from mbner.storage.outputs import NAME_LIST, guard_output

_FORMATS = ("table", "csv", "jsonl")
_FORMATS_BY_EXTENSION = {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl", ".txt": "table"}
_TERMINAL_ROW_COUNT = 50
_MAX_TABLE_VARIANTS = 4


def list_names(
    index: Annotated[str, options.make_argument("INDEX", "A file written by `mbner index`.")],
    query: Annotated[
        str | None, options.make_argument("[QUERY]", "Words of a name, in any case or accents.")
    ] = None,
    *,
    label: Annotated[
        str | None, options.make_option("--label", metavar="LABEL", help="Only this label.")
    ] = None,
    mentions: Annotated[
        bool, options.make_option("--mentions", help="List the mentions, with their context.")
    ] = False,
    entity_id: Annotated[
        int | None, options.make_option("--id", metavar="N", help="Only the entity with this id.")
    ] = None,
    hidden: Annotated[
        bool, options.make_option("--hidden", help="List the hidden entities instead.")
    ] = False,
    limit: Annotated[
        int | None,
        options.make_option(
            "--limit", "-n", metavar="N", help="Number of rows. Default: all, or 50 on a terminal."
        ),
    ] = None,
    output: options.Output = None,
    to: Annotated[
        str | None,
        options.make_option("--to", metavar="FORMAT", help="Output format: table, csv or jsonl."),
    ] = None,
    quiet: options.Quiet = False,
) -> None:
    """List or search the entities of an index, commonest first."""
    from mbner.formats.writing import open_target
    from mbner.indexing.entity_index import ENTITY_FIELDS, MENTION_FIELDS, EntityIndex
    from mbner.indexing.output import write_csv_rows, write_jsonl_rows

    output_format = _resolve_format(output, to)
    is_preview = output_format == "table" and limit is None and not output and sys.stdout.isatty()
    rows = EntityIndex(index).iter_rows(
        query,
        label=label,
        mentions=mentions,
        entity_id=entity_id,
        hidden=hidden,
        limit=_TERMINAL_ROW_COUNT + 1 if is_preview else limit,
    )
    with closing(rows), guard_output(output, NAME_LIST, [index]):
        first_rows = list(islice(rows, _TERMINAL_ROW_COUNT))  # Errors precede any output.
        all_rows = first_rows if is_preview else chain(first_rows, rows)
        with open_target(output) as stream:
            if output_format == "csv":
                write_csv_rows(all_rows, MENTION_FIELDS if mentions else ENTITY_FIELDS, stream)
            elif output_format == "jsonl":
                write_jsonl_rows(all_rows, stream)
            elif first_rows:
                with redirect_stdout(stream):
                    (_print_mentions if mentions else _print_entities)(all_rows)
        if not first_rows and limit != 0:
            terminal.print_notice("No entity matches." if query or label else "There is no entity.")
        elif is_preview and next(rows, None):
            terminal.print_notice(f"These are the first {_TERMINAL_ROW_COUNT}. --limit shows more.")


def _resolve_format(output: str | None, to: str | None) -> str:
    from mbner.formats.readers.registry import get_extension

    if to is not None:
        if to.lower() not in _FORMATS:
            raise UsageError(f"Unknown output format {to!r}. Choose from {', '.join(_FORMATS)}.")
        return to.lower()
    if output in (None, "-") or not (extension := get_extension(output)):
        return "table"
    if extension not in _FORMATS_BY_EXTENSION:
        raise UsageError(
            f"{output}: `mbner names` does not write {extension} files. Use one of the extensions "
            f"{', '.join(_FORMATS_BY_EXTENSION)}."
        )
    return _FORMATS_BY_EXTENSION[extension]


def _print_entities(rows: Iterable[dict[str, Any]]) -> None:
    def format_variants(row: dict[str, Any]) -> str:
        variants = [variant for variant in row["variants"] if variant != row["name"]]
        omitted_count = len(variants) - _MAX_TABLE_VARIANTS
        suffix = f" (+{omitted_count})" if omitted_count > 0 else ""
        return " | ".join(variants[:_MAX_TABLE_VARIANTS]) + suffix

    cells = (
        (
            *(row["name"], row["label"], f"{row['mentions']:,}", f"{row['documents']:,}"),
            *(row["entity_id"], format_variants(row)),
        )
        for row in rows
    )
    header = ("Name", "Label", "Mentions", "Documents", "Id", "Variants")
    terminal.print_table(header, cells, left_column_count=2, has_text_column=True)


def _print_mentions(rows: Iterable[dict[str, Any]]) -> None:
    cells = ((row["name"], row["document"], row["start"], row["context"]) for row in rows)
    header = ("Name", "Document", "Start", "Context")
    terminal.print_table(header, cells, left_column_count=2, has_text_column=True)
