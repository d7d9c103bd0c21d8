"""Names of the archive that resemble those in the answers, each with an occurrence to decide on."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from mbner.mining.expansion import PhraseIndex
from mbner.mining.seed_lists import SeedLists
from mbner.pipeline.model import Model
from mbner.server.review.archive import ReviewArchive
from mbner.server.review.search import PhraseMatch, iter_matches
from mbner.server.review.store import StoreSnapshot
from mbner.text.document import GOLD

_MAX_NAMES_PER_LABEL = 20
_MIN_SCORE = 0.05  # Far below mining's threshold, since the user decides.
_MAX_COMPARED_MATCHES = 20


class NameSuggestion(NamedTuple):
    """A name, its frequency in the indexed text, and one occurrence."""

    text: str
    occurrence_count: int
    match: PhraseMatch


class NameSuggester:
    """Suggests names from a complete `archive`. One thread calls it."""

    def __init__(self, archive: ReviewArchive, seeds: SeedLists | None) -> None:
        self._archive, self._seeds = archive, seeds or SeedLists({}, [])
        self._index: PhraseIndex | None = None

    def suggest_names(
        self, snapshot: StoreSnapshot, base_model: Model | None
    ) -> dict[str, list[NameSuggestion]]:
        """Return the best new names for each label. The first call indexes the archive."""
        if self._index is None:
            documents = self._archive.iter_documents()
            self._index = PhraseIndex.from_documents(documents, self._archive.language)
        names, rejected = self._collect_names(snapshot, base_model)
        if not names:
            return {}
        similar_names = self._index.find_similar_names(
            names, rejected, min_score=_MIN_SCORE, max_names=_MAX_NAMES_PER_LABEL
        )
        return {
            label: [
                NameSuggestion(name.text, name.count, match)
                for name in candidates
                if (match := self._find_occurrence(name.text, snapshot)) is not None
            ]
            for label, candidates in similar_names.items()
        }

    def _collect_names(
        self, snapshot: StoreSnapshot, base_model: Model | None
    ) -> tuple[dict[str, list[str]], list[str]]:
        """Return each label's known names, and the rejected phrases."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        rejected, resolve_label = set(self._seeds.rejected), snapshot.state.resolve_label
        for label, seeds in self._seeds.names.items():
            names[resolve_label(label)].update(seeds)
        for document in base_model.training if base_model is not None else ():
            for entity in document.entities if document.provenance == GOLD else ():
                names[resolve_label(entity.label)].add(entity.text)
        for answer in snapshot.answers.values():
            text = answer.sentence.text
            for span in answer.spans:
                names[span.label].add(text[span.start : span.end])
            rejected.update(text[span.start : span.end] for span in answer.rejected)
        return {label: sorted(values) for label, values in names.items()}, sorted(rejected)

    def _find_occurrence(self, name: str, snapshot: StoreSnapshot) -> PhraseMatch | None:
        """Return an occurrence in an unanswered sentence, if possible not within a longer name."""

        def has_capitalised_neighbour(match: PhraseMatch) -> bool:
            text = match.sentence.text
            words = [*text[: match.start].split()[-1:], *text[match.end :].split()[:1]]
            return any(word[0].isupper() and word[-1].isalpha() for word in words)

        matches = (
            match
            for match in iter_matches(self._archive, name)
            if match.sentence.key not in snapshot.answers
        )
        return min(
            islice(matches, _MAX_COMPARED_MATCHES),
            key=lambda match: (
                match.text.split() != name.split(),
                has_capitalised_neighbour(match),
            ),
            default=None,
        )
