"""Publishes answers to a broker."""
