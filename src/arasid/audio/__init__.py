"""Reading, resampling and levels."""
