"""Conversion between tags and spans in the IO, IOB1, IOB2, BIOES and BILOU schemes."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from mbner.errors import InputError, UsageError

SCHEMES = ("IO", "IOB1", "IOB2", "BIOES", "BILOU")

DEFAULT_LABEL = "ENTITY"
"""The label of a tag that has only a prefix, such as B."""

Span = tuple[int, int, str]

_SCHEME_ALIASES = {"BIO": "IOB2", "IOBES": "BIOES", "BILUO": "BILOU"}
# Prefixes are normalised to those of BIOES. M (middle) is common in Chinese corpora.
_NORMALIZED_PREFIXES = {"B": "B", "I": "I", "E": "E", "S": "S", "L": "E", "U": "S", "M": "I"}
# The prefix of a single-token span, and of the first and last token of a longer span.
_BOUNDARY_PREFIXES = {
    "IO": ("I", "I", "I"),
    "IOB1": ("I", "I", "I"),
    "IOB2": ("B", "B", "I"),
    "BIOES": ("S", "B", "E"),
    "BILOU": ("U", "B", "L"),
}
_PREFIX_FIRST_TAG = re.compile(r"(?P<prefix>[BIESLUMbieslum])[-_](?P<label>\S(?:.*\S)?)")
_LABEL_FIRST_TAG = re.compile(r"(?P<label>\S(?:.*\S)?)[-_](?P<prefix>[BIESLU])")
_INVALID_BARE_LABEL = re.compile(r"[BI]-.*|[\W\d_]*")


class TaggedSpan(NamedTuple):
    """A half-open token span, with the normalised prefixes of its first and last tag."""

    start: int
    end: int
    label: str
    first_prefix: str
    last_prefix: str

    def is_well_formed(self, scheme: str) -> bool:
        """Whether `scheme` allows a span with this first and last prefix."""
        if scheme == "IOB2":
            return self.first_prefix in "BS"
        if scheme in ("BIOES", "BILOU"):
            return self.first_prefix + self.last_prefix in ("SS", "BE")
        return True


@lru_cache(4096)
def parse_tag(tag: str, bare_labels: bool = False) -> tuple[str, str] | None:
    """Return the normalised prefix (O, B, I, E or S) and label of `tag`, or None if malformed.

    With `bare_labels`, tags are labels without a prefix.

    >>> parse_tag("U-WORK-OF-ART"), parse_tag("PERSON"), parse_tag("PERSON", bare_labels=True)
    (('S', 'WORK-OF-ART'), None, ('I', 'PERSON'))
    """
    if tag in ("O", "o"):
        return "O", ""
    if bare_labels:
        return None if _INVALID_BARE_LABEL.fullmatch(tag) else ("I", tag)
    if tag in _NORMALIZED_PREFIXES:
        return _NORMALIZED_PREFIXES[tag], DEFAULT_LABEL
    match = _PREFIX_FIRST_TAG.fullmatch(tag) or _LABEL_FIRST_TAG.fullmatch(tag)
    return (_NORMALIZED_PREFIXES[match["prefix"].upper()], match["label"]) if match else None


def are_bare_labels(tags: Iterable[str]) -> bool:
    """Whether `tags`, apart from O, has more labels without a prefix than with one."""
    prefixed_count = bare_count = 0
    for tag, count in Counter(tags).items():
        if tag in ("O", "o"):
            continue
        if parse_tag(tag):
            prefixed_count += count
        elif parse_tag(tag, True):
            bare_count += count
    return bare_count > prefixed_count


def decode_tags(
    tags: Sequence[str], sentence_starts: Container[int] = (), bare_labels: bool = False
) -> tuple[list[TaggedSpan], list[int]]:
    """Decode `tags` by conlleval's rule: a tag that cannot continue a span starts a new one.

    A bare I or E continues a span with any label. No span continues at an index in
    `sentence_starts`. Returns the spans and the indices of the malformed tags, which count as O.
    """
    spans, malformed_indices = [], []
    start = end = -1
    label = first_prefix = last_prefix = ""
    for index in [index for index, tag in enumerate(tags) if tag != "O"]:
        parsed_tag = parse_tag(tags[index], bare_labels)
        if parsed_tag is None:
            malformed_indices.append(index)
            continue
        prefix, tag_label = parsed_tag
        if (
            index == end
            and prefix in "IE"
            and last_prefix in "BI"
            and (tag_label == label or (len(tags[index]) == 1 and not bare_labels))
            and index not in sentence_starts
        ):
            end, last_prefix = index + 1, prefix
        elif prefix != "O":
            if first_prefix:
                spans.append(TaggedSpan(start, end, label, first_prefix, last_prefix))
            start, end, label = index, index + 1, tag_label
            first_prefix = last_prefix = prefix
    if first_prefix:
        spans.append(TaggedSpan(start, end, label, first_prefix, last_prefix))
    return spans, malformed_indices


def detect_scheme(spans: Sequence[TaggedSpan]) -> str:
    """Return the scheme that most of `spans` follow. BILOU is reported as BIOES.

    A B directly after a span with the same label is not counted, since IOB1 has it there too.
    """
    explicit_start_count = implicit_start_count = explicit_end_count = 0
    previous_end, previous_label = -1, ""
    for start, end, label, first_prefix, last_prefix in spans:
        follows_same_label = start == previous_end and label == previous_label
        if first_prefix in "IE":
            implicit_start_count += 1
        elif first_prefix == "S" or not follows_same_label:
            explicit_start_count += 1
        if last_prefix in "ES":
            explicit_end_count += 1
        previous_end, previous_label = end, label
    if implicit_start_count > explicit_start_count:
        return "IOB1" if any(span.first_prefix == "B" for span in spans) else "IO"
    return "BIOES" if explicit_end_count and 2 * explicit_end_count >= len(spans) else "IOB2"


def resolve_scheme(scheme: str) -> str:
    """Return the item of `SCHEMES` that `scheme` names, in any letter case or by an alias."""
    name = _SCHEME_ALIASES.get(scheme.upper(), scheme.upper())
    if name not in SCHEMES:
        raise UsageError(f"Unknown tag scheme {scheme!r}. Choose from {', '.join(SCHEMES)}.")
    return name


def to_spans(tags: Sequence[str], strict: str | None = None) -> list[Span]:
    """Return the half-open (start, end, label) spans of one sentence's tags, in any scheme.

    Parameters
    ----------
    strict : str, optional
        A scheme. Spans that it does not allow are discarded. By default conlleval's rules apply.

    Examples
    --------
    >>> to_spans(["I-PER", "O", "B-LOC", "I-LOC"])
    [(0, 1, 'PER'), (2, 4, 'LOC')]
    >>> to_spans(["I-PER", "O", "B-LOC", "I-LOC"], strict="IOB2")
    [(2, 4, 'LOC')]
    """
    scheme = resolve_scheme(strict or "IO")
    spans, malformed_indices = decode_tags(tags, bare_labels=are_bare_labels(tags))
    if malformed_indices:
        index = malformed_indices[0]
        raise InputError(
            f"{tags[index]!r} is not a tag (index {index} of `tags`). Expected a tag such as "
            "B-PER, I-PER or O."
        )
    return [(span.start, span.end, span.label) for span in spans if span.is_well_formed(scheme)]


def to_tags(spans: Iterable[Span], size: int, scheme: str = "IOB2") -> list[str]:
    """Return the tags of `size` tokens. `spans` must be sorted and must not overlap.

    IO cannot separate two adjacent spans with the same label.

    >>> to_tags([(0, 2, "PER"), (2, 3, "PER")], 4, "BILOU")
    ['B-PER', 'L-PER', 'U-PER', 'O']
    """
    scheme = resolve_scheme(scheme)
    single_prefix, first_prefix, last_prefix = _BOUNDARY_PREFIXES[scheme]
    tags = ["O"] * size
    previous_end, previous_label = -1, ""
    for start, end, label in spans:
        if not label.strip():
            raise InputError(f"The span {start}:{end} of `spans` has an empty label. Give it one.")
        tags[start:end] = [f"I-{label}"] * (end - start)
        tags[end - 1] = f"{last_prefix}-{label}"
        prefix = single_prefix if end - start == 1 else first_prefix
        if scheme == "IOB1" and start == previous_end and label == previous_label:
            prefix = "B"
        tags[start] = f"{prefix}-{label}"
        previous_end, previous_label = end, label
    return tags
