"""The choice of the name under which a group of variants is shown."""

from collections import Counter
from collections.abc import Iterable

from mbner.variants.folding import fold_for_search
from mbner.variants.parsing import PERSON, get_label_kind, parse_name

_MAX_ACRONYM_LETTERS = 4


def choose_display_name(spellings: Iterable[tuple[str, bool, int]], label: str) -> str:
    """Return the commonest spelling of the commonest name that is not abbreviated.

    Each of `spellings` is a resolved text, whether it is abbreviated, and its mention count. A
    spelling in mixed case is preferred to one from a headline, and a personal name without titles
    or inversion to one with them.

    >>> choose_display_name([("Roe", True, 9), ("ANN ROE", False, 2), ("Ann Roe", False, 1)], "PER")
    'Ann Roe'
    """
    counts: Counter[tuple[str, bool]] = Counter()
    for text, is_abbreviated, count in spellings:
        counts[text, is_abbreviated] += count
    if len(counts) == 1:
        return next(iter(counts))[0]
    kind = get_label_kind(label)
    keys = {text: parse_name(text, kind).key for text, _ in counts}
    key_counts: Counter[str] = Counter()
    for (text, _), count in counts.items():
        key_counts[keys[text]] += count

    def rank_spelling(spelling: tuple[str, bool]) -> tuple[object, ...]:
        text, is_abbreviated = spelling
        count, key_count = counts[spelling], key_counts[keys[text]]
        # An acronym keeps its capitals, although a few texts write "Opec".
        is_usual = len(keys[text]) > _MAX_ACRONYM_LETTERS or 5 * count >= key_count
        is_mixed_case = is_usual and not text.isupper() and not text.islower()
        is_plain = kind != PERSON or "".join(fold_for_search(text).split()) == keys[text]
        is_cased = not text.isupper()
        return not is_abbreviated, key_count, is_mixed_case, is_plain, count, is_cased, text

    return max(counts, key=rank_spelling)[0]
