"""Artificial and measured reverberation, noise, and reverberation time."""
