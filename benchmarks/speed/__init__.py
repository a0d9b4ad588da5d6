"""Time, memory and disk, beside peers."""
