"""What `enroll` is to take of its sources: all of them, some voices, or a person's labels."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from arasid.errors import require
from arasid.home import excerpts
from arasid.home.enrolment.adding import check_enough_speech
from arasid.home.models import ModelRequest
from arasid.home.sources import Source, SourceAudio, read_source
from arasid.home.voices import FoundVoices


def chosen_speech(
    request: ModelRequest,
    name: str,
    members: Collection[str],
    sources: Sequence[Source],
    rate: int,
    *,
    voice: int | Sequence[int] | None,
    speakers: int | None,
    labels: str | Path | None,
    renamed: bool,
) -> tuple[list[SourceAudio], list[str]]:
    """Recordings that hold enough speech to enrol, and warnings. `members` say how names in labels are spelt.

    `renamed` says that the labels are this recording's, whatever they call it.
    """
    require(voice is None or not labels, "give --voice or --labels, not both")
    require(len(sources) == 1 or (voice is None and not labels), "--voice and --labels take one recording at a time")
    require(speakers is None or voice is not None, "--speakers goes with --voice")
    if voice is not None:
        numbers = sorted(set(voice)) if isinstance(voice, Iterable) else [voice]
        recordings, notes = FoundVoices.find(request, sources[0], rate, speakers).chosen(numbers, name)
    elif labels:
        excerpt, notes = excerpts.labelled(sources[0], rate, Path(labels), name, members, renamed=renamed)
        recordings = [excerpt]
    else:
        recordings, notes = [read_source(source, rate) for source in sources], []
    check_enough_speech(recordings)
    return recordings, notes
