"""A module for each command, whose `run` calls `Home` and prints. Answers go to stdout, and all else to stderr."""
