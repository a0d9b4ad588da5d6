"""What arasid gets right and wrong, and the scripts that choose its settings."""
