"""The fixed parts of the screen. A panel knows the state, never the explorer or another panel."""
