"""`Home`: the Python face of the `arasid` command, with a method for each of its verbs."""

import builtins
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import platformdirs

from arasid import storage
from arasid.arrays import RATE, Array
from arasid.audio.files import audio_files, open_audio, resampled
from arasid.errors import ArasidError, require
from arasid.home import enrolment, presets
from arasid.home.answers import Answer
from arasid.home.enrolment import Recording, Source, check_name, clean_name, read_recording
from arasid.home.household import Household
from arasid.home.room_calibration import CalibrationReport, error_rates, fit_adjustment, score_windows
from arasid.home.store import Manifest, Person, Store, cache_key
from arasid.home.turns import TurnFinder, WholeFinder
from arasid.scoring.decision import Thresholds
from arasid.systems.base import Voice
from arasid.systems.model import Judge, Model

GUEST_RATE = 0.03


@dataclass(frozen=True)
class Enrolled:
    name: str
    speech_seconds: float
    """In all of this person's recordings."""
    warnings: tuple[str, ...]


def default_path() -> Path:
    return Path(os.environ.get("ARASID_HOME") or platformdirs.user_data_path("arasid"))


class Home:
    """A household in a folder. Several processes may use one at once, and each sees the others' changes."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = (Path(path) if path else default_path()).expanduser()
        self.store = Store(self.path)
        self._model: tuple[str, Model] | None = None
        self._household: tuple[tuple[Manifest, str], Household] | None = None

    def list(self) -> dict[str, float]:
        """Each member's name and seconds of enrolled speech."""
        return {person.name: person.speech_seconds for person in self.store.read().members}

    def enroll(
        self,
        name: str,
        *sources: Source,
        preset: str | None = None,
        model: str | Path | None = None,
        replace: bool = False,
    ) -> Enrolled:
        """Adds recordings to a person, or with `replace` starts that person afresh."""
        check_name(name := clean_name(name))
        recordings = [read_recording(source) for source in sources]
        found = sum(recording.speech_seconds for recording in recordings)
        where = ", ".join(recording.name for recording in recordings) or "nothing"
        require(
            found >= enrolment.FEWEST_SECONDS,
            f"found {found:.1f} s of speech in {where}; {enrolment.FEWEST_SECONDS} s are needed",
        )
        choice = None if self.store.read().preset else presets.choose(preset, model)
        with self.store.changing() as manifest:
            if choice and not manifest.preset:
                manifest = self._with_model(manifest, choice)
            else:
                self._check_same_model(manifest, preset, model)
            return self._add(manifest, name, recordings, start_over=replace)

    def remove(self, name: str) -> None:
        """Erases the person's recordings and models. What `listen` logged stays."""
        name, known = clean_name(name), self.store.read()
        require(
            any(p.name == name for p in known.members + known.calibration), f"{name} is not enrolled in {self.path}"
        )
        with self.store.changing() as manifest:
            members, calibration = (
                tuple(p for p in people if p.name != name) for people in (manifest.members, manifest.calibration)
            )
            self.store.commit(replace(manifest, members=members, calibration=calibration))

    def convert(self, preset: str | None = None, model: str | Path | None = None) -> str:
        """Rebuilds every member from the stored audio under another model, and returns that model's name."""
        require(preset or model, "say what to convert to, with --preset or --model")
        require(self.store.read().preset, f"nobody has been enrolled in {self.path}")
        choice = presets.choose(preset, model)
        with self.store.changing() as manifest:
            manifest = self._with_model(manifest, choice)
            if manifest.members:
                self._build_household(manifest)
            self.store.commit(manifest)
            return self._model_name(manifest)

    def identify(
        self,
        file: str | Path,
        *,
        whole: bool = False,
        per_channel: bool = False,
        guest_rate: float | None = None,
        progress: Callable[[float, float], None] | None = None,
    ) -> Iterator[Answer]:
        """Yields who spoke when, or with `whole` one answer. `progress` is told the seconds read and their total."""
        household = self.household()
        thresholds, stream = self.thresholds(household, guest_rate), open_audio(Path(file))
        scenes = [slice(n, n + 1) for n in range(stream.channels)] if per_channel else [slice(0, stream.channels)]
        finders = [(WholeFinder if whole else TurnFinder)(household, thresholds) for _ in scenes]
        silent, read = {scene.start for scene in scenes}, 0
        for block in _then_none(resampled(stream.blocks, stream.rate, stream.channels)):
            read += 0 if block is None else len(block)
            for scene, finder in zip(scenes, finders, strict=True):
                for turn in finder.finish() if block is None else finder.add(block[:, scene]):
                    silent.discard(scene.start)
                    yield household.answer(turn.heard, thresholds, str(file), turn.start, turn.end, scene.start)
            if progress:
                progress(read / RATE, stream.seconds)
        require(read, f"{file}: holds no audio")
        yield from (household.answer(None, thresholds, str(file), 0, read, channel) for channel in sorted(silent))

    def verify(self, name: str, file: str | Path, *, guest_rate: float | None = None) -> Answer:
        """`extra["match"]` is true, false, or None where there is nothing to judge: no speech, or several voices."""
        name, household = clean_name(name), self.household()
        require(name in household.names, f"{name} is not enrolled in {self.path}")
        thresholds = household.judge.model.thresholds_for(1, guest_rate, GUEST_RATE)
        (answer,) = self.identify(file, whole=True, guest_rate=guest_rate)
        if answer.decision in ("no_speech", "overlap"):
            return replace(answer, extra={"match": None})
        own = answer.scores[name]
        match = own > thresholds.min_score and max(answer.scores.values()) - own <= thresholds.min_difference
        return replace(answer, extra={"match": match})

    def listen(self, device: str | int | None = None, **options: object) -> Iterator[Answer]:
        """Yields an answer for each few seconds of live audio. See `arasid.home.listening.ListenSettings`."""
        from arasid.home.listening import ListenSettings, listen

        return listen(self, ListenSettings(device, **options))  # type: ignore[arg-type]

    def calibrate(self, folder: str | Path, *, guest_rate: float | None = None) -> CalibrationReport:
        """Adjusts the scores to the real room, from `folder`/<name>/*.wav. Other names than members' are guests."""
        household, folder = self.household(), Path(folder)
        require(household.judge.model.calibration, "this home's model has fixed thresholds, and is never tuned")
        thresholds = self.thresholds(household, guest_rate)
        files = [(clean_name(p.relative_to(folder).parts[0]), p) for p in audio_files(folder) if p.parent != folder]
        require(
            files,
            f"{folder} has no recordings; put them in a folder for each talker, such as {folder / household.names[0]}",
        )
        for name in {name for name, _ in files} - set(household.names):
            near = [member for member in household.names if member.casefold() == name.casefold()]
            require(
                not near,
                f"{folder / name}: is this {' or '.join(near)}? Spell it as enrolled, or give a guest another name",
            )
        recordings = [(name, read_recording(path)) for name, path in files]
        scores, targets = score_windows(
            replace(household, adjustment=(1.0, 0.0)), [(n, r.samples) for n, r in recordings]
        )
        require(
            targets.any() and not targets.all(), "calibration needs a member's speech, and a second member or a guest"
        )
        with self.store.changing() as manifest:
            takes = [(name, self.store.add_take(r.samples, r.speech_seconds)) for name, r in recordings]
            people = (Person(name, tuple(t for n, t in takes if n == name)) for name in sorted(dict(takes)))
            self.store.commit(replace(manifest, calibration=tuple(people)))
        slope, offset = self.household().adjustment
        rates = (error_rates(values, targets, thresholds) for values in (scores, slope * scores + offset))
        return CalibrationReport(len(scores), next(rates), next(rates), slope, offset)

    @staticmethod
    def room(file: Source) -> float:
        """The reverberation time, in seconds, of the room in which some speech was recorded."""
        recording = read_recording(file)
        require(
            recording.speech_seconds >= 1,
            f"found {recording.speech_seconds:.1f} s of speech in {recording.name}; 1 s is needed",
        )
        return presets.room_estimator().rt60(recording.samples)

    def household(self) -> Household:
        """The members as they are now on disk. Cheap when nothing has changed."""
        while True:
            manifest = self.store.read()
            require(manifest.members, f"nobody is enrolled in {self.path}; use `arasid enroll NAME FILE`")
            try:
                state = manifest, self._digest(manifest)
                if not self._household or self._household[0] != state:
                    self._household = state, self._build_household(manifest)
                return self._household[1]
            except (OSError, ArasidError):
                if self.store.read() == manifest:  # otherwise another process changed the home as it was read
                    raise

    @staticmethod
    def thresholds(household: Household, guest_rate: float | None, default: float = GUEST_RATE) -> Thresholds:
        return household.judge.model.thresholds_for(len(household.names), guest_rate, default)

    def _model_folder(self, manifest: Manifest) -> Path:
        return self.path / "models" / manifest.model if manifest.model else presets.SHIPPED / manifest.preset

    def _digest(self, manifest: Manifest) -> str:
        return storage.read_description(self._model_folder(manifest))["digest"]

    def _model_name(self, manifest: Manifest) -> str:
        return f"{manifest.preset}-{self._digest(manifest)[:4]}"

    def _load_model(self, manifest: Manifest) -> tuple[str, Model]:
        """The model, and what its cache is keyed to."""
        key = f"{self._digest(manifest)} {version('arasid')}"
        if not self._model or self._model[0] != key:
            self._model = key, storage.load(self._model_folder(manifest), Model)
        return self._model

    def _with_model(self, manifest: Manifest, choice: presets.Choice) -> Manifest:
        copy = self.store.add_model(choice.own) if choice.own else ""
        return replace(manifest, preset=choice.preset, model=copy, model_source=choice.source)

    def _check_same_model(self, manifest: Manifest, preset: str | None, model: str | Path | None) -> None:
        source = presets.source_name(model)
        same = source in ("", manifest.model_source)
        if source and (Path(source) / storage.DESCRIPTION).exists():
            same = storage.digest_of(storage.load(Path(source), Model)) == storage.digest_of(
                self._load_model(manifest)[1]
            )
        mend = "leave out --preset and --model, or use `arasid convert`"
        require(
            same and preset in (None, manifest.preset),
            f"{self.path} uses the model {self._model_name(manifest)}; {mend}",
        )

    def _voice(self, manifest: Manifest, person: Person) -> Voice:
        key, model = self._load_model(manifest)
        return self.store.cached(
            person.takes[0], cache_key(key, [person]), lambda: model.enroll(self.store.recordings(person))
        )

    def _build_household(self, manifest: Manifest) -> Household:
        key, model = self._load_model(manifest)
        judge = Judge(model, [self._voice(manifest, person) for person in manifest.members])
        household = Household([person.name for person in manifest.members], judge, self._model_name(manifest))
        if not manifest.calibration or not model.calibration:
            return household

        def refit() -> dict[str, Array]:
            recordings = [(p.name, samples) for p in manifest.calibration for samples in self.store.recordings(p)]
            return {"line": np.array(fit_adjustment(*score_windows(household, recordings)))}

        fitted = self.store.cached(
            manifest.calibration[0].takes[0], cache_key(key, manifest.members + manifest.calibration), refit
        )
        return replace(household, adjustment=(float(fitted["line"][0]), float(fitted["line"][1])))

    def _add(self, manifest: Manifest, name: str, recordings: Sequence[Recording], *, start_over: bool) -> Enrolled:
        earlier = manifest.member(name)
        others = tuple(person for person in manifest.members if person.name != name)
        require(len(others) < enrolment.MOST_MEMBERS, f"a home holds at most {enrolment.MOST_MEMBERS} people")
        kept = earlier if earlier and not start_over else Person(name, ())
        stored = self.store.recordings(kept)
        spoken = [recording for recording in recordings if recording.speech_seconds > 0]
        new = [r for r in spoken if not any(np.array_equal(r.samples, old) for old in stored)]
        seconds = kept.speech_seconds + sum(recording.speech_seconds for recording in new)
        require(
            seconds <= enrolment.MOST_SPEECH_S,
            f"{name} would have over {enrolment.MOST_SPEECH_S // 60} minutes of speech; use --replace",
        )
        warnings = [f"{r.name} holds no speech, and was left out" for r in recordings if r.speech_seconds == 0]
        warnings += ["some of this audio was already enrolled, and is kept once"] * (len(new) < len(spoken))
        warnings += self._concerns(
            replace(manifest, members=others + (kept,) * bool(kept.takes), calibration=()), name, spoken, seconds
        )
        person = Person(name, kept.takes + tuple(self.store.add_take(r.samples, r.speech_seconds) for r in new))
        self._voice(manifest, person)
        self.store.commit(replace(manifest, members=tuple(sorted((*others, person), key=lambda member: member.name))))
        return Enrolled(name, person.speech_seconds, tuple(warnings))

    def _concerns(
        self, manifest: Manifest, name: str, recordings: Sequence[Recording], seconds: float
    ) -> builtins.list[str]:
        _, model = self._load_model(manifest)
        concerns = [f"{r.name} is clipped; record it again more quietly" for r in recordings if r.clipped]
        concerns += [model.note] * bool(model.note)
        if seconds < enrolment.ENOUGH_SECONDS:
            concerns.append(
                f"{name} has only {seconds:.0f} s of speech; {enrolment.ENOUGH_SECONDS} s or more work much better"
            )
        sample = np.concatenate([r.samples / np.abs(r.samples).max() for r in recordings])[: 30 * RATE]
        if (rt60 := (model.room_estimator or presets.room_estimator()).rt60(sample)) > enrolment.REVERBERANT_RT60:
            concerns.append(
                f"the recording is reverberant (about {rt60:.1f} s); one made closer to the microphone works better"
            )
        household = self._build_household(manifest) if manifest.members else None
        if household and (heard := household.hear(sample[:, None])):
            bound = model.thresholds_for(len(household.names), None, GUEST_RATE / 10)
            for member, score in zip(household.names, heard.scores, strict=True):
                if member != name and score > bound.min_score + bound.min_difference:
                    concerns.append(f"this voice matches {member}, who is already enrolled; the two may be confused")
                elif member == name and score < -bound.min_difference:
                    concerns.append(f"this voice does not sound like {name}'s earlier recordings")
        return concerns


def _then_none(blocks: Iterator[Array]) -> Iterator[Array | None]:
    yield from blocks
    yield None
