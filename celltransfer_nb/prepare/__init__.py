"""AnnData in; one checked, normalised, gene-matched matrix and a report out."""
