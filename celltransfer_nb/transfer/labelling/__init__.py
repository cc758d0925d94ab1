"""Fitting a model to one query, and labelling its cells."""
