"""Maximum sizes, above which input is rejected. docs/limits.md documents them for users."""

MAX_RECORD_CHARACTERS = 50_000_000
"""Characters in one line of a column or JSON Lines file, one CSV row or one XML document."""

MAX_RECORD_BRACKETS = 2_000_000
"""Opening brackets in one JSON record: a list or object takes far more memory than its text."""

MAX_TOKEN_CHARACTERS = 10_000
"""Characters in a token of pre-tokenised input. The tokeniser produces shorter tokens."""

MAX_NESTING_DEPTH = 100
"""Nesting depth of JSON values, XML elements, MIME parts, and Markdown lists and quotations."""

MAX_HTML_NESTING_DEPTH = 5_000
"""Nesting depth of block elements in HTML, where a missing end tag also adds a level."""

MAX_BINARY_CORPUS_BYTES = 1 << 30
"""Size of an Excel workbook or a spaCy DocBin."""

MAX_SHEET_CELLS = 20_000_000
"""The cells from A1 to a worksheet's last row and column, all of which are held in memory."""

MAX_DOCUMENT_BYTES = 200 << 20
"""Size of a PDF, an e-mail message with its attachments, or a Word file after decompression."""

MAX_MARKUP_BYTES = 50 << 20
"""Size of an HTML or Markdown file."""

MAX_EXTRACTION_MEMORY_BYTES = 2 << 30
"""Memory of the process that extracts the text of HTML, Markdown, e-mail, PDF and Word files."""

EXTRACTION_BASE_SECONDS = 10
"""Processor time for extracting the text of any file or message, beyond the allowance below."""

EXTRACTION_SECONDS_PER_MB = 10
"""Additional processor time for each whole megabyte of that file or message."""

MAX_REVIEW_CHARACTERS = 200_000_000
"""Characters of an archive that `mbner review` holds in memory. It reports the rest as unread."""

MAX_REVIEW_REQUEST_BYTES = 4 << 20
"""Size of a request from the review page."""

MAX_LABELS = 250
"""Entity labels in one model."""

MAX_MODEL_BYTES = 8 << 30
"""Uncompressed size of a model's arrays."""

MAX_MANIFEST_BYTES = 64 << 20
"""Uncompressed size of a model's manifest."""

MAX_ENSEMBLE_LABELS = 40
"""Entity labels in an ensemble, whose attribute and tree counts both grow with the label count."""

MAX_COMPRESSION_RATIO = 600
"""Ratio of uncompressed to compressed size of a gzip or zip file, beyond the allowance below."""

COMPRESSION_RATIO_EXEMPT_BYTES = 16 << 20
"""Uncompressed bytes that any gzip or zip file may have, whatever its compressed size."""

MAX_QUERY_CHARACTERS = 500
"""Characters in a search of an index, and in the name or label that a user gives an entity."""

MAX_API_REQUEST_BYTES = 5 << 20
"""Size of the body of a request to `mbner serve`."""

MAX_REQUEST_ITEMS = 10_000
"""Texts in one request to `mbner serve`, and entities, variants or documents in one edit."""

MAX_EXPLAINED_CHARACTERS = 50_000
"""Characters in one request to /explain, whose response is hundreds of times larger."""
