"""The output of mining, as used for tagging: names, case counts, context counts and vectors."""

from mbner.resources.mined.case_counts import CaseCounts
from mbner.resources.mined.directory import MinedData
from mbner.resources.mined.names import MinedName, MinedNames

__all__ = ["CaseCounts", "MinedData", "MinedName", "MinedNames"]
