"""Puts a file's frames of sound at the times that a player shows, and remembers the holes between them."""

from dataclasses import dataclass, field

from arasid.util.intervals import append_merging

JITTER_S = 0.05  # Vorbis and Matroska stamp their frames only roughly
SHOWN_HOLES = 5


@dataclass
class Timeline:
    """All times are in seconds. `origin` is the timestamp that a player shows as zero."""

    origin: float
    longest: float
    """A timestamp that would leave a gap ending later than this is damaged, and is not believed."""
    position: float = 0.0
    holes: list[tuple[float, float]] = field(default_factory=list)
    _last_stamp: float = float("-inf")

    def place(self, stamp: float | None, seconds: float) -> float:
        """Moves past a frame, and returns the silence that comes before it. No sound is ever dropped."""
        gap = 0.0
        if stamp is not None:
            if stamp < self._last_stamp - JITTER_S:  # where files were joined, the clock starts again
                self.origin = stamp - self.position
            self._last_stamp, time = stamp, stamp - self.origin
            if time > self.position + JITTER_S:
                if time > self.longest:
                    self.origin = stamp - self.position
                else:
                    gap = time - self.position
                if self.position:  # a track may start late
                    self.note_hole(self.position, self.position + gap)
        self.position += gap + seconds
        return gap

    def note_hole(self, start: float, end: float) -> None:
        """Holes come in order of time, and neighbours are joined."""
        append_merging(self.holes, start, end, JITTER_S)

    def describe_holes(self) -> str:
        """Such as `24.9-25.0 s, 61.2 s`."""
        spans = ("-".join(dict.fromkeys(f"{time:.1f}" for time in hole)) + " s" for hole in self.holes[:SHOWN_HOLES])
        more = len(self.holes) - SHOWN_HOLES
        return ", ".join(spans) + (f" and {more} more places" if more > 0 else "")
