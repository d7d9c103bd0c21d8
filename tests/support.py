"""Paths that tests in several directories share."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
STORED = ROOT / "tests" / "stored"
STARTER = ROOT / "corpora" / "starter"
