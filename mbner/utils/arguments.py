"""Validation of arguments that Python would iterate over in an unintended way."""

from collections.abc import Iterable, Mapping

from mbner.errors import UsageError


def check_is_collection(parameter: str, value: object) -> None:
    """Raise UsageError unless iterating over `value` yields its items, not keys or column names."""
    description = f"`{parameter}` must be a list or an iterator, got {type(value).__name__}"
    if hasattr(type(value), "columns"):
        raise UsageError(f'{description}. Pass one of its columns, such as table["text"].')
    if isinstance(value, Mapping):
        raise UsageError(f"{description}. Pass its values(), or one of its entries.")
    is_iterable = isinstance(value, Iterable) or hasattr(type(value), "__getitem__")
    if not is_iterable or isinstance(value, bytes | bytearray):
        raise UsageError(f"{description}.")
