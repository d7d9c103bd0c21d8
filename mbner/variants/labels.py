"""Resolution of the inconsistent labels that a tagger gives to one name."""

from collections import defaultdict
from collections.abc import Iterable

from mbner.variants.document_links import CONFIDENT_SCORE
from mbner.variants.parsing import ORGANISATION, parse_name


def resolve_labels(counts: Iterable[tuple[str, str, int, float]]) -> dict[tuple[str, str], str]:
    """Map each (text, label) to the label of its entity.

    `counts` has rows of text, label, mention count and sum of scores. A label stays if its mean
    score is at least `CONFIDENT_SCORE`, as an annotation's is. Any other label is replaced by the
    one with the largest sum of scores among all spellings of the name.
    """
    # "Emery Corp" is evidence for the label of "Emery", but "Japan" is none for "Japan Inc".
    totals: dict[tuple[str, bool], dict[str, list[float]]] = defaultdict(dict)
    pools: dict[tuple[str, str], tuple[str, bool]] = {}
    for text, label, mention_count, score_sum in counts:
        name = parse_name(text, ORGANISATION)
        pool = pools[text, label] = name.key, name.has_legal_form
        for voted_pool in {pool, (name.key, False)}:
            total = totals[voted_pool].setdefault(label, [0.0, 0])
            total[0] += score_sum
            total[1] += mention_count
    resolved_labels = {}
    for (text, label), pool in pools.items():
        score_sum, total_count = totals[pool][label]
        resolved_labels[text, label] = (
            label
            if score_sum >= CONFIDENT_SCORE * total_count
            else max(totals[pool].items(), key=lambda item: (round(item[1][0], 6), item[0]))[0]
        )
    return resolved_labels
