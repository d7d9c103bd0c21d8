"""Name lists and patterns, a span processor that overrides the system. See docs/rules.md."""

from mbner.rules.processor import Rules

__all__ = ["Rules"]
