"""The `html` output: one self-contained page, written incrementally."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from typing import TextIO

from mbner.data.explanation import Explanation
from mbner.formats.earlier_outputs import HTML_TITLE
from mbner.formats.parts import get_file_offset
from mbner.formats.writers.html_explanations import render_explanation
from mbner.formats.writers.html_markup import LabelStyles, escape_html
from mbner.formats.writers.html_names import NameTable
from mbner.text.document import Document
from mbner.utils.formatting import format_count

_PAGE_START = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<main lang="">
"""


def write_html(documents: Iterable[Document], output: TextIO) -> None:
    """Write the documents with highlighted entities, a label filter and a table of names."""
    write_html_explanations(((document, []) for document in documents), output)


def write_html_explanations(
    explained: Iterable[tuple[Document, list[Explanation]]], output: TextIO
) -> None:
    """Write the page of `write_html`, where each explained span opens its explanation."""
    assets = files("mbner.formats.writers") / "assets"
    style = "".join((assets / name).read_text("utf-8") for name in ("theme.css", "page.css"))
    script = "".join((assets / name).read_text("utf-8") for name in ("page.js", "names.js"))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    output.write(_PAGE_START.format(policy=policy, title=HTML_TITLE, style=style))
    renderer = _PageRenderer()
    for document, explanations in explained:
        output.writelines(renderer.render_document(document, explanations))
    output.write("</main>\n")
    output.writelines(renderer.render_summary())
    output.write(f"<script>{script}</script>\n</body>\n</html>\n")


class _PageRenderer:
    """Renders documents one at a time, and accumulates the counts for the page's summary."""

    def __init__(self) -> None:
        self._styles = LabelStyles()
        self._names = NameTable()
        self._label_counts: Counter[str] = Counter()
        self._document_count = 0
        self._explanation_count = 0

    def render_document(self, document: Document, explanations: list[Explanation]) -> Iterator[str]:
        """Yield an <article> with the document's text and a <template> for each explanation."""
        self._label_counts.update(entity.label for entity in document.entities)
        template_ids = {
            explanation.start: f"why{index}"
            for index, explanation in enumerate(explanations, self._explanation_count)
        }
        self._explanation_count += len(explanations)
        yield "<article>"
        if get_file_offset(document) == 0:
            self._document_count += 1
            if document.id != "":
                yield f"<h2>{escape_html(str(document.id))}</h2>"
        yield from self._render_text(document, explanations, template_ids)
        for explanation in explanations:
            yield f'<template id="{template_ids[explanation.start]}">'
            yield from render_explanation(explanation, self._styles)
            yield "</template>"
        yield "</article>\n"

    def render_summary(self) -> Iterator[str]:
        """Yield what depends on all documents: the label colours, the header and the sidebar."""
        yield "<style>"
        yield from self._styles.render_css_rules()
        yield "</style>\n"
        yield from self._render_header()
        yield "<aside>"
        if self._explanation_count:
            yield '<section id="why" aria-live="polite" aria-label="Explanation" tabindex="0">'
            yield '<p class="note">Click a name, or press Enter on it, to see why.</p></section>'
        yield from self._names.render_section(self._styles)
        yield "</aside>\n"

    def _render_text(
        self, document: Document, explanations: list[Explanation], template_ids: dict[int, str]
    ) -> Iterator[str]:
        """Yield the text with a <mark> for each span. `template_ids` is keyed by start offset."""
        spans: dict[int, tuple[int, str | None, float | None]] = {
            entity.start: (entity.end, entity.label, entity.score) for entity in document.entities
        }
        for explanation in explanations:  # Each replaces the entity that has the same start.
            spans[explanation.start] = explanation.end, explanation.label, explanation.score
        text, position, anchors = document.text, 0, self._names.add_document(document)
        yield '<div class="text" dir="auto">'
        for start, (end, label, score) in sorted(spans.items()):
            attributes = f'class="{self._styles.get_css_class(label)}"{anchors.get(start, "")}'
            if score is not None:
                attributes += f' title="score {score:.2f}"'
            if start in template_ids:
                attributes += f' data-why="{template_ids[start]}" role="button" tabindex="0"'
                attributes += ' aria-controls="why" aria-expanded="false"'
            badge = "" if label is None else f"<small>{escape_html(label)}</small>"
            yield escape_html(text[position:start])
            yield f"<mark {attributes}>{escape_html(text[start:end])}{badge}</mark>"
            position = end
        yield escape_html(text[position:]) + "</div>"

    def _render_header(self) -> Iterator[str]:
        """Yield the totals, and a checkbox for each label that shows or hides its entities."""
        names = format_count(self._label_counts.total(), "name")
        documents = format_count(self._document_count, "document")
        yield f'<header><h1>{names} in {documents}</h1><a href="#names">Search names</a>'
        yield '<div role="group" aria-label="Labels to show">'
        for label, total in sorted(self._label_counts.items()):
            css_class = self._styles.get_css_class(label)
            yield f'<label class="chip {css_class}">'
            yield f'<input type="checkbox" value="{css_class}" checked autocomplete="off"> '
            yield f"<bdi>{escape_html(label)}</bdi> <span>{total:,}</span></label>"
        yield "</div></header>\n"
