"""Pretrained transformer encoders as frozen feature extractors. See docs/encoder.md."""
