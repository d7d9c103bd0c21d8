"""Classifiers over arrays of symbols and numbers. They import no text processing."""
