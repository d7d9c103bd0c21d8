"""Label propagation through conjunctions, from seed names to the other members."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mbner.mining.corpus_statistics import CorpusStatistics
from mbner.mining.members import ConjunctionMember, extract_members
from mbner.mining.phrase_lexicon import PhraseLexicon
from mbner.mining.seeds import LabelCandidates, NameSources, SeedLabeller
from mbner.resources.mined import MinedName

_MIN_SUPPORT_FRACTION = 2 / 3
_MIN_SEED_CONJUNCTIONS = 2  # Distinct conjunctions that a mined name needs to become a seed.
_MAX_SOURCES_PER_NAME = 32
_MAX_EXAMPLE_CHARACTERS = 300


class _MemberList(NamedTuple):
    """The members of one distinct conjunction.

    `corpus_only_keys` are the keys of the members that only the labelled corpus shows to be names.
    """

    members: list[ConjunctionMember]
    occurrence_count: int
    example: str
    corpus_only_keys: Collection[str] = ()


@dataclass
class _LabelEvidence:
    """The conjunctions that assign one label to one name."""

    spelling_counts: Counter[str] = field(default_factory=Counter)
    member_lists: list[_MemberList] = field(default_factory=list)
    sources: set[int] = field(default_factory=set)

    @property
    def support(self) -> int:
        return self.spelling_counts.total()


_Votes = defaultdict[str, dict[str, _LabelEvidence]]  # By name key and label.
_Assignments = dict[str, tuple[str, _LabelEvidence]]  # By name key: the label and its evidence.


def mine_names(
    statistics: CorpusStatistics, seeds: SeedLabeller, corpus_names: NameSources, rounds: int
) -> dict[str, list[MinedName]]:
    """Return the names of each label, in descending order of support.

    Names are first mined without `corpus_names`, so that they do not depend on the labelled corpus.
    A second run adds the names that do, and records their source documents.
    """
    seed_lexicon = PhraseLexicon(statistics, seeds)
    assignments = _propagate_labels(_build_member_lists(statistics, seed_lexicon), {}, rounds)
    names: defaultdict[str, list[MinedName]] = defaultdict(list)
    for label, evidence in assignments.values():
        names[label].append(_build_mined_name(evidence))
    if corpus_names:
        corpus_lexicon = PhraseLexicon(statistics, seeds, corpus_names)
        member_lists = _build_member_lists(statistics, corpus_lexicon, seed_lexicon)
        for key, (label, evidence) in _propagate_labels(member_lists, corpus_names, rounds).items():
            if key not in assignments or assignments[key][0] != label:
                names[label].append(_build_mined_name(evidence))
    return {
        label: sorted(names[label], key=lambda name: (-name.support, name.text))
        for label in sorted(names)
    }


def _build_member_lists(
    statistics: CorpusStatistics, lexicon: PhraseLexicon, seed_lexicon: PhraseLexicon | None = None
) -> list[_MemberList]:
    """Return the conjunctions with at least two distinct names.

    If `lexicon` uses a labelled corpus, `seed_lexicon` is its counterpart without that corpus.
    """
    member_lists = []
    for conjunction, count in statistics.conjunction_counts.items():
        members = extract_members(conjunction, lexicon)
        keys = {member.key for member in members}
        if len(keys) < 2:
            continue
        corpus_only_keys: Collection[str] = ()
        if seed_lexicon is not None:
            seed_members = extract_members(conjunction, seed_lexicon)
            corpus_only_keys = keys - {member.key for member in seed_members}
        example = statistics.conjunction_examples[conjunction]
        member_lists.append(_MemberList(members, count, example, corpus_only_keys))
    return member_lists


def _propagate_labels(
    member_lists: list[_MemberList], corpus_names: NameSources, rounds: int
) -> _Assignments:
    """Vote for up to `rounds` rounds, each adding well-supported names to the seeds.

    If `corpus_names` is not empty, only those names and the names derived from them are seeds.
    """
    corpus_labels = {label for sources in corpus_names.values() for label in sources}
    seed_names = dict(corpus_names)
    assignments: _Assignments = {}
    for _ in range(rounds):
        votes: _Votes = defaultdict(lambda: defaultdict(_LabelEvidence))
        for member_list in member_lists:
            _add_votes(member_list, seed_names, corpus_labels, votes)
        assignments = {
            key: majority
            for key, evidence_by_label in votes.items()
            if (majority := _select_majority_label(evidence_by_label))
        }
        new_seed_names = {
            key: {label: _truncate_sources(evidence.sources)}
            for key, (label, evidence) in assignments.items()
            if key not in seed_names and len(evidence.member_lists) >= _MIN_SEED_CONJUNCTIONS
        }
        if not new_seed_names:
            break
        seed_names |= new_seed_names
    return assignments


def _add_votes(
    member_list: _MemberList, seed_names: NameSources, corpus_labels: Collection[str], votes: _Votes
) -> None:
    """If a member has a certain label and no other conflicts, add it to `votes` for all members."""
    members = [
        (member, _resolve_candidates(member, seed_names, corpus_labels))
        for member in member_list.members
    ]
    certain_labels = {
        label for _, candidates in members if candidates.is_certain for label in candidates.labels
    }
    if len(certain_labels) != 1:
        return
    (label,) = certain_labels
    if any(candidates.labels and label not in candidates.labels for _, candidates in members):
        return
    seed_keys = (member.key for member, candidates in members if candidates.is_certain)
    seed_sources = _truncate_sources(
        {source for key in seed_keys for source in seed_names.get(key, {}).get(label, ())}
    )
    for member, candidates in members:
        if member.is_unreliable and not candidates.is_certain:
            continue
        sources = seed_sources
        if member.key in member_list.corpus_only_keys:
            # Such a member depends on the documents that annotate it, not on the other members.
            sources = seed_names.get(member.key, {}).get(label, frozenset())
            if not sources:
                continue
        evidence = votes[member.key][label]
        evidence.spelling_counts[member.text] += member_list.occurrence_count
        evidence.member_lists.append(member_list)
        evidence.sources |= sources


def _resolve_candidates(
    member: ConjunctionMember, seed_names: NameSources, corpus_labels: Collection[str]
) -> LabelCandidates:
    """Return the possible labels of `member`, given the current round's `seed_names`."""
    candidates = member.candidates
    if corpus_labels:  # The gazetteers may use another name for a label, which is not a conflict.
        candidates = LabelCandidates(candidates.labels.intersection(corpus_labels))
    elif candidates.is_certain:
        return candidates
    if member.key in seed_names:
        labels = frozenset(seed_names[member.key])
        return LabelCandidates(labels, is_certain=len(labels) == 1 and not member.is_unreliable)
    return candidates


def _select_majority_label(
    evidence_by_label: Mapping[str, _LabelEvidence],
) -> tuple[str, _LabelEvidence] | None:
    """Return the label with at least _MIN_SUPPORT_FRACTION of the support, and its evidence."""
    total_support = sum(evidence.support for evidence in evidence_by_label.values())
    for label, evidence in evidence_by_label.items():
        if evidence.support >= _MIN_SUPPORT_FRACTION * total_support:
            return label, evidence
    return None


def _truncate_sources(sources: set[int]) -> frozenset[int]:
    """Return a bounded subset. Dropping a source can hide a name in training, but never leaks."""
    return frozenset(sorted(sources)[:_MAX_SOURCES_PER_NAME])


def _build_mined_name(evidence: _LabelEvidence) -> MinedName:
    """Build a name from the most frequent spelling and the most frequent conjunction's example."""
    spelling_counts = evidence.spelling_counts
    text = min(spelling_counts, key=lambda spelling: (-spelling_counts[spelling], spelling))
    _, example = min(
        (-member_list.occurrence_count, member_list.example)
        for member_list in evidence.member_lists
    )
    if len(example) > _MAX_EXAMPLE_CHARACTERS:
        start = max(example.find(text) - _MAX_EXAMPLE_CHARACTERS // 2, 0)
        example = example[start : start + _MAX_EXAMPLE_CHARACTERS].strip()
    sources = tuple(sorted(_truncate_sources(evidence.sources)))
    return MinedName(text, evidence.support, example, sources)
