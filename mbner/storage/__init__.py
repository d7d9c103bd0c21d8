"""The model container, state validation and format migrations."""
