"""`mbner serve`: the JSON API of a model, and the pages of an index. See docs/serve.md."""
