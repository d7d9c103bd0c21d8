"""Flat-array representations of text and labels, and span decoding."""
