"""`arasid calibrate` as a change to a home: the recordings that it refuses, stores and replaces."""

from collections.abc import Sequence
from pathlib import Path

from arasid.audio.copies import shares_audio
from arasid.errors import ArasidError, require
from arasid.home.cache import ModelCache
from arasid.home.calibration.files import calibration_recordings
from arasid.home.calibration.fitting import CalibrationReport, fit_room, recorded_members
from arasid.home.sources import SourceAudio
from arasid.home.store.folder import Store
from arasid.home.store.manifest import Manifest


def _refuse_enrolments(store: Store, manifest: Manifest, recordings: Sequence[tuple[str, SourceAudio]]) -> None:
    """What someone was enrolled from scores far too well for them, and says nothing of the room."""
    for person in manifest.members:
        own = [recording for talker, recording in recordings if talker == person.name]
        for take in store.recordings(person) if own else ():
            for recording in own:
                require(
                    not shares_audio(recording.samples, take),
                    f"{recording.name} holds speech that {person.name} was enrolled from. "
                    "Calibrate on other recordings, made in the room; nothing was stored",
                )


def calibrate(
    store: Store, cache: ModelCache, manifest: Manifest, source: Path, guest_rate: float | None
) -> CalibrationReport:
    """Puts the recordings in `source` in place of any earlier ones. The caller holds the store's lock."""
    if (guests := cache.model.guest_threshold) is None:
        raise ArasidError("this home's model has fixed thresholds, and is never tuned")
    members = [person.name for person in manifest.members]
    recordings = calibration_recordings(source, members)
    _refuse_enrolments(store, manifest, recordings)
    earlier, labelled = store.takes_of(role="calibration"), []
    for talker, own in sorted(recordings, key=lambda pair: pair[0]):
        take = store.add_take(own.samples, own.speech_seconds, own.name, "conversation" if own.excerpt else "room")
        manifest = manifest.adding(store.read().entries_for(talker, "calibration", [take]))
        labelled.append(cache.labelled(talker, take, own.name))
    heard = {own.talker for own in labelled if own.windows}
    require(heard, "the calibration recordings hold no speech")
    require(len(heard) > 1 and heard & set(members), f"{source} needs a member, and a second member or a guest")
    manifest = manifest.without(earlier)
    report = fit_room(cache.unshifted(recorded_members(manifest)), guests, labelled, guest_rate)
    cache.fill(manifest)
    store.commit(manifest, erase=earlier)
    return report
