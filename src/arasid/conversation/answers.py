"""What a home says about a stretch of audio."""

from dataclasses import asdict, dataclass, field
from typing import Any

from arasid.scoring.decision import Decision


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

    @property
    def label(self) -> str:
        return self.speaker or self.decision

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        extra = fields.pop("extra")
        return fields | extra
