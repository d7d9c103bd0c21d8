"""The shared path for formats with one key-value record for each document.

A reader obtains records, from JSON (`json_scanner`) or from a table's rows, and passes them to
`parser.RecordParser`. That identifies each record's layout by its keys (`fields`), and annotates
the document through the `rows` or the `spans` package.
"""
