"""The parts of `app`."""
