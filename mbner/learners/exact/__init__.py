"""The exact learner: TiMBL's IB1 over integer symbols. `memory.ExactMemory` is the entry point."""
