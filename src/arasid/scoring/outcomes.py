"""What may be decided about speech. Apart from the thresholds, so that reading and printing answers needs no numpy."""

from typing import Literal, TypeAlias

Decision: TypeAlias = Literal["speaker", "unknown", "undecided", "overlap", "no_speech"]
