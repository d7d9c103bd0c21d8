"""Merging of name variants into entities. docs/index.md describes the rules.

`document_links` links each short form to the full name in its own document. `grouping` then
clusters the distinct variants of a whole collection, and `display` names each cluster.
"""
