"""Training, annotating, thresholds and storage: the owner of what is written to a query."""
