"""The correction memory, a span processor that overrides the system. See docs/corrections.md."""

from mbner.corrections.memory import Corrections

__all__ = ["Corrections"]
