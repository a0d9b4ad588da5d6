"""The pipeline that samples are pushed into. Files, pipes, microphones and requests all feed it."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

from arasid.diarization.channels import scenes_of
from arasid.diarization.diarizer import check_speakers
from arasid.diarization.segmenter import LIVE, Steps
from arasid.diarization.segments import follows_voices
from arasid.diarization.sound import FRAME
from arasid.errors import ArasidError, describe, require
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.naming.live import LiveScene, Roster, VoiceNumbers, WindowScene
from arasid.naming.recorded import RecordedScene
from arasid.naming.windows import TurnFinder, WholeFinder
from arasid.util.arrays import RATE, Array
from arasid.util.threads import in_order

log = logging.getLogger(__name__)

USUAL_WINDOW_S = 5.0


class Offline:
    """Takes blocks (samples, channels) at 16 kHz. The answers do not depend on how the blocks were cut."""

    def __init__(
        self,
        household: Household,
        name: str,
        channels: int,
        *,
        whole: bool = False,
        per_channel: bool = False,
        guest_rate: float | None = None,
        speakers: int | None = None,
        alone: bool = False,
    ) -> None:
        """`alone` is for a question about one member."""
        self._household, self._thresholds, self._name = household, household.thresholds(guest_rate, alone=alone), name
        by_voice = follows_voices(household.model) and not whole
        check_speakers(speakers)
        require(
            by_voice or not speakers, "--speakers needs voices, and there are none with --whole or the papers' systems"
        )
        begin: Callable[[str, slice], RecordedScene | TurnFinder] = (
            partial(RecordedScene, household, guest_rate, speakers)
            if by_voice
            else partial(WholeFinder if whole else TurnFinder, household, self._thresholds)
        )
        self._scenes = [(scene, begin(name, scene)) for scene in scenes_of(channels, per_channel=per_channel)]
        self._steps, self._silent = Steps(5 * RATE), {scene.start for scene, _ in self._scenes}
        self.position = 0
        """Samples so far."""

    def push(self, block: Array) -> list[Answer]:
        """The answers that are final. A voice is named on all that it says, so its answers wait for `close`."""
        self.position += len(block)
        return [answer for step in self._steps.push(block) for answer in self._hear(step)]

    def close(self) -> list[Answer]:
        require(self.position, f"{self._name}: holds no audio")
        answers = [answer for step in [*self._steps.rest(), None] for answer in self._hear(step)]
        place = self._thresholds, self._name, 0, self.position
        return answers + [self._household.answer(None, *place, channel) for channel in sorted(self._silent)]

    def _hear(self, step: Array | None) -> list[Answer]:
        answers = []
        each = in_order(lambda pair: pair[1].close() if step is None else pair[1].push(step[:, pair[0]]), self._scenes)
        for (scene, _), own in zip(self._scenes, each, strict=True):
            if own:
                self._silent.discard(scene.start)
                answers += own
        return answers


class Live:
    """As `Offline`, but it answers when an utterance ends, or for each `window` of seconds if one is given.

    `members` is asked at every step, so that changes to the home are picked up. While it fails or gives None,
    nobody is named and time goes on.
    """

    def __init__(
        self,
        members: Callable[[], Household | None],
        source: str,
        channels: int,
        *,
        window: float | None = None,
        per_channel: bool = False,
        guest_rate: float | None = None,
    ) -> None:
        self._members, self._source, self._window, self._guest_rate = members, source, window, guest_rate
        self._slices = scenes_of(channels, per_channel=per_channel)
        self._numbers = [VoiceNumbers() for _ in self._slices]
        self._steps, self._position, self._model_name = Steps(LIVE.step * FRAME), 0, ""
        self._windows: Steps | None = None
        self._scenes: list[LiveScene | WindowScene] = []
        self.problems: set[str] = set()
        """Why the members cannot be read just now."""

    def push(self, block: Array) -> list[Answer]:
        return [answer for step in self._steps.push(block) for answer in self._hear(step)]

    def pause(self) -> list[Answer]:
        """For a gap in the audio, or its end: no answer joins what came before to what comes after."""
        answers = [answer for step in self._steps.rest() for answer in self._hear(step)]
        if self._scenes and (roster := self._roster()):
            answers += self._each(self._windows.rest() if self._windows else [], roster)
            answers += [answer for scene in self._scenes for answer in scene.pause(roster)]
        return answers

    def _household(self) -> Household | None:
        """A home that is empty or unreadable for a while must not end months of listening."""
        try:
            household = self._members()
        except (ArasidError, OSError) as error:
            if describe(error) not in self.problems:
                log.warning("%s; nobody is named until that is mended", describe(error))
            self.problems.add(describe(error))
            return None
        self.problems.clear()
        return household

    def _roster(self) -> Roster | None:
        household = self._household()
        if household is None:
            self._scenes = []
            return None
        if not self._scenes or household.model_name != self._model_name:  # another model's embeddings are no use
            self._begin(household)
        return Roster(household, self._guest_rate, self._source)

    def _begin(self, household: Household) -> None:
        window = self._window or (None if follows_voices(household.model) else USUAL_WINDOW_S)
        self._model_name, self._windows = household.model_name, Steps(round(window * RATE)) if window else None
        self._scenes = [
            WindowScene(scene, self._position) if window else LiveScene(household, scene, self._position, numbers)
            for scene, numbers in zip(self._slices, self._numbers, strict=True)
        ]

    def _hear(self, step: Array) -> list[Answer]:
        roster = self._roster()
        self._position += len(step)
        return self._each(list(self._windows.push(step)) if self._windows else [step], roster) if roster else []

    def _each(self, parts: list[Array], roster: Roster) -> list[Answer]:
        return [answer for part in parts for own in self._in_every_scene(part, roster) for answer in own]

    def _in_every_scene(self, part: Array, roster: Roster) -> Iterator[list[Answer]]:
        return in_order(lambda n: self._scenes[n].push(part[:, self._slices[n]], roster), range(len(self._scenes)))
