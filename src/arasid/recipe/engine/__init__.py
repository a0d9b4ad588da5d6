"""Runs a step: its command line, its stamp, and its parallel jobs, here or through a runner like `run.pl`."""
