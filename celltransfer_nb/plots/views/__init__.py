"""One file a view: its table and its chart, which `ct.pl`, the explorer and the report all use."""
