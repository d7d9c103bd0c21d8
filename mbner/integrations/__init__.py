"""Adapters for other NLP frameworks."""
