"""Matching all token patterns at once, as one nondeterministic automaton."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatches
from mbner.errors import InputError
from mbner.rules.expressions import TimedExpression
from mbner.rules.table import Rule
from mbner.rules.token_syntax import MAX_PATTERN_TOKENS, TokenTest, parse_token_pattern
from mbner.utils.arrays import BoolArray, Int64Array, compute_bounds, concatenate_ranges
from mbner.utils.hashing import HashIndex


class _TestSet:
    """Distinct token tests, which are evaluated once per distinct word."""

    def __init__(self) -> None:
        self.ids: dict[TokenTest, int] = {}
        self._expressions: dict[str, TimedExpression] = {}
        # The tests that are a plain list of words, by (is_lower, word).
        self._ids_by_word: dict[tuple[bool, str], list[int]] = defaultdict(list)
        self._other_tests: list[TokenTest] = []

    def add_test(self, test: TokenTest, location: str) -> int:
        """Return the id of `test`, adding it if it is new."""
        if test not in self.ids:
            self.ids[test] = len(self.ids)
            for _, operator, values in test.conditions:
                if operator == "REGEX" and values[0] not in self._expressions:
                    self._expressions[values[0]] = TimedExpression(values[0], location)
            match test:
                case TokenTest([(is_lower, "IN", values)], False):
                    for value in set(values):
                        self._ids_by_word[is_lower, value].append(self.ids[test])
                case _:
                    self._other_tests.append(test)
        return self.ids[test]

    def evaluate_words(self, words: Sequence[str]) -> tuple[Int64Array, Int64Array]:
        """Return the pairs of a word and a test that accepts it, as two arrays sorted by word."""
        forms = words, [word.lower() for word in words]
        pairs = [
            (word_id, test_id)
            for is_lower in (False, True)
            for word_id, word in enumerate(forms[is_lower])
            for test_id in self._ids_by_word.get((is_lower, word), ())
        ]
        parts = [np.array(pairs, np.int64).reshape(-1, 2).T]
        for test in self._other_tests:
            word_ids = np.flatnonzero(self._evaluate_test(test, forms))
            parts.append(np.stack([word_ids, np.full(word_ids.size, self.ids[test])]))
        word_ids, test_ids = np.hstack(parts)
        order = word_ids.argsort(kind="stable")
        return word_ids[order], test_ids[order]

    def _evaluate_test(self, test: TokenTest, forms: Sequence[Sequence[str]]) -> BoolArray:
        is_met = np.ones(len(forms[0]), np.bool_)
        for is_lower, operator, values in test.conditions:
            if operator == "REGEX":
                is_met &= self._expressions[values[0]].search_words(forms[is_lower])
            else:
                is_member = np.fromiter(map(set(values).__contains__, forms[is_lower]), np.bool_)
                is_met &= is_member == (operator == "IN")
        return is_met != test.is_negated


class TokenPatternMatcher:
    """Matches the token patterns of `rules`, which are keyed by index.

    A state is the pattern element that accepted the last token. Patterns have no groups or
    alternatives, so the states that can follow one are a contiguous range.
    """

    def __init__(self, rules: Mapping[int, Rule]) -> None:
        self._tests = _TestSet()
        rows: list[tuple[int, int, int, int, int]] = []
        for index, rule in rules.items():
            try:
                elements = parse_token_pattern(json.loads(rule.text), rule.location)
            except (json.JSONDecodeError, RecursionError):
                raise InputError(f"{rule.location}: the token pattern is not valid JSON.") from None
            offset, size = len(rows), len(elements)
            required = [i for i, element in enumerate(elements) if not element.is_optional]
            for i, (test, _, is_repeated) in enumerate(elements):
                next_required = next((j for j in required if j > i), size)
                rows.append(
                    (
                        self._tests.add_test(test, rule.location),
                        offset + i + (not is_repeated),
                        offset + min(next_required + 1, size),
                        i <= min(required, default=size),
                        index if next_required == size else -1,
                    )
                )
        columns = np.array(rows, np.int64).reshape(-1, 5).T.copy()
        self._test_ids, self._next_starts, self._next_ends, is_initial, self._final_rules = columns
        initial_states = np.flatnonzero(is_initial)
        initial_tests = self._test_ids[initial_states]
        self._initial_states = initial_states[initial_tests.argsort(kind="stable")]
        self._initial_bounds = compute_bounds(
            np.bincount(initial_tests, minlength=len(self._tests.ids))
        )

    def __len__(self) -> int:
        return self._test_ids.size

    def find_matches(self, batch: Batch) -> PhraseMatches:
        """Find every match within a sentence. `entries` are indices of rules."""
        test_count, state_count = len(self._tests.ids), len(self)
        word_ids, test_ids = self._tests.evaluate_words(batch.words.strings)
        accepted_pairs = HashIndex(word_ids * test_count + test_ids)

        word_bounds = word_ids.searchsorted(np.arange(len(batch.words) + 1))
        starts, pairs = _expand_ranges(
            np.arange(len(batch)), word_bounds[batch.word_ids], word_bounds[batch.word_ids + 1]
        )
        bounds, test_ids = self._initial_bounds, test_ids[pairs]
        starts, rows = _expand_ranges(starts, bounds[test_ids], bounds[test_ids + 1])
        states, parts = self._initial_states[rows], []
        for length in range(1, MAX_PATTERN_TOKENS + 1):
            rules = self._final_rules[states]
            parts.append(PhraseMatches(starts, starts + length, rules).select(rules >= 0))
            has_next = batch.tokens_after[starts] >= length
            starts, states = starts[has_next], states[has_next]
            starts, states = _expand_ranges(
                starts, self._next_starts[states], self._next_ends[states]
            )
            keys = batch.word_ids[starts + length] * test_count + self._test_ids[states]
            is_accepted = accepted_pairs.find_keys(keys) >= 0
            threads = HashIndex((starts * state_count + states)[is_accepted]).keys
            starts, states = np.divmod(threads, state_count)
            if not starts.size:
                break
        return PhraseMatches(*map(np.concatenate, zip(*parts, strict=True)))


def _expand_ranges(
    values: Int64Array, starts: Int64Array, ends: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Pair each of `values` with every integer in its half-open range."""
    return values.repeat(ends - starts), concatenate_ranges(starts, ends)
