"""`Home`: the Python face of the `arasid` command, with a method for each of its verbs."""

import builtins
import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from arasid.errors import ArasidError, require
from arasid.formats.labels import Label, audacity_line, labels_of
from arasid.home import presets, removal, roster
from arasid.home.cache import ModelCache
from arasid.home.calibration.fitting import CalibrationReport
from arasid.home.calibration.storing import calibrate
from arasid.home.enrolment.adding import Enrolled, clean_name
from arasid.home.enrolment.enrolling import EnrolOptions, enroll
from arasid.home.models import HomeModels, ModelRequest, adopt
from arasid.home.segmentation import fetch_segmentation
from arasid.home.sources import Source, name_of, open_source, read_source
from arasid.home.store.check import CheckReport, check_home
from arasid.home.store.folder import Store, home_folder
from arasid.home.store.manifest import Manifest
from arasid.home.stream import AnswerStream
from arasid.home.voices import FoundVoices, ListedVoice
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.naming.pipeline import Live, Offline
from arasid.study.erasure import Erased
from arasid.study.report import By, Report, report
from arasid.study.transcripts import NamedTranscript, read_transcript, with_names
from arasid.systems.shipped import room_estimator
from arasid.util.arrays import RATE

log = logging.getLogger(__name__)


def _answers(
    household: Household,
    source: Source,
    rate: int,
    progress: Callable[[float, float], None] | None = None,
    **options: Any,
) -> Iterator[Answer]:
    """The options are the pipeline's."""
    if vectors := household.model.system.vectors:
        vectors.embedder.prepare()  # a network loads while the first audio is read and its speech is found
    stream = open_source(source, rate)
    heard = Offline(household, name_of(source), stream.channels, **options)
    for block in stream.blocks:
        yield from heard.push(block)
        if progress:
            progress(heard.position / RATE, stream.seconds)
    yield from heard.close()


class Home:
    """A household in a folder. Several threads or processes may use one at once, and each sees the others' changes.

    A source is a file, or samples at `rate` Hz: integers or floats, shaped (samples,), (samples, channels) or
    (channels, samples).
    """

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = home_folder(path)
        self.store = Store(self.path)
        self._models = HomeModels(self.store)
        self._household: tuple[tuple[Manifest, str], Household] | None = None

    def list(self) -> dict[str, float]:
        """Each member's name and seconds of enrolled speech."""
        return dict(sorted((person.name, person.speech_seconds) for person in self.store.read().members))

    def enroll(
        self,
        name: str,
        *sources: Source,
        preset: str | None = None,
        model: str | Path | None = None,
        replace: bool = False,
        rate: int = RATE,
        voice: int | Sequence[int] | None = None,
        speakers: int | None = None,
        labels: str | Path | None = None,
        force: bool = False,
    ) -> Enrolled:
        """Adds recordings to a person, or with `replace` starts that person afresh.

        Of one recording with several people, `voice` (one or more numbers from `voices`) or `labels` say which part is
        theirs. `force` insists on what seems to be several people, another member or someone else, on labels that seem
        to be another recording's, and on a name that differs from a member's only in letter case. `speakers` goes with
        `voice`, as it was given to `voices`.
        """
        options = EnrolOptions(preset, model, replace, rate, voice, speakers, labels, force)
        return enroll(self.store, self._models, clean_name(name), sources, options)

    def _cache(self, manifest: Manifest) -> ModelCache:
        return ModelCache(self.store, self._models.open(manifest))

    def voices(
        self,
        source: Source,
        *,
        samples: str | Path | None = None,
        preset: str | None = None,
        model: str | Path | None = None,
        speakers: int | None = None,
        rate: int = RATE,
    ) -> builtins.list[ListedVoice]:
        """Needs no members, and makes no home. `samples` is a folder that gets a few seconds of each voice.

        `speakers` is how many people talk, if that is known.
        """
        voices = self._find_voices(source, preset, model, speakers, rate)
        return voices.listed(self.household() if self.list() else None, Path(samples) if samples else None)

    def diarize(
        self,
        source: Source,
        *,
        preset: str | None = None,
        model: str | Path | None = None,
        speakers: int | None = None,
        rate: int = RATE,
    ) -> builtins.list[Label]:
        """The turns of the `voices`, each with its `start` and `end` in seconds and a `name` such as `guest-2`."""
        return self._find_voices(source, preset, model, speakers, rate).labels()

    def _find_voices(
        self, source: Source, preset: str | None, model: str | Path | None, speakers: int | None, rate: int
    ) -> FoundVoices:
        request = ModelRequest(self.store, self._models, preset, model)
        voices = FoundVoices.find(request, source, rate, speakers)
        if (choice := request.choice()) and choice.shortfall:
            log.warning("%s", choice.shortfall)
        return voices

    def people(self) -> builtins.list[roster.ListedPerson]:
        """The members and then the calibration guests, each with their takes."""
        return roster.list_people(self.store)

    def remove(self, name: str, *, take: str | None = None, logs: bool | Sequence[str | Path] = False) -> Erased | None:
        """Erases the person's recordings and models, or just the take with that id.

        `logs` also erases them from the home's event logs and, if it is a list, from those files.
        """
        if not logs:
            removal.erase(self.store, clean_name(name), take)
            return None
        require(take is None, "the logs do not say which take named a person, so --logs cannot go with --take")
        elsewhere = [] if logs is True else [logs] if isinstance(logs, str | Path) else logs
        return removal.withdraw(self.store, clean_name(name), map(Path, elsewhere))

    def check(self, *, repair: bool = False) -> CheckReport:
        """Verifies every recording. `repair` first rebuilds the list of people from the records beside them."""
        return check_home(self.store, lambda manifest: self._models.open(manifest).model, repair=repair)

    def convert(self, preset: str | None = None, model: str | Path | None = None) -> str:
        """Rebuilds every member from the stored audio under another model, and returns that model's name.

        With no options, a home with a pretrained network keeps it and gets the segmentation network.
        """
        if not (preset or model) and self.store.read().preset == "neural":
            require(content := fetch_segmentation(), "the home is unchanged")
            with self.store.changing() as manifest:
                self.store.commit(dataclasses.replace(manifest, segmentation=self.store.add_network(content or b"")))
                return self._models.open(manifest).name
        require(preset or model, "say what to convert to, with --preset or --model")
        require(self.store.read().preset, f"nobody has been enrolled in {self.path}")
        choice = presets.choose(preset, model)
        with self.store.changing() as manifest:
            manifest = adopt(self.store, manifest, choice)
            self._cache(manifest).fill(manifest)
            self.store.commit(manifest)
            return self._models.open(manifest).name

    def identify(
        self,
        source: Source,
        *,
        whole: bool = False,
        per_channel: bool = False,
        guest_rate: float | None = None,
        speakers: int | None = None,
        rate: int = RATE,
    ) -> builtins.list[Answer]:
        """Who spoke when or, with `whole`, one answer. `speakers` is how many people talk, if that is known."""
        options = {"whole": whole, "per_channel": per_channel, "guest_rate": guest_rate, "speakers": speakers}
        return list(_answers(self.household(), source, rate, None, **options))

    def answers(
        self,
        source: Source,
        *,
        whole: bool = False,
        per_channel: bool = False,
        guest_rate: float | None = None,
        speakers: int | None = None,
        rate: int = RATE,
        progress: Callable[[float, float], None] | None = None,
    ) -> Iterator[Answer]:
        """`identify`, as an iterator. `progress` is told the seconds read and their total."""
        options = {"whole": whole, "per_channel": per_channel, "guest_rate": guest_rate, "speakers": speakers}
        yield from _answers(self.household(), source, rate, progress, **options)

    def stream(
        self,
        *,
        rate: int = RATE,
        channels: int | None = None,
        per_channel: bool = False,
        guest_rate: float | None = None,
    ) -> AnswerStream:
        """`listen` for samples that the caller pushes. `channels` is needed only if a first push leaves it in doubt."""
        self.household().thresholds(guest_rate)
        begin = partial(Live, self.household, "the stream", per_channel=per_channel, guest_rate=guest_rate)
        return AnswerStream(begin, rate, channels)

    def labels(self, source: Source, **options: Any) -> str:
        """`identify`, with its options, as the text of an Audacity label file."""
        return "".join(f"{audacity_line(span)}\n" for span in labels_of(self.answers(source, **options)))

    def transcript(self, source: Source, transcript: str | Path, **options: Any) -> NamedTranscript:
        """A file of Whisper's JSON, SRT or WebVTT again, with the names that `identify` gives."""
        return with_names(read_transcript(Path(transcript)), labels_of(self.answers(source, **options)), self.list())

    def report(
        self, *files: str | Path, by: By = "file", per_channel: bool = False, timezone: str | None = None
    ) -> Report:
        """Talk time and turns from answers, event logs or labels. The home only says how its members are spelt."""
        return report([*map(Path, files)], self.list(), by, per_channel=per_channel, timezone=timezone)

    def verify(self, name: str, source: Source, *, guest_rate: float | None = None, rate: int = RATE) -> Answer:
        """`extra["match"]` is true, false, or None where there is nothing to judge: no speech, or several voices."""
        name, household = clean_name(name), self.household()
        require(name in household.names, f"{name} is not enrolled in {self.path}")
        (answer,), match = _answers(household, source, rate, whole=True, guest_rate=guest_rate, alone=True), None
        if answer.threshold is not None and answer.decision != "overlap":
            own, best = answer.scores[name], max(answer.scores.values())
            match = own > answer.threshold and best - own <= household.thresholds(guest_rate).min_difference
        return dataclasses.replace(answer, extra={"match": match})

    def listen(self, device: str | int | None = None, **options: Any) -> Iterator[Answer]:
        """Yields an answer for each utterance in live audio. The options are `ListenSettings`'s."""
        from arasid.home.listening import ListenSettings, listen

        return listen(self.household, ListenSettings(device, **options))

    def calibrate(self, folder: str | Path, *, guest_rate: float | None = None) -> CalibrationReport:
        """Fits the threshold to the real room, from `folder`/<name>/*.wav or from recordings with labels beside them.

        Other names than members' are guests.
        """
        self.household()  # says so if nobody is enrolled, before a home is made
        with self.store.changing() as manifest:
            return calibrate(self.store, self._cache(manifest), manifest, Path(folder), guest_rate)

    def reset_calibration(self) -> None:
        """Erases what `calibrate` stored, recordings included."""
        require(self.store.read().preset, f"nobody has been enrolled in {self.path}")
        with self.store.changing() as manifest:
            self.store.commit(manifest, erase=self.store.takes_of(role="calibration"))

    @staticmethod
    def room(source: Source, *, rate: int = RATE) -> float:
        """The reverberation time, in seconds, of the room in which some speech was recorded."""
        recording = read_source(source, rate)
        found = recording.speech_seconds
        require(found >= 1, f"found {found:.1f} s of speech in {recording.name}; 1 s is needed")
        return room_estimator().rt60(recording.samples)

    def household(self) -> Household:
        """The members as they are now on disk. Cheap when nothing has changed."""
        while True:
            manifest = self.store.usable()
            require(manifest.members, f"nobody is enrolled in {self.path}; use `arasid enroll NAME FILE`")
            try:
                state = manifest, (opened := self._models.open(manifest)).digest
                known = self._household  # read once, since another thread may replace it
                if not known or known[0] != state:
                    known = self._household = state, ModelCache(self.store, opened).household(manifest)
                return known[1]
            except (OSError, ArasidError):
                if self.store.usable() == manifest:  # or else a take proved faulty, or the home changed meanwhile
                    raise
