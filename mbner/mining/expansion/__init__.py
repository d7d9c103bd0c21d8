"""Seed expansion: the phrases of a text that resemble given names. See docs/seeds.md."""

from mbner.mining.expansion.name_lists import ExpandedLists
from mbner.mining.expansion.phrase_index import PhraseIndex, SimilarName

__all__ = ["ExpandedLists", "PhraseIndex", "SimilarName"]
