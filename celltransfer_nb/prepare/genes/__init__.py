"""Naming genes, and matching two data sets' genes."""
