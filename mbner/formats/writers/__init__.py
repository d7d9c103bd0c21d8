"""One module for each output format, listed in `registry.WRITERS`, and their helpers."""
