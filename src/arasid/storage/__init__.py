"""Trained things on disk: their stored names, model folders, and the hub."""
