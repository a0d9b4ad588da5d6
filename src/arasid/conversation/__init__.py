"""Who spoke when: the pipeline from pushed samples to answers."""
