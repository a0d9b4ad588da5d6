"""What a home says about some audio."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from arasid.scoring.outcomes import Decision

GUEST_LABEL = re.compile(r"guest-([0-9]{1,9})", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    file: str
    channel: int
    start: float
    end: float
    decision: Decision
    speaker: str | None
    scores: dict[str, float]
    threshold: float | None
    """What the best member needed. None where there are no scores."""
    model: str
    extra: dict[str, Any] = field(default_factory=dict)
    """From `listen`: `time` and `noise_dbfs`. From `verify`: `match`."""
    voice: int | None = None
    """Counts from 1 in order of first speaking, and is the same in all of one person's turns. None if not known."""
    confidence: float | None = None
    """The probability that the label is right; if that is `undecided`, the best guess. None if it is not known."""

    @property
    def label(self) -> str:
        """The member's name, `guest-2` for an unknown voice 2, or else the decision."""
        if self.decision != "unknown" or self.voice is None:
            return self.speaker or self.decision
        label, taken = f"guest-{self.voice}", {name.casefold() for name in self.scores}
        while label in taken:  # only in a home from before such names were refused
            label += "_"
        return label

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        extra = fields.pop("extra")
        head = {
            key: fields[key]
            for key in ("file", "channel", "start", "end", "decision", "speaker", "voice", "confidence")
        }
        return head | fields | extra
