"""The enrolled household: its store, and enrolling, identifying and listening."""
