"""Who spoke when, with nobody enrolled: speech activity, segments, and the voices that they fall into."""
