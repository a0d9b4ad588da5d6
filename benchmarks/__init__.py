"""Each script runs from the repository's root, as `python -m benchmarks.FOLDER.SCRIPT`. See docs/benchmarks.md."""
