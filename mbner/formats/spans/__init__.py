"""The shared path for formats that annotate a text with character offsets.

A reader parses its annotations into `character_span.CharacterSpan` values and passes them to
`annotator.SpanAnnotator`. That converts their offsets to code points (`offsets`), aligns them to
word boundaries (`boundaries`), resolves overlaps and tokenises the text (`segmentation`).
"""
