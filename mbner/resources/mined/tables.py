"""Reading and writing the tab-separated tables of a mined directory, which users may edit."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mbner.errors import InputError
from mbner.utils.arrays import Int64Array
from mbner.utils.hashing import HashIndex

_MAX_COUNT = 2**31 - 1
_MAX_COUNT_DIGITS = 18


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}:{line_number}: the line is not valid UTF-8. Save the file as UTF-8."
        ) from None


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and fields of each line that is neither blank nor a comment."""
    for line_number, line in enumerate(_read_lines(path), 1):
        line = line.strip()
        if line and not line.startswith("# ") and line != "#":
            yield line_number, line.split("\t")


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write `rows`, with `header` as a comment. No field may contain a tab or a line break."""
    _write_lines(path, header, ("\t".join(map(str, row)) for row in rows))


def write_count_table(
    path: Path, header: Sequence[str], key_columns: Sequence[Sequence[str]], counts: Int64Array
) -> None:
    """Write the table that `read_count_table` reads. Each distinct count is formatted once."""
    values, value_ids = np.unique(counts, return_inverse=True)
    fields = np.array(list(map(str, values.tolist())), object)[value_ids.reshape(counts.shape)]
    _write_lines(path, header, map("\t".join, zip(*key_columns, *fields.T.tolist(), strict=True)))


def _write_lines(path: Path, header: Sequence[str], lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write("# " + "\t".join(header) + "\n")
        file.writelines(line + "\n" for line in lines)


def parse_count(field: str, path: Path, line_number: int) -> int:
    """Parse `field` as a non-negative integer, clipped to the range of int32."""
    field = field.strip()
    if not field.isdecimal() or len(field) > _MAX_COUNT_DIGITS:
        raise InputError(
            f"{path}:{line_number}: {field[:40]!r} is not a valid count. "
            f"Use a non-negative integer of at most {_MAX_COUNT_DIGITS} digits."
        )
    return min(int(field), _MAX_COUNT)


def read_count_table(
    path: Path, key_columns: int, count_columns: int | None = None
) -> tuple[list[list[str]], Int64Array]:
    """Return the first `key_columns` columns as strings, and the others as a matrix of counts.

    If `count_columns` is None, it is inferred from the first row.
    """
    keys: list[str] = []
    counts: list[int] = []
    parse_cache: dict[str, int] = {}
    for line_number, fields in read_rows(path):
        count_columns = count_columns or max(len(fields) - key_columns, 1)
        if len(fields) != key_columns + count_columns:
            raise InputError(
                f"{path}:{line_number}: expected {key_columns + count_columns} tab-separated "
                f"fields, got {len(fields)}. Correct or delete the row."
            )
        keys += fields[:key_columns]
        count_fields = fields[key_columns:]
        try:
            counts += [parse_cache[field] for field in count_fields]
        except KeyError:
            parse_cache |= {field: parse_count(field, path, line_number) for field in count_fields}
            counts += [parse_cache[field] for field in count_fields]
    columns = [list(map(str.strip, keys[i::key_columns])) for i in range(key_columns)]
    return columns, np.array(counts, np.int64).reshape(-1, count_columns or 1)


def sum_by_key(keys: Int64Array, counts: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the distinct `keys`, and the sum of each key's rows of `counts`, clipped to int32."""
    index = HashIndex(keys)
    if len(index) < keys.size:
        totals = np.zeros((len(index), *counts.shape[1:]), np.int64)
        np.add.at(totals, index.find_keys(keys), counts)
        counts = totals
    return index.keys, np.minimum(counts, _MAX_COUNT).astype(np.int32)
