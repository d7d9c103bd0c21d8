"""The shared path for formats with one token a row, or with lists of tokens and tags.

A reader splits rows into fields (`layout`, or `cells` for CSV), names the columns (`columns`),
groups the rows into sentences and documents (`grouping`), builds each document (`documents`),
and turns its tags into entities (`tags.TagAnnotator`).
"""
