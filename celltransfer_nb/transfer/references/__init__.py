"""Reading one reference or several, and putting their names in one tree."""
