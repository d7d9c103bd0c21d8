"""Clustering of a collection's distinct variants into entities.

Variants with the same key and label form a `NameNode`. A variant is counted with its own node, or
with the node of the full name that its document links it to. `parents` gives each node at most one
parent, and each resulting tree is an entity.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mbner.variants.conjunctions import is_bare_legal_form, select_whole_names
from mbner.variants.document_links import CONJUNCTION, TITLE, Variant
from mbner.variants.labels import resolve_labels
from mbner.variants.nodes import NameNode
from mbner.variants.parents import assign_parents, is_link_accepted, set_parent
from mbner.variants.parsing import ORGANISATION, get_label_kind, parse_name


class VariantCounts(NamedTuple):
    """A distinct variant, with its frequency in the collection."""

    variant: Variant
    mention_count: int
    document_count: int
    score_sum: float


class GroupedVariant(NamedTuple):
    """The place of a variant in the clustering.

    Attributes
    ----------
    group : int
        Equal for the variants of one entity.
    label : str
        The entity's label.
    resolved_text : str
        The variant's `full_text` if its link is accepted, and otherwise its own `text`.
    is_abbreviated : bool
        Whether `resolved_text` is an acronym or a part of a fuller name in the group.
    """

    group: int
    label: str
    resolved_text: str
    is_abbreviated: bool


def group_variants(counts: Sequence[VariantCounts]) -> list[GroupedVariant]:
    """Cluster `counts`, and return one result for each. The clusters do not depend on the order."""
    labels = resolve_labels((c.variant.text, c.variant.label, c[1], c.score_sum) for c in counts)
    nodes: dict[tuple[str, str], NameNode] = {}

    def get_node(text: str, label: str, weight: int) -> NameNode:
        name = parse_name(text, get_label_kind(label))
        if (node := nodes.get((name.key, label))) is None:
            node = nodes[name.key, label] = NameNode(name, label, len(nodes))
        node.add_spelling(text, name, weight)
        return node

    whole_keys = select_whole_names(
        (variant.text, variant.full_text * (variant.link == CONJUNCTION), document_count)
        for variant, _, document_count, _ in counts
        if get_label_kind(variant.label) == ORGANISATION
    )
    resolutions: list[tuple[str, NameNode, NameNode | None]] = []
    for variant, mention_count, document_count, _ in counts:
        text, label, full_text, full_label, link = variant
        is_whole = link == CONJUNCTION and _is_whole_name(variant, whole_keys)
        own_text = full_text if link == TITLE or is_whole else text
        own_label = labels.get((full_text, label), label) if is_whole else labels[text, label]
        node, full_node = get_node(own_text, own_label, mention_count), None
        if is_whole and not is_bare_legal_form(parse_name(text, ORGANISATION)):
            # The part stands for the whole name elsewhere too.
            set_parent(get_node(text, own_label, 0), node)
        elif link not in ("", TITLE, CONJUNCTION):
            full_node = get_node(full_text, labels.get((full_text, full_label), full_label), 0)
        if full_node is None or full_node is node:
            node.unlinked_count += document_count
        else:
            node.add_link(full_node, link, document_count)
        resolutions.append((own_text, node, full_node))
    assign_parents(nodes)
    results = []
    for (variant, *_), (text, node, full_node) in zip(counts, resolutions, strict=True):
        if full_node is not None and is_link_accepted(node, full_node, variant):
            node, text = full_node, variant.full_text
        root = node.root
        results.append(GroupedVariant(root.index, root.label, text, node.is_abbreviated))
    return results


def _is_whole_name(variant: Variant, whole_keys: dict[str, str]) -> bool:
    """Whether the `CONJUNCTION` link of `variant` holds."""
    part, whole = (parse_name(text, ORGANISATION) for text in (variant.text, variant.full_text))
    return is_bare_legal_form(part) or whole_keys.get(part.key) == whole.key
