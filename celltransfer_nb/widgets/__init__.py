"""State and wiring only: whatever a click does is a plain function call too."""
