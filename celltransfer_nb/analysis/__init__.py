"""Fields in, tables out."""
