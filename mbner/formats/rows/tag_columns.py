"""Recognition of tag columns, and of how several tag columns of one file relate."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from mbner.schemes import Span, are_bare_labels, decode_tags, parse_tag

NESTED_COLUMN = "nested"
"""The prefix of the names of the columns that hold further nesting levels."""

AMBIGUOUS_COLUMN = "ambiguous"
"""The name of each tag column of a file that does not show which one to read."""

PREFIXED_TAG = re.compile(r"[BIESLU][-_][^\W\d_].*")

_CHUNK_LABELS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "NC", "VC", "PC"}
# A tag, a bracket such as "(PER*", or a common label.
_ANNOTATION_VALUE = re.compile(
    r"[BI]-[^\W\d_]\w.*|\([A-Z_]+[*)]|(?i:pers?|person|loc|location|org|organi[sz]ation|misc)"
)


def is_tag_column(values: Sequence[str]) -> bool:
    """Whether at least half of `values` parse as tags, or they are O and a few bare labels."""
    counts = Counter(values)
    tag_count = sum(count for value, count in counts.items() if parse_tag(value))
    if 2 * tag_count >= len(values) > 0:
        return True
    return 10 * counts["O"] >= len(values) > 0 and len(counts) <= 10 + len(values) // 10


def is_chunk_column(values: Sequence[str]) -> bool:
    """Whether most of the labels in `values` are phrase types, such as NP."""
    labels = [parsed[1] for parsed in map(parse_tag, values) if parsed and parsed[1]]
    return 2 * sum(label in _CHUNK_LABELS for label in labels) > len(labels)


def has_entity_annotation(values: Sequence[str]) -> bool:
    """Whether a column with few distinct values marks entities, in any notation."""
    distinct = set(values)
    annotation_count = sum(map(bool, map(_ANNOTATION_VALUE.fullmatch, distinct)))
    return 4 * annotation_count >= len(distinct) > 0 and not is_chunk_column(values)


def name_tag_columns(columns: Sequence[Sequence[str]], is_predicted: bool) -> list[str]:
    """Name the tag `columns` of a file, by comparing their entities.

    The last column is a prediction if `is_predicted` is set, or if it shares a quarter of the
    entities with another column. The first column is the outer level if the entities of the
    others overlap its own.
    """
    prediction_names = [*["_"] * len(columns), "gold", "tag"][-len(columns) :]
    if len(columns) == 1 or is_predicted:
        return prediction_names
    levels = list(map(_decode_spans, columns))
    first, last = levels[0], levels[-1]
    if last and not any(levels[:-1]):
        return [*["_"] * (len(columns) - 1), "tag"]
    if any(4 * len(last & level) >= max(len(last), len(level), 1) for level in levels[:-1]):
        return prediction_names
    outer_tokens = {token for start, end, _ in first for token in range(start, end)}
    outer_bounds = {span[:2] for span in first}
    inner_spans = [span for level in levels[1:] for span in level]
    nested_count = sum(not outer_tokens.isdisjoint(range(*span[:2])) for span in inner_spans)
    relabelled_count = sum(span[:2] in outer_bounds for span in inner_spans)
    if 10 * nested_count >= 9 * len(inner_spans) and 2 * relabelled_count <= len(first):
        return ["tag", *(f"{NESTED_COLUMN}{level}" for level in range(1, len(columns)))]
    return [AMBIGUOUS_COLUMN] * len(columns)


def get_nested_columns(columns: Mapping[str, Sequence[str]]) -> list[Sequence[str]]:
    """Return the values of each of `columns` that holds a further nesting level."""
    return [values for name, values in columns.items() if name.startswith(NESTED_COLUMN)]


def _decode_spans(tags: Sequence[str]) -> set[Span]:
    return {span[:3] for span in decode_tags(tags, (), are_bare_labels(tags))[0]}
