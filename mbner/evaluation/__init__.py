"""Scoring, cross-validation and corpus checks."""
