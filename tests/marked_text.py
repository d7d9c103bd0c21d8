"""Labelled documents from text with mentions written as [text](LABEL) or [text](LABEL score)."""

import re

from mbner import Document, Entity

_MENTION = re.compile(r"\[([^\[\]]+)\]\(([^()]+?)(?: (0\.\d+))?\)")


def parse_marked_text(marked_text, document_id="", **fields):
    """Return the document of a text such as "[Ann Roe](PER) met [Roe](ORG 0.4)"."""
    text, entities, position = "", [], 0
    for match in _MENTION.finditer(marked_text):
        text += marked_text[position : match.start()]
        name, label, score = match.groups("1")
        entities.append(Entity(len(text), len(text + name), name, label, float(score), -1, -1))
        text, position = text + name, match.end()
    return Document(text + marked_text[position:], document_id, entities=entities, **fields)
