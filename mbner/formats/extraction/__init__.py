"""Extraction of text and metadata from HTML, Markdown, e-mail, PDF and Word files.

Each format's module has an `Extractor`, a function of a file's bytes. `worker` runs one under
limits on time and memory.
"""
