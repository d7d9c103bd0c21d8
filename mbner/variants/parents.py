"""The collection-wide decisions: what a name stands for by itself, and which links hold.

Candidates come from hash tables whose lists are bounded, so the time is linear in the names.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mbner.variants import word_lists
from mbner.variants.document_links import DEFINITION, Variant
from mbner.variants.matching import (
    is_partial_name,
    is_short_form,
    is_short_personal_name,
    list_acronyms,
)
from mbner.variants.nodes import NameNode
from mbner.variants.parsing import LOCATION, ORGANISATION, PERSON, is_substantial, parse_name

_MAX_CANDIDATES = 50
_MIN_DOMINANT_SHARE = 0.75  # Of the evidence for all readings of a name.
_RIVAL_MARGIN = 2
# A reading needs one document of evidence for this many in which the name stands alone.
_MAX_UNLINKED_PER_EVIDENCE = 10
_MAX_UNLINKED_PER_STRONG_EVIDENCE = 50  # For an acronym, a truncation or a family name.
# A name is established if it stands alone in this many documents, and in this share of its own.
_MIN_ESTABLISHED_DOCUMENTS = 3
_MIN_ESTABLISHED_SHARE = 0.25
_EFFECTIVE_ALPHABET_SIZE = 15  # Initials are unevenly distributed over the letters.
_MAX_CHANCE_MATCHES = 0.05
_TRUNCATION_LENGTHS = range(3, 6)
_MIN_TRUNCATION_SHARE = 0.95
_UMLAUT_SPELLINGS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def assign_parents(nodes: Mapping[tuple[str, str], NameNode]) -> None:
    """Set the `parent` of each of `nodes`, which are keyed by key and label."""
    _join_transliterations(nodes)
    # Longer names come first, so that a name's candidates already have their parents.
    ordered_nodes = sorted(
        (node for node in nodes.values() if node.name.words),
        key=lambda node: (-len(node.name.words), -len(node.name.key), node.name.key, node.label),
    )
    people = [node for node in ordered_nodes if node.name.kind == PERSON]
    full_names = [node for node in people if not is_partial_name(node.name)]
    _join_given_name_forms(full_names)
    _join_partial_names([node for node in people if is_partial_name(node.name)], full_names)
    others = [node for node in ordered_nodes if node.name.kind != PERSON]
    for node in ordered_nodes:
        if node.parent is None and (
            node.acronym_counts or (node.link_counts and not node.is_complete)
        ):
            _join_dominant_link(node)
    _join_unique_acronyms(others)
    _join_truncations([node for node in others if node.name.kind == LOCATION])


def is_link_accepted(short: NameNode, full: NameNode, variant: Variant) -> bool:
    """Whether the link of `variant`, from `short` to `full`, holds in view of the collection."""
    if variant.link == DEFINITION or short.root is full.root:
        return True
    short_words, full_words = short.name.words, full.name.words
    is_name_kind = short.name.kind in (PERSON, ORGANISATION)
    if full.name.kind == PERSON and is_name_kind and short_words[-1:] == full_words[-1:]:
        return True
    if short.label != full.label and not is_name_kind:
        return short.unlinked_count < short.link_counts[full] if short.link_counts else False
    if full.is_complete and not short.is_complete and short_words == full_words[: len(short_words)]:
        return True
    return not _is_established(short)


def _is_established(node: NameNode) -> bool:
    """Whether the collection uses the name in a meaning of its own."""
    own_count = node.unlinked_count
    if node.link_counts and node.parent is not None:
        own_count += node.link_counts.get(node.parent, 0)
    total_count = node.unlinked_count + node.linked_count
    return own_count >= max(_MIN_ESTABLISHED_DOCUMENTS, _MIN_ESTABLISHED_SHARE * total_count)


def set_parent(node: NameNode, parent: NameNode | None) -> None:
    """Join `node` to `parent`, unless it has a parent already or that would form a cycle."""
    if parent is not None and node.parent is None and parent.root is not node:
        node.parent = parent


def _find_dominant_root(
    evidence: Iterable[tuple[NameNode, int]], min_share: float = _MIN_DOMINANT_SHARE
) -> tuple[NameNode | None, int]:
    """Return the best supported node of the tree that dominates `evidence`, and its total."""
    counts: Counter[NameNode] = Counter()
    evidence = sorted(evidence, key=lambda item: (-item[1], item[0].name.key, item[0].label))
    for node, count in evidence:
        counts[node.root] += count
    for root, count in counts.most_common(1):
        # The margin keeps a handful of documents from outvoting a rival reading.
        if count >= min_share * (counts.total() + _RIVAL_MARGIN * (len(counts) > 1)):
            return next(node for node, _ in evidence if node.root is root), count
    return None, 0


def _join_transliterations(nodes: Mapping[tuple[str, str], NameNode]) -> None:
    """Join "Mueller" to "Müller"."""
    accented_nodes = (node for node in nodes.values() if not node.text.isascii())
    for node in sorted(accented_nodes, key=lambda node: node.name.key):
        text = node.text.lower().translate(_UMLAUT_SPELLINGS)
        if other := nodes.get((parse_name(text, node.name.kind).key, node.label)):
            set_parent(other, node)


def _join_given_name_forms(full_names: Sequence[NameNode]) -> None:
    """Join "P. Volcker" and "Paul Volcker" to "Paul A. Volcker", if no other person matches."""
    familiar_names = defaultdict(list)
    for given_name, familiar_name in word_lists.FAMILIAR_NAME_PAIRS:
        familiar_names[given_name].append(familiar_name)
    nodes_by_prefix: dict[tuple[str, str, str], list[NameNode]] = defaultdict(list)
    for node in full_names:
        *given_names, family_name = node.name.words
        forms = (given_names[0][0], *given_names, *familiar_names.get(given_names[0], ()))
        for prefix in {form[:3] for form in forms}:
            nodes_by_prefix[node.label, family_name, prefix].append(node)
    for node in full_names:
        name = node.name
        candidates = nodes_by_prefix[node.label, name.words[-1], name.words[0][:3]]
        if 1 < len(candidates) <= _MAX_CANDIDATES:
            matches = [other for other in candidates if is_short_personal_name(name, other.name)]
            if len({match.root for match in matches}) == 1:
                set_parent(node, matches[0])


def _join_partial_names(partial_names: Sequence[NameNode], full_names: Sequence[NameNode]) -> None:
    """Join "Volcker" to the person who accounts for most uses of that word in full names."""
    nodes_by_word: dict[tuple[str, str], list[NameNode]] = defaultdict(list)
    for node in full_names:
        for word in filter(is_substantial, set(node.name.words)):
            nodes_by_word[node.label, word].append(node)
    for node in partial_names:
        candidates = nodes_by_word.get((node.label, node.name.words[-1]), [])
        if len(node.name.words) > 1 and len(candidates) > _MAX_CANDIDATES:
            continue  # Any number of names with particles can share the candidates of one word.
        link_counts = node.link_counts or {}
        name = node.name._replace(gender=node.gender)
        matches = [other for other in candidates if is_short_personal_name(name, other.name)]
        # A word that mostly ends names is a family name, and any other match is a wrong span.
        bearers = [other for other in matches if other.name.words[-1] == name.words[-1]]
        if 2 * _count_documents(bearers) >= _count_documents(matches):
            matches = bearers
        parent, count = _find_dominant_root(
            (other, _count_documents([other]) + link_counts.get(other, 0)) for other in matches
        )
        if parent is None or count * _MAX_UNLINKED_PER_STRONG_EVIDENCE < node.unlinked_count:
            continue
        # "Mrs Roe" is as likely to be the wife of a person of unknown gender.
        if node.gender != "f" or parent.gender == "f" or parent in link_counts:
            set_parent(node, parent)


def _count_documents(nodes: Iterable[NameNode]) -> int:
    return sum(node.unlinked_count + node.linked_count for node in nodes)


def _join_dominant_link(node: NameNode) -> None:
    """Join a name to the full name that most of its documents' links agree on."""
    counts = node.acronym_counts or node.link_counts or {}
    # A link to "Federal Reserve Board" also supports "Federal Reserve".
    nodes_by_count = sorted(counts, key=lambda full: (-counts[full], full.name.key, full.label))
    leader = nodes_by_count[0]
    parent, count = _find_dominant_root(
        (leader if is_short_form(leader.name, full.name) else full, counts[full])
        for full in nodes_by_count
    )
    if parent is None or (node.name.kind == PERSON and parent.name.kind == PERSON):
        return
    if parent.label != node.label:
        max_unlinked_per_link = 1
    elif node.acronym_counts and count >= max(
        _MIN_ESTABLISHED_DOCUMENTS, _count_documents([parent]) / _MAX_UNLINKED_PER_EVIDENCE
    ):
        # The acronym may be far commoner than its expansion, as "U.K." is.
        max_unlinked_per_link = node.unlinked_count
    elif node.acronym_counts:
        # Few links can be chance matches, and most easily for two letters.
        max_unlinked_per_link = min(
            len(node.name.key) ** 3 * count, _MAX_UNLINKED_PER_STRONG_EVIDENCE
        )
    else:
        max_unlinked_per_link = min(2 * count, _MAX_UNLINKED_PER_EVIDENCE)
    if node.unlinked_count <= count * max_unlinked_per_link:
        set_parent(node, parent)


def _join_truncations(locations: Sequence[NameNode]) -> None:
    """Join "Calif." to "California" and "Fla." to "Florida", if almost nothing else matches."""
    one_word_nodes = [node for node in locations if len(node.name.words) == 1]
    matches: dict[tuple[str, str], list[tuple[NameNode, int]]] = {
        (node.label, node.name.key): []
        for node in one_word_nodes
        if node.text.endswith(".") and not node.name.is_acronym
    }
    for node in one_word_nodes:
        key = node.name.key
        lengths = [length for length in _TRUNCATION_LENGTHS if length + 2 < len(key)]
        for short_key in {s for n in lengths for s in (key[:n], key[: n - 1] + key[-1])}:
            if (node.label, short_key) in matches:
                matches[node.label, short_key].append((node, node.unlinked_count))
    for node in one_word_nodes:
        if evidence := matches.get((node.label, node.name.key)):
            parent, count = _find_dominant_root(evidence, _MIN_TRUNCATION_SHARE)
            if node.unlinked_count <= count * _MAX_UNLINKED_PER_STRONG_EVIDENCE:
                set_parent(node, parent)


def _join_unique_acronyms(nodes: Sequence[NameNode]) -> None:
    """Join an acronym that no document explains to its only match, unless chance could cause it."""
    acronym_nodes = {
        (node.label, node.name.key): node
        for node in nodes
        if node.name.is_acronym and not node.acronym_counts and not node.is_complete
    }
    matches: dict[NameNode, list[NameNode]] = defaultdict(list)
    counts_by_length: Counter[tuple[str, int]] = Counter()
    for node in nodes:
        for acronym in list_acronyms(node.name):
            counts_by_length[node.label, len(acronym)] += 1
            if acronym_node := acronym_nodes.get((node.label, acronym)):
                matches[acronym_node].append(node)
    for node, full_nodes in matches.items():
        length = len(node.name.key)
        chance_matches = counts_by_length[node.label, length] / _EFFECTIVE_ALPHABET_SIZE**length
        if chance_matches <= _MAX_CHANCE_MATCHES and len({n.root for n in full_nodes}) == 1:
            set_parent(node, full_nodes[0])
