"""Command lines: they parse, call and print."""
