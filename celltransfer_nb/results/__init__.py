"""The fields, thresholds and corrections of an annotated query. No other package reads or writes them directly."""
