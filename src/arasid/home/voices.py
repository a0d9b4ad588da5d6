"""`arasid voices`: who is in a recording, before anyone is enrolled, and one of them to enrol."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from arasid.audio.files import encode_audio
from arasid.diarization.diarizer import Diarizer, check_speakers
from arasid.diarization.result import Diarization
from arasid.diarization.segmenter import RECORDED, embedding_segmenter
from arasid.diarization.segments import SegmentTable, follows_voices
from arasid.errors import require
from arasid.formats.labels import NO_NAME, Label
from arasid.home import excerpts
from arasid.home.models import ModelRequest, for_voices
from arasid.home.sources import Source, SourceAudio, name_of, open_source
from arasid.naming.household import Household
from arasid.naming.voices import VoiceEvidence, rival_verdicts, voice_verdicts
from arasid.scoring.decision import Evidence
from arasid.util.arrays import RATE
from arasid.util.files import PRIVATE_FILE, atomic_file
from arasid.util.intervals import Interval

SAMPLE_S, JUDGED_S = 8, 60
FEWEST_ADVISED_S, MOST_ADVISED = 3, 8


@dataclass(frozen=True)
class ListedVoice:
    voice: int
    """Counts from 1 in order of first speaking."""
    seconds: float
    speaker: str | None
    """The member whom it matches."""
    sample: Path | None = None


@dataclass(frozen=True)
class FoundVoices:
    """A recording's voices, which no member has swayed, so that their numbers stay as people enrol."""

    source: Source
    rate: int
    found: Diarization | None
    """None where no speech was found."""

    @staticmethod
    def find(request: ModelRequest, source: Source, rate: int, speakers: int | None = None) -> "FoundVoices":
        check_speakers(speakers)
        if isinstance(source, str | Path):
            Path(source).stat()  # a mistyped name is said before anything is fetched
        (model, network), stream = request.networks(), open_source(source, rate)
        model = for_voices(model)
        regions = embedding_segmenter(model, network, stream.channels, RECORDED).whole(stream.blocks)
        found = Diarizer.of(model).diarize(SegmentTable.joined(regions), speakers) if regions else None
        return FoundVoices(source, rate, found)

    @cached_property
    def _clean(self) -> list[list[Interval]]:
        """For each voice in turn."""
        return list(self.found.clean.values()) if self.found else []

    def labels(self) -> list[Label]:
        """Each turn, as `guest-2` for voice 2. Two people at once have a label each."""
        if not (found := self.found):
            return []
        each = ((turn, found.voices.get(int(found.parts.cluster[turn.parts[0]]))) for turn in found.turns())
        return [Label(own.start / RATE, own.end / RATE, f"guest-{voice}" if voice else NO_NAME) for own, voice in each]

    def _heard(self, seconds: float) -> list[SourceAudio]:
        """Each voice's longest clean intervals."""
        return excerpts.cut(self.source, [excerpts.longest(own, seconds) for own in self._clean], self.rate)[0]

    def _names(self, found: Diarization, household: Household) -> list[str | None]:
        if not follows_voices(household.model):  # so another model found and embedded them
            segments = [household.model.embed(own.samples) for own in self._heard(JUDGED_S)]
            if not (each := [household.score(own) for own in segments if own]):
                return [None] * len(segments)
            evidence = Evidence(np.array([own.scores for own in each]), np.array([own.lift for own in each]))
            judged = iter(rival_verdicts(evidence, household.thresholds(None)))
            return [household.speaker(next(judged)) if own else None for own in segments]
        verdicts = voice_verdicts(VoiceEvidence(found, household, np.zeros(0, int)), None)
        return [household.speaker(verdicts[cluster]) for cluster in found.voices]

    def _write_samples(self, folder: Path) -> list[Path | None]:
        stem = f"{Path(self.source).stem}-" if isinstance(self.source, str | Path) else ""
        paths: list[Path | None] = []
        for number, sample in enumerate(self._heard(SAMPLE_S), 1):
            with atomic_file(path := folder / f"{stem}voice-{number}.wav") as partial:
                partial.touch(mode=PRIVATE_FILE)
                partial.write_bytes(encode_audio(0.7 * sample.samples / np.abs(sample.samples).max(initial=1e-6)))
            paths.append(path)
        return paths

    def listed(self, household: Household | None = None, samples: Path | None = None) -> list[ListedVoice]:
        """`samples` is a folder that gets a few clean seconds of each."""
        if not self.found:
            return []
        count, seconds = len(self._clean), Counter[str]()
        names = self._names(self.found, household) if household else [None] * count
        paths = self._write_samples(samples) if samples else [None] * count
        for start, end, name in self.labels():
            seconds[name] += end - start  # type: ignore[assignment]
        rows = enumerate(zip(names, paths, strict=True), 1)
        return [ListedVoice(number, round(seconds[f"guest-{number}"], 2), name, path) for number, (name, path) in rows]

    def chosen(self, numbers: Sequence[int], name: str) -> tuple[list[SourceAudio], list[str]]:
        """Each of those voices' speech where nobody else talks, and what there is to say about it."""
        has = f"has voices 1 to {len(self._clean)}" if self._clean else "holds no speech"
        for number in numbers:
            require(1 <= number <= len(self._clean), f"there is no voice {number}: {name_of(self.source)} {has}")
        clean = [self._clean[number - 1] for number in numbers]
        recordings, _ = excerpts.cut(
            self.source, [excerpts.longest(c, excerpts.MOST_TAKEN_S) for c in clean], self.rate
        )
        return recordings, [note for own in clean for note in excerpts.over_the_most(own, name)]


def advice(finding: str, voices: FoundVoices | None, name: str, options: Mapping[str, object]) -> str:
    """What to do about an enrolment of several people. `voices` are those of the recording, if it was just one."""
    rest = [f"{option}={value}" for option, value in options.items() if value]
    file, number = "FILE", "N"
    if voices:
        file, listed = name_of(voices.source), sorted(voices.listed(), key=lambda own: -own.seconds)
        if len(main := [own for own in listed if own.seconds >= FEWEST_ADVISED_S]) > 1:
            each = ", ".join(f"voice {own.voice} for {own.seconds:.0f} s" for own in main[:MOST_ADVISED])
            finding, number = (
                f"{file} holds {len(main)} voices ({each}{', ...' * (len(main) > MOST_ADVISED)})",
                str(main[0].voice),
            )
    hear = shlex.join(["arasid", "voices", file, "--samples=voices", *rest])
    choose = shlex.join(["arasid", "enroll", name, file, "--voice", number, *rest])
    return f"{finding}. Hear them with `{hear}`, and choose one, as in `{choose}`; if it is all {name}, add --force"
