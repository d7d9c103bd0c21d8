"""The lines of a token file that are not tokens: comments, and document and section markers."""

import re

DOCSTART = "-DOCSTART-"

SENTENCE_BOUNDARY = "-X-"
"""The first field of a row that conlleval reads as a blank line."""

METADATA_COMMENT = re.compile(r"#\s*(?:\w+:)?(?P<key>[\w.-]+(?: id)?) =(?: (?P<value>.*)|$)")
"""A comment such as CoNLL-U's "# sent_id = 1" or HIPE's "# hipe2022:date = 1790-03-03"."""

DOCUMENT_MARKER = re.compile(
    r"#\s*(?:newdoc\b(?:\s+id\s*=(?P<id>.*))?|(?:\w+:)?document_id\s*=(?P<hipe_id>.*))"
    r"|#begin document\b\s*(?P<ontonotes_id>.*)|<(?i:headline|doc)(?: [^<>]*)?>\s*"
)
"""A line that starts a document. The group that matched last, if any, is the document's id."""

SECTION_MARKER = re.compile(
    r"</?(?:headline|ingress|body|paragraph|title|doc|text|div|p|s)(?: [^<>]*)?>\s*", re.IGNORECASE
)
"""A structural element on a line of its own, as in FiNER and in vertical files."""


def get_document_id(marker: re.Match[str]) -> str | None:
    """Return the id in a match of `DOCUMENT_MARKER`, or None if it has none."""
    return marker[marker.lastindex].strip() if marker.lastindex else None
