"""A home on disk: its list, its takes, its journal, and what is derived from them."""
