"""Merging of the variants in a collection of documents, in memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mbner.text.document import Entity
from mbner.variants.display import choose_display_name
from mbner.variants.document_links import Variant, link_mentions
from mbner.variants.grouping import VariantCounts, group_variants


class MergedEntity(NamedTuple):
    """An entity, with the number of mentions of each spelling and the ids of its variants."""

    name: str
    label: str
    spelling_counts: Counter[str]
    variant_ids: list[int]


class MentionCollection:
    """Counts the variants of the documents that are added. It does not keep their text."""

    def __init__(self) -> None:
        self._ids: dict[Variant, int] = {}
        self._mention_counts: Counter[int] = Counter()
        self._document_counts: Counter[int] = Counter()
        self._score_sums: dict[int, float] = defaultdict(float)

    def add_mentions(self, text: str, entities: Sequence[Entity]) -> list[int]:
        """Add the `entities` of one document, and return the id of each one's variant."""
        ids = [self._ids.setdefault(v, len(self._ids)) for v in link_mentions(text, entities)]
        self._mention_counts.update(ids)
        self._document_counts.update(set(ids))
        for variant_id, entity in zip(ids, entities, strict=True):
            self._score_sums[variant_id] += entity.score
        return ids

    def merge_variants(self) -> list[MergedEntity]:
        """Return the entities, by descending number of mentions, and then by name and label."""
        counts = [
            VariantCounts(
                variant, self._mention_counts[i], self._document_counts[i], self._score_sums[i]
            )
            for variant, i in self._ids.items()
        ]
        results = group_variants(counts)
        ids_by_group = defaultdict(list)
        for variant_id, result in enumerate(results):
            ids_by_group[result.group].append(variant_id)
        entities = []
        for ids in ids_by_group.values():
            label, spelling_counts = results[ids[0]].label, Counter[str]()
            for i in ids:
                spelling_counts[counts[i].variant.text] += counts[i].mention_count
            spellings = (
                (results[i].resolved_text, results[i].is_abbreviated, counts[i].mention_count)
                for i in ids
            )
            name = choose_display_name(spellings, label)
            entities.append(MergedEntity(name, label, spelling_counts, ids))
        return sorted(entities, key=lambda e: (-e.spelling_counts.total(), e.name, e.label))
