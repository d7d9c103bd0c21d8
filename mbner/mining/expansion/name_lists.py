"""The editable name lists that expanding the user's seeds gives."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from mbner.errors import InputWarning
from mbner.mining.expansion.phrase_index import MIN_SCORE, PhraseIndex, SimilarName
from mbner.mining.seed_lists import SeedLists
from mbner.mining.seeds import make_name_key
from mbner.resources.mined import MinedName
from mbner.utils.formatting import format_count

_MIN_SUGGESTION_SCORE = 0.1
_MAX_SUGGESTIONS = 50

NamesByLabel = dict[str, list[MinedName]]


class ExpandedLists(NamedTuple):
    """Per label: the seeds that occur, the new names, and less probable names to suggest."""

    seeds: NamesByLabel
    new_names: NamesByLabel
    suggestions: NamesByLabel

    @classmethod
    def from_index(cls, index: PhraseIndex, seeds: SeedLists) -> Self:
        """Expand `seeds` with the phrases of `index`, best first."""
        lists = cls({}, {}, {})
        similar = index.find_similar_names(
            seeds.names, seeds.rejected, min_score=_MIN_SUGGESTION_SCORE
        )
        for label, names in similar.items():
            count = sum(name.score >= MIN_SCORE for name in names)
            lists.seeds[label] = _to_mined_names(index.describe_names(seeds.names[label]))
            lists.new_names[label] = _to_mined_names(names[:count])
            lists.suggestions[label] = _to_mined_names(names[count:][:_MAX_SUGGESTIONS])
        return lists

    def merge_names(
        self, other_names: Mapping[str, Sequence[MinedName]], rejected: Iterable[str]
    ) -> NamesByLabel:
        """Return the seeds and the new names of each label, then its unrejected `other_names`."""
        merged, rejected_keys = {}, {make_name_key([name]) for name in rejected}
        for label in sorted(self.seeds.keys() | other_names.keys()):
            names = [*self.seeds.get(label, ()), *self.new_names.get(label, ())]
            keys = rejected_keys | {make_name_key([name.text]) for name in names}
            names += [n for n in other_names.get(label, ()) if make_name_key([n.text]) not in keys]
            if names:
                merged[label] = names
        return merged

    def warn_of_unexpanded_labels(self, seeds: SeedLists, names: NamesByLabel) -> None:
        """Warn, with the reason, for each label of `seeds` that has only its seeds in `names`."""
        for label, occurring in self.seeds.items():
            seed_count = len(seeds.names[label])
            if len(names.get(label, ())) > len(occurring):
                continue
            if occurring:
                mention_count = sum(name.support for name in occurring)
                reason = (
                    f"the text has {len(occurring)} of its {format_count(seed_count, 'seed')}, "
                    f"{format_count(mention_count, 'time')} in all, and no other phrase is used "
                    "like them. Add more seeds or more text."
                )
            else:
                reason = (
                    f"the text has none of its seeds, such as {seeds.names[label][0]!r:.60}. "
                    "Write one name per line, as the text spells it."
                )
            warnings.warn(f"No new names for {label}: {reason}", InputWarning, stacklevel=3)


def _to_mined_names(names: Iterable[SimilarName]) -> list[MinedName]:
    return [MinedName(name.text, name.count, name.example) for name in names]
