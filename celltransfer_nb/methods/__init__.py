"""Tensors in; probabilities and embeddings out."""
