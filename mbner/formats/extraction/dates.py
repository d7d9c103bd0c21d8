"""Conversion of the dates in document metadata to ISO 8601. An invalid date gives None."""

import re
from datetime import date, datetime
from email.utils import parsedate_to_datetime

_PDF_DATE = re.compile(r"(?:D:)?(\d{8})(\d{2,6})?(?:(Z)|([+-]\d\d)'?(\d\d)?)?")


def parse_iso_date(value: str) -> str | None:
    """Normalise an ISO 8601 date, or date and time."""
    value = value.strip()
    try:
        return (date if len(value) <= 10 else datetime).fromisoformat(value).isoformat()
    except ValueError:
        return None


def parse_mail_date(value: str) -> str | None:
    """Convert the value of a Date header (RFC 5322)."""
    try:
        return parsedate_to_datetime(value).isoformat()
    except (ValueError, OverflowError):
        return parse_iso_date(value)


def parse_pdf_date(value: str) -> str | None:
    """Convert a PDF date string.

    >>> parse_pdf_date("D:20240305093000+01'00'")
    '2024-03-05T09:30:00+01:00'
    """
    match = _PDF_DATE.match(value)
    if match is None:
        return None
    day, time, *offset = match.groups("")
    return parse_iso_date(f"{day}T{time}{''.join(offset)}" if time else day)
