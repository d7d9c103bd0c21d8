"""Reading and writing of corpora and text. docs/formats.md describes the formats.

`readers` and `writers` have one module for each format, listed in their `registry`. The readers
share three packages: `rows` for tokens with tags, `spans` for text with character offsets, and
`records` for key-value records, which may hold either. `extraction` finds the text of HTML,
Markdown, e-mail, PDF and Word files.
"""

from mbner.formats.conversion import convert
from mbner.formats.notices import Notice
from mbner.formats.readers.registry import READERS
from mbner.formats.reading import read, read_pairs
from mbner.formats.sources import list_sources
from mbner.formats.writers.registry import WRITERS
from mbner.formats.writing import write

__all__ = ["READERS", "WRITERS", "Notice", "convert", "list_sources", "read", "read_pairs", "write"]
