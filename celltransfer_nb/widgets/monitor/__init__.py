"""The live view of training."""
