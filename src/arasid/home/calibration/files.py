"""What `calibrate` is given: a folder for each talker, or recordings with corrected labels beside them."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from arasid.audio.files import audio_files
from arasid.errors import require
from arasid.formats.labels import alone, read_labels, respelt
from arasid.home import excerpts
from arasid.home.enrolment.adding import check_name, clean_name
from arasid.home.sources import SourceAudio, read_source
from arasid.naming.answers import GUEST_LABEL
from arasid.scoring.outcomes import Decision

log = logging.getLogger(__name__)

LABEL_SUFFIXES = (".txt", ".rttm")
FEWEST_S = 2


def _labels_beside(recording: Path) -> Path | None:
    stems = recording.stem, recording.name
    found = sorted(p for p in recording.parent.iterdir() if p.stem in stems and p.suffix.lower() in LABEL_SUFFIXES)
    require(len(found) < 2, f"{recording} has two label files, {' and '.join(p.name for p in found)}; keep one")
    return found[0] if found else None


def _talkers_in(recording: Path, labels: Path, known: set[str]) -> Iterator[tuple[str, SourceAudio]]:
    """A label such as `unknown` may be a member who was missed, so it is nobody's."""
    spans = respelt(read_labels(labels, str(recording)), known, labels)
    names = sorted({span.name for span in spans if span.name not in get_args(Decision)})
    groups = [excerpts.longest(alone(spans, name), excerpts.MOST_TAKEN_S) for name in names]
    parts, seconds = excerpts.cut(recording, groups)
    if past := excerpts.overrun(spans, labels, recording, seconds):
        log.warning("%s", past)
    for name, part in zip(names, parts, strict=True):
        if part.speech_seconds >= FEWEST_S:
            if guest := GUEST_LABEL.fullmatch(name):  # another recording's guest-2 is someone else
                yield f"{recording.stem} guest {guest[1]}", part
            else:
                check_name(name)
                yield name, part


def calibration_recordings(source: Path, members: Sequence[str]) -> list[tuple[str, SourceAudio]]:
    """Each talker's name with a recording of them alone. `source` is a folder, or one recording."""
    folder, files = (source.parent, [source]) if source.is_file() else (source, audio_files(source))
    filed = [(clean_name(p.relative_to(folder).parts[0]), p) for p in files if p.parent != folder]
    for name in {name for name, _ in filed} - set(members):
        require(name, f"a folder in {folder} has only spaces for a name; name it for its talker")
        near = " or ".join(member for member in members if member.casefold() == name.casefold())
        require(not near, f"{folder / name}: is this {near}? Spell it as enrolled, or give a guest another name")
    loose = {path: _labels_beside(path) for path in files if path.parent == folder}
    ways = f"put each talker's in {folder / 'NAME'}, or put FILE.txt beside FILE.wav"
    require(filed or any(loose.values()), f"{source} has no recordings with labels; {ways}")
    found, known = [(name, read_source(path)) for name, path in filed], {*members, *dict(filed)}
    for path, labels in loose.items():
        if labels:
            found += _talkers_in(path, labels, known)
        else:
            log.warning("%s has no labels beside it, and is left out", path)
    return found
