"""The entity index: one SQLite file of documents, mentions and entities. See docs/index.md.

`builder` writes it, through `records`, `store` and `regrouping`. `edits` logs the user's
corrections, and `pins` applies them to the automatic groups. `queries`, `statistics` and
`document_pages` read it, and `entity_index` is the public facade.
"""
