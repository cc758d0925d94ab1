"""When a cell is Unknown, and why."""
