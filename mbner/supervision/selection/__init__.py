"""Choosing the sentences whose labels would teach a model most."""

from mbner.supervision.selection.records import SelectedSentence, write_selection
from mbner.supervision.selection.selector import SentenceSelector, select

__all__ = ["SelectedSentence", "SentenceSelector", "select", "write_selection"]
