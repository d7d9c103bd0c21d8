"""Training from seed names and unlabelled text. See docs/seeds.md."""

from mbner.supervision.seeds.training import train_from_seeds

__all__ = ["train_from_seeds"]
