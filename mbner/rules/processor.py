"""The rules of a model, as a `SpanProcessor`."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from mbner import limits
from mbner.data.batch import Batch, Spans
from mbner.data.explanation import Example
from mbner.data.phrase_matcher import PhraseMatches, select_longest_matches
from mbner.data.resegmentation import PunctuatedNames
from mbner.data.span_processor import SpanOverride
from mbner.errors import InputError
from mbner.rules.expressions import ExpressionMatcher
from mbner.rules.phrases import MAX_PHRASE_CHARACTERS, RulePhrases
from mbner.rules.reading import list_rule_files, read_rule_file
from mbner.rules.table import ANY_LABEL, EXPRESSION, LISTED_NAME, TOKEN_PATTERN, RuleTable
from mbner.rules.token_patterns import TokenPatternMatcher
from mbner.storage.state import State, StateReader
from mbner.text.document import Document, Segmentation
from mbner.utils.arrays import Int64Array
from mbner.utils.files import PathLike

_ANY_LABEL_ID, _ABSENT_LABEL_ID = -1, -2


class Rules:
    """An immutable sequence of rules, oldest first. `Rules()` is empty.

    Patterns are compiled at once, so that an invalid one raises InputError. Phrases are indexed
    at first use.
    """

    def __init__(self, table: RuleTable | None = None) -> None:
        self._table = table = RuleTable.from_rules(()) if table is None else table
        self._check_limits()
        self._expressions = ExpressionMatcher(table.select_kind(EXPRESSION))
        self._token_patterns = TokenPatternMatcher(table.select_kind(TOKEN_PATTERN))

    def _check_limits(self) -> None:
        table = self._table
        is_too_long = (table.kinds <= LISTED_NAME) & (
            np.diff(table.texts.bounds) > MAX_PHRASE_CHARACTERS
        )
        if is_too_long.any():
            raise InputError(
                f"{table[int(is_too_long.argmax())].location}: the phrase is longer than "
                f"{MAX_PHRASE_CHARACTERS:,} characters, which is the limit. Give one name per rule."
            )
        if (is_excess := table.labels.indices >= limits.MAX_LABELS).any():
            raise InputError(
                f"{table[int(is_excess.argmax())].location}: the rules exceed the limit of "
                f"{limits.MAX_LABELS} labels. Use fewer labels."
            )

    @classmethod
    def read(cls, paths: PathLike | Iterable[PathLike]) -> Self:
        """Read .jsonl files of patterns, LABEL.txt name lists, and directories of those."""
        arguments = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = dict.fromkeys(file for path in arguments for file in list_rule_files(Path(path)))
        return cls(RuleTable.from_rules(rule for file in files for rule in read_rule_file(file)))

    def __len__(self) -> int:
        return len(self._table)

    @property
    def sources(self) -> dict[str, int]:
        """The number of rules from each file."""
        return self._table.sources.count_values()

    @cached_property
    def labels(self) -> Collection[str]:
        """The labels that the rules assign, sorted."""
        labels = self._table.labels
        label_ids = np.unique(labels.indices[~self._table.is_negative])
        return tuple(sorted(labels.distinct[label_id] for label_id in label_ids))

    def with_rules(self, other: "Rules") -> Self:
        """Append `other`, whose rules replace all those from the same file."""
        if not len(other):
            return self
        replaced = other.sources
        remaining = [rule for rule in self._table if rule.source not in replaced]
        return type(self)(RuleTable.from_rules([*remaining, *other._table]))

    def without_sources(self, sources: Collection[str]) -> Self:
        """Remove the rules from `sources`."""
        if not (removed := self.sources.keys() & sources):
            return self
        return type(self)(RuleTable.from_rules(r for r in self._table if r.source not in removed))

    @cached_property
    def _phrases(self) -> list[RulePhrases]:
        phrases = (RulePhrases(self._table, ignores_case=flag) for flag in (True, False))
        return list(filter(len, phrases))

    @cached_property
    def _punctuated_names(self) -> PunctuatedNames:
        return PunctuatedNames(chain.from_iterable(group.phrases for group in self._phrases))

    def resegment_text(self, text: str, segmentation: Segmentation) -> Segmentation:
        """Adjust the tokens and sentences of plain text to the phrases and expressions in it."""
        segmentation = self._punctuated_names.join_sentences(text, segmentation)
        return self._expressions.resegment_text(text, segmentation)

    def find_overrides(
        self, documents: Sequence[Document], batch: Batch, spans: Spans, labels: Sequence[str]
    ) -> list[SpanOverride]:
        """Return the removals by negative rules, and then the entities of the other rules.

        Among overlapping matches, the leftmost wins, then the longest, then the latest rule.
        """
        matches, table = self._find_matches(documents, batch), self._table
        if not matches.starts.size:
            return []
        ids = {label: i for i, label in enumerate(labels)} | {ANY_LABEL: _ANY_LABEL_ID}
        distinct = table.labels.distinct
        label_ids = np.array([ids.get(distinct[i], _ABSENT_LABEL_ID) for i in range(len(distinct))])

        def get_label_ids(matches: PhraseMatches) -> Int64Array:
            return label_ids[table.labels.indices[matches.entries]]

        overrides = []
        if (is_negative := table.is_negative[matches.entries]).any():
            negative, matches = matches.select(is_negative), matches.select(~is_negative)
            find_rules = partial(_find_covering_rules, negative, get_label_ids(negative))
            matches = matches.select(find_rules(*matches[:2], get_label_ids(matches)) < 0)
            rules = find_rules(spans.starts, spans.ends, spans.labels)
            removed = PhraseMatches(spans.starts, spans.ends, rules).select(rules >= 0)
            overrides.append(self._build_override(removed, Spans.make_empty()))
        starts, ends, _ = matches = select_longest_matches(matches)
        added = Spans(starts, ends, get_label_ids(matches), np.ones(starts.size, np.float32))
        return [*overrides, self._build_override(matches, added)]

    def _find_matches(self, documents: Sequence[Document], batch: Batch) -> PhraseMatches:
        """Return the matches of all rules, sorted by start, end and rule."""
        parts = [self._expressions.find_matches(documents, batch)]
        if self._token_patterns or not all(group.ignores_case for group in self._phrases):
            batch = Batch.from_documents(documents)  # The system's batch has restored letter case.
        parts += [group.find_matches(batch) for group in self._phrases]
        if self._token_patterns:
            parts.append(self._token_patterns.find_matches(batch))
        starts, ends, rules = map(np.concatenate, zip(*parts, strict=True))
        lengths = ends - starts
        keys = (starts * (lengths.max(initial=0) + 1) + lengths) * len(self) + rules
        order = keys.argsort(kind="stable")
        return PhraseMatches(starts[order], ends[order], rules[order])

    def _build_override(self, matches: PhraseMatches, spans: Spans) -> SpanOverride:
        def explain_token(range_id: int, token: int) -> tuple[str, Example]:
            _, text, label, is_negative, source, line = self._table[matches.entries[range_id]]
            reason = f"A rule always tags this {label}."
            if is_negative:
                reason = f"A rule never tags this{f' {label}' if label else ''}."
            tag = "O" if is_negative else label
            return reason, Example(source, line, text, 0, len(text), tag, 0.0, 1.0)

        return SpanOverride(matches.starts, matches.ends, spans, False, explain_token)

    def to_state(self) -> State | None:
        """Return the rules for the model file, or None if there are none."""
        return self._table.to_state() if len(self) else None

    @classmethod
    def from_state(cls, stored: StateReader) -> Self:
        """Build the rules from their stored arrays, validating each as `read` does."""
        table = RuleTable.from_state(stored)
        try:
            rules = cls(table)
        except InputError:
            stored.check_entry(False, "texts")
            raise
        stored.check_entry((np.diff(table.texts.bounds) > 0).all(), "texts")
        stored.check_entry(all(label.strip() for label in rules.labels), "labels")
        return rules


def _find_covering_rules(
    negative: PhraseMatches,
    negative_labels: Int64Array,
    starts: Int64Array,
    ends: Int64Array,
    label_ids: Int64Array,
) -> Int64Array:
    """Return, per entity, a negative rule for its label whose match contains it, or -1."""
    rules = np.full(starts.size, -1)
    for label_id in np.unique(negative_labels).tolist():
        matches = negative.select(negative_labels == label_id)
        # Of the matches up to each one, the row of the one that ends last.
        is_record = matches.ends == np.maximum.accumulate(matches.ends)
        farthest = np.maximum.accumulate(np.arange(is_record.size) * is_record)
        counts = matches.starts.searchsorted(starts, "right")
        rows = farthest[counts - 1]
        is_covered = (counts > 0) & (matches.ends[rows] >= ends)
        is_covered &= (label_ids == label_id) | (label_id == _ANY_LABEL_ID)
        rules[is_covered] = matches.entries[rows[is_covered]]
    return rules
