"""The node of the forest in which variants are clustered."""

from dataclasses import dataclass

from mbner.variants.document_links import SHORT_FORM
from mbner.variants.matching import is_partial_name
from mbner.variants.parsing import PERSON, ParsedName

_MIN_LEGAL_FORM_SHARE = 0.05  # One "Ford Co" among a hundred "Ford" is a fragment.


@dataclass(slots=True, eq=False)
class NameNode:
    """All spellings of one key with one label.

    Attributes
    ----------
    name : ParsedName
        The parse of `text`, the spelling of the most frequent variant.
    gender : str
        The gender that any spelling shows.
    unlinked_count, linked_count : int
        The documents in which the name has no link, or has one, summed over its variants.
    link_counts, acronym_counts : dict of NameNode to int, or None
        `linked_count` by full name, for all links and for those of an acronym to its expansion.
    """

    name: ParsedName
    label: str
    index: int
    text: str = ""
    gender: str = ""
    unlinked_count: int = 0
    linked_count: int = 0
    link_counts: "dict[NameNode, int] | None" = None
    acronym_counts: "dict[NameNode, int] | None" = None
    parent: "NameNode | None" = None
    _text_count: int = -1
    _mention_count: int = 0
    _legal_form_count: int = 0

    def add_spelling(self, text: str, name: ParsedName, mention_count: int) -> None:
        """Record that a variant with `mention_count` mentions spells the name as `text`."""
        self._mention_count += mention_count
        self._legal_form_count += mention_count * name.has_legal_form
        self.gender = max(self.gender, name.gender)
        if (mention_count, text) > (self._text_count, self.text):
            self.name, self.text, self._text_count = name, text, mention_count

    def add_link(self, full_node: "NameNode", link: str, document_count: int) -> None:
        """Record that `document_count` documents have a `link` from the name to `full_node`."""
        self.linked_count += document_count
        counts = self.link_counts = self.link_counts or {}
        counts[full_node] = counts.get(full_node, 0) + document_count
        if link != SHORT_FORM:
            counts = self.acronym_counts = self.acronym_counts or {}
            counts[full_node] = counts.get(full_node, 0) + document_count

    @property
    def is_complete(self) -> bool:
        """Whether the name is used with a legal form, as a company's whole name is."""
        return self._legal_form_count > _MIN_LEGAL_FORM_SHARE * self._mention_count

    @property
    def root(self) -> "NameNode":
        """The node at the top of the tree."""
        node = self
        while node.parent is not None:
            node = node.parent
        return node

    @property
    def is_abbreviated(self) -> bool:
        """Whether the name is one word or starts with an initial, and has a longer parent."""
        if self.parent is None or len(self.parent.name.key) <= len(self.name.key):
            return False
        words = self.name.words
        if self.name.kind == PERSON:
            return is_partial_name(self.name) or len(words[0]) == 1
        return len(words) == 1
