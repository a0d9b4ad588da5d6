"""Fitting a home's threshold to its room."""
