"""Runs for months: the listening loop, its event log, and what it tells other programs."""
