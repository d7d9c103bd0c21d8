"""Explanations of decisions, with citations of the stored examples."""
