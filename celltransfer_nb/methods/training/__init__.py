"""What the methods share in learning from a reference."""
