"""The table of merged names in the `html` output. assets/names.js adds its search."""

from collections.abc import Iterator

from mbner.formats.writers.html_markup import LabelStyles, escape_html
from mbner.text.document import Document
from mbner.variants.collection import MentionCollection, MergedEntity
from mbner.variants.folding import fold_for_search

_VISIBLE_ROW_COUNT = 100  # The other rows appear in search results, or on request.


class NameTable:
    """Gives each mention an anchor and a variant id, and lists the entities that they form."""

    def __init__(self) -> None:
        self._collection = MentionCollection()
        self._first_mention_by_variant: dict[int, int] = {}
        self._mention_count = 0

    def add_document(self, document: Document) -> dict[int, str]:
        """Count the entities of `document`, and return each <mark>'s attributes by start offset."""
        attributes = {}
        variant_ids = self._collection.add_mentions(document.text, document.entities)
        for entity, variant_id in zip(document.entities, variant_ids, strict=True):
            self._mention_count += 1
            self._first_mention_by_variant.setdefault(variant_id, self._mention_count)
            attributes[entity.start] = f' id="m{self._mention_count}" data-variant="{variant_id}"'
        return attributes

    def render_section(self, styles: LabelStyles) -> Iterator[str]:
        """Yield the search field and one row for each entity, commonest first."""
        entities = self._collection.merge_variants()
        yield f'<section id="names" data-row-count="{_VISIBLE_ROW_COUNT}"><h2>Names</h2>'
        yield '<input type="search" placeholder="Search names" aria-label="Search names" '
        yield 'dir="auto" autocomplete="off"><table><thead><tr>'
        yield "<th>Name</th><th>Label</th><th>Mentions</th></tr></thead><tbody>"
        for index, entity in enumerate(entities):
            yield self._render_row(entity, styles, is_hidden=index >= _VISIBLE_ROW_COUNT)
        yield '</tbody></table><p class="note" hidden>No name matches.</p>'
        yield "<button hidden>Show more names</button></section>"

    def _render_row(self, entity: MergedEntity, styles: LabelStyles, is_hidden: bool) -> str:
        name, label, spelling_counts, variant_ids = entity
        first_mention = min(self._first_mention_by_variant[i] for i in variant_ids)
        search_text = " ".join(dict.fromkeys(map(fold_for_search, [name, *spelling_counts])))
        spellings = " · ".join(
            f"<bdi>{escape_html(text)}</bdi>"
            for text, _ in spelling_counts.most_common()
            if text != name
        )
        return (
            f'<tr class="{styles.get_css_class(label)}"{" hidden" * is_hidden} '
            f'data-variants="{" ".join(map(str, variant_ids))}" '
            f'data-search="{escape_html(search_text)}">'
            f'<td><a href="#m{first_mention}" dir="auto">{escape_html(name)}</a>'
            + (f'<p class="note">{spellings}</p>' if spellings else "")
            + f'</td><td><span class="chip">{escape_html(label)}</span></td>'
            f"<td>{spelling_counts.total():,}</td></tr>\n"
        )
