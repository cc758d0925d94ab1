"""Training a model and labelling a query with it."""
