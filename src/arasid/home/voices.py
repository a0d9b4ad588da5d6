"""`arasid voices`: who is in a recording, before anyone is enrolled, and one of them to enrol."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arasid.audio.files import encode_audio
from arasid.conversation.household import Household
from arasid.conversation.naming import name_voices
from arasid.conversation.stretches import follows_voices
from arasid.conversation.voices import Voice, find_voices
from arasid.errors import require
from arasid.home import excerpts
from arasid.home.models import ModelRequest, for_voices
from arasid.home.sources import Source, SourceAudio, name_of, open_source
from arasid.systems.model import Segment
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
    found: Sequence[Voice]

    @staticmethod
    def find(request: ModelRequest, source: Source, rate: int) -> "FoundVoices":
        if isinstance(source, str | Path):
            Path(source).stat()  # a mistyped name is said before anything is fetched
        (model, network), stream = request.networks(), open_source(source, rate)
        return FoundVoices(source, rate, find_voices(for_voices(model), network, stream.channels, stream.blocks))

    @staticmethod
    def _clean(voice: Voice) -> list[Interval]:
        return [(span.start / RATE, span.end / RATE) for span in voice.clean]

    def _heard(self, seconds: float) -> list[SourceAudio]:
        """Each voice's longest clean intervales."""
        intervales = [excerpts.longest(self._clean(voice), seconds) for voice in self.found]
        return excerpts.cut(self.source, intervales, self.rate)[0]

    def _names(self, household: Household) -> list[str | None]:
        segments: list[Segment | None] = [own.segment for own in self.found]
        if not follows_voices(household.model):  # so another model found and embedded them
            segments = [household.model.embed(own.samples) for own in self._heard(JUDGED_S)]
        evidence, seconds = (
            [household.score(own) for own in segments if own],
            [own.speech_seconds for own in segments if own],
        )
        verdicts = iter(name_voices(evidence, seconds, household.thresholds(None)))
        return [household.speaker(next(verdicts)) if own else None for own in segments]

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
        names = self._names(household) if household else [None] * len(self.found)
        paths = self._write_samples(samples) if samples else [None] * len(self.found)
        rows = enumerate(zip(self.found, names, paths, strict=True), 1)
        return [ListedVoice(number, round(voice.seconds, 2), name, path) for number, (voice, name, path) in rows]

    def chosen(self, numbers: Sequence[int], name: str) -> tuple[list[SourceAudio], list[str]]:
        """Each of those voices' speech where nobody else talks, and what there is to say about it."""
        has = f"has voices 1 to {len(self.found)}" if self.found else "holds no speech"
        for number in numbers:
            require(1 <= number <= len(self.found), f"there is no voice {number}: {name_of(self.source)} {has}")
        clean = [self._clean(self.found[number - 1]) for number in numbers]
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
