"""Matching the rules that are plain phrases."""

from functools import cached_property

import numpy as np
import regex

from mbner.data.batch import Batch
from mbner.data.phrase_matcher import PhraseMatches
from mbner.data.phrase_table import PhraseTable
from mbner.rules.table import EXACT_PHRASE, LISTED_NAME, LOWER_CASE_PHRASE, RuleTable
from mbner.text.tokenizer import tokenize

MAX_PHRASE_CHARACTERS = 1000
"""Characters in a phrase or a listed name."""

# The tokeniser splits such a word between two letters, as in "Do" "n't".
_CONTRACTION = regex.compile(r"\p{L}{2}['’]\p{L}")


class RulePhrases:
    """The phrases of `table`, in one letter case: any if `ignores_case`, or else as written.

    A listed name in lower case ignores case. Any other also matches in upper case.
    """

    def __init__(self, table: RuleTable, *, ignores_case: bool) -> None:
        self._table, self.ignores_case = table, ignores_case
        listed = np.flatnonzero(table.kinds == LISTED_NAME)
        is_lower = np.fromiter(map(str.islower, table.get_texts(listed)), np.bool_)
        listed = listed[is_lower == ignores_case]
        is_included = table.kinds == (LOWER_CASE_PHRASE if ignores_case else EXACT_PHRASE)
        is_included[listed] = True
        # Upper-case copies come first, so that a rule which is written so takes precedence.
        copied = listed[:0] if ignores_case else listed
        indices = np.flatnonzero(is_included)
        phrases = [*map(str.upper, table.get_texts(copied)), *table.get_texts(indices)]
        indices = np.append(copied, indices)
        rows = [i for i, phrase in enumerate(phrases) if "'" in phrase or "’" in phrase]
        rows = [row for row in rows if _CONTRACTION.search(phrases[row])]
        self.phrases = [*(_separate_tokens(phrases[row]) for row in rows), *phrases]
        self._indices = np.append(indices[rows], indices)

    def __len__(self) -> int:
        return self._indices.size

    @cached_property
    def _phrase_table(self) -> PhraseTable:
        # Of the positive rules for a phrase only the last applies, but each negative one does.
        groups = (self._table.labels.indices + 1) * self._table.is_negative
        return PhraseTable(self.phrases, groups[self._indices], ignores_case=self.ignores_case)

    def find_matches(self, batch: Batch) -> PhraseMatches:
        """Find every phrase within a sentence. `entries` are indices of rules."""
        starts, ends, rows = self._phrase_table.find_matches(batch)
        return PhraseMatches(starts, ends, self._indices[rows])


def _separate_tokens(phrase: str) -> str:
    starts, ends, _ = tokenize(phrase, "en")
    return " ".join(phrase[start:end] for start, end in zip(starts, ends, strict=True))
