"""From model scores to decisions and figures."""
