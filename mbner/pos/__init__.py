"""POS and chunk tag prediction."""
