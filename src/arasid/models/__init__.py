"""Statistical models over arrays."""
