"""Formatting of values in messages."""


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`.

    >>> format_count(1, "name"), format_count(1200, "name")
    ('1 name', '1,200 names')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
