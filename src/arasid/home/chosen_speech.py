"""What `enroll` is to take of its sources: all of them, one voice, or a person's labels."""

from collections.abc import Collection, Sequence
from pathlib import Path

from arasid.errors import require
from arasid.home import excerpts
from arasid.home.enrolment import check_enough_speech
from arasid.home.models import ModelRequest
from arasid.home.recordings import Recording, Source, read_recording
from arasid.home.voices import Voices


def chosen_speech(
    request: ModelRequest,
    name: str,
    members: Collection[str],
    sources: Sequence[Source],
    rate: int,
    *,
    voice: int | None,
    labels: str | Path | None,
) -> tuple[list[Recording], list[str]]:
    """Recordings that hold enough speech to enrol, and warnings. `members` say how names in labels are spelt."""
    require(voice is None or not labels, "give --voice or --labels, not both")
    require(len(sources) == 1 or (voice is None and not labels), "--voice and --labels take one recording at a time")
    if voice is not None:
        excerpt, notes = Voices.find(request, sources[0], rate).excerpt(voice, name)
        recordings = [excerpt]
    elif labels:
        excerpt, notes = excerpts.labelled(sources[0], rate, Path(labels), name, members)
        recordings = [excerpt]
    else:
        recordings, notes = [read_recording(source, rate) for source in sources], []
    check_enough_speech(recordings)
    return recordings, notes
