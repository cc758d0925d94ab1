"""Linked views on an annotated query."""
