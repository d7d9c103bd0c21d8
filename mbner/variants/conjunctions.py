"""Company names that a tagger has divided at "and", as in "Goldman Sachs and [Co]".

The part with the legal form is linked to the whole name. Since "Ford and [Chrysler Corp]" looks the
same, the collection decides which of these links hold.
"""

import re
from collections import Counter
from collections.abc import Iterable

from mbner.text.document import Entity
from mbner.variants import word_lists
from mbner.variants.folding import clean_spelling
from mbner.variants.parsing import ORGANISATION, ParsedName, parse_name

_MAX_PREFIX_CHARACTERS = 40
_PRECEDING_CONJUNCT = re.compile(
    rf"\b(\w[\w'’.-]*),?\s+(&|(?i:{'|'.join(sorted(word_lists.CONJUNCTIONS))}))\s+\Z"
)
_MIN_DOCUMENTS = 3
_MIN_SHARE = 0.6  # Of the documents that have the part in any spelling, with or without legal form.


def is_bare_legal_form(name: ParsedName) -> bool:
    """Whether `name` has nothing but a legal form, like "Co" or "Co Ltd"."""
    return len(name.words) == 1 and name.words[0] in word_lists.LEGAL_FORMS


def find_whole_name(text: str, entity: Entity, previous: Entity | None) -> str | None:
    """Return "A and B" if `entity` is such a B, where A is `previous` or a capitalised word."""
    search_start = max(entity.start - _MAX_PREFIX_CHARACTERS, 0)
    match = _PRECEDING_CONJUNCT.search(text, search_start, entity.start)
    if match is None or not match[1][0].isupper():
        return None
    is_adjacent = previous is not None and previous.end == match.end(1)
    first_part = clean_spelling(previous.text if previous and is_adjacent else match[1])
    first_name = parse_name(first_part, ORGANISATION)
    if first_name.has_legal_form or is_bare_legal_form(first_name):
        return None
    return f"{first_part} {match[2]} {clean_spelling(entity.text)}"


def select_whole_names(counts: Iterable[tuple[str, str, int]]) -> dict[str, str]:
    """Map the key of each part that mostly follows the same "A and" to the whole name's key.

    `counts` has rows of an organisation's text, its whole name or "", and a document count.
    """
    totals: Counter[str] = Counter()
    pair_counts: Counter[tuple[str, str]] = Counter()
    for text, whole_name, document_count in counts:
        key = parse_name(text, ORGANISATION).key
        totals[key] += document_count
        if whole_name:
            pair_counts[key, parse_name(whole_name, ORGANISATION).key] += document_count
    return {
        key: whole_key
        for (key, whole_key), count in pair_counts.items()
        if count >= max(_MIN_DOCUMENTS, _MIN_SHARE * totals[key])
    }
