"""From voices, or from one clip, to answers."""
