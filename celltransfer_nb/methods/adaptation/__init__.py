"""Fitting a trained method to one query."""
