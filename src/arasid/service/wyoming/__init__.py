"""Tells a voice assistant who gave each command."""
