"""What every layer may use: arrays, files, threads and intervals."""
