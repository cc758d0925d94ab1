"""Choosing a matrix, reading its rows and recognising its scale."""
