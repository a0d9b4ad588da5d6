"""Choosing speech, checking it, and adding it to a person."""
