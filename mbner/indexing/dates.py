"""The date of a document, from its metadata."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from dateutil import parser

# In order of precedence, in lower case and without separators.
_DATE_KEYS = (
    *("date", "datum", "fecha", "datetime", "publicationdate", "pubdate", "datepublished"),
    *("published", "publishedat", "created", "createdat", "timestamp", "year", "jahr", "jaar"),
)
_SEPARATOR = re.compile(r"[\s_-]")
_MAX_DATE_CHARACTERS = 60
_YEAR = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?=\d{4}\b|\D|$)")
_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}")
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # A field that differs is not in the value.


def extract_date(metadata: Mapping[str, Any]) -> str | None:
    """Return the date in `metadata` as YYYY-MM-DD, or as much of that as is certain.

    >>> extract_date({"Date": "5 March 2024"}), extract_date({"date": "05/03/2024"})
    ('2024-03-05', '2024')
    """
    values = {_SEPARATOR.sub("", str(key).lower()): value for key, value in metadata.items()}
    dates = (
        _parse_date(str(values[key])[:_MAX_DATE_CHARACTERS]) for key in _DATE_KEYS if key in values
    )
    return next(filter(None, dates), None)


@lru_cache(maxsize=4096)
def _parse_date(value: str) -> str | None:
    if (year := _YEAR.search(value)) is None:
        return None
    if year.start() == 0 or _DOTTED_DATE.match(value):
        orders = [year.start() > 0] * 2
    else:
        orders = [False, True]  # A field that depends on the order of day and month is uncertain.
    try:
        first, second = (
            parser.parse(value, default=default, dayfirst=is_day_first, ignoretz=True)
            for default, is_day_first in zip(_DEFAULTS, orders, strict=True)
        )
    except (ValueError, ArithmeticError):
        return year[0]
    if first.year != int(year[0]) or first.month != second.month:
        return year[0]
    return first.date().isoformat()[: 10 if first.day == second.day else 7]
