"""Regular expressions with a timeout, and their matches in running text."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise

import numpy as np
import regex

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatches
from mbner.data.resegmentation import adjust_segmentation
from mbner.errors import InputError
from mbner.rules.table import Rule
from mbner.text.document import Document, Segmentation
from mbner.utils.arrays import BoolArray, compute_bounds

TIMEOUT_SECONDS = 2.0
"""The time that one expression may take on a text, plus as much per 100,000 characters."""

MAX_EXPANDED_LENGTH = 100_000
"""Characters in an expression with its counted repetitions written out, as the library does."""

_CHARACTERS_PER_TIMEOUT = 100_000
_WORD_EDGE = r"(?!(?<=[\p{LC}\p{Nd}])[\p{LC}\p{Nd}\p{M}])"
_SYNTAX_ITEM = regex.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{\s*(\d+)[^{}]*\}|.", regex.DOTALL)


class TimedExpression:
    """A compiled `expression` of the rule at `location`, which its errors name."""

    def __init__(
        self, expression: str, location: str, *, matches_whole_words: bool = False
    ) -> None:
        self._location = location
        if _estimate_expanded_length(expression) > MAX_EXPANDED_LENGTH:
            raise InputError(
                f"{location}: the regular expression expands to more than {MAX_EXPANDED_LENGTH:,} "
                "characters, which is the limit. Use + or * instead of large counts in braces."
            )
        try:
            self._pattern = regex.compile(expression)
            if matches_whole_words:
                # A line break ends a final comment in verbose mode.
                ending = "\n" * bool(self._pattern.flags & regex.VERBOSE)
                wrapped = f"{_WORD_EDGE}(?:{expression}{ending}){_WORD_EDGE}"
                self._pattern = regex.compile(wrapped, regex.MULTILINE)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(
                f"{location}: invalid regular expression {expression!r:.80}: {error}."
            ) from None

    def find_ranges(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the character range of each match in `text`, without surrounding white space."""
        with self._limit_time(len(text)) as timeout:
            matches = list(self._pattern.finditer(text, concurrent=False, timeout=timeout))
        for match in matches:
            if length := len(match[0].strip()):
                start = match.end() - len(match[0].lstrip())
                yield start, start + length

    def search_words(self, words: Sequence[str]) -> BoolArray:
        """Return whether the expression matches anywhere in each of `words`."""
        with self._limit_time(sum(map(len, words))) as timeout:
            deadline, results = time.thread_time() + timeout, []
            for index, word in enumerate(words):
                results.append(bool(self._pattern.search(word, concurrent=False, timeout=timeout)))
                if index % 4 == 3 and time.thread_time() > deadline:
                    raise TimeoutError
        return np.array(results, np.bool_)

    @contextmanager
    def _limit_time(self, character_count: int) -> Iterator[float]:
        timeout = TIMEOUT_SECONDS * (1 + character_count / _CHARACTERS_PER_TIMEOUT)
        try:
            yield timeout
        except (TimeoutError, MemoryError):
            raise InputError(
                f"{self._location}: the regular expression timed out after {timeout:.1f} seconds. "
                "Remove nested repetitions such as (a|aa)+, or forget this file of rules."
            ) from None


def _estimate_expanded_length(expression: str) -> int:
    """Return the number of syntax items, with each one repeated by its minimum count."""
    lengths, last_length = [0], 0
    for item in _SYNTAX_ITEM.finditer(expression):
        if item[0] == "(":
            lengths.append(0)
            continue
        if item[1]:
            last_length *= max(int(item[1][:12]), 1)
        else:
            last_length = lengths.pop() if item[0] == ")" and len(lengths) > 1 else 1
        lengths[-1] += last_length
    return sum(lengths)


class ExpressionMatcher:
    """Matches the expressions of `rules`, which are keyed by index, against running text.

    A match neither starts nor ends between two cased letters or digits.
    """

    def __init__(self, rules: Mapping[int, Rule]) -> None:
        self._expressions = {
            index: TimedExpression(rule.text, rule.location, matches_whole_words=True)
            for index, rule in rules.items()
        }
        self._positive = [self._expressions[i] for i, rule in rules.items() if not rule.is_negative]

    def resegment_text(self, text: str, segmentation: Segmentation) -> Segmentation:
        """Make each match that has no blank line a run of whole tokens of one sentence."""
        ranges = [pair for expression in self._positive for pair in expression.find_ranges(text)]
        return adjust_segmentation(text, segmentation, list(chain(*ranges)), ranges)

    def find_matches(self, documents: Sequence[Document], batch: Batch) -> PhraseMatches:
        """Return the tokens that each match touches, if they lie in one sentence."""
        if not self._expressions:
            return PhraseMatches(*[np.zeros(0, np.int64)] * 3)
        text = "".join(document.text for document in documents)
        offsets = compute_bounds([len(document.text) for document in documents])[:-1]
        offsets = offsets.repeat(np.diff(batch.document_bounds))
        token_starts = np.concatenate([d.segments.starts for d in documents]) + offsets
        token_ends = np.concatenate([d.segments.ends for d in documents]) + offsets
        rows = []
        for first_token, end_token in pairwise(batch.window_bounds.tolist()):
            offset = int(token_starts[first_token])
            window = text[offset : token_ends[end_token - 1]]
            for index, expression in self._expressions.items():
                rows += [(offset + i, offset + j, index) for i, j in expression.find_ranges(window)]
        starts, ends, indices = np.array(rows, np.int64).reshape(-1, 3).T
        starts, ends = token_ends.searchsorted(starts, "right"), token_starts.searchsorted(ends)
        is_valid = (starts < ends) & (batch.tokens_after[starts] >= ends - starts - 1)
        return PhraseMatches(starts, ends, indices).select(is_valid)
