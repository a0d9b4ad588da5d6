"""One module for each script in `steps/`. Its `run` takes the script's options and arguments."""
