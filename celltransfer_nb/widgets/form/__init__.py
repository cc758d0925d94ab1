"""The whole job with no code."""
