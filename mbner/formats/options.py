"""The options that all readers share."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from mbner.errors import UsageError
from mbner.schemes import resolve_scheme

SPLIT_UNITS = ("file", "paragraph", "line")
COLUMN_NAMES = ("word", "lemma", "pos", "chunk", "gold", "tag", "_")
_COLUMN_ALIASES = {
    **dict.fromkeys(("token", "form"), "word"),
    **dict.fromkeys(("ner", "label", "predicted"), "tag"),
    **dict.fromkeys(("", "-", "id", "skip", "ignore"), "_"),
}


@dataclass(frozen=True)
class ReadOptions:
    """The validated and normalised keyword arguments of `mbner.read`, which documents them."""

    encoding: str | None = None
    columns: Sequence[str] | None = None
    language: str = "en"
    split: str | None = None
    annotations: bool = True
    label_names: Sequence[str] | None = None
    text_column: str | None = None
    id_column: str | None = None
    strict: bool | str = False
    predicted: bool = False
    lenient: bool = False

    def __post_init__(self) -> None:
        if self.split is not None and self.split not in SPLIT_UNITS:
            raise UsageError(
                f"`split` must be one of {', '.join(SPLIT_UNITS)}, got {self.split!r}."
            )
        if self.encoding is not None:
            _validate_encoding(self.encoding)
        if isinstance(self.strict, str):
            object.__setattr__(self, "strict", resolve_scheme(self.strict))
        if self.columns is not None:
            object.__setattr__(self, "columns", _resolve_columns(_parse_names(self.columns)))
        if self.label_names is not None:
            object.__setattr__(self, "label_names", _parse_names(self.label_names))
            if not all(self.label_names):
                raise UsageError(f"`label_names` has an empty label: {self.label_names!r}.")


def _parse_names(names: Sequence[str]) -> tuple[str, ...]:
    """Return the stripped items of a sequence or of a comma-separated string."""
    items = names.split(",") if isinstance(names, str) else names
    return tuple(item.strip() for item in items)


def _validate_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
        codecs.getincrementaldecoder(encoding)
    except (LookupError, ValueError):
        raise UsageError(
            "`encoding` must be a text encoding such as utf-8, cp1252, latin-1 or utf-16, "
            f"got {encoding!r}."
        ) from None


def _resolve_columns(columns: Sequence[str]) -> tuple[str, ...]:
    """Map `columns` to `COLUMN_NAMES`, rejecting unknown and duplicate names."""
    names = tuple(_COLUMN_ALIASES.get(column.lower(), column.lower()) for column in columns)
    for name in names:
        if name not in COLUMN_NAMES:
            raise UsageError(
                f"Unknown column {name!r} in `columns`. Choose from {', '.join(COLUMN_NAMES)} "
                "(to skip one)."
            )
        if name != "_" and names.count(name) > 1:
            raise UsageError(f"`columns` lists {name!r} more than once. Use _ to skip a column.")
    if "word" not in names:
        raise UsageError(
            f'`columns` must include word, as in `columns="word,pos,tag"`, got {",".join(names)!r}.'
        )
    return names
