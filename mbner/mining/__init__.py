"""Mining of names, case counts and word vectors from raw text. See docs/mining.md."""

from mbner.mining.miner import MiningResult, mine

__all__ = ["MiningResult", "mine"]
