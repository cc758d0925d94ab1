"""What serves only to reproduce the papers' results."""
