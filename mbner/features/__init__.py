"""Feature extraction: from a batch of tokens to named symbolic and numeric features."""
