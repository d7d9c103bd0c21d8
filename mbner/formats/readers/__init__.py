"""One module for each input format, listed in `registry.READERS`, and format detection."""
