"""What the explorer, the form and the monitor share."""
