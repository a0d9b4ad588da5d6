"""What one step leaves for another: features, models, vectors, estimates and enrolments."""
